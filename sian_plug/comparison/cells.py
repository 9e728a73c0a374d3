"""The last stage of a cell: a fit and its metrics. No other stage is handed the test rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sian_plug.contract.black_boxes import Baseline
from sian_plug.contract.problem import Job
from sian_plug.contract.rows import Rows
from sian_plug.fitting.detection import Detection
from sian_plug.fitting.folds import Fold
from sian_plug.fitting.method import Method
from sian_plug.fitting.metrics import metrics
from sian_plug.fitting.pipeline import model_stage
from sian_plug.fitting.preparation import TrainingSet
from sian_plug.fitting.records import Record, term_records
from sian_plug.fitting.stage import Stage
from sian_plug.fitting.timing import StageTimer
from sian_plug.model.additive import Model
from sian_plug.plugging.guards import link_of


def cell_stage(fold: Fold, contender: Method | Baseline) -> Stage:
    if isinstance(contender, Baseline):
        inputs: dict[str, Any] = {"baseline": contender, "test": fold.test}
        return Stage(f"baseline {contender.name}", _baseline, fold.training, fold.job, inputs)
    # The pipeline's last stage, extended so that the model never has to leave its process.
    stage = model_stage(fold.training, replace(contender, job=fold.job))
    inputs = {**stage.inputs, "build": stage.function, "test": fold.test}
    return replace(stage, function=_additive, inputs=inputs)


def _additive(
    training: TrainingSet,
    job: Job,
    timer: StageTimer,
    detection: Detection,
    *,
    build: Callable[..., Model],
    test: Rows,
    **inputs: Any,
) -> Record:
    model = build(training, job, timer, detection, **inputs)
    with timer.stage("test"):
        scores = metrics(model.link(test.X), test, model.objective)
    return {
        "probed": detection.reference or None,
        "metrics": scores,
        "terms": term_records(model),
        "recovery": detection.recovery(training.truth, model.purification.terms),
    }


def _baseline(
    training: TrainingSet, job: Job, timer: StageTimer, *, baseline: Baseline, test: Rows
) -> Record:
    problem = training.problem
    with timer.stage("fit", job) as own_job:
        black_box = baseline.fit(problem, own_job.named(baseline.name))
    with timer.stage("test"):
        link = link_of(black_box, test.X, problem.objective, baseline.kind)
        return {"metrics": metrics(link, test, problem.objective)}
