"""The report of a comparison."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup
from matplotlib import style

from sian_plug.comparison.ranking import error_measure
from sian_plug.fitting.records import Record
from sian_plug.plots.canvas import blank
from sian_plug.plots.tradeoffs import Point, draw_tradeoff, height_for
from sian_plug.report.comparison import legend, overall_sheets, setup_sheet
from sian_plug.report.pages import render, svg
from sian_plug.report.scores import measure_name
from sian_plug.report.table_sheets import table_sheets


def comparison_page(record: Record, figures: Mapping[str, Markup]) -> str:
    tables = []
    for dataset in record["datasets"]:
        rows = [r for r in record["summary"] if r["table"] == dataset["table"] and r["metrics"]]
        if sheets := table_sheets(record, dataset):
            with style.context("default"):
                tables.append({"name": dataset["table"], "plots": _plots(rows), "sheets": sheets})
    return render(
        "comparison.html",
        tables=tables,
        figures=figures.values(),
        overall=[*overall_sheets(record), setup_sheet(record)],
        legend=legend(record),
    )


def _plots(rows: Sequence[Record]) -> list[str]:
    plots: list[str] = []
    if not (measure := error_measure(rows)):
        return plots
    for cost, name in (("terms", "terms"), ("seconds", "seconds for a fold")):
        scores = [row["metrics"][measure.score] for row in rows]
        points = [
            Point(row["method"], row[cost], score["mean"], score["error"] or 0.0)
            for row, score in zip(rows, scores, strict=True)
        ]
        ax = draw_tradeoff(points, name, measure_name(measure), blank(height_for(points)))
        plots.append(svg(ax))
    return plots
