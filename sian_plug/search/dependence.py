"""Partial dependence and Friedman's H, which `decompose` and the `h-statistic` detector share."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term, closure, subsets

BATCH_VALUES = 1 << 20
FLAT = 1e-9  # a spread that is only rounding error, as a share of the predictions' size

Predict = Callable[[Array], Array]  # from encoded rows to a value, or several, for each


def predict_each(predict: Predict, tables: Iterable[Array]) -> Iterator[Array]:
    """The predictions for each of many tables, from a few large calls."""
    batch: list[Array] = []
    size = 0
    for table in tables:
        batch.append(table)
        if (size := size + table.size) >= BATCH_VALUES:
            yield from _predict_all(predict, batch)
            batch, size = [], 0
    if batch:
        yield from _predict_all(predict, batch)


def _predict_all(predict: Predict, tables: Sequence[Array]) -> list[Array]:
    ends = np.cumsum([len(table) for table in tables])
    return np.split(predict(np.concatenate(tables)), ends[:-1])


def partial_dependence(
    predict: Predict, background: Array, queries: Sequence[tuple[Term, Array]]
) -> Iterator[Array]:
    """For each term and its points (points, order): the mean over `background`, set to each."""
    step = max(1, BATCH_VALUES // background.size)  # points at once, which bounds the memory

    def tables() -> Iterator[Array]:
        for term, points in queries:
            for start in range(0, len(points), step):
                some = points[start : start + step]
                table = np.tile(background, (len(some), 1))
                table[:, term] = np.repeat(some, len(background), axis=0)
                yield table

    links = predict_each(predict, tables())
    means = (each.reshape(-1, len(background), *each.shape[1:]).mean(axis=1) for each in links)
    for _, points in queries:
        yield np.concatenate([next(means) for _ in range(0, len(points), step)])


class Dependences:
    """Partial dependences at some rows, for the statistics of Friedman and Popescu (2008)."""

    def __init__(self, predict: Predict, rows: Array, background: Array) -> None:
        self._predict, self._rows, self._background = predict, rows, background
        self._known: dict[Term, Array] = {}

    def pure_variances(self, terms: Sequence[Term]) -> list[float]:
        """Var Σ_{U⊆A} (−1)^|U| PD_U, which is what a term's subsets leave of its dependence."""
        new = [term for term in closure(terms) if term not in self._known]
        queries = [(term, self._rows[:, term]) for term in new]
        found = partial_dependence(self._predict, self._background, queries)
        self._known.update(zip(new, found, strict=True))
        return [
            _variance(sum((-1) ** len(part) * self._known[part] for part in [term, *subsets(term)]))
            for term in terms
        ]

    def h_squared(self, terms: Sequence[Term]) -> list[float]:
        """Each pure variance over Var PD_A; 0 where that is flat."""
        shares = []
        for term, pure in zip(terms, self.pure_variances(terms), strict=True):
            whole, size = _variance(self._known[term]), np.abs(self._known[term]).max()
            shares.append(pure / whole if whole > (FLAT * size) ** 2 else 0.0)
        return shares


def _variance(values: Array | int) -> float:
    return float(np.var(values, axis=0).sum())
