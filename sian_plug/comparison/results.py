"""The results as JSON, with those of earlier versions; docs/topics/compare.md has the keys."""

import gzip
import json
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from sian_plug.comparison.records import Contents, Record
from sian_plug.comparison.scoring import measures_of, with_joint_scores
from sian_plug.comparison.summary import summarized
from sian_plug.contract.errors import SianError
from sian_plug.fitting.scoring.scorers import Metrics, Recovery, Stability, TrainMetrics

Json = dict[str, Any]

FORMAT, FORMAT_VERSION = "sian-plug results", 5
AT_THE_TOP = Metrics.name, TrainMetrics.name, Recovery.name  # other scorers are under `scores`
DERIVED = "summary", "ranks", "across"


def as_json(record: Record) -> Json:
    content = {"format": FORMAT, "version": FORMAT_VERSION, **asdict(record)}
    for entry in (*content["cells"], *content["summary"]):
        scores = _nested(entry.pop("scores"))
        entry |= {name: scores.pop(name, None) for name in AT_THE_TOP} | {"scores": scores}
    for table in content["datasets"]:
        table |= table.pop("contents") or {}
    return content


def from_json(content: Mapping[str, Any]) -> Record:
    """The results of any version. Their summary and ranks are worked out again from the cells."""

    def cell(stored: Json) -> Json:
        scores = {name: stored.get(name) or {} for name in AT_THE_TOP} | stored.get("scores", {})
        return stored | {"scores": _flat(scores)}

    def table(stored: Json) -> Json:
        contents = {
            each.name: stored[each.name] for each in fields(Contents) if each.name in stored
        }
        return stored | {"contents": contents or None}

    given = {key: value for key, value in content.items() if key not in DERIVED}
    given |= {"cells": [*map(cell, given["cells"])], "datasets": [*map(table, given["datasets"])]}
    if is_old := content["version"] < 5:  # which had no scorers
        given["measures"] = measures_of([Metrics(), TrainMetrics(), Recovery(), Stability()])
        given["oracles"] = [row["detector"] for row in content["summary"] if not row["contends"]]
    record = TypeAdapter(Record).validate_python(given)
    if is_old:
        record = replace(record, cells=with_joint_scores(record, [Stability()]))
    return summarized(record)


def read_results(path: Path) -> Record:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            content = json.load(file)
        if content["format"] != FORMAT:
            raise ValueError
        if content["version"] <= FORMAT_VERSION:
            return from_json(content)
    except (ValueError, KeyError, TypeError, AttributeError, EOFError, gzip.BadGzipFile):
        raise SianError(f"{path} does not hold the results of `compare`.") from None
    except OSError as error:
        raise SianError(f"Can't read {path}: {error.strerror}.") from None
    raise SianError(f"{path} was written by a later release of sian-plug. Upgrade to read it.")


def _nested(scores: Json) -> Json:
    tree: Json = {}
    for name, value in scores.items():
        *branches, leaf = name.split(".")
        node = tree
        for branch in branches:
            node = node.setdefault(branch, {})
        node[leaf] = value
    return tree


def _flat(tree: Json, prefix: str = "") -> Json:
    scores: Json = {}
    for name, value in tree.items():
        scores |= (
            _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
        )
    return scores
