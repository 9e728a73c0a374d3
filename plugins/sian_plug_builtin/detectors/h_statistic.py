"""The H-statistic (Friedman and Popescu, 2008), for any order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from sian_plug import Dependences, Detector, Evidence, Strengths, Term, bounded
from sian_plug_builtin.detectors.probing import link_at, link_variance


@dataclass(frozen=True)
class HStatistic(Detector):
    """The variance of a term's partial dependence that its subsets don't explain.

    H²_A = Var Σ_{U⊆A} (−1)^|U| PD_U. The original divides that by Var PD_A, which makes two
    irrelevant features look as strong as any pair. So the default divides by Var f.

    Parameters
    ----------
    rows : int, default=64
        The number of rows at which partial dependence is evaluated.
    background : int, default=64
        The number of rows that it averages over.
    over : {"link", "term"}, default="link"
        Whether to divide by Var f or, as the original does, by Var PD_A.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(detector=HStatistic(over="term"))
    """

    name = "h-statistic"
    rows: int = bounded(64, ge=2)
    background: int = bounded(64, ge=1)
    over: Literal["link", "term"] = "link"

    def prepare(self, evidence: Evidence) -> Strengths:
        x, b = evidence.sample(self.rows), evidence.sample(self.background)
        dependences = Dependences(partial(link_at, evidence), x, b)
        whole = link_variance(evidence)

        def strengths(terms: Sequence[Term]) -> list[float]:
            # A single feature has no subsets, so its own H would always be 1.
            if self.over == "term" and len(terms[0]) > 1:
                return dependences.h_squared(terms)
            return [variance / whole for variance in dependences.pure_variances(terms)]

        return strengths
