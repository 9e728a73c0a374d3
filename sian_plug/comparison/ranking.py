"""The methods across all tables: mean ranks, and the tests that Demšar (2006) recommends."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import stats

from sian_plug.comparison.inference import LEVEL, against_best, signed_rank_p_value
from sian_plug.comparison.labels import Labels
from sian_plug.comparison.records import Across, Rank, Record, Row, TableEntry, grouped
from sian_plug.contract.rows import Array
from sian_plug.contract.scoring import Measure

RECOVERY = "recovery.2.auroc"
# A table's error is the first of these that it has.
ERRORS = ("deviance", "mse", "auroc", "log_loss", "partial_log_loss")


def merit(measure: Measure, mean: float) -> float:
    """Larger is better. A loss is logged, so that its units drop out of a difference."""
    value = math.log(max(mean, np.finfo(float).tiny)) if measure.is_loss else mean
    return -value if measure.better == "lower" else value


def chosen_measure(record: Record) -> Measure | None:
    return record.measure(record.ranked_by) if record.ranked_by else None


def search_measure(record: Record) -> Measure:
    """The score by which searches are judged."""
    is_chosen = record.ranked_by and record.ranked_by.startswith("recovery.")
    return record.measure(str(record.ranked_by) if is_chosen else RECOVERY)


def error_measure(record: Record, rows: Sequence[Row]) -> Measure | None:
    """The test metric by which the rows of one table are judged."""
    scored = [row for row in rows if row.is_scored_by("metrics")]
    names = (f"metrics.{name}" for name in ERRORS)
    shared = (name for name in names if scored and all(row.scores.get(name) for row in scored))
    return next(map(record.measure, shared), None)


def _ranking_measure(record: Record, table: TableEntry, labels: Labels) -> Measure | None:
    """The measure that ranks a table: the chosen one, if there is one.

    Otherwise it is recovery where the truth is known, unless all methods share a search, and else
    the error.
    """
    rows = record.rows_of(table.table)
    if chosen := chosen_measure(record):
        return chosen if not table.shown_by and any(row.has(chosen) for row in rows) else None
    recovery, error = search_measure(record), error_measure(record, rows)
    searches = {labels.search(row) for row in rows if row.contends and row.has(recovery)}
    return recovery if len(searches) > 1 or (searches and not error) else error


def ranking(record: Record, labels: Labels) -> tuple[list[Rank], Across]:
    """Each method's mean rank, best first, and what the tests across the tables found.

    Ranks are comparable only among methods with a score on every table, so others are left out.
    """
    tables = {each.table: each for each in record.datasets}
    measures = {n: m for n, each in tables.items() if (m := _ranking_measure(record, each, labels))}
    contenders = grouped((row for row in record.summary if row.contends), lambda row: row.method)
    scores = {
        method: {
            row.table: row.of(measures[row.table]).mean
            for row in rows
            if row.table in measures and row.has(measures[row.table])
        }
        for method, rows in contenders.items()
    }
    complete = [method for method, own in scores.items() if own and len(own) == len(measures)]
    # Variants of one search with equal scores would pass for more evidence than there is.
    copies = grouped(complete, lambda m: (contenders[m][0].detector or m, *scores[m].values()))
    ranked = [first for first, *_ in copies.values()]
    # The variants of a swept table are much alike, so together they are one unit of the tests.
    sources = np.array([tables[table].name for table in measures])
    across = Across(
        measures={table: measure.name for table, measure in measures.items()},
        units=len(set(sources)),
        left_out=[method for method in contenders if method not in complete],
        copies=[method for method in complete if method not in ranked],
    )
    if not ranked:
        return [], across

    merits = np.array([[merit(measures[t], scores[m][t]) for t in measures] for m in ranked])
    ranks = stats.rankdata(-merits, axis=0)  # (methods, tables)
    merits = np.column_stack([merits[:, sources == s].mean(axis=1) for s in np.unique(sources)])
    p_values = wilcoxon(merits, int(ranks.mean(axis=1).argmin()))
    found = [
        Rank(
            **contenders[method][0].parts,
            method=method,
            mean_rank=float(own.mean()),
            p_value=p_value,
            scores=scores[method],
            ranks=dict(zip(measures, own.tolist(), strict=True)),
        )
        for method, own, p_value in zip(ranked, ranks, p_values, strict=True)
    ]
    across = replace(across, friedman_p=friedman(merits), tables_needed=tables_needed(len(merits)))
    return sorted(found, key=lambda rank: rank.mean_rank), across


def friedman(merits: Array) -> float | None:
    """The p-value for "all methods are alike", or None where the test could never reject that."""
    methods, tables = merits.shape
    if methods < 3 or stats.chi2.sf(tables * (methods - 1), methods - 1) >= LEVEL or tables < 3:
        return None
    return float(stats.friedmanchisquare(*merits).pvalue) if np.ptp(merits, axis=0).any() else 1.0


def tables_needed(methods: int) -> int:
    """The fewest tables on which `wilcoxon` can reject. On n, one pair's least p is 2 / 2ⁿ."""
    return math.floor(math.log2(2 * max(math.comb(methods, 2), 1) / LEVEL)) + 1


def wilcoxon(merits: Array, best: int) -> list[float | None]:
    """The corrected p-value of each method against the best, by Wilcoxon's signed-rank test."""
    methods, tables = merits.shape
    if methods < 2 or tables < tables_needed(methods):
        return [None] * methods
    p_values = against_best(-merits, best, partial(np.apply_along_axis, signed_rank_p_value, 1))
    return [None if each == best else float(p) for each, p in enumerate(p_values)]
