"""The last stage of a cell: its fit, if any, and its scores. No other stage gets the test rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sian_plug.comparison.scoring import scores_of
from sian_plug.contract.black_boxes import Baseline
from sian_plug.contract.problem import Job
from sian_plug.contract.rows import Array, Rows
from sian_plug.contract.scoring import Findings, KnownTruth, Scorer
from sian_plug.fitting.building import Built
from sian_plug.fitting.detection import Detection
from sian_plug.fitting.folds import Fold
from sian_plug.fitting.method import Method
from sian_plug.fitting.pipeline import model_stage, search_stage
from sian_plug.fitting.preparation.training_set import TrainingSet
from sian_plug.fitting.preparation.true_terms import TrueTerms
from sian_plug.fitting.records import candidate_records, term_records
from sian_plug.fitting.stage import Stage
from sian_plug.fitting.timing import StageTimer
from sian_plug.plugging.guards import link_of

BAND_LEVEL = 0.95

CellFields = dict[str, Any]  # those of a `Cell` that its last stage gives


def cell_stage(
    fold: Fold, work: Method | Baseline, has_fit: bool, scorers: tuple[Scorer, ...]
) -> Stage:
    inputs: dict[str, Any] = {"test": fold.test, "scorers": scorers}
    if isinstance(work, Baseline):
        inputs["baseline"] = work
        return Stage(f"baseline {work.name}", _fit_baseline, fold.training, fold.job, inputs)
    method = replace(work, job=fold.job)
    if not has_fit:
        search = search_stage(fold.training, method)
        label = f"scores of {method.detector.name}"
        return Stage(label, _score, fold.training, fold.job, inputs, (search,))
    # The pipeline's last stage, extended so that the model never has to leave its process.
    stage = model_stage(fold.training, method)
    inputs |= {**stage.inputs, "build": stage.function}
    return replace(stage, function=_fit_model, inputs=inputs)


def _fit_model(
    training: TrainingSet,
    job: Job,
    timer: StageTimer,
    detection: Detection,
    *,
    build: Callable[..., Built],
    test: Rows,
    scorers: Sequence[Scorer],
    **inputs: Any,
) -> CellFields:
    model = build(training, job, timer, detection, **inputs).model
    found: dict[str, Any] = {
        "link": _timed(model.link, timer),
        "terms": model.purification.terms,
        "component": model.component,
        "bands": {term: partial(model.band, term, level=BAND_LEVEL) for term in model.bands},
        "nominal_fdr": inputs["selector"].nominal_fdr,
    }
    fields = _score(training, job, timer, detection, test=test, scorers=scorers, **found)
    return fields | {"terms": term_records(model)}


def _fit_baseline(
    training: TrainingSet, job: Job, timer: StageTimer, *, baseline: Baseline, **inputs: Any
) -> CellFields:
    problem = training.problem
    with timer.stage("fit", job) as own_job:
        black_box = baseline.fit(problem, own_job.named(baseline.name))
    link = partial(link_of, black_box, objective=problem.objective, kind=baseline.kind)
    return _score(training, job, timer, None, link=_timed(link, timer), **inputs)


def _score(
    training: TrainingSet,
    job: Job,
    timer: StageTimer,
    detection: Detection | None,
    *,
    test: Rows,
    scorers: Sequence[Scorer],
    **found: Any,
) -> CellFields:
    """Score any search, and whatever fields of `Findings` a fit has `found`."""
    problem, fields = training.problem, CellFields()
    if detection:
        found |= {"ranking": detection.levels, "K": detection.K, "declined": detection.declined}
        fields = {
            "probed": detection.reference or None,
            "calls": detection.calls,
            "candidates": candidate_records(detection, training.schema.names),
        }
    findings = Findings(problem.features, problem.objective, problem.train, test, **found)
    is_known = training.truth or training.signal
    truth = KnownTruth(training.truth, TrueTerms(training)) if is_known else None
    return fields | {"scores": scores_of(scorers, findings, truth)}


def _timed(link: Callable[[Array], Array], timer: StageTimer) -> Callable[[Array], Array]:
    """A method's time includes its predictions, and not the scorers' own work."""

    def timed(X: Array) -> Array:
        with timer.stage("test"):
            return link(X)

    return timed
