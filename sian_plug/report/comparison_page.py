"""The report of a comparison."""

from collections.abc import Sequence

from matplotlib import style

from sian_plug.comparison.summary import decisive, names_of
from sian_plug.fitting.records import Record
from sian_plug.plots.canvas import blank
from sian_plug.plots.tradeoffs import Point, draw_tradeoff, height_for
from sian_plug.report.comparison import (
    Label,
    labeller,
    legend,
    overall_sheets,
    setup_sheet,
    table_sheets,
)
from sian_plug.report.pages import render, svg
from sian_plug.report.terminal import METRICS


def comparison_page(record: Record) -> str:
    label, tables = labeller(record), []
    for dataset in record["datasets"]:
        rows = [row for row in record["summary"] if row["dataset"] == dataset["name"]]
        if metric := decisive(rows):
            with style.context("default"):
                plots = _plots([row for row in rows if row["status"] == "ok"], metric, label)
            sheets = table_sheets(record, dataset)
            tables.append({"name": dataset["name"], "plots": plots, "sheets": sheets})
    overall = [*overall_sheets(record), setup_sheet(record)]
    return render("comparison.html", tables=tables, overall=overall, legend=legend(record))


def _plots(rows: Sequence[Record], metric: str, label: Label) -> list[str]:
    plots: list[str] = []
    for cost, name in (("terms", "terms"), ("seconds", "seconds for a fold")):
        scores = [row["metrics"][metric] for row in rows]
        points = [
            Point(label(names_of(row)), row[cost], score["mean"], score["error"] or 0.0)
            for row, score in zip(rows, scores, strict=True)
        ]
        plots.append(svg(draw_tradeoff(points, name, METRICS[metric], blank(height_for(points)))))
    return plots
