"""Brings results that were stored in an earlier format up to the current one.

No other code asks which version a file had. A key that a file lacks, and that no step adds, gets
its default from `records.py`: a null, or an empty list or dict.
"""

from collections.abc import Mapping
from typing import Any

from sian_plug.comparison.records import PARTS, grouped
from sian_plug.comparison.scoring import measures_of
from sian_plug.fitting.scoring.scorers import Metrics, Recovery, Stability, TrainMetrics

Json = dict[str, Any]

FORMAT_VERSION = 5


def migrated(content: Mapping[str, Any]) -> Json:
    steps = (step for version, step in STEPS.items() if version > content["version"])
    result = dict(content)
    for step in steps:
        result |= step(result)
    return result


def came_with_figures(content: Mapping[str, Any]) -> bool:
    """Whether the release that wrote these results wrote figures beside them."""
    return bool(content["version"] >= 3)


def _add_train_metrics(content: Json) -> Json:
    return {"cells": [cell | {"train_metrics": None} for cell in content["cells"]]}


def _add_scorers(content: Json) -> Json:
    cells = [cell | {"scores": {}} for cell in content["cells"]]
    # These files don't say whether two draws have the same true terms, so each draw stands alone.
    keys = "dataset", *PARTS, "sweep", "repeat"
    fitted = (cell for cell in cells if cell.get("terms") is not None)
    for folds in grouped(fitted, lambda cell: repr([*map(cell.get, keys)])).values():
        terms = [{tuple(term["features"]) for term in cell["terms"]} for cell in folds]
        for i, cell in enumerate(folds):
            others = terms[:i] + terms[i + 1 :]
            cell["scores"] = {Stability.name: Stability().score_beside(terms[i], others)}
    return {
        "cells": cells,
        "measures": measures_of([Metrics(), TrainMetrics(), Recovery(), Stability()]),
        "oracles": [row["detector"] for row in content["summary"] if not row["contends"]],
    }


# Each step gives the keys that change on the way to its version.
STEPS = {4: _add_train_metrics, 5: _add_scorers}
