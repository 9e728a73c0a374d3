"""The first stage: from parsed rows to the encoded and split rows that all other stages use."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sian_plug.contract.black_boxes import Reference
from sian_plug.contract.errors import SianError, notes, option, worded
from sian_plug.contract.families import SquaredError
from sian_plug.contract.hazards import with_baseline
from sian_plug.contract.plugin import Plugin
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Array, Rows
from sian_plug.contract.terms import Term
from sian_plug.fitting.preparation.auto_objective import chosen_objective
from sian_plug.fitting.preparation.influence import note_dominant_rows, note_uneven_weights
from sian_plug.fitting.preparation.leaks import leak_warning, leaks
from sian_plug.fitting.preparation.pilot import Pilot
from sian_plug.fitting.preparation.signals import Signal
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.rows.parsed import ParsedRows
from sian_plug.tables.rows.splits import Split, require_rows, split_rows
from sian_plug.tables.rows.target import Target

FEWEST_EVENTS = 2


@dataclass(frozen=True)
class TrainingSet:
    """Encoded rows, none of them a test row, and how they were read."""

    schema: Schema
    target: Target
    split: Split
    truth: tuple[Term, ...] = ()  # the known terms and their subsets
    leaks: tuple[tuple[str, ...], ...] = ()  # features that all but determine the target
    # The function that generated the rows. It is not compared, since the rows stand for it.
    signal: Signal | None = field(default=None, compare=False)
    times: Array | None = None  # in a survival model: the events' times, and then the longest time

    @property
    def problem(self) -> Problem:
        split, features, objective = self.split, self.schema.features, self.target.objective
        return Problem(split.train, split.validation, features, objective, in_time=split.in_time)

    def problem_for(self, plugin: Plugin) -> Problem:
        """The problem, with the signal in it only for a reference that rests on the truth."""
        may_know = isinstance(plugin, Reference) and plugin.rests_on == "truth"
        return replace(self.problem, signal=self.signal) if may_know else self.problem

    @property
    def all_rows(self) -> Rows:
        return self.split.rows


@dataclass(frozen=True)
class Intent:
    """What the choice of an objective must know of the methods that are going to use it."""

    plugins: Sequence[Plugin] = ()
    job: Job = field(default_factory=Job)
    fits_interactions: bool = True

    def accepts(self, problem: Problem) -> bool:
        # A plugin that refuses a problem even with a plain sum has no say in its objective.
        plain, job = replace(problem, objective=SquaredError()), self.job
        return not any(p.refusal(problem, job) and not p.refusal(plain, job) for p in self.plugins)


ANY_METHOD = Intent()


def prepare(
    rows: ParsedRows, draft: Schema, target: Target, job: Job, intent: Intent = ANY_METHOD
) -> TrainingSet:
    """Complete the schema, encode the rows, split them, and note what may mislead the fit.

    If the objective is left to the rows, they choose among those whose problem is accepted.
    """
    require_rows(len(rows))
    schema = draft.fitted(rows.frame)
    if not schema.features:
        raise SianError("No column is left to use as a feature.")
    encoded = rows.encoded(schema, target.objective.outputs)
    design, times = rows.design.for_splits, None
    if target.event:
        encoded, target = _with_pilot_baseline(encoded, schema, target)
        times = np.append(np.unique(rows.y[encoded.y > 0]), rows.y.max())
    split = split_rows(encoded, target.task != "regression", job.named("split").seed, design)
    if target.classes and not np.ptp(split.train.y):
        raise SianError(
            f"The rows to train on hold only one class of {target.name!r}, "
            f"{target.classes[int(split.train.y[0])]!r}. The others are all held out."
        )
    if target.task == "regression" and not np.ptp(rows.y) and rows.design.exposure is None:
        notes.warning(f"The target {target.name!r} is the same in every row: nothing is learnt.")
    if target.is_auto:
        problem = TrainingSet(schema, target, split).problem
        loss, reason = chosen_objective(
            encoded,
            schema.features,
            target.loss,
            lambda own: intent.accepts(replace(problem, objective=own)),
            intent.fits_interactions,
        )
        if loss != target.loss:
            notes.warning(f"{reason} {option('objective', target.loss.name)} overrules that.")
        target = replace(target, loss=loss, reason=reason)
    note_dominant_rows(encoded, rows.frame.index, target, "the fit")
    note_uneven_weights(encoded)
    checked = Problem(split.train, split.validation, schema.features, target.objective)
    found = [schema.names(term) for term in leaks(checked)]
    for names in found:
        remedy = worded("--drop leaves a column out.", "If it is one, leave it out of X.")
        notes.warning(f"{leak_warning(names, target.name)} {remedy}")
    return TrainingSet(schema, target, split, leaks=tuple(found), times=times)


def _with_pilot_baseline(rows: Rows, schema: Schema, target: Target) -> tuple[Rows, Target]:
    """Give survival rows the baseline hazard of a pilot fit as their offset.

    Against the hazard of all rows together, strong effects would look weaker and seem to interact.
    """
    if (events := int(rows.y @ rows.counts)) < FEWEST_EVENTS:
        raise SianError(
            f"A survival model needs at least {FEWEST_EVENTS} events to learn from, and has "
            f"{events}. Check that 1 marks an event, and 0 a censoring."
        )
    pilot = Pilot(rows, schema.features, target.objective)
    pilot.add_pairs()
    reason = f"The terms are log hazard ratios, from {events:,} events in {rows.total:,} rows."
    return with_baseline(rows, pilot.link(rows.X)), replace(target, reason=reason)
