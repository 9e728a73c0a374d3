"""The detector `hessian`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sian_plug import Array, Detector, Evidence, Strengths, Term, bounded
from sian_plug_builtin.detectors.probing import (
    corners,
    link_variance,
    links_at,
    mixed_difference,
    within_budget,
)
from sian_plug_builtin.inputs import spreads

NARROW_STEP = 0.1


@dataclass(frozen=True)
class Hessian(Detector):
    """Mean squared central mixed differences of the reference.

    The strength is divided by Var f, and computed in float64. As `step` shrinks, it tends to
    `E[(∂_A f)²] / Var f`. Each feature is measured in units of its spread, which is its
    interquartile range divided by 1.349, or else its standard deviation.

    Steps stay inside the range of the rows. An integer feature steps between values that occur, and
    a category or a missing value steps to another row's value.

    Parameters
    ----------
    rows : int, default=256
        The number of rows at which differences are taken.
    step : float, default=0.75
        The step to each side, in spreads. A tree's derivatives are zero almost everywhere, so a
        step under 0.1 needs a smooth reference.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(detector=Hessian(step=0.5))
    """

    name = "hessian"
    takes_budget = True
    rows: int = bounded(256, ge=1)
    step: float = bounded(0.75, gt=0)

    def needs(self) -> frozenset[str]:
        return frozenset({"smooth"} if self.step < NARROW_STEP else ())

    def prepare(self, evidence: Evidence) -> Strengths:
        def cost(terms: Sequence[Term]) -> int:
            return sum(len(corners(term)) for term in terms)  # central differences share no corners

        sampled = partial(self._sampled, evidence, link_variance(evidence))
        return within_budget(evidence, sampled, self.rows, cost=cost)

    def _sampled(self, evidence: Evidence, variance: float, rows: int) -> Strengths:
        x = evidence.sample(rows)
        low, high, width = _brackets(evidence, x, self.step)

        def tables(terms: Sequence[Term]) -> Iterator[Array]:
            for term in terms:
                top = _swapped(x, high, term)
                yield from (_swapped(top, low, corner) for corner in corners(term))

        def strengths(terms: Sequence[Term]) -> Iterator[float]:
            links = links_at(evidence, tables(terms))
            for term in terms:
                slopes = mixed_difference(term, links) / width[:, term].prod(axis=1)[:, None]
                yield (slopes**2).sum(axis=1).mean() / variance

        return lambda terms: list(strengths(terms))


def _brackets(evidence: Evidence, x: Array, step: float) -> tuple[Array, Array, Array]:
    """A value below and above each of `x`, and the width between them in spreads."""
    # A level or a missing value has no neighbours, so it steps to another row's value. The width √2
    # halves the squared difference, which makes it a variance, as a squared slope in spreads is.
    low, high, width = x.copy(), evidence.sample(len(x)), np.full(x.shape, np.sqrt(2))
    for j, spread in enumerate(spreads(evidence.X)):
        values = np.unique(evidence.X[~np.isnan(evidence.X[:, j]), j])
        if evidence.features[j].is_category or len(values) < 2:
            continue
        present = ~np.isnan(x[:, j])
        below, above = _around(x[present, j], values, step * spread)
        low[present, j], high[present, j] = below, above
        width[present, j] = (above - below) / spread
    return low, high, width


def _around(x: Array, values: Array, step: float) -> tuple[Array, Array]:
    """x ∓ step within the range of `values`; for whole numbers, the next values that occur."""
    if (values != np.round(values)).any():
        steps = np.maximum(step, np.abs(np.spacing(x)))  # a smaller one is lost in rounding
        return np.maximum(x - steps, values[0]), np.minimum(x + steps, values[-1])
    below = np.searchsorted(values, x - step, side="right") - 1
    above = np.searchsorted(values, x + step)
    return values[np.maximum(below, 0)], values[np.minimum(above, len(values) - 1)]


def _swapped(rows: Array, donors: Array, features: Term) -> Array:
    """`rows` with the given features taken from `donors`."""
    mixed = rows.copy()
    mixed[:, features] = donors[:, features]
    return mixed
