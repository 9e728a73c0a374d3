"""The reference's mixed differences, checked against the rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from sian_plug import Array, Detector, Evidence, Problem, Rows, Strengths, Term, bounded
from sian_plug_builtin.detectors.archipelago import Archipelago
from sian_plug_builtin.detectors.probing import link_at

if TYPE_CHECKING:
    from sian_plug_builtin.confirming.scan import Scan

TRUST = 0.5  # the share of the prior that follows the reference; the rest is even
FEW_CLASSES = 6  # the time grows with rows × classes, so more than these get fewer rows
MOST_PROBED = 200  # features
COMPARED_SHARE = 0.05  # of a budget, for comparing the reference with the spline model


@dataclass(frozen=True)
class CrossCheck(Detector):
    """Probes the reference as `archipelago` does, and checks what it claims against the rows.

    The strength of a term A is the expected share of a constant's loss that is saved by the terms
    that contain A. For each of them, the reference sets the prior odds that it is real, and the
    rows give the Bayes factor and the size, net of a spline model of the other terms. If the
    reference beats that model on the validation rows, A gets its share of that lead too.

    It scans every pair on the rows, and every triple of 37 features. With the default reference, a
    search gets none if that is all its terms, or among over 200 features, where a black box finds
    no more than the scan. The odds are then even, and there is no lead.

    A user's own model has no training rows to check it against, and is described as it is: the
    strengths are then those of `archipelago`.

    Parameters
    ----------
    pairs : int, default=512
        The number of pairs of rows between which the reference is probed.
    rows : int, default=10_000
        The most rows to check against, or fewer in proportion with over six classes. A longer
        table's classes are sampled as evenly as possible.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(detector=CrossCheck(rows=50_000))
    """

    name = "cross-check"
    takes_budget = True
    imports = ("scipy.sparse", "scipy.stats")
    pairs: int = bounded(512, ge=1)
    rows: int = bounded(10_000, ge=100)

    def rows_suffice(self, problem: Problem, K: int) -> bool:
        from sian_plug_builtin.confirming.scan import TRIPLE_FEATURES

        count = len(problem.features)
        return K <= 2 or (K == 3 and count <= TRIPLE_FEATURES) or count > MOST_PROBED

    def prepare(self, evidence: Evidence) -> Strengths:
        from sian_plug import thinned

        most = math.ceil(self.rows * min(1, FEW_CLASSES / evidence.objective.outputs))
        if not evidence.has_reference:
            return _Check(evidence, _no_claims, thinned(evidence.rows, evidence.objective, most))
        claims = Archipelago(pairs=self.pairs).prepare(evidence)
        if evidence.training is None or evidence.y is None:
            return claims
        rows = thinned(evidence.training + evidence.rows, evidence.objective, most)
        return _Check(evidence, claims, rows)


def _no_claims(terms: Sequence[Term]) -> list[float]:
    return [0.0] * len(terms)


class _Check:
    """The strengths, given the reference's `claims` and the `rows` to check them against."""

    def __init__(self, evidence: Evidence, claims: Strengths, rows: Rows) -> None:
        self._evidence, self._claims, self._rows = evidence, claims, rows
        self._benchmark = _Benchmark(evidence, len(rows)) if evidence.has_reference else None
        self._scan: Scan | None = None
        self._lead = 0.0

    def __call__(self, terms: Sequence[Term]) -> list[float]:
        from scipy.special import expit

        claims = np.array(list(self._claims(terms)))
        scan = self._scan or self._start(terms, claims)
        shares = claims / claims.mean() if claims.any() else np.ones(len(terms))
        favour = dict(zip(terms, np.log(1 - TRUST + TRUST * shares), strict=True))
        strengths = dict(zip(terms, self._lead * claims, strict=True))
        effects = scan.leads | scan.effects([t for t in terms if t not in scan.leads])
        for larger, (log_evidence, size) in effects.items():
            # Before the rows are seen, about one term of each order is taken to be real.
            log_odds = log_evidence - math.log(math.comb(len(self._evidence.features), len(larger)))
            for term in combinations(larger, len(terms[0])):
                if term in strengths:
                    strengths[term] += expit(log_odds + favour[term]) * size
        return [strengths[term] for term in terms]

    def best_pairs(self, most: int) -> list[Term]:
        assert self._scan, "The single features are scored first."
        return self._scan.best_pairs(most)

    def _start(self, terms: Sequence[Term], claims: Array) -> "Scan":
        """Scan the rows. On a wide table, the first claims say which features come first."""
        from sian_plug_builtin.confirming.scan import Scan

        evidence = self._evidence
        reliance = np.zeros(len(evidence.features))
        np.add.at(reliance, np.array(terms), claims[:, None])
        problem = Problem(self._rows, self._rows[:0], evidence.features, evidence.objective)
        features = np.argsort(-reliance, kind="stable").tolist() if claims.any() else []
        self._scan = scan = Scan(problem, features)
        self._lead = self._benchmark.lead_over(scan) if self._benchmark else 0.0
        return scan


class _Benchmark:
    """The reference's loss on up to `most` of the validation rows."""

    def __init__(self, evidence: Evidence, most: int) -> None:
        count = min(len(evidence.X), most)
        if evidence.budget.limit is not None:
            count = min(count, math.ceil(COMPARED_SHARE * evidence.budget.samples(count, cost=1)))
        self._objective = evidence.objective
        self._validation = evidence.rows[evidence.rng.permutation(len(evidence.X))[:count]]
        self._reference_loss = self._loss(link_at(evidence, self._validation.X.copy()))

    def lead_over(self, scan: "Scan") -> float:
        """How far the reference beats the scan's model, as a share of a constant's loss."""
        link = scan.link(self._validation.X)
        return max(self._loss(link) - self._reference_loss, 0) / (self._loss(0 * link) or 1)

    def _loss(self, link: Array) -> float:
        """The validation rows' loss, with the best intercept for them."""
        objective, rows = self._objective, self._validation
        return float(rows.mean(objective.row_losses(link + objective.balance(link, rows), rows)))
