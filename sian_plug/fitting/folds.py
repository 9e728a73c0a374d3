"""A table's folds: rows to learn from, and test rows that are used only for the metrics."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

from sian_plug.contract.errors import without_notes
from sian_plug.contract.problem import Job
from sian_plug.contract.rows import Feature, Rows
from sian_plug.contract.terms import Term, closure
from sian_plug.fitting.preparation.influence import note_dominant_rows
from sian_plug.fitting.preparation.signals import Signal
from sian_plug.fitting.preparation.training_set import ANY_METHOD, Intent, TrainingSet, prepare
from sian_plug.fitting.records import RowCounts
from sian_plug.tables.encoding.unfamiliar import note_unfamiliar
from sian_plug.tables.rows.parsed import ParsedRows
from sian_plug.tables.rows.roles import ParsedTable


@dataclass(frozen=True)
class Fold:
    training: TrainingSet
    test: Rows
    job: Job  # with the fold's own seed

    @property
    def rows(self) -> RowCounts:
        return {"train": self.training.split.both.total, "test": self.test.total}


def folds_of(
    table: ParsedTable, count: int, job: Job, intent: Intent = ANY_METHOD, is_noted: bool = False
) -> list[Fold]:
    """Split a table into `count` folds. With a count of 1, the split is the one that `run` uses.

    Each fold chooses any automatic objective from its own training rows. If the notes on the whole
    table have been given (`is_noted`), only the test rows get any.
    """
    folds = []
    for index, (train, test) in enumerate(table.splits(count, job.seed)):
        own_job = job.named("fold", str(index)) if index else job
        with without_notes() if is_noted else nullcontext():
            training = training_of(table, train, own_job, intent)
        note_unfamiliar(training.schema, test.frame)
        rows = test.encoded(training.schema, training.target.objective.outputs)
        note_dominant_rows(rows, test.frame.index, training.target, "the test metrics")
        folds.append(Fold(training, rows, own_job))
    return folds


def training_of(table: ParsedTable, rows: ParsedRows, job: Job, intent: Intent) -> TrainingSet:
    """Some rows of a table as a training set, with what is known of how the table was made."""
    training = prepare(rows, table.schema, table.target, job, intent)
    signal = Signal(table.generated, training.schema, rows) if table.generated else None
    truth = true_positions(table.truth, training.schema.features)
    return replace(training, truth=truth, signal=signal)


def true_positions(truth: Iterable[Sequence[str]], features: Sequence[Feature]) -> tuple[Term, ...]:
    """The true terms and all their subsets, restricted to the features that are in use."""
    position = {feature.name: j for j, feature in enumerate(features)}
    terms = (sorted(position[name] for name in term if name in position) for term in truth)
    return tuple(closure([tuple(term) for term in terms if term]))
