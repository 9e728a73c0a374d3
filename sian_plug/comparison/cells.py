"""The last stage of a cell: its fit, if any, and scores. No other stage is handed the test rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from sian_plug.contract.black_boxes import Baseline
from sian_plug.contract.problem import Job
from sian_plug.contract.rows import Array, Rows
from sian_plug.fitting.building import Built
from sian_plug.fitting.detection import Detection
from sian_plug.fitting.folds import Fold
from sian_plug.fitting.method import Method
from sian_plug.fitting.metrics import metrics
from sian_plug.fitting.pipeline import model_stage, search_stage
from sian_plug.fitting.preparation import TrainingSet
from sian_plug.fitting.records import Record, candidate_records, term_records
from sian_plug.fitting.stage import Stage
from sian_plug.fitting.timing import StageTimer
from sian_plug.plugging.guards import link_of

MOST_TRAIN_ROWS = 10_000  # that are scored, to show how far a model overfits


def cell_stage(fold: Fold, work: Method | Baseline, has_fit: bool) -> Stage:
    if isinstance(work, Baseline):
        inputs: dict[str, Any] = {"baseline": work, "test": fold.test}
        return Stage(f"baseline {work.name}", _baseline, fold.training, fold.job, inputs)
    method = replace(work, job=fold.job)
    if not has_fit:
        search = search_stage(fold.training, method)
        label = f"scores of {method.detector.name}"
        return Stage(label, _search_record, fold.training, fold.job, {}, (search,))
    # The pipeline's last stage, extended so that the model never has to leave its process.
    stage = model_stage(fold.training, method)
    inputs = {**stage.inputs, "build": stage.function, "test": fold.test}
    return replace(stage, function=_additive, inputs=inputs)


def _search_record(
    training: TrainingSet, job: Job, timer: StageTimer, detection: Detection
) -> Record:
    return {
        "probed": detection.reference or None,
        "calls": detection.calls,
        "candidates": candidate_records(detection, training.schema.names),
        "recovery": detection.recovery(training.truth),
    }


def _additive(
    training: TrainingSet,
    job: Job,
    timer: StageTimer,
    detection: Detection,
    *,
    build: Callable[..., Built],
    test: Rows,
    **inputs: Any,
) -> Record:
    model = build(training, job, timer, detection, **inputs).model
    return _search_record(training, job, timer, detection) | {
        **_scores(model.link, training, test, timer),
        "terms": term_records(model),
        "recovery": detection.recovery(training.truth, model.purification.terms),
    }


def _baseline(
    training: TrainingSet, job: Job, timer: StageTimer, *, baseline: Baseline, test: Rows
) -> Record:
    problem = training.problem
    with timer.stage("fit", job) as own_job:
        black_box = baseline.fit(problem, own_job.named(baseline.name))
    link = partial(link_of, black_box, objective=problem.objective, kind=baseline.kind)
    return _scores(link, training, test, timer)


def _scores(
    link: Callable[[Array], Array], training: TrainingSet, test: Rows, timer: StageTimer
) -> Record:
    samples = {"metrics": test, "train_metrics": training.split.train[:MOST_TRAIN_ROWS]}
    with timer.stage("test"):
        objective = training.target.objective
        return {key: metrics(link(rows.X), rows, objective) for key, rows in samples.items()}
