"""The results as JSON. docs/topics/compare.md lists the keys."""

import gzip
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from sian_plug.comparison.migrations import FORMAT_VERSION, Json, migrated
from sian_plug.comparison.records import Record
from sian_plug.comparison.summary import summarized
from sian_plug.contract.errors import SianError

FORMAT = "sian-plug results"
AT_THE_TOP = "metrics", "train_metrics", "recovery"  # other scorers are under the key `scores`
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
    return summarized(without_summary(content))


def without_summary(content: Mapping[str, Any]) -> Record:
    given = {key: value for key, value in migrated(content).items() if key not in DERIVED}
    given["cells"] = [
        cell | {"scores": _flat({name: cell[name] or {} for name in AT_THE_TOP} | cell["scores"])}
        for cell in given["cells"]
    ]
    # A table that didn't load has none of the keys of `Contents`.
    given["datasets"] = [t | {"contents": t if "sha256" in t else None} for t in given["datasets"]]
    return TypeAdapter(Record).validate_python(given)


def read_results(path: Path, parse: Callable[[Json], Record] = from_json) -> Record:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            content = json.load(file)
        if content["format"] != FORMAT:
            raise ValueError
        if content["version"] <= FORMAT_VERSION:
            return parse(content)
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
        is_branch = isinstance(value, dict)
        scores |= _flat(value, f"{prefix}{name}.") if is_branch else {prefix + name: value}
    return scores
