"""Results as plain data. `--json` prints these, and the terminal's tables are made from them."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from sian_plug.contract.terms import Term
from sian_plug.fitting.detection import Detection
from sian_plug.fitting.method import Method
from sian_plug.fitting.preparation import TrainingSet
from sian_plug.model.additive import Model
from sian_plug.model.components import negligible
from sian_plug.tables.roles import ParsedTable

Record = dict[str, Any]
Names = Callable[[Term], Sequence[str]]


def table_record(table: ParsedTable, training: TrainingSet, rows: dict[str, int]) -> Record:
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


def search_record(method: Method, detection: Detection, names: Names) -> Record:
    return {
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
    }


def candidate_records(detection: Detection, names: Names) -> list[Record]:
    return [
        {"features": list(names(term)), "strength": strength, "kept": rank < ranked.kept}
        for ranked in detection.levels
        for rank, (term, strength) in enumerate(zip(ranked.terms, ranked.strengths, strict=True))
    ]


def model_record(model: Model) -> Record:
    history, faint = model.history, negligible(model.components)
    return {
        "backend": model.backend,
        "reference": history.scored_reference,
        "refitted": history.scored_fit is not None,
        "scored_objective": (history.scored_fit and history.scored_fit.objective)
        or model.objective.name,
        "metrics": history.metrics["model"],
        "main_effect_metrics": history.metrics["mains"],
        "reference_metrics": history.metrics["reference"],
        "constant_metrics": history.metrics["constant"],
        "terms": [
            record | {"of_scale": each.of_scale, "negligible": each.term in faint}
            for record, each in zip(term_records(model), model.components, strict=True)
        ],
        "tests": records_of_tests(model),
        "pruning": [asdict(step) for step in history.path],
    }


def term_records(model: Model) -> list[Record]:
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


def records_of_tests(model: Model) -> list[Record]:
    return [
        {
            "features": model.schema.names(each.term),
            "p_value": each.p_value,
            "raw_p_value": each.raw_p_value,
            "shown": each.term in model.purification.terms,
        }
        for each in model.history.tests
    ]
