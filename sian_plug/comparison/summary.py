"""Summarizes the cells over their folds: a row for each method on each table, and mean ranks."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import fields

import numpy as np
from scipy.stats import rankdata

from sian_plug.comparison.inference import marks, stability, standard_error
from sian_plug.comparison.methods import MethodNames
from sian_plug.fitting.records import Record

PARTS = tuple(part.name for part in fields(MethodNames))
LOSSES = ("deviance", "mse", "log_loss")  # for all other scores, larger is better
DECISIVE = ("deviance", "mse", "auroc", "log_loss")  # a table is ranked by the first that it has


def names_of(record: Record) -> MethodNames:
    """The method of a cell or a row. Results of version 1 have no selector."""
    return MethodNames(**{part: record.get(part) for part in PARTS})


def summary(
    cells: Sequence[Record], datasets: Sequence[Record], oracles: Collection[str]
) -> list[Record]:
    """One row for each method and table. `oracles`, which know the truth, get no mark or rank."""
    rows = []
    for dataset in datasets:
        folds: dict[MethodNames, list[Record]] = defaultdict(list)
        for cell in cells:
            if cell["dataset"] == dataset["name"]:
                folds[names_of(cell)].append(cell)
        own = [
            _row(each) | {"contends": each[0]["detector"] not in oracles} for each in folds.values()
        ]
        if whole := [row for row in own if row["status"] == "ok"]:
            _mark_all(whole, dataset["rows"]["test"] / dataset["rows"]["train"])
        rows += own
    return rows


def decisive(rows: Sequence[Record]) -> str | None:
    """The metric by which the rows of one table are ranked."""
    metrics = [row["metrics"] for row in rows if row["status"] == "ok"]
    return next((name for name in DECISIVE if metrics and all(m.get(name) for m in metrics)), None)


def mean_ranks(rows: Sequence[Record]) -> list[Record]:
    """Each method's mean rank, best first.

    Ranks are comparable only among methods with a result on every table, so others are left out.
    """
    by_table: dict[str, dict[MethodNames, Record]] = defaultdict(dict)
    for row in rows:
        if row["status"] == "ok" and row["contends"]:
            by_table[row["dataset"]][names_of(row)] = row
    everyone = dict.fromkeys(map(names_of, rows))
    methods = [m for m in everyone if by_table and all(m in each for each in by_table.values())]
    ranks = {}
    for dataset, table in by_table.items():
        if methods and (name := decisive(list(table.values()))):
            sign = 1 if name in LOSSES else -1
            ranks[dataset] = rankdata([sign * table[m]["metrics"][name]["mean"] for m in methods])
    records = [
        {
            **vars(names),
            "mean_rank": float(np.mean([each[index] for each in ranks.values()])),
            "ranks": {dataset: float(each[index]) for dataset, each in ranks.items()},
        }
        for index, names in enumerate(methods)
    ]
    return sorted(records, key=lambda record: record["mean_rank"])


def _row(folds: Sequence[Record]) -> Record:
    """Summarize a method's folds. All must have succeeded, or the mean would not be comparable."""
    first = folds[0]
    row = {"dataset": first["dataset"], **vars(names_of(first)), "status": "ok", "reason": None}
    row |= dict.fromkeys(("metrics", "recovery", "terms", "stability", "seconds"))
    if troubled := [cell for cell in folds if cell["status"] != "ok"]:
        worst = min(troubled, key=lambda cell: cell["status"] != "failed")
        some = f" (in {len(troubled)} of {len(folds)} folds)" * (len(troubled) < len(folds))
        return row | {"status": worst["status"], "reason": worst["reason"] + some}

    def scores(pick: Callable[[Record], Record]) -> Record:
        return {name: _score([pick(cell).get(name) for cell in folds]) for name in pick(first)}

    row["metrics"] = scores(lambda cell: cell["metrics"])
    row["seconds"] = float(np.mean([cell["seconds"]["total"] for cell in folds]))
    if all(cell["recovery"] for cell in folds):
        row["recovery"] = {
            order: scores(lambda cell, order=order: cell["recovery"].get(order, {}))  # type: ignore[misc]
            for order in first["recovery"]
        }
    if first["terms"] is not None:
        terms = [{tuple(term["features"]) for term in cell["terms"]} for cell in folds]
        row["terms"] = float(np.mean([len(each) for each in terms]))
        row["stability"] = stability([{term for term in each if len(term) > 1} for each in terms])
    return row


def _score(values: Sequence[float | None]) -> Record | None:
    """The mean and standard error over the folds with a value. `folds` keeps all, for pairing."""
    defined = np.array([value for value in values if value is not None])
    if not len(defined):
        return None
    error = standard_error(defined)
    return {"mean": float(defined.mean()), "error": error, "mark": None, "folds": list(values)}


def _mark_all(rows: Sequence[Record], test_to_train: float) -> None:
    contests: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for row in rows:
        groups = {"": row["metrics"], **(row["recovery"] or {})} if row["contends"] else {}
        for order, scores in groups.items():
            for name, score in scores.items():
                if score and None not in score["folds"]:
                    contests[order, name].append(score)
    for (_, name), scores in contests.items():
        sign = 1 if name in LOSSES else -1
        if len(scores) > 1:
            losses = [sign * np.array(score["folds"]) for score in scores]
            for score, mark in zip(scores, marks(losses, test_to_train), strict=True):
                score["mark"] = mark
