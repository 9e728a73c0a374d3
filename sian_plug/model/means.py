"""What happens in each cell of a term: its rows' observed mean and their mean prediction."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from sian_plug.contract.hazards import Cox, with_baseline
from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array, Feature, Rows
from sian_plug.contract.terms import Term
from sian_plug.grids.bins import Bins
from sian_plug.model.components import MOST_DRAWN_FEATURES

FEWEST_ROWS = 10  # the mean of fewer would say too much about each of them
ROWS_A_CELL, EVENTS_A_CELL = 2 * FEWEST_ROWS, 5  # on average; with fewer, means are mostly noise
MOST_CELLS = 2000
MOST_VALUES = 31  # a feature with up to this many, such as the days of a month, keeps them apart
MOST_BINS = {1: 30, 2: 20, 3: 10}  # of any other feature, by the order of the term
FEWEST_BINS = 3  # that a feature which keeps its values must leave to each of the others


@dataclass(frozen=True)
class Means:
    """Means of the target, of its rate for one unit of exposure, or of each class's indicator.

    A cell of fewer than FEWEST_ROWS has 0 rows and NaN means.
    """

    bins: tuple[Bins, ...]
    rows: Array  # has an axis of slots for each of the bins
    observed: Array  # the same, followed by an axis of outputs
    predicted: Array


@dataclass(frozen=True)
class Outcomes:
    """What each row adds to the sums behind a mean."""

    observed: Array  # (rows, outputs)
    predicted: Array
    volume: Array  # (rows,), the weight times any exposure
    counts: Array  # (rows,), how many rows each stands for

    @classmethod
    def of(cls, link: Array, rows: Rows, objective: Objective) -> Outcomes:
        rows = with_baseline(rows, link) if isinstance(objective, Cox) else rows
        weight, predicted = rows.weight[:, None], objective.mean(rows.offset + link)
        volume = rows.weight * np.exp(rows.offset[:, 0])
        return cls(weight * objective.targets(rows.y), weight * predicted, volume, rows.counts)

    @property
    def overall(self) -> tuple[list[float], list[float]]:
        """The observed and the predicted mean of all the rows."""
        sums = np.array([self.observed.sum(axis=0), self.predicted.sum(axis=0)])
        observed, predicted = (sums / self.volume.sum()).tolist()
        return observed, predicted

    def of_output(self, output: int) -> Outcomes:
        return replace(
            self, observed=self.observed[:, [output]], predicted=self.predicted[:, [output]]
        )

    def means(self, bins: Sequence[Bins], columns: Iterable[Array]) -> Means:
        """The means in the cells that `bins` make of these `columns` of the rows."""
        shape = tuple(each.size for each in bins)
        slots = [each.locate(column) for each, column in zip(bins, columns, strict=True)]
        cells = np.ravel_multi_index(slots, shape)

        def sums(values: Array) -> Array:
            return np.bincount(cells, values, math.prod(shape)).reshape(shape)

        counts = sums(self.counts).round().astype(int)
        counts[counts < FEWEST_ROWS] = 0
        volume = np.where(counts > 0, sums(self.volume), np.nan)
        observed, predicted = (
            np.stack([sums(output) / volume for output in each.T], axis=-1)
            for each in (self.observed, self.predicted)
        )
        return Means(tuple(bins), counts, observed, predicted)


def means_by_term(
    terms: Iterable[Term],
    outcomes: Outcomes,
    rows: Rows,
    features: Sequence[Feature],
    objective: Objective,
) -> dict[Term, Means]:
    """The means of every term that can be drawn, from the `outcomes` of the `rows`."""
    cells = _cells(rows, objective)

    @cache
    def tally(feature: int) -> tuple[Array, Array]:
        x = rows.X[:, feature]
        return np.unique(x[~np.isnan(x)], return_counts=True)

    def means(term: Term) -> Means:
        counts = {j: tally(j)[1] for j in term}
        sides = _sides(counts, [j for j in term if features[j].is_category], cells, len(rows))
        bins = [Bins.over(*tally(j), sides[j], features[j].is_category) for j in term]
        return outcomes.means(bins, rows.X[:, term].T)

    return {term: means(term) for term in terms if len(term) <= MOST_DRAWN_FEATURES}


def _cells(rows: Rows, objective: Objective) -> float:
    """How many cells the rows can fill. The mean of a class or of counts rests on its events."""
    events: float = len(rows)
    if objective.outputs > 1:
        events /= objective.outputs
    elif objective.has_classes:
        events = min(rows.y.sum(), len(rows) - rows.y.sum())
    elif objective.link == "log":
        events = float(np.count_nonzero(rows.y))
    return min(len(rows) / ROWS_A_CELL, events / EVENTS_A_CELL, MOST_CELLS)


def _sides(
    counts: dict[int, Array], categories: list[int], cells: float, rows: int
) -> dict[int, int]:
    """Share the cells among features whose values have these `counts` of rows.

    Labels can't be merged as numbers can, so each that could fill its cells is kept. The numbers
    then share what is left, starting with the one that has the fewest values.
    """
    fewest = {j: min(max(len(each), 1), FEWEST_BINS) for j, each in counts.items()}
    sides = {}
    for j in categories:
        least = FEWEST_ROWS * math.prod(size for other, size in fewest.items() if other != j)
        most = MOST_VALUES if len(counts) < 3 else MOST_BINS[3]
        sides[j] = int(np.clip(np.count_nonzero(counts[j] >= least), 2, most))
        if len(kept := np.sort(counts[j])[-sides[j] :]):
            cells *= kept.mean() / rows
    for j in counts.keys() - sides.keys():
        if len(own := counts[j]) > MOST_VALUES:  # missing or heavy values fill none of its ranges
            cells *= own[own < own.sum() / MOST_BINS[1]].sum() / rows
    waiting = sorted(counts.keys() - sides.keys(), key=lambda j: (len(counts[j]), j))
    while waiting:
        size = len(counts[j := waiting.pop(0)])
        if size > min(cells / math.prod(fewest[other] for other in waiting), MOST_VALUES):
            size = min(int(cells ** (1 / (1 + len(waiting)))), MOST_BINS[len(counts)])
        sides[j] = max(size, 2)
        cells /= sides[j]
    return sides
