"""Random forests that draw features by weight, and the decision paths of their trees."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from sian_plug import Array, Problem, Term
from sian_plug_builtin.boosting.library import Booster, DMatrix, Tree, leaves, trees_of
from sian_plug_builtin.detectors.binning import binned, derivatives

BINS = 32
LEAST_GAIN = 1e-3  # in the variance of one row; it keeps rounding error from splitting a pure node
# With one feature to try, a split has no choice, and the weights would feed only on themselves.
FEWEST_TRIED = 2

Forest = list[list[Tree]]  # the trees of each output


class Grower:
    """Grows forests on the training rows of a standardized problem."""

    def __init__(self, problem: Problem, leaf_rows: int, rng: np.random.Generator) -> None:
        self._rng, features = rng, len(problem.features)
        self._matrix = DMatrix(binned(problem, BINS), nthread=1)
        # One Newton step from a constant splits as variance does, or as Gini impurity does.
        gradient, curvature = derivatives(problem)
        residual = -gradient / np.maximum(curvature, np.finfo(float).tiny)
        self._weight = curvature / curvature.mean(axis=0)
        spread = np.sqrt((self._weight * residual**2).sum(axis=1).mean())
        self._residual = residual / (spread or 1)
        tried = math.isqrt(features) if problem.objective.has_classes else features // 3  # Breiman
        self._settings = {
            "colsample_bynode": min((max(tried, FEWEST_TRIED) + 0.5) / features, 1),
            "max_depth": 0,  # no limit
            "min_child_weight": leaf_rows - 0.5,
            "gamma": LEAST_GAIN,
            "lambda": 0,
            "learning_rate": 1,
            "base_score": 0,
            "nthread": 1,
        }

    def grow(self, rows: Array, feature_weights: Array, trees: int) -> Forest:
        """The outputs share the trees, and each tree has its own bootstrap of `rows`."""
        self._matrix.set_info(feature_weights=feature_weights)
        each = math.ceil(trees / self._weight.shape[1])
        outputs = zip(self._residual.T, self._weight.T, strict=True)
        return [self._trees(rows, residual, weight, each) for residual, weight in outputs]

    def _trees(self, rows: Array, residual: Array, weight: Array, count: int) -> list[Tree]:
        booster = Booster(self._settings | {"seed": self._rng.integers(2**31)}, [self._matrix])
        for index in range(count):
            # Every tree gets the same residuals, so this is bagging and not boosting.
            drawn = weight * np.bincount(self._rng.choice(rows, len(rows)), minlength=len(weight))
            booster.boost(self._matrix, index, grad=-drawn * residual, hess=drawn)
        return trees_of(booster)


def importance(forest: Forest, features: int) -> Array:
    """Each feature's share of the fall in impurity. Without any split, the shares are equal."""
    gains = np.zeros(features)
    for tree in (tree for trees in forest for tree in trees):
        splits = np.greater_equal(tree["left_children"], 0)
        gains += np.bincount(tree["split_indices"], splits * tree["loss_changes"], features)
    return gains / gains.sum() if gains.any() else np.full(features, 1 / features)


@dataclass(frozen=True)
class Paths:
    """The paths to the leaves of one output's trees, in one forest or several."""

    # (leaves, features): the side, −1 or 1, that a path takes at its first split on a feature.
    sides: sparse.csc_array
    sizes: Array  # (leaves,), the weight of their rows
    values: Array  # (leaves,), the mean of their rows' standardized target
    forests: Array  # (leaves,), the number of each one's forest, from 0

    @classmethod
    def of(cls, trees: Sequence[Tree], features: int) -> "Paths":
        """The paths of one forest."""
        found = (
            (path, tree["sum_hessian"][node], tree["split_conditions"][node])
            for tree in trees
            for node, path in leaves(tree)
        )
        paths, sizes, values = zip(*found, strict=True)
        sides = np.array([side for path in paths for side in path.values()], np.int8)
        columns = np.array([feature for path in paths for feature in path], int)
        ends = np.cumsum([0, *map(len, paths)])
        matrix = sparse.csr_array((sides, columns, ends), shape=(len(paths), features))
        return cls(matrix.tocsc(), np.array(sizes), np.array(values), np.zeros(len(paths), int))

    @classmethod
    def joined(cls, parts: Sequence["Paths"]) -> "Paths":
        """The paths of single forests, together."""
        return cls(
            sparse.vstack([part.sides for part in parts], format="csc"),
            np.concatenate([part.sizes for part in parts]),
            np.concatenate([part.values for part in parts]),
            np.repeat(np.arange(len(parts)), [len(part.sizes) for part in parts]),
        )

    def prevalence(self, term: Term) -> Array:
        """In each forest, the share of the high leaves' rows whose path holds all the features."""
        holds = np.flatnonzero(np.logical_and.reduce([self._column(j) != 0 for j in term]))
        return np.bincount(self.forests[holds], self._high_shares[holds], self.forests[-1] + 1)

    def contrast(self, term: Term) -> float:
        """The variance of the leaves' values in the highest interaction of the features' sides.

        That is (Σ ±mean)² / Σ (1 / share) over the 2^k choices of sides, as in a factorial design.
        A path without a split on a feature counts half on each side of it.
        """
        cells = np.zeros(len(self.sizes), np.intp)
        for feature in term:
            cells = 3 * cells + (self._column(feature) + 1)

        def by_sides(amounts: Array) -> Array:
            table = np.bincount(cells, amounts, 3 ** len(term)).reshape((3,) * len(term))
            for _ in term:
                table = np.stack([table[0] + table[1] / 2, table[2] + table[1] / 2], axis=-1)
            return table

        sizes, sums = by_sides(self.sizes), by_sides(self.sizes * self.values)
        if not sizes.all():
            return 0.0
        difference = sums / sizes
        for _ in term:
            difference = difference[1] - difference[0]
        return float(difference**2 / (sizes.sum() / sizes).sum())

    @cached_property
    def _high_shares(self) -> Array:
        """Each leaf's share of the rows in those leaves of its forest that lie above the mean."""
        sizes = self.sizes * (self.values > 0)
        totals = np.bincount(self.forests, sizes)
        return sizes / np.where(totals > 0, totals, 1)[self.forests]

    def _column(self, feature: int) -> Array:
        """As `sides[:, feature]`, which would take most of a search's time."""
        stored = slice(*self.sides.indptr[feature : feature + 2])
        column = np.zeros(len(self.sizes), np.int8)
        column[self.sides.indices[stored]] = self.sides.data[stored]
        return column
