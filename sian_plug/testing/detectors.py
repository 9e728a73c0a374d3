"""The suite for detectors."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from numbers import Integral
from unittest import SkipTest

import numpy as np

from sian_plug.contract.black_boxes import BlackBox, Reference
from sian_plug.contract.detection import Detector, Evidence, Heredity
from sian_plug.contract.errors import Refusal
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term, closure
from sian_plug.fitting.detection import Detection, SearchSettings, search_by
from sian_plug.plugging.guards import NoReference, require_consent
from sian_plug.plugging.registry import installed
from sian_plug.search.fis import score
from sian_plug.testing.cases import FORMULA, PAIR, PLAIN, Case, FittingSuite, Signal, Watched
from sian_plug.testing.suite import Check, blamed, require

GROUNDS = ("reference", "rows", "truth", "chance")
BUDGET = 20_000  # 800 predictions for each term of up to three of the five features


class EveryTerm(Heredity):
    name = "every-term"

    def candidates(
        self, kept: Sequence[Term], features: Sequence[int], order: int
    ) -> Iterable[Term]:
        return combinations(features, order)


class DetectorSuite(FittingSuite[Detector, dict[Term, float]]):
    randomness = "evidence.rng"

    def checks(self) -> Iterator[Check]:
        orders = self.plugin.orders
        applies = {
            "budget": self.plugin.takes_budget,
            "rows alone": type(self.plugin).rows_suffice is not Detector.rows_suffice,
            "triples": isinstance(orders, Collection) and 3 in list(orders),
        }
        return (check for check in super().checks() if applies.get(check.name, True))

    def work(self, problem: Problem, job: Job, watched: Watched) -> tuple[dict[Term, float], Array]:
        self.check_orders()
        evidence = self._evidence(problem, job)
        for name, values in vars(evidence.rows).items():
            watched(f"the rows' `{name}`", values)
        strengths, scores = self.plugin.prepare(evidence), dict[Term, float]()
        require(callable(strengths), "`prepare` must return a function that takes a list of terms.")
        for order in sorted({1, 2, 3, 4}.intersection(self.plugin.orders)):
            # A search may ask for one term alone.
            terms = list(combinations(range(len(problem.features) - (order == 4)), order))
            try:
                scores |= score(lambda given: strengths(watched("its terms", given)), terms)
            except Refusal:
                # A detector may refuse single features, and terms larger than pairs.
                if order == 2:
                    raise
                if order > 2:
                    break
        return scores, np.array(list(scores.values()))

    def check_orders(self) -> None:
        orders = self.plugin.orders
        require(
            isinstance(orders, Collection) and all(isinstance(each, Integral) for each in orders),
            f"Make `orders` a tuple or a range of whole numbers, such as (2,), not {orders!r}.",
        )
        sizes = sorted(orders)
        require(
            2 in sizes and sizes[0] >= 1 and sizes == list(range(sizes[0], sizes[-1] + 1)),
            f"`orders` must be consecutive, start at 1 or 2, and include 2, but is {sizes}. The "
            "search reaches each order from the one below.",
        )

    def check_budget(self) -> None:
        def search(case: Case, budget: int) -> Detection:
            problem, settings = case.problem(), SearchSettings(K=3, budget=budget)
            require_consent(self.plugin, problem, case.job)
            # The search's meter raises an error at the first prediction beyond the budget.
            with blamed(f"With --budget {budget}: "):
                evidence = self._evidence(problem, case.job)
                return search_by(self.plugin, evidence, EveryTerm(), settings)

        self.each_case(lambda case, attempt: search(case, BUDGET))
        found = search(PLAIN, BUDGET)
        if self.plugin.rests_on != "chance":
            pairs = found.levels[1]
            with blamed(f"With --budget {BUDGET}: "):
                _require_planted_pair(dict(zip(pairs.terms, pairs.strengths, strict=True)))
        # A detector that ignores the budget may have fitted into that one by luck.
        if found.calls > 1:
            with suppress(Refusal):
                search(PLAIN, found.calls // 2)

    def check_planted_pair(self) -> None:
        if self.plugin.rests_on == "chance":
            raise SkipTest("It rests on chance.")
        _require_planted_pair(self.attempt(PLAIN).fitted)

    def check_rows_alone(self) -> None:
        problem = PLAIN.problem()
        require_consent(self.plugin, problem, PLAIN.job)
        if self.plugin.rests_on != "reference" or not self.plugin.rows_suffice(problem, 2):
            raise SkipTest("Its `rows_suffice` makes no difference on the test's table.")
        with blamed("Without a reference: "):
            evidence = self._evidence(problem, PLAIN.job, rows_suffice=True)
            pairs = search_by(self.plugin, evidence, EveryTerm(), SearchSettings(K=2)).levels[1]
            _require_planted_pair(dict(zip(pairs.terms, pairs.strengths, strict=True)))

    def check_triples(self) -> None:
        if max(map(len, self.attempt(PLAIN).fitted)) < 3:
            raise SkipTest(
                "It refuses them, so it finds no more than with --K 2. Say so in `orders`."
            )

    def _evidence(self, problem: Problem, job: Job, rows_suffice: bool = False) -> Evidence:
        """What the core gives a detector of this kind."""
        rests_on = self.plugin.rests_on
        require(rests_on in GROUNDS, f"Set `rests_on` to one of {', '.join(GROUNDS)}.")
        rests_on = "rows" if rows_suffice else rests_on
        is_probing = rests_on == "reference"
        rows = problem.train + problem.validation if rests_on == "rows" else problem.validation
        reference = self._reference(problem, job) if is_probing else NoReference()
        rng = np.random.default_rng(job.seed)
        return replace(
            Evidence.of(rows, problem.features, problem.objective, reference, rng),
            truth=tuple(closure([(0,), (3,), PAIR])) if rests_on == "truth" else (),
            training=problem.train if is_probing else None,
            has_reference=is_probing,
        )

    def _reference(self, problem: Problem, job: Job) -> BlackBox:
        """The case's true function, or a fitted reference if the detector needs more than that."""
        needs = self.plugin.needs()
        if needs <= {"smooth"}:
            return Signal(problem.objective)
        for entry in installed().entries.values():
            kind = entry.plugin
            if issubclass(kind, Reference) and kind.rests_on == "rows" and needs <= kind.offers:
                return kind().fit(problem, job)
        raise AssertionError(f"No installed reference offers what `needs()` asks: {sorted(needs)}.")


def _require_planted_pair(scores: Mapping[Term, float]) -> None:
    pairs = {term: value for term, value in scores.items() if len(term) == 2}
    own = pairs.pop(PAIR)
    rival = max(pairs, key=lambda term: pairs[term])
    require(
        own > pairs[rival],
        f"In {FORMULA} only {PAIR} interacts, but it got {own:.3g} and {rival} got "
        f"{pairs[rival]:.3g}. Larger must mean stronger, main effects must not count, and "
        "strengths must come in the order of the terms.",
    )
