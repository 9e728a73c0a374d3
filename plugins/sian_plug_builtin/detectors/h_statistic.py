"""The detector `h-statistic`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import isqrt
from typing import Literal

from sian_plug import Dependences, Detector, Evidence, Strengths, Term, bounded, closure
from sian_plug_builtin.detectors.probing import link_at, link_variance


@dataclass(frozen=True)
class HStatistic(Detector):
    """The variance of a term's partial dependence that its subsets don't explain.

    This is the H² of Friedman and Popescu (2008), for any order. It takes the variance of
    `Σ_{U⊆A} (−1)^|U| PD_U`, where `PD_U` is the partial dependence on the features U. That is only
    the part that belongs to exactly A. So the pairs inside a pure three-way interaction score
    nothing, and among many features the search may never reach that triple.

    Parameters
    ----------
    rows : int, default=64
        The number of rows at which partial dependence is evaluated.
    background : int, default=64
        The number of rows that it averages over. A budget scales this and `rows` alike.
    over : {"link", "term"}, default="link"
        By default, the variance is divided by Var f. `term` divides by `Var PD_A`, as the original
        statistic does, but then two irrelevant features can look as strong as any pair.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(detector=HStatistic(over="term"))
    """

    name = "h-statistic"
    takes_budget = True
    rows: int = bounded(64, ge=2)
    background: int = bounded(64, ge=1)
    over: Literal["link", "term"] = "link"

    def prepare(self, evidence: Evidence) -> Strengths:
        def sampled(rows: int, background: int) -> Dependences:
            x, b = evidence.sample(rows), evidence.sample(background)
            return Dependences(partial(link_at, evidence), x, b)

        # Without a budget, all orders share one sample, and so the dependences of their subsets.
        shared = sampled(self.rows, self.background) if evidence.budget.limit is None else None
        whole = link_variance(evidence)

        def strengths(terms: Sequence[Term]) -> list[float]:
            dependences = shared or sampled(*self._sizes(evidence, terms))
            # A single feature has no subsets, so its own H would always be 1.
            if self.over == "term" and len(terms[0]) > 1:
                return dependences.h_squared(terms)
            return [variance / whole for variance in dependences.pure_variances(terms)]

        return strengths

    def _sizes(self, evidence: Evidence, terms: Sequence[Term]) -> tuple[int, int]:
        """The numbers of rows and of background rows that the budget pays for."""
        # Each partial dependence predicts rows × background cells, and a variance needs two rows.
        usual = self.rows * self.background
        cells = 2 * evidence.budget.samples(usual // 2, cost=2 * len(closure(terms)))
        background = max(1, min(isqrt(cells * self.background // self.rows), cells // 2))
        return cells // background, background
