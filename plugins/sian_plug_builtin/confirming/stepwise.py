"""Adds the terms that look promising, refits, and drops those that fail their test."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from sian_plug import (
    Candidates,
    Problem,
    Rows,
    Smoother,
    Term,
    TermTest,
    closure,
    in_threads,
    own_threads,
    relevant,
    subsets,
)
from sian_plug_builtin.confirming.outliers import are_informative, outlying_rows, weight_caps
from sian_plug_builtin.confirming.probes import Probes
from sian_plug_builtin.confirming.proposals import proposals, screened
from sian_plug_builtin.confirming.rivals import chances
from sian_plug_builtin.confirming.thresholds import Thresholds
from sian_plug_builtin.confirming.working import WorkingModel

PASSES = 4  # of proposing
MOST_OUTLIERS = 0.2  # as a share of the rows
MISSES = 5  # the best terms that fail are tested too
# Modes are centred on n rows, so by chance a subset gets 1/n of a term's gain, times a χ²₁.
CENTRING_GAIN = 25
# Against its rivals, a term needs the chance LIKELY to be shown, and SURE to go without a note.
LIKELY, SURE = 0.6, 0.9
RIVALS_FROM = 200  # a rival's feature has a main effect, or is in one of so many first candidates
LEFT_OVER = 10  # a term's gain is never measured against more than this many times the model's loss


@dataclass
class Findings:
    p_values: dict[Term, float]  # of the terms to show, the most useful first
    small: list[Term]  # these pass too, but gain too little
    rivals: dict[Term, Term]  # of unsure terms, shown or not
    unproven: list[Term]  # these fail only because of the groups
    tests: list[TermTest]
    outliers: int  # the number of rows that were set aside

    def renamed(self, rename: Callable[[Term], Term]) -> "Findings":
        return Findings(
            {rename(term): p for term, p in self.p_values.items()},
            list(map(rename, self.small)),
            {rename(term): rename(rival) for term, rival in self.rivals.items()},
            list(map(rename, self.unproven)),
            [replace(each, term=rename(each.term)) for each in self.tests],
            self.outliers,
        )


def outermost(terms: Collection[Term]) -> list[Term]:
    """The terms that lie inside no other."""
    inner = {subset for term in terms for subset in subsets(term)}
    return [term for term in terms if term not in inner]


class StepwiseTest:
    """Tests terms of up to `K` features on `problem.train`, in a working model that grows.

    The model starts with the relevant main effects. The `forced` interactions are in it throughout.
    """

    @own_threads()
    def __init__(
        self,
        problem: Problem,
        K: int,
        fdr: float,
        least_share: float,
        forced: Sequence[Term] = (),
    ) -> None:
        self._problem, self._forced, self._outliers = problem, list(forced), 0
        # In standard errors. On few rows a curve and a pair can stand in for each other, so the
        # fits must settle. On many, they needn't.
        self._tolerance = min(max(len(problem.train) / 1000, 0.1), 1)
        self._fdr, self._least_share, self._K = fdr, least_share, K
        factors = weight_caps(problem.train, problem.objective)
        self._fit_mains(replace(problem.train, weight=problem.train.weight * factors))
        if are_informative(factors < 1, self._smoother):
            self._fit_mains(problem.train)
        self._add(self._forced)

    @own_threads()
    def strengths(self, terms: Sequence[Term]) -> list[float]:
        """Fit the likely ones of `terms`. Each gets −log p, roughly unless it is in the model."""
        if len(terms[0]) == 1:
            return [(self._sizes[j] ** 2 - 1) / 2 for (j,) in terms]
        self._K = max(self._K, len(terms[0]))
        usable = [term for term in terms if self._probes.count(term)]
        if new := proposals(self._model, self._probes, usable, self._thresholds)[0]:
            self._add(new)
        score, fitted = self._model.standardized(self._model.score), self._model.interactions
        return [
            -self._test(term) if term in fitted else self._probes.mean_square(term, score) / 2
            for term in terms
        ]

    @own_threads()
    def findings(self, candidates: Candidates, progress: Callable[[float], None]) -> Findings:
        """Which of the candidate interactions pass, and the tests of the final list."""
        levels = () if candidates.max_terms == 0 else candidates.levels
        offered = [term for level in levels for term in level.terms if self._probes.count(term)]
        faint = self._grow(offered, progress)
        while self._refit_without_outliers():
            offered = [term for term in offered if self._probes.count(term)]
            faint = self._grow(offered, lambda done: None)
        log_ps, unproven = self._eliminate()
        sources, rivals = self._attributed(log_ps, offered)
        small = [
            term
            for term in dict.fromkeys(faint)
            if term not in (*self._model.interactions, *sources)
            and self._test(term) < self._thresholds.log_threshold(term, 0)
        ]
        # A term inside another is shown in any case, so it comes last.
        kept = list(dict.fromkeys([*outermost(sources), *sources]))[: candidates.max_terms]
        if {*kept} != {*log_ps}:  # the p-values must be those among the terms that are shown
            self._fit([*kept, *self._forced])
            log_ps = self._eliminate()[0]
        passed = self._thresholds.passed({term: log_ps[term] for term in kept if term in log_ps})
        tests = self._interaction_tests(log_ps, passed, offered)
        tests += self._main_tests(closure([*candidates.mains, *passed, *candidates.forced]))
        return Findings(passed, small, rivals, unproven, tests, self._outliers)

    def _interaction_tests(
        self, log_ps: dict[Term, float], passed: dict[Term, float], offered: list[Term]
    ) -> list[TermTest]:
        """Those of the model's interactions, and of the best other ones."""
        model, thresholds = self._model, self._thresholds
        absent = [term for term in offered if term not in model]
        others = list(screened(model, self._probes, absent, thresholds))[:MISSES]
        others += [term for term in model.interactions if self._probes.count(term)]
        log_ps = log_ps | self._tested(term for term in others if term not in log_ps)
        # No search chose a forced term, so its p-value needs no adjustment.
        forced = {term: math.exp(log_ps[term]) for term in log_ps if term in closure(self._forced)}
        searched = {term: log_ps[term] for term in log_ps if term not in forced}
        p_values = thresholds.adjusted(searched) | passed | forced
        tests = ((term, p, math.exp(log_ps[term])) for term, p in p_values.items())
        return [TermTest(term, max(p, raw), raw) for term, p, raw in tests]

    def _main_tests(self, shown: Collection[Term]) -> list[TermTest]:
        """Those of the main effects that are `shown`. The others leave the model first."""
        for term in filter(self._probes.count, self._mains):
            if term not in shown:
                self._model.drop(term)
        log_ps = self._tested(t for t in self._mains if t in shown and self._probes.count(t))
        raw = np.exp(list(log_ps.values()))
        # Those of a wide table that were never fitted count as having a p-value of 1.
        padded = np.append(raw, np.ones(len(self._sizes) - len(self._mains)))
        adjusted = np.maximum(np.ravel(stats.false_discovery_control(padded))[: len(raw)], raw)
        return list(map(TermTest, log_ps, adjusted.tolist(), raw.tolist()))

    @property
    def _thresholds(self) -> Thresholds:
        # Most of a noisy target's loss can't be saved. There, what the model saves is the measure.
        saved = max(self._model.constant_loss - self._model.loss, 0)
        unit = min(self._main_loss, saved, LEFT_OVER * self._model.loss)
        return Thresholds(
            self._fdr, self._least_share * unit, len(self._sizes), self._K, self._sizes
        )

    def _test(self, term: Term, stand_in: Term | None = None, by_group: bool = True) -> float:
        """The log p-value of a term, or that of another in its place."""
        probed = stand_in or term
        return self._model.test(
            term, self._probes.columns(probed), self._probes.sizes(probed), by_group
        )

    def _tested(self, terms: Iterable[Term]) -> dict[Term, float]:
        terms = list(terms)
        return dict(zip(terms, in_threads(self._test, terms), strict=True))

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
            new, faint = proposals(self._model, self._probes, admitted, self._thresholds)
            if not new and order == 2:  # a curve may have taken its effect, which a joint fit tells
                new = list(screened(self._model, self._probes, admitted, self._thresholds))[:1]
            self._add(new)
            progress((order - 1) / len(orders))
            if order >= highest and absent.isdisjoint(self._model.interactions):
                break
        return new + faint

    def _fit_mains(self, rows: Rows) -> None:
        self._rows, problem = replace(rows, weight=rows.weight / rows.weight.mean()), self._problem
        self._smoother = Smoother(self._rows, problem.features, problem.objective)
        every = range(len(problem.features))
        self._mains = [(j,) for j in relevant(self._smoother, every)]
        self._smoother.fit(self._mains, tolerance=self._tolerance)
        self._model = model = WorkingModel(self._smoother)
        self._probes, self._main_loss = Probes(self._smoother, problem.features), model.loss
        self._sizes = dict.fromkeys(every, 1.0) | {
            j: math.sqrt(1 + max(model.gain((j,)), 0) / model.unit_gain) for (j,) in self._mains
        }

    def _fit(self, interactions: Sequence[Term]) -> None:
        """The working model widens the variances anyway, so only groups need more than a round."""
        terms, rounds = closure([*self._mains, *interactions]), 1 if self._rows.group is None else 3
        self._smoother.fit(terms, rounds, self._tolerance, finest=0)
        self._model = WorkingModel(self._smoother)

    def _add(self, terms: list[Term]) -> None:
        if not terms:
            return
        self._fit([*self._model.interactions, *terms])
        model, least = self._model, max(self._thresholds.least_gain, self._model.unit_gain)
        while weak := [t for t in self._droppable(model.interactions) if model.gain(t) < least]:
            model.drop(min(weak, key=model.gain))

    def _refit_without_outliers(self) -> bool:
        """Start again without the outliers that the present terms leave, if there are any."""
        is_outlier, interactions = outlying_rows(self._smoother), self._model.interactions
        outliers = self._outliers + round(self._rows.counts[is_outlier].sum())
        if (
            outliers == self._outliers
            or outliers > MOST_OUTLIERS * self._problem.train.counts.sum()
        ):
            return False
        self._outliers = outliers
        self._fit_mains(self._rows[~is_outlier])
        self._add(interactions)
        return True

    def _eliminate(self) -> tuple[dict[Term, float], list[Term]]:
        """Drop the weakest term until all the outermost pass.

        Return the log p-values of those that do, and the terms that only the groups held back.
        """
        model, thresholds = self._model, self._thresholds
        free = (term for term in model.interactions if term not in closure(self._forced))
        log_ps = self._tested(free)
        fresh, unproven = set(log_ps), list[Term]()
        while True:
            large = self._large()
            passed = thresholds.passed({term: log_ps[term] for term in large if term in log_ps})
            if not (failed := [term for term in self._droppable(log_ps) if term not in passed]):
                if fresh == {*log_ps}:
                    return {term: log_ps[term] for term in passed}, unproven
                log_ps |= self._tested(term for term in log_ps if term not in fresh)
                fresh = {*log_ps}
                continue
            weakest = max(failed, key=lambda term: log_ps[term] + thresholds.log_tests(term))
            if weakest in fresh:
                if weakest in large and self._smoother.rows.group is not None:
                    alone = self._test(weakest, by_group=False)
                    if thresholds.is_overwhelming(weakest, alone):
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
        share, least = CENTRING_GAIN / len(self._smoother.rows), self._thresholds.least_gain

        def inherited(term: Term) -> float:
            return share * sum(gain for larger, gain in gains.items() if {*term} < {*larger})

        return [term for term, gain in gains.items() if gain >= max(least, inherited(term))]

    def _attributed(
        self, log_ps: dict[Term, float], offered: list[Term]
    ) -> tuple[list[Term], dict[Term, Term]]:
        """Give each effect to its likeliest source, or leave it out if that is in doubt.

        Return the sources from the largest gain down, and the rivals of the unsure ones.
        """
        model, thresholds, allowed = self._model, self._thresholds, set(closure(offered))
        sources: dict[Term, float] = {}  # with their log p-values
        gains, rivals = {}, {}
        near = {j for term in (*self._mains, *offered[:RIVALS_FROM]) for j in term}
        for term in sorted(log_ps, key=len, reverse=True):
            best, log_p = term, log_ps[term]
            if term not in closure([*sources, *self._forced]):
                chance = chances(model, self._probes, term, near)
                best = max(filter(allowed.__contains__, chance), key=chance.__getitem__)
                if best != term:
                    log_p = self._test(term, stand_in=best)
                if (own := chance.pop(best)) < SURE:
                    rivals[best] = max(chance, key=chance.__getitem__)
                # Features that a strong effect can't tell apart are as good as the same.
                is_strong = thresholds.is_overwhelming(best, log_p)
                if own < LIKELY and not (is_strong and max(chance.values()) < LIKELY):
                    continue
            sources[best], gains[best] = log_p, model.gain(term)
        return sorted(thresholds.passed(sources), key=gains.__getitem__, reverse=True), rivals
