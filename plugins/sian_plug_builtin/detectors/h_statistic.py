"""The H-statistic (Friedman and Popescu, 2008), for any order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sian_plug import Array, Detector, Evidence, Strengths, Term, bounded
from sian_plug_builtin.detectors.probing import Differences, link_variance

FLAT = 1e-20  # a share of Var f that is only rounding error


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
        # PD_U(x) is the mean over b of f(b with the features U taken from x).
        swaps = Differences(evidence, np.tile(b, (len(x), 1)), np.repeat(x, len(b), axis=0))
        whole = link_variance(evidence)

        def variance(links: Array) -> float:
            dependence = links.reshape(len(x), len(b), -1).mean(axis=1)
            return float(dependence.var(axis=0).sum())

        def strengths(terms: Sequence[Term]) -> Iterator[float]:
            for term, difference in zip(terms, swaps.of(terms), strict=True):
                # A single feature has no subsets, so its own variance would always give 1.
                own = self.over == "term" and len(term) > 1
                total = variance(swaps.link(term)) if own else whole
                yield variance(difference) / total if total > FLAT * whole else 0.0

        return lambda terms: list(strengths(terms))
