"""The suite for detectors."""

from dataclasses import replace
from itertools import combinations
from unittest import SkipTest

import numpy as np

from sian_plug.contract.black_boxes import BlackBox, Reference
from sian_plug.contract.detection import Detector, Evidence
from sian_plug.contract.errors import Refusal
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term, closure
from sian_plug.plugging.guards import NoReference
from sian_plug.plugging.registry import installed
from sian_plug.search.fis import score
from sian_plug.testing.cases import FORMULA, PAIR, PLAIN, FittingSuite, Signal, Watched
from sian_plug.testing.suite import require

GROUNDS = ("reference", "rows", "truth", "chance")


class DetectorSuite(FittingSuite[Detector, dict[Term, float]]):
    randomness = "evidence.rng"

    def work(self, problem: Problem, job: Job, watched: Watched) -> tuple[dict[Term, float], Array]:
        rows, rests_on = problem.validation, self.plugin.rests_on
        require(rests_on in GROUNDS, f"Set `rests_on` to one of {', '.join(GROUNDS)}.")
        reference = self._reference(problem, job) if rests_on == "reference" else NoReference()
        rng = np.random.default_rng(job.seed)
        evidence = replace(
            Evidence.of(rows, problem.features, problem.objective, reference, rng),
            truth=tuple(closure([(0,), (3,), PAIR])) if rests_on == "truth" else (),
        )
        strengths, scores = self.plugin.prepare(evidence), dict[Term, float]()
        require(callable(strengths), "`prepare` must return a function that takes a list of terms.")
        for order in (1, 2, 3, 4):
            # A search may ask for one term alone.
            terms = list(combinations(range(len(problem.features) - (order == 4)), order))
            try:
                scores |= score(lambda given: strengths(watched("its terms", given)), terms)
            except Refusal:
                if order <= len(PAIR):  # a detector may refuse terms larger than pairs
                    raise
                break
        return scores, np.array(list(scores.values()))

    def check_planted_pair(self) -> None:
        if self.plugin.rests_on == "chance":
            raise SkipTest("It rests on chance.")
        pairs = {
            term: value for term, value in self.attempt(PLAIN).fitted.items() if len(term) == 2
        }
        own = pairs.pop(PAIR)
        rival = max(pairs, key=lambda term: pairs[term])
        require(
            own > pairs[rival],
            f"In {FORMULA} only {PAIR} interacts, but it got {own:.3g} and {rival} got "
            f"{pairs[rival]:.3g}. Larger must mean stronger, main effects must not count, and "
            "strengths must come in the order of the terms.",
        )

    def check_triples(self) -> None:
        if max(map(len, self.attempt(PLAIN).fitted)) < 3:
            raise SkipTest("It refuses them, so it runs only with --K 2 or less.")

    def _reference(self, problem: Problem, job: Job) -> BlackBox:
        """The case's true function, or a fitted reference if the detector needs more than that."""
        needs = self.plugin.needs()
        if needs <= {"smooth"}:
            return Signal(problem.objective)
        for entry in installed().entries.values():
            if issubclass(entry.plugin, Reference) and needs <= entry.plugin.offers:
                return entry.plugin().fit(problem, job)
        raise AssertionError(f"No installed reference offers what `needs()` asks: {sorted(needs)}.")
