"""What `run` and `detect` found, as plain data. `--json` prints it, and the tables show it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from statistics import fmean
from typing import TYPE_CHECKING, Any, NotRequired

from typing_extensions import TypedDict  # the only one that pydantic reads under Python 3.11

from sian_plug.contract.scoring import Scores
from sian_plug.contract.terms import Term
from sian_plug.model.additive import Model
from sian_plug.model.components import negligible
from sian_plug.tables.rows.roles import ParsedTable

if TYPE_CHECKING:  # these load scikit-learn, which `inspect` does without
    from sian_plug.fitting.detection import Detection
    from sian_plug.fitting.method import Method
    from sian_plug.fitting.preparation.training_set import TrainingSet

Names = Callable[[Term], Sequence[str]]


class RowCounts(TypedDict):
    train: int
    test: int


class ColumnRecord(TypedDict):
    name: str
    kind: str
    missing: int


class TableRecord(TypedDict):
    data: str
    rows: RowCounts
    truth: Sequence[Sequence[str]]
    task: str
    target: str | None
    objective: str
    objective_reason: str
    dependence: str
    leaks: Sequence[Sequence[str]]
    features: list[ColumnRecord]


class OrderRecord(TypedDict):
    order: int
    scored: int
    share: float
    kept: int
    capped: bool


class Candidate(TypedDict):
    features: list[str]
    strength: float
    kept: bool


class SearchRecord(TableRecord):
    detector: str
    heredity: str
    K: int
    reference: str
    probed: str | None
    search: list[OrderRecord]
    declined: list[int]
    calls: int
    candidates: list[Candidate]
    seconds: dict[str, float]


class DetectRecord(SearchRecord):
    recovery: dict[str, dict[str, float | None]] | None  # by order


class TermRecord(TypedDict):
    features: list[str]
    importance: float
    implied: bool
    # Old results of `compare` lack these, and only `run` gives the last four.
    evidence: NotRequired[str]
    p_value: NotRequired[float | None]
    of_scale: NotRequired[bool]
    negligible: NotRequired[bool]
    share: NotRequired[float]  # its covariance with the link, over the link's variance
    group: NotRequired[list[str]]  # the features whose main effects partly cancel with it


class TestRecord(TypedDict):
    features: Sequence[str]
    p_value: float
    raw_p_value: float
    shown: bool


class RunRecord(SearchRecord):
    selector: str
    fitted_rows: int
    backend: str
    refitted: bool
    scored_objective: str
    metrics: Scores
    main_effect_metrics: Scores
    reference_metrics: Scores
    constant_metrics: Scores
    terms: list[TermRecord]
    tests: list[TestRecord]
    pruning: list[dict[str, Any]]


def table_record(table: ParsedTable, training: "TrainingSet", rows: RowCounts) -> TableRecord:
    return {
        "data": table.name,
        "rows": rows,
        "truth": table.truth,
        "task": training.target.task,
        "target": training.target.name,
        "objective": training.target.objective.name,
        "objective_reason": training.target.reason,
        "dependence": table.dependence,
        "leaks": training.leaks,
        "features": [
            {"name": column.name, "kind": column.kind, "missing": column.missing}
            for column in training.schema.columns
        ],
    }


def search_record(
    table: TableRecord,
    method: "Method",
    detection: "Detection",
    names: Names,
    seconds: dict[str, float],
) -> SearchRecord:
    return {
        **table,
        "detector": method.detector.name,
        "heredity": method.heredity.name,
        "K": method.search.K,
        "reference": detection.reference,
        "probed": detection.reference or None,
        "search": [
            {
                "order": ranked.order,
                "scored": len(ranked.terms),
                "share": ranked.share(len(detection.levels[0].terms)),
                "kept": ranked.kept,
                "capped": ranked.capped,
            }
            for ranked in detection.levels
        ],
        "declined": list(detection.declined),
        "calls": detection.calls,
        "candidates": candidate_records(detection, names),
        "seconds": seconds,
    }


def candidate_records(detection: "Detection", names: Names) -> list[Candidate]:
    return [
        {"features": list(names(term)), "strength": strength, "kept": rank < ranked.kept}
        for ranked in detection.levels
        for rank, (term, strength) in enumerate(zip(ranked.terms, ranked.strengths, strict=True))
    ]


def run_record(search: SearchRecord, model: Model, selector: str, fitted_rows: int) -> RunRecord:
    history, scored_fit = model.history, model.history.scored_fit
    faint, terms = negligible(model.components), term_records(model)
    for record, each in zip(terms, model.components, strict=True):
        record["of_scale"], record["negligible"] = each.of_scale, each.term in faint
        record["share"], record["group"] = fmean(each.shares), list(model.schema.names(each.group))
    return {
        **search,
        "selector": selector,
        "fitted_rows": fitted_rows,
        "backend": model.backend,
        "reference": history.scored_reference,
        "refitted": scored_fit is not None,
        "scored_objective": scored_fit.objective if scored_fit else model.objective.name,
        "metrics": history.metrics["model"],
        "main_effect_metrics": history.metrics["mains"],
        "reference_metrics": history.metrics["reference"],
        "constant_metrics": history.metrics["constant"],
        "terms": terms,
        "tests": records_of_tests(model),
        "pruning": [asdict(step) for step in history.path],
    }


def term_records(model: Model) -> list[TermRecord]:
    return [
        {
            "features": list(model.schema.names(each.term)),
            "importance": each.importance,
            "implied": each.implied,
            "evidence": each.evidence,
            "p_value": each.p_value,
        }
        for each in model.components
    ]


def records_of_tests(model: Model) -> list[TestRecord]:
    return [
        {
            "features": model.schema.names(each.term),
            "p_value": each.p_value,
            "raw_p_value": each.raw_p_value,
            "shown": each.term in model.purification.terms,
        }
        for each in model.history.tests
    ]
