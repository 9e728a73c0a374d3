"""The methods across all tables: mean ranks, and the tests that Demšar (2006) recommends."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from sian_plug.comparison.inference import LEVEL, against_best
from sian_plug.comparison.labels import Labels
from sian_plug.comparison.methods import PARTS
from sian_plug.comparison.summary import LOSSES, grouped
from sian_plug.contract.rows import Array
from sian_plug.fitting.records import Record

RECOVERY = "recovery.2.auroc"
METRICS = ("deviance", "mse", "auroc", "log_loss")  # a table's error is the first that it has


@dataclass(frozen=True)
class Measure:
    """One score of a summary's row, named as its column is, such as `metrics.mse`."""

    name: str

    @property
    def score(self) -> str:
        return self.name.rpartition(".")[2]

    def of(self, row: Record) -> Record | None:
        found: Record | None = row
        for key in self.name.split("."):
            found = found and found.get(key)
        return found

    def merit(self, mean: float) -> float:
        """Larger is better. A loss is logged, so that its units drop out of a difference."""
        return -math.log(max(mean, np.finfo(float).tiny)) if self.score in LOSSES else mean


def error_measure(rows: Sequence[Record]) -> Measure | None:
    """The test metric by which the rows of one table are judged."""
    metrics = [row["metrics"] for row in rows if row["metrics"]]
    names = (name for name in METRICS if metrics and all(each.get(name) for each in metrics))
    return next((Measure(f"metrics.{name}") for name in names), None)


def decisive(rows: Sequence[Record], labels: Labels) -> Measure | None:
    """Recovery where the truth is known, unless all methods share a search, and else the error."""
    recovery = Measure(RECOVERY)
    searches = {labels.search(row) for row in rows if row["contends"] and recovery.of(row)}
    error = error_measure(rows)
    return recovery if len(searches) > 1 or (searches and not error) else error


def ranking(rows: Sequence[Record], labels: Labels) -> tuple[list[Record], Record]:
    """Each method's mean rank, best first, and what the tests across the tables found.

    Ranks are comparable only among methods with a score on every table, so others are left out.
    """
    tables = grouped(rows, lambda row: row["table"])
    measures = {name: m for name, own in tables.items() if (m := decisive(own, labels))}
    scores: dict[str, dict[str, float]] = {}
    for row in rows:
        measure = measures.get(row["table"])
        if row["contends"] and measure and (score := measure.of(row)):
            scores.setdefault(row["method"], {})[row["table"]] = score["mean"]
    names = {row["method"]: {part: row[part] for part in ("method", *PARTS)} for row in rows}
    whole = [method for method, own in scores.items() if len(own) == len(measures)]
    # Copies of one search would pass for more evidence than there is.
    copies = grouped(
        (names[method] for method in whole),
        lambda each: (each["detector"] or each["method"], *scores[each["method"]].values()),
    )
    scores = {first["method"]: scores[first["method"]] for first, *_ in copies.values()}
    contenders = dict.fromkeys(row["method"] for row in rows if row["contends"])
    # The variants of a swept table are much alike, so together they are one unit of the tests.
    sources = np.array([tables[table][0]["dataset"] for table in measures])
    across: Record = {
        "measures": {table: measure.name for table, measure in measures.items()},
        "units": len(set(sources)),
        "left_out": [method for method in contenders if method not in whole],
        "copies": [method for method in whole if method not in scores],
    }
    if not scores:
        return [], across | {"friedman_p": None, "tables_needed": None}

    merits = np.array([[measures[t].merit(own[t]) for t in measures] for own in scores.values()])
    ranks = stats.rankdata(-merits, axis=0)  # (methods, tables)
    merits = np.column_stack([merits[:, sources == s].mean(axis=1) for s in np.unique(sources)])
    p_values = wilcoxon(merits, int(ranks.mean(axis=1).argmin()))
    records = [
        names[method]
        | {"mean_rank": float(own.mean()), "p_value": p_value, "scores": scores[method]}
        | {"ranks": dict(zip(measures, own.tolist(), strict=True))}
        for method, own, p_value in zip(scores, ranks, p_values, strict=True)
    ]
    across |= {"friedman_p": friedman(merits), "tables_needed": tables_needed(len(merits))}
    return sorted(records, key=lambda record: record["mean_rank"]), across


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

    def test(excess: Array) -> float:
        return float(stats.wilcoxon(excess, alternative="greater").pvalue) if excess.any() else 1.0

    p_values = against_best(-merits, best, test)
    return [None if each == best else float(p) for each, p in enumerate(p_values)]
