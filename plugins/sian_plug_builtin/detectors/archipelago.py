"""The detector `archipelago`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from sian_plug import Array, Detector, Evidence, Strengths, Term, bounded
from sian_plug_builtin.detectors.probing import Differences, differ, link_variance, within_budget


@dataclass(frozen=True)
class Archipelago(Detector):
    """Mixed differences of the reference between pairs of rows.

    This is Archipelago (Tsang et al., 2020), for any order as in Enouen and Liu (2022). For two
    rows x and b, the mixed difference is `Δ_A f = Σ_{U⊆A} (−1)^|U| f(x with U taken from b)`. The
    strength is `E[(Δ_A f)²] / (2^|A| Var f)`.

    For independent features, that is the share of the variance in all fANOVA components that
    contain A. A term is then never stronger than its subsets, which is why a heredity rule is safe
    to use. For correlated features, the strength is only a ranking.

    Parameters
    ----------
    pairs : int, default=1024
        The number of pairs of rows (x, b). If the rows form no more pairs than this, all are used.
    form : {"variance", "secant"}, default="variance"
        `secant` is the paper's form. It divides by the squared steps, measured in standard
        deviations, and averages over the two contexts x and b.
    baseline : {"contrastive", "zero"}, default="contrastive"
        By default, b is another row. With `zero`, it has the mean of each number and the most
        common level of each category.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(detector=Archipelago(pairs=4096))
    """

    name = "archipelago"
    takes_budget = True
    pairs: int = bounded(1024, ge=1)
    form: Literal["variance", "secant"] = "variance"
    baseline: Literal["contrastive", "zero"] = "contrastive"

    def prepare(self, evidence: Evidence) -> Strengths:
        if self.form == "secant":
            return within_budget(evidence, partial(self._secants, evidence), self.pairs, points=2)
        shares = partial(self._variance_shares, evidence, link_variance(evidence))
        return within_budget(evidence, shares, self.pairs)

    def _variance_shares(self, evidence: Evidence, variance: float, pairs: int) -> Strengths:
        x, b, weight = self._pairs(evidence, pairs)
        from_x = Differences(evidence, x, b)
        return lambda terms: [
            np.average(squares, weights=weight) / 2 ** len(term) / variance
            for term, squares in zip(terms, from_x.squares(terms), strict=True)
        ]

    def _secants(self, evidence: Evidence, pairs: int) -> Strengths:
        x, b, weight = self._pairs(evidence, pairs)
        from_x, from_b = Differences(evidence, x, b), Differences(evidence, b, x)
        steps = _squared_steps(evidence, x, b)

        def secants(terms: Sequence[Term]) -> list[float]:
            contexts = zip(terms, from_x.squares(terms), from_b.squares(terms), strict=True)
            return [
                _mean_ratio((at_x + at_b) / 2, steps[:, term].prod(axis=1), weight)
                for term, at_x, at_b in contexts
            ]

        return secants

    def _pairs(self, evidence: Evidence, pairs: int) -> tuple[Array, Array, Array]:
        """Rows x, their baselines b, and each pair's weight; all pairs if they are few enough."""
        X, count = evidence.X, len(evidence.X)
        if count**2 <= pairs:
            first, second = np.divmod(np.arange(count**2), count)
            x, b, weight = X[first], X[second], evidence.weight[first] * evidence.weight[second]
        else:
            x, b = evidence.sample(pairs), evidence.sample(pairs)
            weight = np.ones(pairs)
        if self.baseline == "zero":
            b = np.broadcast_to(_origin(evidence), x.shape)
        return x, b, weight


def _origin(evidence: Evidence) -> Array:
    """The paper's zero on standardized inputs: each number's mean, each category's mode."""
    origin = np.full(len(evidence.features), np.nan)
    for j, feature in enumerate(evidence.features):
        if (present := ~np.isnan(evidence.X[:, j])).any():
            x, weight = evidence.X[present, j], evidence.weight[present]
            if feature.is_category:
                origin[j] = np.bincount(x.astype(int), weight).argmax()
            else:
                origin[j] = np.average(x, weights=weight)
    return origin


def _squared_steps(evidence: Evidence, x: Array, b: Array) -> Array:
    """In standard deviations, as (pairs, features). A change of level, or to NaN, counts as one."""
    deviations = np.ma.masked_invalid(evidence.X).std(axis=0).filled(0)
    steps = ((x - b) / np.where(deviations > 0, deviations, 1)) ** 2
    is_category = [feature.is_category for feature in evidence.features]
    return np.where(np.isnan(steps) | is_category, differ(x, b), steps)


def _mean_ratio(squares: Array, steps: Array, weight: Array) -> float:
    """The mean over the pairs that differ in every feature; the others have no secant."""
    moved = steps > 0
    if not moved.any():
        return 0.0
    return float(np.average(squares[moved] / steps[moved], weights=weight[moved]))
