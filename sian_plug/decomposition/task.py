"""The input and the output of the methods of `decompose`."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from sian_plug.contract.errors import notes
from sian_plug.contract.rows import Array, Feature
from sian_plug.contract.terms import Term
from sian_plug.grids.bases import MOST_KNOTS, Axis, KnotGrid
from sian_plug.grids.functions import GridFunction
from sian_plug.search.dependence import Predict

MOST_LEVELS, MOST_CATEGORY_CELLS = 1000, 4100  # of one category, and of all those in a term
FEWEST_KNOTS = 3


@dataclass(frozen=True)
class DecompositionTask:
    """A function, the rows that it is decomposed over, and the terms to find."""

    predict: Predict  # gives (rows,)
    X: Array  # shuffled, so that any slice is a random sample
    features: Sequence[Feature]
    terms: Sequence[Term]  # downward closed, smallest first
    budget: int  # about how many predictions to spend
    rng: np.random.Generator

    def grid(self, term: Term, cells: float) -> KnotGrid:
        """Return a grid of about `cells` cells for a term.

        Categories can't be interpolated, so they get their slots first. Numbers share the rest.
        """
        categories = [j for j in term if self.features[j].is_category]
        most = min(MOST_LEVELS, int(MOST_CATEGORY_CELLS ** (1 / max(len(categories), 1))))
        axes = {j: self._axis(j, most) for j in categories}
        cells /= math.prod(len(axis.knots) for axis in axes.values())
        numbers = sorted(set(term) - axes.keys(), key=lambda j: (self._axis(j, MOST_KNOTS).size, j))
        for done, j in enumerate(numbers):
            share = MOST_KNOTS if len(term) == 1 else round(cells ** (1 / (len(numbers) - done)))
            axes[j] = self._axis(j, max(share, FEWEST_KNOTS))
            cells /= len(axes[j].knots)
        return KnotGrid(term, tuple(axes[j] for j in term))

    @cached_property
    def _axis(self) -> Callable[[int, int], Axis]:
        @cache
        def axis(j: int, most: int) -> Axis:
            feature = self.features[j]
            if feature.levels > most:
                notes.warning(
                    f"Column {feature.name!r} has {feature.levels:,} labels. In some terms all but "
                    f"the {most:,} most common share one effect, which adds to `unexplained`."
                )
            most = most if feature.is_category else min(most, MOST_KNOTS)
            return Axis.over(self.X[:, j], feature.is_category, most)

        return axis

    def probes(self, feature: int, axis: Axis) -> Array:
        """A value of the feature for each slot of an axis.

        The last slot, for missing values and rare labels, is left out if no row is in it.
        """
        x = self.X[:, feature]
        spare = x[np.isnan(x)] if not axis.is_category else x[~np.isin(x, axis.knots)]
        knots = np.where(np.isin(axis.knots, x), axis.knots, np.nan)  # an empty column has none
        return np.concatenate([knots, np.sort(spare)[-1:]])


@dataclass(frozen=True)
class Parts:
    """What a method returns: the intercept, and a function of encoded rows for each term."""

    intercept: float
    functions: Mapping[Term, Callable[[Array], Array]]
    rows: Array  # a sample of the distribution that variances are taken under
    link: Array  # the predictions there
    unexplained: float | None = None  # the residual variance, if that at `rows` would be optimistic
    h_squared: Mapping[Term, float] = field(default_factory=dict)


def centred(grid: KnotGrid, table: Array, rows: Array) -> GridFunction:
    """The function with the values `table` on a grid, minus its mean over `rows`."""
    return GridFunction.padded(grid, table - GridFunction.padded(grid, table)(rows).mean())
