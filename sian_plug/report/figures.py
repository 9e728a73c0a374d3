"""The figures of a comparison, each a plain function of its results."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure

from sian_plug.comparison.inference import LEVEL
from sian_plug.comparison.labels import FIT, Labels, as_text
from sian_plug.comparison.ranking import RECOVERY, Measure, error_measure
from sian_plug.comparison.summary import grouped
from sian_plug.fitting.records import Record
from sian_plug.plots.curves import Line, Panel, draw_curves
from sian_plug.plots.ranks import draw_ranks
from sian_plug.report.ranking_sheets import judged_by, too_few_tables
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
    labels = Labels(record["summary"], record["sweeps"])
    rows = [row for row in record["summary"] if row["status"] == "ok"]
    curves = {
        _name_of_sweep(address): (list(_sweep_panels(rows, labels, address, kind)), address)
        for address, kind in record["sweeps"].items()
    }
    curves[CALLS] = list(_call_panels(rows, labels)), "rows predicted (calls)"
    has_ranks = len(record["ranks"]) > 1 and len(record["across"]["measures"]) > 1
    return {
        **{name: partial(draw_curves, panels, x) for name, (panels, x) in curves.items() if panels},
        **({RANKS: partial(_ranks, record)} if has_ranks else {}),
    }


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
    ranks, too_few = record["ranks"], too_few_tables(record)
    joined = [each["method"] for each in ranks if not too_few and _is_unbeaten(each["p_value"])]
    return draw_ranks(
        {each["method"]: each["mean_rank"] for each in ranks},
        joined,
        f"Mean rank on {len(record['across']['measures'])} tables, by {judged_by(record)}",
        too_few
        or "A bar joins the best to any method that Wilcoxon's test with Holm's correction doesn't "
        "show to be worse at the 5% level. The others are not tested against each other.",
    )


def _is_unbeaten(p_value: float | None) -> bool:
    return p_value is None or p_value >= LEVEL  # the best has none
