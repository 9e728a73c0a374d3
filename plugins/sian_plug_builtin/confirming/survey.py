"""Weighs the evidence of the rows for any term, against a model of the interactions they show."""

from collections.abc import Sequence

from sian_plug import Array, Problem, Term
from sian_plug_builtin.confirming.probes import SIZES
from sian_plug_builtin.confirming.proposals import proposals
from sian_plug_builtin.confirming.rivals import Effect, effect_of
from sian_plug_builtin.confirming.screening import promising
from sian_plug_builtin.confirming.selecting import Trial
from sian_plug_builtin.splines.smoother import one_thread

# Pairs come first, since a triple can stand in for a pair that is missing.
ORDERS = (2, 3, 3)
FDR, LEAST_GAIN = 0.05, 0.003  # what a term must seem to reach to join the model, as in `confirm`
# These bound the time: the features in the model, and features³ × rows × outputs for the triples.
MOST_FEATURES, MOST_TRIPLE_WORK = 200, 5e8
SCREENED, EXACT = 300, 50  # terms of an order that are weighed roughly, and then exactly


class Survey(Trial):
    """Fits the pairs and triples that look significant, without waiting for a search to offer them.

    `features` holds every feature, the most promising first. Afterwards `leads` holds the terms
    that were fitted or came closest to it.
    """

    @one_thread()
    def __init__(self, problem: Problem, features: Sequence[int], seed: int) -> None:
        features = features[:MOST_FEATURES]
        super().__init__(problem, max(ORDERS), FDR, LEAST_GAIN, seed, features)
        most = round((MOST_TRIPLE_WORK / self._model.score.size) ** (1 / 3))
        self._among = {2: features, 3: features[:most]}
        screened = self._screened(ORDERS[0])
        for order, following in zip(ORDERS, (*ORDERS[1:], ORDERS[-1]), strict=True):
            if new := proposals(self._model, self._probes, screened, self._standard)[0]:
                self._add(new)
            elif order == following:
                break
            screened = self._screened(following)
        self.leads = self.effects([*self._model.interactions, *screened])

    @one_thread()
    def effects(self, terms: Sequence[Term]) -> dict[Term, Effect]:
        """Each term's effect net of the model's other terms, as a share of a constant's loss."""
        model, probes = self._model, self._probes
        score = model.standardized(model.score)
        effects = dict.fromkeys(terms, Effect(0.0, 0.0))
        usable = [term for term in effects if probes.count(term)]
        rough = {t: self._effect(t, probes.sums(t, score)) for t in usable if t not in model}
        effects |= rough
        for order in {len(term) for term in rough}:
            own = sorted((t for t in rough if len(t) == order), key=rough.__getitem__, reverse=True)
            effects |= {term: self._exact(term) for term in own[:EXACT]}
        return effects | {term: self._exact(term) for term in usable if term in model}

    def link(self, X: Array) -> Array:
        """The model's fit at any rows, without their offset."""
        smoother = self._smoother
        functions = smoother.design.functions(smoother.coefficients, smoother.intercept)
        return self._units.constant + self._units.scale * sum(each(X) for each in functions)

    def _screened(self, highest: int) -> list[Term]:
        model = self._model
        score = model.standardized(model.score)
        return [
            term
            for order in range(2, highest + 1)
            for term in promising(self._probes, score, self._among[order], order, SCREENED)
            if term not in model
        ]

    def _exact(self, term: Term) -> Effect:
        """The effect on what the other terms can't express of a term's modes."""
        model, is_in = self._model, term in self._model
        if is_in and len(term) == 1:  # a main effect needs no proof
            return Effect(float("inf"), self._share(model.gain(term)))
        new = model.residual(self._probes.columns(term), term if is_in else None)
        score = model.standardized(model.score_without(term) if is_in else model.score)
        effect = self._effect(term, new @ score, model.correlations(new))
        # The fit has more modes than the test, so it knows the size better.
        return effect._replace(size=self._share(model.gain(term))) if is_in else effect

    def _effect(self, term: Term, sums: Array, gram: Array | None = None) -> Effect:
        inflation = self._model.design_effect(self._probes.columns(term, SIZES[1]))
        effect = effect_of(sums / inflation**0.5, self._probes.variances(term), gram)
        return effect._replace(size=self._share(effect.size * inflation * self._model.unit_gain))

    def _share(self, gain: float) -> float:
        return gain / self._model.constant_loss if self._model.constant_loss else 0.0
