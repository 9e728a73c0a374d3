"""The figures of a comparison, each a plain function of its results."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure

from sian_plug.comparison.labels import FIT, Labels, as_text
from sian_plug.comparison.ranking import RECOVERY, Measure, error_measure
from sian_plug.comparison.summary import grouped
from sian_plug.fitting.records import Record
from sian_plug.plots.curves import Line, Panel, draw_curves
from sian_plug.plots.ranks import draw_ranks
from sian_plug.report.ranking_sheets import has_ranks, rank_title, too_few_tables, unbeaten
from sian_plug.report.scores import measure_name

CALLS, RANKS = "calls", "ranks"


def figure_names(sweeps: Iterable[str]) -> list[str]:
    """The names of all the figures that a comparison with these sweeps may have."""
    return [*map(_name_of_sweep, sweeps), CALLS, RANKS]


def figures(record: Record) -> dict[str, Figure]:
    with style.context("default"):
        return {name: draw() for name, draw in drawings(record).items()}


def drawings(record: Record) -> dict[str, Callable[[], Figure]]:
    """How to draw each figure that these results have."""
    return {
        **{name: partial(draw_curves, *each) for name, each in curves(record).items()},
        **({RANKS: partial(_ranks, record)} if has_ranks(record) else {}),
    }


def curves(record: Record) -> dict[str, tuple[list[Panel], str]]:
    """The panels of each figure of curves, and what varies along them."""
    labels = Labels(record["summary"], record["sweeps"])
    rows = [row for row in record["summary"] if row["status"] == "ok"]
    found = {
        _name_of_sweep(address): (list(_sweep_panels(rows, labels, address, kind)), address)
        for address, kind in record["sweeps"].items()
    }
    found[CALLS] = list(_call_panels(rows, labels)), "rows predicted (calls)"
    return {name: each for name, each in found.items() if each[0]}


def _name_of_sweep(address: str) -> str:
    return "sweep-" + re.sub(r"[^\w.-]", "_", address)


def _sweep_panels(
    rows: Sequence[Record], labels: Labels, address: str, kind: str
) -> Iterator[Panel]:
    """Recovery where the truth is known and the option can change it, and else the test error."""

    def position(row: Record) -> float | str | None:
        value = row["sweep"].get(address)
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return value if is_number or address not in row["sweep"] else as_text(value)

    for title, own in grouped(rows, lambda row: labels.table(row, address)).items():
        recovery = Measure(RECOVERY)
        is_searched = kind not in (*FIT, "baseline") and any(map(recovery.of, own))
        measure = recovery if is_searched else error_measure(own)
        if measure and any(address in row["sweep"] for row in own):
            name = labels.search if is_searched else labels.method
            lines = _lines(own, measure, lambda row, name=name: name(row, address), position)
            yield Panel(title, measure_name(measure), lines)


def _call_panels(rows: Sequence[Record], labels: Labels) -> Iterator[Panel]:
    """A detector's line runs through its budgets. One that makes no calls is flat."""
    recovery = Measure(RECOVERY)
    for title, own in grouped(rows, lambda row: row["table"]).items():
        if any(row["calls"] and recovery.of(row) for row in own):
            lines = _lines(
                own,
                recovery,
                lambda row: labels.search(row, "budget"),
                lambda r: r["calls"] or None,
            )
            yield Panel(title, measure_name(recovery), lines)


def _lines(
    rows: Sequence[Record],
    measure: Measure,
    label: Callable[..., str],
    position: Callable[..., Any],
) -> list[Line]:
    lines = []
    for name, own in grouped(filter(measure.of, rows), label).items():
        points: dict[Any, Any] = {position(row): measure.of(row) for row in own}
        means, errors = (
            [each[key] or 0.0 for each in points.values()] for key in ("mean", "error")
        )
        lines.append(Line(name, [] if None in points else list(points), means, errors))
    return lines


def _ranks(record: Record) -> Figure:
    remark = too_few_tables(record) or (
        "A bar joins the best to any method that Wilcoxon's test with Holm's correction doesn't "
        "show to be worse at the 5% level. The others are not tested against each other."
    )
    ranks = {each["method"]: each["mean_rank"] for each in record["ranks"]}
    return draw_ranks(ranks, unbeaten(record), rank_title(record), remark)
