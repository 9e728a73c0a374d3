"""The checks for scorers and for suites."""

import re
from dataclasses import replace
from functools import cached_property
from unittest import SkipTest

import numpy as np

from sian_plug.api.suites import scorers_of, tables_of
from sian_plug.comparison.loading import folded
from sian_plug.comparison.scoring import joint_scores_of, measures_of, scores_of
from sian_plug.comparison.stored import stored_results
from sian_plug.contract.datasets import Suite as SuitePlugin
from sian_plug.contract.problem import Job
from sian_plug.contract.rows import Array
from sian_plug.contract.scoring import Findings, KnownTruth, Scorer
from sian_plug.contract.selection import RankedTerms
from sian_plug.contract.terms import Term, closure
from sian_plug.fitting.preparation.data_options import DataOptions
from sian_plug.fitting.preparation.training_set import ANY_METHOD
from sian_plug.plugging.guards import table_of
from sian_plug.testing.cases import CASES, Case
from sian_plug.testing.suite import Suite, blamed, require


class ScorerSuite(Suite[Scorer]):
    def check_measures(self) -> None:
        measures_of([self.plugin])

    def check_every_kind_of_cell(self) -> None:
        require(
            any(self._scores), "It gave no score, even for a model with bands and a known truth."
        )

    def check_determinism(self) -> None:
        again = ScorerSuite(self.plugin)._scores
        require(again == self._scores, "The same findings got other scores. Seed any sampling.")

    @cached_property
    def _scores(self) -> list[dict[str, float | None]]:
        measures_of(scorers := [self.plugin])
        true = tuple(closure([(0, 1), (3,)]))
        truths = {
            "unknown terms": None,
            "known terms": KnownTruth(true, lambda X: None),
            "a known function": KnownTruth(true, lambda X: {t: _product(t, X) for t in true}),
        }
        found = [joint_scores_of(scorers, {("a", "b")}, others) for others in ([], [{("a",)}])]
        for case in CASES:
            for method, findings in _findings(case).items():
                for known, truth in truths.items() if case.objective.outputs == 1 else [("", None)]:
                    with blamed(f"For {method}, {case.name}, with {known or 'unknown terms'}: "):
                        found.append(scores_of(scorers, findings, truth))
        return found


class SuiteSuite(Suite[SuitePlugin]):
    def check_version(self) -> None:
        require(re.search(r"-\d+$", self.plugin.name), 'End its name in a version, as in "mine-1".')

    def check_tables_and_measures(self) -> None:
        scorers_of(self.plugin)

    def check_stored_results(self) -> None:
        """The first draw of each table must still be the one that was stored."""
        if not (stored := stored_results(self.plugin)):
            raise SkipTest("It has no stored results.")
        draws = {table.name: table.draws[0] for table in stored.datasets}
        job = Job(self.plugin.settings.get("seed", 0))
        for table in tables_of(self.plugin):
            options = DataOptions(table.dataset)
            draw = folded(options, table_of(table.dataset), stored.folds, job, ANY_METHOD)
            require(
                draw.record == draws.get(table.name),
                f"The table {table.name} differs from that of the stored results. Restore it, or "
                "give the suite a new version and run it again.",
            )


def _findings(case: Case) -> dict[str, Findings]:
    problem, terms = case.problem(), closure([(0, 1), (2, 3)])
    outputs = problem.objective.outputs

    def component(term: Term, X: Array) -> Array:
        return np.tile(_product(term, X), outputs)

    def band(X: Array) -> tuple[Array, Array]:
        return component((0,), X) - 1, component((0,), X) + 1

    levels: list[list[Term]] = [[(j,) for j in range(5)], [(0, 1), (2, 3), (0, 4)]]
    ranking = [RankedTerms(own, [1 / (1 + i) for i in range(len(own))], 2, False) for own in levels]
    empty = Findings(problem.features, problem.objective, problem.train, problem.validation)
    baseline = replace(empty, link=lambda X: component((0, 1), X))
    model = replace(baseline, ranking=ranking, K=2, terms=terms, component=component, bands={})
    return {
        "a search alone": replace(empty, ranking=ranking, K=2),
        "a baseline": baseline,
        "a model without interactions": replace(model, terms=[(0,)]),
        "a model": model,
        "a model with bands": replace(model, bands={(0,): band}, nominal_fdr=0.05),
    }


def _product(term: Term, X: Array) -> Array:
    return np.nan_to_num(X[:, term]).prod(axis=1, keepdims=True)
