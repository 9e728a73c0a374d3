"""A table's folds: rows to learn from, and test rows that are used only for the metrics."""

from dataclasses import dataclass, replace

from sian_plug.contract.problem import Job
from sian_plug.contract.rows import Rows
from sian_plug.contract.terms import Term, closure
from sian_plug.fitting.influence import note_dominant_rows
from sian_plug.fitting.preparation import TrainingSet, prepare
from sian_plug.tables.roles import ParsedTable
from sian_plug.tables.schema import Schema
from sian_plug.tables.unfamiliar import note_unfamiliar


@dataclass(frozen=True)
class Fold:
    training: TrainingSet
    test: Rows
    job: Job  # with the fold's own seed

    @property
    def rows(self) -> dict[str, int]:
        return {"train": sum(map(len, vars(self.training.split).values())), "test": len(self.test)}


def folds_of(table: ParsedTable, count: int, job: Job) -> list[Fold]:
    """Split a table into `count` folds. With a count of 1, the split is the one that `run` uses."""
    folds, target = [], table.target
    for index, (train, test) in enumerate(table.splits(count, job.seed)):
        own_job = job.named("fold", str(index)) if index else job
        training = prepare(train, table.schema, target, own_job)
        note_unfamiliar(training.schema, test.frame)
        rows = test.encoded(training.schema, target.objective.outputs)
        note_dominant_rows(rows, test.frame.index, target, "the test metrics")
        folds.append(
            Fold(replace(training, truth=_true_terms(table, training.schema)), rows, own_job)
        )
    return folds


def _true_terms(table: ParsedTable, schema: Schema) -> tuple[Term, ...]:
    """The true terms and all their subsets, restricted to the features that are in use."""
    position = {feature.name: j for j, feature in enumerate(schema.features)}
    terms = (sorted(position[name] for name in term if name in position) for term in table.truth)
    return tuple(closure([tuple(term) for term in terms if term]))
