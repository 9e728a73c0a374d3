"""Partial dependence and Friedman's H, which `decompose` and the `h-statistic` detector share."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term, closure, subsets

BATCH_VALUES = 1 << 20
FLAT = 1e-9  # a spread that is only rounding error, as a share of the predictions' size

Predict = Callable[[Array], Array]  # from encoded rows to a value, or several, for each


def predict_each(predict: Predict, tables: Iterable[Array]) -> Iterator[Array]:
    """Predict many small tables with a few large calls.

    Parameters
    ----------
    predict : callable
        Takes an array (rows, features), and returns an array with one entry for each row.
    tables : iterable of ndarray
        Arrays with the same columns. They are read lazily, about a million values at a time.

    Yields
    ------
    ndarray
        The predictions for each table, in order.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import predict_each
    >>> list(predict_each(lambda X: X.sum(axis=1), [np.ones((1, 2)), np.eye(2)]))
    [array([2.]), array([1., 1.])]
    """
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
    """For each term and its points (points, order), yield the partial dependence at the points.

    That is the mean prediction over `background` with the term's features set to each point.
    """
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
    """Partial dependences at some rows, for the statistics of Friedman and Popescu (2008).

    PD_U is the partial dependence on the features U. Each is computed once, and then cached.

    Parameters
    ----------
    predict : callable
        Takes an array (rows, features), and returns (rows,) or (rows, outputs).
    rows : ndarray of shape (rows, features)
        The rows at which the partial dependences are evaluated.
    background : ndarray of shape (background rows, features)
        The rows that they average over.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import Dependences
    >>> X = np.random.default_rng(0).uniform(-1, 1, (200, 3))
    >>> dependences = Dependences(lambda X: X[:, 0] * X[:, 1] + X[:, 2], X, X)
    >>> np.round(dependences.h_squared([(0, 1), (0, 2)]), 1)
    array([1., 0.])
    """

    def __init__(self, predict: Predict, rows: Array, background: Array) -> None:
        self._predict, self._rows, self._background = predict, rows, background
        self._known: dict[Term, Array] = {}

    def pure_variances(self, terms: Sequence[Term]) -> list[float]:
        """Return Var Σ_{U⊆A} (−1)^|U| PD_U for each term A, summed over the outputs.

        This is the variance of the term's partial dependence that its subsets don't explain.
        """
        new = [term for term in closure(terms) if term not in self._known]
        queries = [(term, self._rows[:, term]) for term in new]
        found = partial_dependence(self._predict, self._background, queries)
        self._known.update(zip(new, found, strict=True))
        return [
            _variance(sum((-1) ** len(part) * self._known[part] for part in [term, *subsets(term)]))
            for term in terms
        ]

    def h_squared(self, terms: Sequence[Term]) -> list[float]:
        """Return H² for each term A: its pure variance over Var PD_A, or 0 if PD_A is constant."""
        shares = []
        for term, pure in zip(terms, self.pure_variances(terms), strict=True):
            whole, size = _variance(self._known[term]), np.abs(self._known[term]).max()
            shares.append(pure / whole if whole > (FLAT * size) ** 2 else 0.0)
        return shares


def _variance(values: Array | int) -> float:
    return float(np.var(values, axis=0).sum())
