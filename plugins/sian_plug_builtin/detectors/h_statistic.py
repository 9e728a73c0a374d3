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
    idle features look as strong as any pair. So the default divides by Var f.
    """

    name = "h-statistic"
    rows: int = bounded(64, ge=2)  # at which partial dependence is taken
    background: int = bounded(64, ge=1)  # rows that it averages over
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
