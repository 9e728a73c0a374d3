"""Adds the terms that look promising, refits, and drops those that fail their test."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from sian_plug import Problem, Term, closure, subsets
from sian_plug_builtin.confirming.probes import Probes
from sian_plug_builtin.confirming.proposals import proposals
from sian_plug_builtin.confirming.rivals import chances
from sian_plug_builtin.confirming.standard import Standard
from sian_plug_builtin.confirming.tempering import tempered
from sian_plug_builtin.confirming.working import WorkingModel
from sian_plug_builtin.splines.smoother import Smoother, one_thread

PASSES, ROUNDS = 4, 2  # of proposing, and of the fit after each
CHANCE_GAIN = 5  # in squared standard errors; a fitted term that gains less isn't worth a test
# Modes are centred on n rows, so by chance a subset gets 1/n of a term's gain, times a χ²₁.
CENTRING_GAIN = 25
# Against its rivals, a term needs the chance LIKELY to be shown, and SURE to go without a note.
LIKELY, SURE = 0.6, 0.9
LEFT_OVER = 10  # a term's gain is never measured against more than this many times the model's loss


@dataclass
class Findings:
    p_values: dict[Term, float] = field(default_factory=dict)  # from the largest gain down
    small: list[Term] = field(default_factory=list)  # these pass too, but gain too little
    rivals: dict[Term, Term] = field(default_factory=dict)  # of unsure terms, shown or not
    unproven: list[Term] = field(default_factory=list)  # these fail only because of the groups
    # Their p-values are not adjusted, since no search chose them.
    forced: dict[Term, float] = field(default_factory=dict)


def outermost(terms: Collection[Term]) -> list[Term]:
    """The terms that lie inside no other."""
    inner = {subset for term in terms for subset in subsets(term)}
    return [term for term in terms if term not in inner]


class Trial:
    """Tests terms of up to `K` features on `problem.train`, in a working model that grows.

    The model starts with the main effects of `features`, or else of all. The `forced`
    interactions are in it throughout.
    """

    @one_thread()
    def __init__(
        self,
        problem: Problem,
        K: int,
        fdr: float,
        least_share: float,
        seed: int,
        features: Sequence[int] = (),
        forced: Sequence[Term] = (),
    ) -> None:
        rows = tempered(problem.train, problem.objective)
        # A wild target had set the scale.
        problem, self._units = replace(problem, train=rows).standardized()
        self._mains = [(j,) for j in sorted(features) or range(len(problem.features))]
        self._smoother = Smoother(problem, seed)
        self._smoother.fit(self._mains, ROUNDS + 1)
        self._model = WorkingModel(self._smoother)
        self._probes = Probes(self._smoother.modes, rows.X)
        self._fdr, self._least_share, self._K = fdr, least_share, K
        self._main_loss, self._forced = self._model.loss, list(forced)
        if forced:
            self._add(self._forced)

    @one_thread()
    def strengths(self, terms: Sequence[Term]) -> list[float]:
        """Fit the likely ones of `terms`. Each gets −log p, roughly unless it is in the model."""
        if len(terms[0]) == 1:
            return [self._model.gain(term) / self._model.unit_gain / 2 for term in terms]
        usable = [term for term in terms if self._probes.count(term)]
        if new := proposals(self._model, self._probes, usable, self._standard)[0]:
            self._add(new)
        score, fitted = self._model.standardized(self._model.score), self._model.interactions
        return [
            -self._test(term) if term in fitted else self._probes.mean_square(term, score) / 2
            for term in terms
        ]

    @one_thread()
    def findings(self, terms: Sequence[Term], progress: Callable[[float], None]) -> Findings:
        """Which of the interactions `terms` pass."""
        offered = [term for term in terms if self._probes.count(term)]
        faint = self._grow(offered, progress)
        log_ps, unproven = self._eliminate()
        found = self._attributed(log_ps, offered)
        found.unproven = unproven
        testable = filter(self._probes.count, self._forced)
        found.forced = {term: math.exp(self._test(term)) for term in testable}
        found.small = [
            term
            for term in dict.fromkeys(faint)
            if term not in (*self._model.interactions, *found.p_values)
            and self._test(term) < self._standard.log_bar(term, 0)
        ]
        return found

    @property
    def _standard(self) -> Standard:
        # Most of a noisy target's loss can't be saved. There, what the model saves is the measure.
        saved = max(self._model.constant_loss - self._model.loss, 0)
        unit = min(self._main_loss, saved, LEFT_OVER * self._model.loss)
        return Standard(self._fdr, self._least_share * unit, len(self._mains), self._K)

    def _test(self, term: Term) -> float:
        return self._model.test(term, self._probes.columns(term))

    def _droppable(self, terms: Collection[Term]) -> list[Term]:
        return [term for term in outermost([*terms, *self._forced]) if term not in self._forced]

    def _grow(self, offered: list[Term], progress: Callable[[float], None]) -> list[Term]:
        """Fit every term that may pass. Return the last ones that looked significant.

        Each pass admits one more order, since a triple can stand in for a pair that is missing.
        """
        highest = max(map(len, offered), default=2)
        orders = range(2, max(highest + 1, 2 + PASSES))
        for order in orders:
            absent = set(offered).difference(self._model.interactions)
            admitted = [term for term in offered if term in absent and len(term) <= order]
            new, faint = proposals(self._model, self._probes, admitted, self._standard)
            if new:
                self._add(new)
            progress((order - 1) / len(orders))
            if order >= highest and absent.isdisjoint(self._model.interactions):
                break
        return new + faint

    def _add(self, terms: list[Term]) -> None:
        self._smoother.fit(closure([*self._mains, *self._model.interactions, *terms]), ROUNDS)
        self._model = model = WorkingModel(self._smoother)
        least = max(self._standard.least_gain, CHANCE_GAIN * model.unit_gain)
        while weak := [t for t in self._droppable(model.interactions) if model.gain(t) < least]:
            model.drop(min(weak, key=model.gain))

    def _eliminate(self) -> tuple[dict[Term, float], list[Term]]:
        """Drop the weakest term until all the outermost pass.

        Return the log p-values of those that do, and the terms that only the groups held back.
        """
        model, standard = self._model, self._standard
        log_ps = {term: self._test(term) for term in model.interactions if term not in self._forced}
        fresh, unproven = set(log_ps), list[Term]()
        while True:
            large = self._large()
            passed = standard.passed({term: log_ps[term] for term in large if term in log_ps})
            if not (failed := [term for term in self._droppable(log_ps) if term not in passed]):
                return {term: log_ps[term] for term in passed}, unproven
            weakest = max(failed, key=lambda term: log_ps[term] + standard.log_tests(term))
            if weakest in fresh:
                if weakest in large and self._smoother.rows.group is not None:
                    alone = model.test(weakest, self._probes.columns(weakest), by_group=False)
                    if standard.is_overwhelming(weakest, alone):
                        unproven.append(weakest)
                model.drop(weakest)
                del log_ps[weakest]
                fresh.clear()
            else:  # it may pass, now that a rival is gone
                log_ps[weakest] = self._test(weakest)
                fresh.add(weakest)

    def _large(self) -> list[Term]:
        """The model's interactions that gain enough."""
        gains = {term: self._model.gain(term) for term in self._model.interactions}
        share, least = CENTRING_GAIN / len(self._smoother.rows), self._standard.least_gain

        def inherited(term: Term) -> float:
            return share * sum(gain for larger, gain in gains.items() if {*term} < {*larger})

        return [term for term, gain in gains.items() if gain >= max(least, inherited(term))]

    def _attributed(self, log_ps: dict[Term, float], offered: list[Term]) -> Findings:
        """Give each effect to its likeliest source, or leave it out if that is in doubt."""
        model, standard, allowed = self._model, self._standard, set(closure(offered))
        sources: dict[Term, float] = {}  # with their log p-values
        gains, rivals = {}, {}
        for term in sorted(log_ps, key=len, reverse=True):
            best, log_p = term, log_ps[term]
            if term not in closure([*sources, *self._forced]):
                chance = chances(model, self._probes, term, len(self._mains))
                best = max(filter(allowed.__contains__, chance), key=chance.__getitem__)
                if best != term:
                    log_p = model.test(term, self._probes.columns(best))
                if (own := chance.pop(best)) < SURE:
                    rivals[best] = max(chance, key=chance.__getitem__)
                # Features that a strong effect can't tell apart are as good as the same.
                is_strong = standard.is_overwhelming(best, log_p)
                if own < LIKELY and not (is_strong and max(chance.values()) < LIKELY):
                    continue
            sources[best], gains[best] = log_p, model.gain(term)
        passed = standard.passed(sources)
        by_gain = sorted(passed, key=gains.__getitem__, reverse=True)
        return Findings({term: passed[term] for term in by_gain}, rivals=rivals)
