"""Weighs the evidence of the rows for any term, against a model of the interactions they show."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from sian_plug import Array, Problem, Term, leading_modes, own_threads, strongest_pairs
from sian_plug_builtin.confirming.probes import SIZES
from sian_plug_builtin.confirming.proposals import proposals
from sian_plug_builtin.confirming.rivals import Effect, effect_of
from sian_plug_builtin.confirming.stepwise import StepwiseTest, outermost
from sian_plug_builtin.confirming.working import WorkingModel

# Pairs come first, since a triple can stand in for a pair that is missing.
ORDERS = (2, 3, 3)
FDR, LEAST_GAIN = 0.05, 0.003  # what a term must seem to reach to join the model, as in `confirm`
# Triples are screened among so many features. On few rows, that is as many as keep features³ ×
# rows × outputs within the work.
TRIPLE_FEATURES, TRIPLE_WORK = 37, 5e8
# Of each order, so many terms pass the screen, and the best have the model projected out of them.
SCREENED, EXACT = 200, 15
SCANNED = 2000  # the pairs that a scan keeps, unless more are asked for


class Scan(StepwiseTest):
    """Fits the pairs and triples that look significant, without waiting for a search to offer them.

    `features` holds every feature, the most promising first, or none, to go by their main effects.
    Afterwards `leads` holds the terms that were fitted or came closest to it, with their effects.
    """

    @own_threads()
    def __init__(self, problem: Problem, features: Sequence[int]) -> None:
        super().__init__(problem, max(ORDERS), FDR, LEAST_GAIN)
        self._ranked = features or sorted(self._sizes, key=self._sizes.__getitem__, reverse=True)
        self._scanned: tuple[WorkingModel, list[Term]] | None = None
        self._search()
        self._fitted = dict(self._dropped_in_turn())
        # What outliers hid is added to what they showed.
        if self._refit_without_outliers():
            self._search()
            self._fitted |= dict(self._dropped_in_turn())
        self.leads = self.effects([*self._fitted, *self._screened(max(ORDERS))])

    def best_pairs(self, most: int) -> list[Term]:
        """The pairs inside the likeliest leads, and then the best of the scan."""
        if math.comb(len(self._sizes), 2) <= most:
            return list(combinations(range(len(self._sizes)), 2))
        likeliest = sorted(self.leads, key=self.leads.__getitem__, reverse=True)[:SCREENED]
        inside = (pair for term in likeliest for pair in combinations(term, 2))
        return list(dict.fromkeys([*inside, *self._pairs(most)]))[:most]

    @own_threads()
    def effects(self, terms: Sequence[Term]) -> dict[Term, Effect]:
        """Each term's effect net of the model's other terms, as a share of a constant's loss."""
        model, probes = self._model, self._probes
        score = model.standardized(model.score)
        effects = dict.fromkeys(terms, Effect(0.0, 0.0))
        absent = [t for t in terms if len(t) > 1 and t not in model and probes.count(t)]
        effects |= {term: self._effect(term, probes.sums(term, score)) for term in absent}
        for order in {len(term) for term in absent}:
            own = (term for term in absent if len(term) == order)
            best = sorted(own, key=effects.__getitem__, reverse=True)[:EXACT]
            effects |= {term: self._effect(term, *model.net(probes.columns(term))) for term in best}
        return effects | {term: self._fitted[term] for term in terms if term in self._fitted}

    def link(self, X: Array) -> Array:
        """The model's fit at any rows, without their offset."""
        zero = np.zeros((len(X), self._smoother.objective.outputs))
        return sum((each(X) for each in self._smoother.functions()), zero)

    def _search(self) -> None:
        for order in ORDERS:
            new, _ = proposals(
                self._model, self._probes, self._screened(order), self._thresholds, self._inflation
            )
            if new:
                self._add(new)
            elif order == max(ORDERS):
                break

    def _screened(self, highest: int) -> list[Term]:
        model, terms = self._model, self._pairs(SCANNED)[:SCREENED]
        if highest > 2:
            most = max(round((TRIPLE_WORK / model.score.size) ** (1 / 3)), TRIPLE_FEATURES)
            fitted = (j for term in model.interactions for j in term)
            among = sorted(list(dict.fromkeys([*fitted, *self._ranked]))[:most])
            modes, score = leading_modes(self._smoother, among), model.standardized(model.score)
            triples = strongest_triples(modes, score.T, SCREENED)
            terms += [tuple(among[place] for place in each) for each in triples]
        return [term for term in terms if term not in model]

    def _pairs(self, most: int) -> list[Term]:
        """The best of all pairs. A wide table's scan is costly, so each model has one."""
        model = self._model
        if not self._scanned or self._scanned[0] is not model or most > SCANNED:
            modes = leading_modes(self._smoother, range(len(self._sizes)))
            score = model.standardized(model.score)
            self._scanned = model, list(strongest_pairs(modes, score.T, max(most, SCANNED)))
        return self._scanned[1][:most]

    def _dropped_in_turn(self) -> Iterator[tuple[Term, Effect]]:
        """Drop the terms from a copy of the model, the weakest first, and weigh each as it goes.

        Of two terms that can stand in for each other, the better thus gets what they share.
        """
        model, probes = self._model.copy(), self._probes
        while model.interactions:
            term = min(outermost(model.interactions), key=model.gain)
            log_evidence = self._effect(term, *model.net(probes.columns(term), term)).log_evidence
            # The model has more of the term's modes than the test has, so it gives the size.
            yield term, Effect(log_evidence, self._share(model.gain(term)))
            model.drop(term)
        for term in sorted(filter(probes.count, self._mains), key=model.gain):
            yield term, Effect(np.inf, self._share(model.gain(term)))  # it needs no proof
            model.drop(term)

    def _effect(self, term: Term, sums: Array, gram: Array | None = None) -> Effect:
        inflation = self._inflation(term)
        effect = effect_of(
            sums / inflation**0.5, self._probes.variances(term), gram, self._probes.corners(term)
        )
        return effect._replace(size=self._share(effect.size * inflation * self._model.unit_gain))

    def _inflation(self, term: Term) -> float:
        """Where rows come in groups, the variances grow as those of the first modes do."""
        return self._model.design_effect(term, lambda: self._probes.columns(term, SIZES[1]))

    def _share(self, gain: float) -> float:
        return gain / self._model.constant_loss if self._model.constant_loss else 0.0


def strongest_triples(modes: Array, scores: Array, most: int) -> list[Term]:
    """As `strongest_pairs`. A triple is a pair that follows the scores times a third's modes."""
    found: dict[Term, float] = {}
    for first in range(len(modes) - 2):
        products = np.concatenate(modes[first, :, None] * scores)
        for pair, size in strongest_pairs(modes[first + 1 :], products, most).items():
            found[first, *(first + 1 + j for j in pair)] = size
    return sorted(found, key=found.__getitem__, reverse=True)[:most]
