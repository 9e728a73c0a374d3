"""The dataset `learnt`."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from sian_plug import Array, Dataset, SianError, Table, Term, bounded
from sian_plug_builtin.datasets.links import Link, encoded

FITTED_ROWS, LEAF_ROWS = 6000, 30
ROUNDS, RATE = 12, 0.3
LEADING = 7  # features, among which the interactions are drawn


@dataclass(frozen=True)
class Trees:
    """The trees that may split only on the features of one term."""

    term: Term
    trees: list[Any] = field(default_factory=list)

    def __call__(self, X: Array) -> Array:
        return RATE * np.sum([tree.predict(X[:, self.term]) for tree in self.trees], axis=0)

    def grow(self, X: Array, residuals: Array) -> Array:
        """Add a tree, and return what is left of the residuals."""
        from sklearn.tree import DecisionTreeRegressor

        tree = DecisionTreeRegressor(
            max_depth=len(self.term) + 1, min_samples_leaf=LEAF_ROWS, random_state=0
        )
        self.trees.append(tree.fit(X[:, self.term], residuals))
        return residuals - RATE * tree.predict(X[:, self.term])


@dataclass(frozen=True)
class Learnt(Dataset):
    """Boosted trees that were fitted to a real target within known terms, plus their residuals.

    No one designed this truth. Each tree may use only the features of one term. Main effects are
    boosted first. Interactions are then drawn at random among the seven features with the largest
    ones, and all terms are boosted in turn. So some true terms are very faint, as in real tables.
    A row's target is the trees' prediction plus its own residual, with a random sign.

    Parameters
    ----------
    source : str, default="housing"
        The name of a dataset whose target is a number.
    pairs : int, default=6
        The number of pairs.
    triples : int, default=1
        The number of triples.
    rows : int, default=3000
        How many rows to sample, without replacement.
    design : int, default=0
        Seeds the terms, and the up to 6,000 rows that the trees are fitted on.
    seed : int, default=0
        Seeds the rows and the signs. So all repeats have the same true terms.

    Examples
    --------
    >>> table = Learnt(source="f1", pairs=2, triples=0, rows=500).load()
    >>> [len(term) for term in table.truth][-3:]
    [1, 2, 2]
    """

    name = "learnt"
    imports = ("sklearn.tree",)
    source: str = "housing"
    pairs: int = bounded(6, ge=0)
    triples: int = bounded(1, ge=0)
    rows: int = bounded(3000, ge=50)
    design: int = bounded(0, ge=0)
    seed: int = bounded(0, ge=0)

    def load(self) -> Table:
        from sian_plug import installed, read_features

        source: Any = installed().get("dataset", self.source)()
        table, frame = source.load(), read_features(source)
        y = table.frame[table.target].to_numpy()
        if table.task == "classification" or y.dtype.kind not in "iuf" or self.rows > len(y):
            raise SianError(
                f"learnt.source needs a numeric target and at least {self.rows:,} rows."
            )
        labels, X = encoded(frame)
        design, rng = (np.random.default_rng([each, self.design]) for each in (0, 1 + self.seed))
        fitted = design.permutation(len(y))[:FITTED_ROWS]
        drawn = rng.permutation(len(y))[: self.rows]
        mean = float(y[fitted].mean())
        link = Link(labels, self._boosted(X[fitted], y[fitted] - mean, design), mean)
        frame = frame.iloc[drawn].reset_index(drop=True)
        signal = link(frame)
        target = (signal + rng.choice([-1, 1], self.rows) * (y[drawn] - signal)).round(4)
        return link.table(frame, target, has_classes=False, target=table.target)

    def _boosted(self, X: Array, residuals: Array, rng: np.random.Generator) -> dict[Term, Trees]:
        terms = [Trees((j,)) for j in range(X.shape[1])]
        for each in ROUNDS * terms:
            residuals = each.grow(X, residuals)
        leading = sorted(np.argsort([-each(X).var() for each in terms])[:LEADING].tolist())
        for order, count in ((2, self.pairs), (3, self.triples)):
            if count > len(every := list(combinations(leading, order))):
                raise SianError(f"learnt can have at most {len(every)} terms of order {order}.")
            terms += [Trees(every[i]) for i in sorted(rng.permutation(len(every))[:count])]
        for each in ROUNDS * terms:
            residuals = each.grow(X, residuals)
        return {each.term: each for each in terms}
