"""The short fits of pruning, and the tests that weigh them on the judging rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from scipy import stats

from sian_plug.contract.interfaces import Backend
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Array, Rows
from sian_plug.contract.selection import PruningStep
from sian_plug.contract.terms import Term
from sian_plug.model.purification import Projector
from sian_plug.plugging.guards import contributions_of

EFFORT = 0.16  # the share of a full fit's work that each short fit gets
# The significance level for the test that any of a fit's new terms has an effect.
FALSE_ALARM = 0.002
FALSE_DISCOVERY = 0.05  # the false discovery rate for the single terms, once that test has passed
# A reduction of the loss counts as zero if it is below this share of the constant model's loss, or
# below the share of this many training rows. Purifying on few rows leaves a residue in a term that
# would otherwise look like a small effect.
NEGLIGIBLE_SHARE, NEGLIGIBLE_ROWS = 5e-5, 0.5
MOST_TRAIN_ROWS = 4000  # for the training loss and for purifying


@dataclass(frozen=True)
class Trial:
    terms: list[Term]
    train: Array  # contributions (rows, terms, outputs)
    judged: Array
    losses: Array  # of each judging row


class Judge:
    """Makes short fits and weighs them on the judging rows."""

    def __init__(self, backend: Backend, problem: Problem, judging: Rows) -> None:
        self._backend, self._problem, self._rows = backend, problem, judging
        self._objective = problem.objective
        self._train = problem.train[:MOST_TRAIN_ROWS]
        self._projector = Projector(self._train, problem.features)
        self._null_loss = self._loss(np.zeros_like(judging.offset), judging) or 1.0
        share = max(NEGLIGIBLE_SHARE, NEGLIGIBLE_ROWS / len(problem.train))
        self._negligible = share * self._null_loss

    def trial(self, terms: list[Term], job: Job) -> Trial:
        shapes = self._backend.fit(self._problem, terms, replace(job, effort=EFFORT))
        train, judged = (
            contributions_of(shapes, rows.X, len(terms), self._objective)
            for rows in (self._train, self._rows)
        )
        return Trial(terms, train, judged, self._objective.row_losses(judged.sum(1), self._rows))

    def step(self, trial: Trial, chosen: bool) -> PruningStep:
        counts = np.bincount([len(term) for term in trial.terms])[1:]
        train_loss = self._loss(trial.train.sum(axis=1), self._train)
        losses = train_loss / self._null_loss, self.loss(trial) / self._null_loss
        return PruningStep(tuple(counts.tolist()), *losses, chosen)

    def loss(self, trial: Trial) -> float:
        return float(self._rows.mean(trial.losses))

    def is_near(self, trial: Trial, best: Trial, errors: int = 1) -> bool:
        """Whether `trial` is within so many standard errors of `best`, pairing the rows' losses."""
        excess = trial.losses - best.losses
        return bool(self._rows.mean(excess) <= errors * self._rows.standard_error(excess))

    def gains(self, trial: Trial, new: Sequence[Term]) -> dict[Term, float]:
        """The new terms of a fit that pass the tests, each with the loss that it saves.

        A larger fit can win just by learning the smaller terms better, so only the pure part of
        each term is tested. Terms that are not significant alone stay if they are so together.
        """
        parts = np.stack([self._pure_part(trial, term) for term in new])
        gains, p_values = np.array([self._test(trial, part) for part in parts]).T
        adjusted = stats.false_discovery_control(p_values)
        if min(adjusted.min(), self._test(trial, parts.sum(axis=0))[1]) > FALSE_ALARM:
            return {}
        stays = adjusted <= FALSE_DISCOVERY
        if self._test(trial, parts[~stays].sum(axis=0))[1] <= FALSE_DISCOVERY:
            stays = gains > 0
        return dict(compress(zip(new, gains.tolist(), strict=True), stays))

    def adds_to(self, best: Trial, wide: Trial, added: Sequence[Term]) -> bool:
        """Whether the terms added to `wide`, all together, find something that `best` misses."""
        together = np.sum([self._pure_part(wide, term) for term in added], axis=0)
        return self._p_value(together, best.judged.sum(axis=1)) <= FALSE_DISCOVERY

    def _test(self, trial: Trial, part: Array) -> tuple[float, float]:
        """The loss that a part of a fit saves, and a p-value, which is 1 if that is negligible."""
        rest = trial.judged.sum(axis=1) - part
        gain = self._loss(rest, self._rows) - self.loss(trial)
        return gain, self._p_value(part, rest) if gain > self._negligible else 1.0

    def _p_value(self, part: Array, fit: Array) -> float:
        """The p-value of a score test of whether `part` correlates with the residuals of `fit`.

        For a well-fitted part, its z statistic is twice that of a test on the losses.
        """
        rows, objective = self._rows, self._objective
        residual = -objective.gradient(rows.offset + fit, objective.targets(rows.y))
        scores = (part * (residual - rows.mean(residual))).sum(axis=1)
        error = rows.standard_error(scores)
        return float(stats.norm.sf(rows.mean(scores) / error)) if error else 1.0

    def _pure_part(self, trial: Trial, term: Term) -> Array:
        index = trial.terms.index(term)
        mean = self._train.mean(trial.train[:, index])
        transfers = self._projector.transfers(term, trial.train[:, index] - mean)
        shared = sum(transfer(self._rows.X) for transfer in transfers)
        return np.asarray(trial.judged[:, index] - mean - shared)

    def _loss(self, fit: Array, rows: Rows) -> float:
        return float(rows.mean(self._objective.row_losses(fit, rows)))
