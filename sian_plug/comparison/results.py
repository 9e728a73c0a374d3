"""The format of a comparison's results, and how those of earlier versions are read."""

import json
from collections.abc import Collection
from pathlib import Path

from sian_plug.comparison.labels import Labels
from sian_plug.comparison.ranking import ranking
from sian_plug.comparison.summary import summary
from sian_plug.contract.errors import SianError
from sian_plug.fitting.records import Record

FORMAT, FORMAT_VERSION = "sian-plug results", 5


def summarized(record: Record, oracles: Collection[str]) -> Record:
    """Results with their labels, summary and ranks, which all follow from the cells."""
    labels = Labels(record["cells"], record["sweeps"])
    cells = [
        {"table": labels.table(cell), "method": labels.method(cell)} | cell
        for cell in record["cells"]
    ]
    datasets = [
        {"table": labels.table(each | {"dataset": each["name"]})} | each
        for each in record["datasets"]
    ]
    rows = summary(cells, datasets, oracles)
    ranks, across = ranking(rows, labels)
    found = {"cells": cells, "summary": rows, "ranks": ranks, "across": across}
    return record | found | {"datasets": datasets}


def read_results(path: Path) -> Record:
    """The results in a file, whatever their version, as the present version has them."""
    try:
        record = json.loads(path.read_bytes())
    except OSError as error:
        raise SianError(f"Can't read {path}: {error.strerror}.") from None
    except ValueError:
        record = None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise SianError(f"{path} does not hold the results of `compare`.")
    if record["version"] > FORMAT_VERSION:
        raise SianError(f"{path} was written by a later release of sian-plug. Upgrade to read it.")
    return record if record["version"] == FORMAT_VERSION else _upgraded(record)


def _upgraded(record: Record) -> Record:
    """Fill in what earlier versions lack; docs/compare.md lists it."""
    lacking = dict.fromkeys(("selector", "budget", "calls", "candidates", "train_metrics"))
    oracles = {row["detector"] for row in record["summary"] if not row["contends"]}
    changes = {
        "version": FORMAT_VERSION,
        "cells": [lacking | {"sweep": {}, "repeat": 0} | cell for cell in record["cells"]],
        "datasets": [{"sweep": {}, "repeats": 1} | each for each in record["datasets"]],
    }
    return summarized({"repeats": 1, "sweeps": {}, "budgets": []} | record | changes, oracles)
