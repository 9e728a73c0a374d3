"""A dataset is a table that `--data NAME` finds in `run`, `detect` and `compare`.

| Datasets | Use them to |
|---|---|
| `planted` | Try a method on a table whose terms are easy to find. |
| `f1` to `f10` | Compare with published results on smooth interactions of up to five features. |
| `fourier`, `fourier-boolean` | Test on pure interactions, whose subsets need have no effect. |
| `lss` | Test on sharp rules, in which several features must all lie below a threshold. |
| `overlay` | Test on known terms among the correlated columns of a real table. |
| `challenge`, `learnt` | Test on the hard tables of the suites, at sizes of your own. |
| The public tables | Measure the error of predictions where no truth is known. |

`--set data.OPTION=VALUE` and `compare --sweep data.OPTION=A,B` reach every dataset.
`compare --repeats N` draws a table afresh N times, by raising its `seed`.

```sh
sian-plug compare --data f5,lss --backend none --sweep data.correlation=0,0.5,0.9 --repeats 5
```

**Generated tables** are those of the first four rows above. Their features are x1, x2, … and their
target is y. A set of features is a true interaction if they all appear in one term of the formula,
and `compare` reports how well each method recovers those.

- *The test functions* `f1` to `f10` are from Tsang, Cheng and Liu, "Detecting Statistical
  Interactions from Neural Network Weights" (2018). Each summand is a term, and the features are
  uniform on (−1, 1), except in `f1`.
- *Noise features.* `features=60` adds 50 to the ten of `planted` or of a test function. These are
  uniform on (−1, 1), and leave the first ten columns and y as they are. The other tables draw their
  terms among all the features, so there another number of features gives other terms.
- *Correlated features.* With `correlation`, the features fall into five families: x1, x6, x11, …;
  x2, x7, x12, …; and so on. Under ten features, there are half as many families as features. A
  Gaussian copula joins each family, so a column keeps its values and only their order changes. At
  0.7, two uniform features have a correlation of .68, and two that are ±1 have one of .49. The true
  terms stay those of the formula, though one with two features of a family gets hard to tell from
  its subsets as the correlation nears 1. Among the fixed formulas, that is only x2 x7 in `f1` and
  `f2`.
- *Two classes.* With `objective=classification`, y is 1 where the formula exceeds a logistic random
  variable, so the log-odds have the same true terms. That variable is centred to make the classes
  about equal in size. Its variance is a quarter of the formula's, plus the square of `noise`. By
  default the true log-odds then reach an AUROC of .91 to .94, and of .85 on `lss`.

**The signal.** Every table with known terms carries the function that its target was drawn from as
`Table.signal`, which the reference `exact` lets a detector probe. It takes a DataFrame of the
features. It returns the mean of y, the log-odds of class 1, or the logarithm of a count's mean.

```python
from sian_plug_builtin import F5

table = F5(rows=1000, noise=0.1).load()
noise = table.frame["y"] - table.signal(table.frame)
```

The signal is finite at new rows too. `f1` to `f10` move a feature beyond its range to the nearest
end. The curves of `overlay` and `challenge` are linear between a column's values and level beyond
them, and take an unknown label for a missing value. `lss` and the steps of `overlay` are flat
almost everywhere, so under `exact` a detector that takes very small steps misses them.

**The public tables** are `bike`, `energy`, `higgs`, `housing`, `song` and `wine`, which are
prepared as in the code of the SIAN paper's authors, and `adult`. The paper's MIMIC-III table needs
credentials, so you have to supply it as a file. A table is looked for in this order:

1. Its files, gzipped or not, in the folder that the variable `SIAN_PLUG_DATA` names, and in the
   folder `data` of sian-plug's cache.
2. Its zip archive in the same folders, under the name that the UCI repository gives it.
3. That archive at `url`, from where it is downloaded into the cache once.

Without a network, the error says which file to put where. The tables have no published checksums,
so a file is checked by its numbers of rows and columns, and a download that fails is not kept.
"""
