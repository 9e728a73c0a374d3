"""A table's folds: rows to learn from, and test rows that reach nothing but the metrics."""

from dataclasses import dataclass, replace

from sian_plug.pipeline import Study, prepare
from sian_plug.problem import Job, Rows, Term, closure
from sian_plug.tables.schema import Schema
from sian_plug.tables.sources import Sample
from sian_plug.tables.unfamiliar import note_unfamiliar


@dataclass(frozen=True)
class Fold:
    study: Study
    test: Rows
    job: Job  # with the fold's own seed

    @property
    def rows(self) -> dict[str, int]:
        return {"train": sum(map(len, vars(self.study.split).values())), "test": len(self.test)}


def folds_of(sample: Sample, count: int, job: Job) -> list[Fold]:
    """`count` folds. A single one is that of `run`."""
    folds, target = [], sample.target
    for index, (train, test) in enumerate(sample.splits(count, job.seed)):
        own_job = job.named("fold", str(index)) if index else job
        study = prepare(train, sample.schema, target, own_job)
        note_unfamiliar(study.schema, test.frame)
        rows = test.encoded(study.schema, target.objective.outputs)
        folds.append(Fold(replace(study, truth=_true_terms(sample, study.schema)), rows, own_job))
    return folds


def _true_terms(sample: Sample, schema: Schema) -> tuple[Term, ...]:
    """The downward closure of the truth, among the features that are in use."""
    position = {feature.name: j for j, feature in enumerate(schema.features)}
    terms = (sorted(position[name] for name in term if name in position) for term in sample.truth)
    return tuple(closure([tuple(term) for term in terms if term]))
