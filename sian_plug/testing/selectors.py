"""The suite for selectors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from sian_plug.contract.backends import Backend, Shapes, State
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Array
from sian_plug.contract.selection import Candidates, RankedTerms, Selection, Selector
from sian_plug.contract.terms import Term, closure
from sian_plug.plugging.guards import selection_of
from sian_plug.testing.cases import FORMULA, PAIR, PLAIN, Case, FittingSuite, Watched
from sian_plug.testing.suite import blamed, require

MAINS = ((0,), (3,), (2,), (1,), (4,))  # strongest first
PAIRS = (PAIR, *(pair for pair in combinations(range(5), 2) if pair != PAIR))
TRIPLES = ((0, 1, 2), (1, 2, 4), (0, 3, 4))
SURE = 1e-4  # a valid test gives a term without an effect so small a p-value next to never


class SelectorSuite(FittingSuite[Selector, Selection]):
    def posed(self, case: Case) -> Problem:
        return case.problem().standardized()[0]

    def work(self, problem: Problem, job: Job, watched: Watched) -> tuple[Selection, Array]:
        candidates = watched("its candidates", _candidates(PAIRS, TRIPLES))
        selection = selection_of(self.plugin, problem, candidates, Products(), job)
        # A row for each term: its p-value, and a flag for each feature.
        rows = [[selection.p_values.get(t, np.nan), *np.isin(range(5), t)] for t in selection.terms]
        return selection, np.array(rows)

    def check_planted_pair(self) -> None:
        require(
            PAIR in closure(self.attempt(PLAIN).fitted.terms),
            f"On {FORMULA}, it left out the pair {PAIR}, which is the strongest candidate. The "
            "problem is standardized, and each level lists its strongest term first.",
        )

    def check_p_values(self) -> None:
        for term, p_value in self.attempt(PLAIN).fitted.p_values.items():
            require(
                len(term) == 1 or term == PAIR or p_value > SURE,
                f"On {FORMULA}, it gave {term}, which has no effect, a p-value of {p_value:.2g}. "
                "Test a term against the rest of the model, or give it no p-value.",
            )

    def check_limits(self) -> None:
        self.attempt(PLAIN)  # which the plugin may refuse
        # A second true pair, so that `max_terms` forces a choice.
        plain = self.posed(PLAIN)
        train, validation = (
            replace(rows, y=rows.y + rows.X[:, 0] * rows.X[:, 3])
            for rows in (plain.train, plain.validation)
        )
        problem = replace(plain, train=train, validation=validation)
        every, others = _candidates(PAIRS, TRIPLES), _candidates(PAIRS[1:3])
        for circumstances, candidates in {
            "With max_terms = 0": replace(every, max_terms=0),
            "With max_terms = 1": replace(every, max_terms=1),
            "With main effects only": _candidates(),
            "With a forced term": replace(others, max_terms=1, forced=[(0, 3, 4)]),
            "With few candidates": replace(others, mains=MAINS[:3], is_thresholded=True),
        }.items():
            with blamed(f"{circumstances}: "):
                selection_of(self.plugin, problem, candidates, Products(), PLAIN.job)


def _candidates(*levels: Sequence[Term]) -> Candidates:
    ranked = [
        RankedTerms(list(terms), [0.5**rank for rank in range(len(terms))], len(terms), False)
        for terms in levels
    ]
    return Candidates(list(MAINS), ranked, K=len(levels) + 1)


@dataclass(frozen=True)
class ProductShapes(Shapes):
    terms: Sequence[Term]
    slopes: Array  # (terms, outputs)

    def contributions(self, X: Array) -> Array:
        return np.asarray(_products(X, self.terms)[:, :, None] * self.slopes)

    def state(self) -> State:
        return vars(self)


class Products(Backend):
    """One Newton step on the products of features, which suits the cases and takes no time."""

    name = "products"

    def fit(self, problem: Problem, terms: Sequence[Term], job: Job) -> Shapes:
        rows, objective = problem.train, problem.objective
        gradient = objective.gradient(rows.offset, objective.targets(rows.y))
        steps = -gradient / objective.curvature(rows.offset)
        return ProductShapes(terms, np.linalg.lstsq(_products(rows.X, terms), steps)[0])

    @classmethod
    def restore(cls, state: State) -> Shapes:
        return ProductShapes(**state)


def _products(X: Array, terms: Sequence[Term]) -> Array:
    return np.stack([np.nan_to_num(X[:, term]).prod(axis=1) for term in terms], axis=1)
