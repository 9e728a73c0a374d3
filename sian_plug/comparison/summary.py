"""Summarizes the cells over their folds and repeats: a row for each method on each table."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from sian_plug.comparison.inference import marks, stability, standard_error
from sian_plug.comparison.methods import PARTS
from sian_plug.fitting.records import Record

LOSSES = ("deviance", "mse", "log_loss")  # for all other scores, larger is better
# What counts as close to the best: a share of its loss, or a step in a score that ends at 1.
LOSS_MARGIN, SCORE_MARGIN = 0.05, 0.01
# Recovery counts a few terms, so it moves in steps. This is one swap in a ranking of some 30.
AUROC_STEP = 0.03
IDENTITY = ("table", "method", "dataset", *PARTS, "sweep")
STRONGEST = 3  # pairs that a row names


def grouped(records: Iterable[Record], key: Callable[[Record], Any]) -> dict[Any, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return dict(groups)


def summary(
    cells: Sequence[Record], datasets: Sequence[Record], oracles: Collection[str]
) -> list[Record]:
    """One row for each method and table. `oracles`, which know the truth, get no mark or rank."""
    rows, by_table = [], grouped(cells, lambda cell: cell["table"])
    for dataset in datasets:
        methods = grouped(by_table[dataset["table"]], lambda cell: cell["method"]).values()
        own = [_row(each) | {"contends": each[0]["detector"] not in oracles} for each in methods]
        if whole := [row for row in own if row["status"] == "ok"]:
            overlap = dataset["rows"]["test"] / dataset["rows"]["train"]
            _mark_all(whole, overlap if dataset["repeats"] == 1 else 0)
        rows += own
    return rows


def _row(cells: Sequence[Record]) -> Record:
    """Summarize a method's cells. All must have succeeded, or the mean would not be comparable."""
    first, repeats = cells[0], list(grouped(cells, lambda cell: cell["repeat"]).values())
    row = {key: first[key] for key in IDENTITY} | {"status": "ok", "reason": None}
    row |= dict.fromkeys(("metrics", "recovery", "terms", "stability", "calls", "strongest"))
    row |= dict.fromkeys(("train_metrics", "search_seconds", "seconds"))
    if troubled := [cell for cell in cells if cell["status"] != "ok"]:
        worst = min(troubled, key=lambda cell: cell["status"] != "failed")
        unit = "folds" if len(repeats) == 1 else "cells"
        some = f" (in {len(troubled)} of {len(cells)} {unit})" * (len(troubled) < len(cells))
        return row | {"status": worst["status"], "reason": worst["reason"] + some}

    # The folds of one draw depend on each other, so with repeats each draw counts once.
    units = repeats if len(repeats) > 1 else [[cell] for cell in cells]

    def scores(pick: Callable[[Record], Record]) -> Record:
        return {
            name: _score([_mean(pick(cell).get(name) for cell in unit) for unit in units])
            for name in pick(first)
        }

    row["seconds"] = _mean(cell["seconds"]["total"] for cell in cells)
    row["search_seconds"] = _mean(cell["seconds"].get("search") for cell in cells)
    row["calls"] = _mean(cell["calls"] for cell in cells)
    for key in ("metrics", "train_metrics"):
        if first[key]:
            row[key] = scores(itemgetter(key))
    if all(cell["recovery"] for cell in cells):
        row["recovery"] = {
            order: scores(lambda cell, order=order: cell["recovery"].get(order, {}))  # type: ignore[misc]
            for order in first["recovery"]
        }
    if first["candidates"]:
        row["strongest"] = _strongest_pairs(repeats[0])
    if first["terms"] is not None:
        row["terms"] = _mean(len(cell["terms"]) for cell in cells)
        # Another draw may have other true terms, so only the folds of one draw are compared.
        row["stability"] = _mean(stability(list(map(_interactions, each))) for each in repeats)
    return row


def _interactions(cell: Record) -> set[tuple[str, ...]]:
    return {tuple(term["features"]) for term in cell["terms"] if len(term["features"]) > 1}


def _strongest_pairs(folds: Sequence[Record]) -> list[list[str]]:
    """The pairs with the highest mean reciprocal rank."""
    votes: dict[tuple[str, ...], float] = defaultdict(float)
    for cell in folds:
        pairs = (each["features"] for each in cell["candidates"] if len(each["features"]) == 2)
        for rank, pair in enumerate(pairs, start=1):
            votes[tuple(pair)] += 1 / rank
    return [list(pair) for pair, _ in Counter(votes).most_common(STRONGEST)]


def _mean(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return float(np.mean(defined)) if defined else None


def _score(values: Sequence[float | None]) -> Record | None:
    """The mean and standard error of the defined values. `folds` keeps all, for pairing."""
    defined = np.array([value for value in values if value is not None])
    if not len(defined):
        return None
    error = standard_error(defined)
    return {"mean": float(defined.mean()), "error": error, "mark": None, "folds": list(values)}


def _mark_all(rows: Sequence[Record], test_to_train: float) -> None:
    contests: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for row in rows:
        groups = {"": row["metrics"] or {}, **(row["recovery"] or {})} if row["contends"] else {}
        for order, scores in groups.items():
            for name, score in scores.items():
                if score and None not in score["folds"]:
                    contests[order, name].append(score)
    for (order, name), scores in contests.items():
        sign, margin = -1, SCORE_MARGIN
        if name in LOSSES:
            sign, margin = 1, LOSS_MARGIN * min(score["mean"] for score in scores)
        if len(scores) > 1:
            losses = [sign * np.array(score["folds"]) for score in scores]
            coarsest = 0 if not order else AUROC_STEP if name == "auroc" else 1
            found = marks(losses, test_to_train, margin, coarsest)
            for score, mark in zip(scores, found, strict=True):
                score["mark"] = mark
