"""A baseline is a model that `compare` sets beside the additive ones.

```sh
sian-plug compare --baseline glm,random-forest --set random-forest.trees=500
```

It learns from the same rows as a backend, and chooses its settings on the same validation rows.
`lasso`, `random-forest`, `svm`, `dnn` and `node-gam` get indicator columns for categories and
missing values.

`ebm` and `node-gam` hold out validation sets of their own. They are optional extras: run
`pip install ".[ebm]"` or `pip install ".[node-gam]"` in a clone. Without its extra, a baseline's
cells are skipped.
"""
