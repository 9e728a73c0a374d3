"""Summarizes the cells over their folds and repeats: a row for each method on each table."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace

import numpy as np

from sian_plug.comparison.inference import marks, standard_error
from sian_plug.comparison.labels import Labels
from sian_plug.comparison.ranking import ranking
from sian_plug.comparison.records import Cell, Entry, Estimate, Record, Row, grouped
from sian_plug.contract.scoring import Measure

# What counts as close to the best: a share of its loss, or a step in a score that ends at 1.
LOSS_MARGIN, SCORE_MARGIN = 0.05, 0.01
# Scores that count a few terms move in steps. This is one swap in a ranking of some 30.
AUROC_STEP = 0.03
STRONGEST = 3  # pairs that a row names
STABILITY = "stability.jaccard"


def summarized(record: Record) -> Record:
    """Results with their labels, summary and ranks, which all follow from the cells."""
    labels = Labels(record)
    cells = [replace(c, table=labels.table(c), method=labels.method(c)) for c in record.cells]
    tables = [
        replace(each, table=labels.table(Entry(dataset=each.name, sweep=each.sweep)))
        for each in record.datasets
    ]
    # A detector that knows the truth doesn't compete with others, but backends behind it do.
    is_fair = all(cell.detector in record.oracles for cell in cells if cell.detector)
    rows, by_table = [], grouped(cells, lambda cell: cell.table)
    for table in tables:
        own = [
            replace(_row(each, record), contends=is_fair or each[0].detector not in record.oracles)
            for each in grouped(by_table.get(table.table, ()), lambda cell: cell.method).values()
        ]
        if contents := table.contents:
            overlap = contents.rows["test"] / contents.rows["train"]
            _mark([row for row in own if row.contends], record, overlap * (table.repeats == 1))
        rows += own
    record = replace(record, cells=cells, datasets=tables, summary=rows)
    ranks, across = ranking(record, labels)
    return replace(record, ranks=ranks, across=across)


def _row(cells: Sequence[Cell], record: Record) -> Row:
    """Summarize a method's cells. All must have succeeded, or the mean would not be comparable."""
    first, repeats = cells[0], list(grouped(cells, lambda cell: cell.repeat).values())
    row = Row(**{each.name: getattr(first, each.name) for each in fields(Entry)})
    if unfinished := [cell for cell in cells if cell.status != "ok"]:
        worst = min(unfinished, key=lambda cell: cell.status != "failed")
        unit = "folds" if len(repeats) == 1 else "cells"
        some = f" (in {len(unfinished)} of {len(cells)} {unit})" * (len(unfinished) < len(cells))
        return replace(row, status=worst.status, reason=f"{worst.reason}{some}")

    # The folds of one draw depend on each other, so with repeats each draw counts once.
    units = repeats if len(repeats) > 1 else [[cell] for cell in cells]
    scores = {
        name: _estimate(
            [_mean(cell.scores.get(name) for cell in unit) for unit in units], record.measure(name)
        )
        for name in dict.fromkeys(name for cell in cells for name in cell.scores)
    }
    stability, seconds = scores.get(STABILITY), [cell.seconds or {} for cell in cells]
    return replace(
        row,
        scores=scores,
        terms=_mean(None if cell.terms is None else len(cell.terms) for cell in cells),
        stability=stability.mean if stability else None,
        calls=_mean(cell.calls for cell in cells),
        strongest=_strongest_pairs(repeats[0]) if first.candidates else None,
        search_seconds=_mean(each.get("search") for each in seconds),
        seconds=_mean(each.get("total") for each in seconds),
    )


def _strongest_pairs(folds: Sequence[Cell]) -> list[list[str]]:
    """The pairs with the highest mean reciprocal rank."""
    votes: dict[tuple[str, ...], float] = defaultdict(float)
    for cell in folds:
        pairs = (each["features"] for each in cell.candidates or () if len(each["features"]) == 2)
        for rank, pair in enumerate(pairs, start=1):
            votes[tuple(pair)] += 1 / rank
    return [list(pair) for pair, _ in Counter(votes).most_common(STRONGEST)]


def _mean(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return sum(defined) / len(defined) if defined else None


def _estimate(values: list[float | None], measure: Measure) -> Estimate | None:
    """The mean and standard error of the defined values."""
    defined = np.array([value for value in values if value is not None])
    if not len(defined):
        return None
    error = None if measure.is_joint else standard_error(defined)
    return Estimate(float(defined.mean()), error, None, values)


def _mark(rows: Sequence[Row], record: Record, test_to_train: float) -> None:
    for measure in (each for own in record.measures_in(rows).values() for each in own):
        rivals = [row for row in rows if row.has(measure) and None not in row.of(measure).folds]
        if len(rivals) < 2 or not measure.better or measure.is_joint:
            continue
        values = np.array([row.of(measure).folds for row in rivals])
        margin, coarsest = SCORE_MARGIN, AUROC_STEP if measure.name.endswith("auroc") else 1
        if measure.is_loss:
            margin, coarsest = LOSS_MARGIN * values.mean(axis=1).min(), 0
        losses = values if measure.better == "lower" else -values
        for row, mark in zip(rivals, marks(losses, test_to_train, margin, coarsest), strict=True):
            row.scores[measure.name] = replace(row.of(measure), mark=mark)
