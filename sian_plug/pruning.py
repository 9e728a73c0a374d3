"""Pruning: which of the search's terms earn a place, judged on rows that nothing has seen.

The search keeps a generous beam, stepping stones and all. Order by order, short fits add the
strongest few, more and many terms to those chosen so far. The smallest fit within one standard
error of the best wins, and those of its new terms stay that predict something of their own.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from sian_plug.decomposition.purification import Projector, moved
from sian_plug.fis import Level
from sian_plug.interfaces import Backend, Shapes
from sian_plug.model import contributions_of
from sian_plug.problem import Array, Job, Problem, Rows, Term

EFFORT = 0.16  # of a full fit, for each short one
MOST_PAIRS, FEWEST_MOST = 40, 5  # each higher order gets half as many, down to the second figure
FALSE_ALARMS = 0.002  # the chance that terms with no effect are taken to have one, in one fit
FALSE_DISCOVERIES = 0.1  # the share of terms without effect that may stay beside true ones
NEGLIGIBLE = 2e-4  # share of the constant model's loss
MOST_TRAIN_ROWS = 4000  # for the training loss and for purifying


@dataclass(frozen=True)
class Step:
    """One short fit on the pruning path. Losses are over a constant's on the judging rows."""

    counts: tuple[int, ...]  # of the terms of each order
    train_loss: float
    validation_loss: float
    chosen: bool  # whether it won among the fits of its order


@dataclass(frozen=True)
class Pruned:
    terms: list[Term]
    path: list[Step]


@dataclass(frozen=True)
class _Trial:
    terms: list[Term]
    train: Array  # contributions (rows, terms, outputs)
    judged: Array
    losses: Array  # of each judging row


class _Judge:
    """Makes short fits and weighs them on the judging rows."""

    def __init__(self, backend: Backend, problem: Problem, judging: Rows) -> None:
        self._backend, self._problem, self._rows = backend, problem, judging
        self._objective = problem.objective
        self._train = problem.train.thinned(MOST_TRAIN_ROWS)
        self._projector = Projector(self._train, problem.features)
        self._null_loss = self._loss(np.zeros_like(judging.offset), judging) or 1.0

    def trial(self, terms: list[Term], job: Job) -> _Trial:
        shapes: Shapes = self._backend.fit(self._problem, terms, replace(job, effort=EFFORT))
        train, judged = (
            contributions_of(shapes, rows.X, len(terms), self._objective)
            for rows in (self._train, self._rows)
        )
        return _Trial(terms, train, judged, self._objective.row_losses(judged.sum(1), self._rows))

    def step(self, trial: _Trial, chosen: bool) -> Step:
        counts = np.bincount([len(term) for term in trial.terms])[1:]
        train_loss = self._loss(trial.train.sum(axis=1), self._train)
        losses = train_loss / self._null_loss, self.loss(trial) / self._null_loss
        return Step(tuple(counts.tolist()), *losses, chosen)

    def loss(self, trial: _Trial) -> float:
        return float(self._rows.mean(trial.losses))

    def is_near(self, trial: _Trial, best: _Trial) -> bool:
        """Whether `trial` is within one standard error of `best`, pairing the rows' losses."""
        excess = trial.losses - best.losses
        return bool(self._rows.mean(excess) <= self._rows.standard_error(excess))

    def gains(self, trial: _Trial, order: int) -> dict[Term, float]:
        """The terms of an order that earn their place in a fit, with the loss that each saves.

        A larger fit can win just by learning the smaller terms better. So only a term's pure part
        counts, and it must point along what the rest of the fit gets wrong (a score test).
        """
        rows, objective = self._rows, self._objective
        fit, targets = trial.judged.sum(axis=1), objective.targets(rows.y)
        terms = [term for term in trial.terms if len(term) == order]
        gains, p_values = [], []
        for term in terms:
            pure = self._pure_part(trial, term)
            residual = -objective.gradient(rows.offset + fit - pure, targets)
            scores = (pure * (residual - rows.mean(residual))).sum(axis=1)
            score, error = rows.mean(scores), rows.standard_error(scores)
            gains.append(self._loss(fit - pure, rows) - self.loss(trial))
            matters = error > 0 and gains[-1] > NEGLIGIBLE * self._null_loss
            p_values.append(stats.norm.sf(score / error) if matters else 1.0)
        adjusted = stats.false_discovery_control(p_values)
        if adjusted.min() > FALSE_ALARMS:
            return {}
        found = zip(terms, gains, adjusted, strict=True)
        return {term: gain for term, gain, p_value in found if p_value <= FALSE_DISCOVERIES}

    def _pure_part(self, trial: _Trial, term: Term) -> Array:
        index = trial.terms.index(term)
        mean = self._train.mean(trial.train[:, index])
        transfers = self._projector.transfers(term, trial.train[:, index] - mean)
        shared = sum(values for _, values in moved(transfers, self._rows.X))
        return np.asarray(trial.judged[:, index] - mean - shared)

    def _loss(self, fit: Array, rows: Rows) -> float:
        return float(rows.mean(self._objective.row_losses(fit, rows)))


def prune(
    mains: Sequence[Term],
    levels: Sequence[Level],
    backend: Backend,
    problem: Problem,
    judging: Rows,
    max_terms: int | None,
    job: Job,
) -> Pruned:
    """Choose among ranked main effects and the kept terms of the `levels` above them."""
    judge = _Judge(backend, problem, judging)
    ladders = [_ladder(level, max_terms) for level in levels if level.kept and max_terms != 0]
    main_sizes = [size for size in (4, 16, 64, 256) if 2 * size < len(mains)] + [len(mains)]
    count = len(main_sizes) + sum(map(len, ladders))
    jobs = (job.part(index, count) for index in range(count))

    # A main effect costs a reader little, so they go only where fewer are clearly better.
    trials = [judge.trial(list(mains[:size]), next(jobs)) for size in main_sizes]
    best = min(trials, key=judge.loss)
    current = next(trial for trial in reversed(trials) if judge.is_near(trial, best))
    path = [judge.step(trial, trial is current) for trial in trials]

    kept_mains, gains = current.terms, dict[Term, float]()
    for ladder in ladders:
        trials = [judge.trial([*kept_mains, *gains, *rung], next(jobs)) for rung in ladder]
        earned = [(trial, judge.gains(trial, len(ladder[0][0]))) for trial in trials]
        options = [(current, {}), *((trial, found) for trial, found in earned if found)]
        best = min((trial for trial, _ in options), key=judge.loss)
        current, found = next(option for option in options if judge.is_near(option[0], best))
        gains |= found
        path += [judge.step(trial, trial is current) for trial in trials]

    interactions = sorted(gains, key=lambda term: -gains[term])[:max_terms]
    return Pruned([*kept_mains, *interactions], path)


def _ladder(level: Level, max_terms: int | None) -> list[list[Term]]:
    """The strongest few, more and many terms of a level."""
    most = max(MOST_PAIRS >> (level.order - 2), FEWEST_MOST, max_terms or 0)
    sizes = sorted({min(max(1, most // share), level.kept) for share in (16, 4, 1)})
    return [level.terms[:size] for size in sizes]
