"""The last stage of a cell: its fit, if any, and scores. No other stage is handed the test rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypedDict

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
from sian_plug.fitting.records import Candidate, TermRecord, candidate_records, term_records
from sian_plug.fitting.stage import Stage
from sian_plug.fitting.timing import StageTimer
from sian_plug.plugging.guards import link_of

BAND_LEVEL = 0.95


class Found(TypedDict, total=False):
    """The fields of a `Cell` that its last stage gives."""

    probed: str | None
    calls: int
    scores: dict[str, float | None]
    terms: list[TermRecord]
    candidates: list[Candidate]


def cell_stage(
    fold: Fold, work: Method | Baseline, has_fit: bool, scorers: tuple[Scorer, ...]
) -> Stage:
    inputs: dict[str, Any] = {"test": fold.test, "scorers": scorers}
    if isinstance(work, Baseline):
        inputs["baseline"] = work
        return Stage(f"baseline {work.name}", _baseline, fold.training, fold.job, inputs)
    method = replace(work, job=fold.job)
    if not has_fit:
        search = search_stage(fold.training, method)
        label = f"scores of {method.detector.name}"
        return Stage(label, _search, fold.training, fold.job, inputs, (search,))
    # The pipeline's last stage, extended so that the model never has to leave its process.
    stage = model_stage(fold.training, method)
    return replace(
        stage, function=_additive, inputs={**stage.inputs, **inputs, "build": stage.function}
    )


def truth_of(training: TrainingSet) -> KnownTruth | None:
    is_known = training.truth or training.signal
    return KnownTruth(training.truth, TrueTerms(training)) if is_known else None


def findings_of(training: TrainingSet, test: Rows, detection: Detection | None = None) -> Findings:
    plain = Findings(
        training.schema.features, training.target.objective, training.split.train, test
    )
    if detection is None:
        return plain
    return replace(plain, ranking=detection.levels, K=detection.K, declined=detection.declined)


def with_model(findings: Findings, built: Built, nominal_fdr: float | None) -> Findings:
    model = built.model
    return replace(
        findings,
        terms=model.purification.terms,
        link=model.link,
        component=model.component,
        bands={term: partial(model.band, term, level=BAND_LEVEL) for term in model.bands},
        nominal_fdr=nominal_fdr,
    )


def _search(
    training: TrainingSet,
    job: Job,
    timer: StageTimer,
    detection: Detection,
    *,
    test: Rows,
    scorers: Sequence[Scorer],
) -> Found:
    found = _scored(findings_of(training, test, detection), training, scorers, timer)
    return found | _searched(detection, training)


def _additive(
    training: TrainingSet,
    job: Job,
    timer: StageTimer,
    detection: Detection,
    *,
    build: Callable[..., Built],
    test: Rows,
    scorers: Sequence[Scorer],
    **inputs: Any,
) -> Found:
    built, nominal = (
        build(training, job, timer, detection, **inputs),
        inputs["selector"].nominal_fdr,
    )
    findings = with_model(findings_of(training, test, detection), built, nominal)
    found = _scored(findings, training, scorers, timer) | _searched(detection, training)
    return found | {"terms": term_records(built.model)}


def _baseline(
    training: TrainingSet,
    job: Job,
    timer: StageTimer,
    *,
    baseline: Baseline,
    test: Rows,
    scorers: Sequence[Scorer],
) -> Found:
    problem = training.problem
    with timer.stage("fit", job) as own_job:
        black_box = baseline.fit(problem, own_job.named(baseline.name))
    link = partial(link_of, black_box, objective=problem.objective, kind=baseline.kind)
    return _scored(replace(findings_of(training, test), link=link), training, scorers, timer)


def _searched(detection: Detection, training: TrainingSet) -> Found:
    candidates = candidate_records(detection, training.schema.names)
    return {
        "probed": detection.reference or None,
        "calls": detection.calls,
        "candidates": candidates,
    }


def _scored(
    findings: Findings, training: TrainingSet, scorers: Sequence[Scorer], timer: StageTimer
) -> Found:
    """A method's time includes its predictions, and not the scorers' own work."""
    link = findings.link

    def timed(X: Array) -> Array:
        assert link
        with timer.stage("test"):
            return link(X)

    findings = replace(findings, link=timed) if link else findings
    return {"scores": scores_of(scorers, findings, truth_of(training))}
