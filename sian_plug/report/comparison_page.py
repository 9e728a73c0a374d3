"""The report of a comparison: its conclusion, the tables side by side, and then each table."""

from collections.abc import Iterator
from functools import partial

from sian_plug.comparison.records import Record, TableEntry
from sian_plug.report import comparison_charts, conclusions
from sian_plug.report.charts import Chart
from sian_plug.report.comparison import legend, overall_sheets, setup_sheet
from sian_plug.report.figures import curves
from sian_plug.report.pages import page
from sian_plug.report.ranking_sheets import has_ranks
from sian_plug.report.table_sheets import table_sheets


def comparison_page(record: Record) -> str:
    charts: list[list[Chart]] = []

    def registered(own: Iterator[Chart | None]) -> range:
        first = len(charts)
        charts.extend([each] for each in own if each)
        return range(first, len(charts))

    tables = [
        {
            "name": dataset.table,
            "conclusions": conclusions.table_conclusions(record, dataset),
            "charts": registered(_of_table(record, dataset)),
            "sheets": table_sheets(record, dataset),
        }
        for dataset in record.datasets
    ]
    figures = registered(_overall(record))
    return page(
        "comparison.html",
        {"charts": charts},
        conclusion=conclusions.overall_conclusion(record),
        winners=conclusions.winners_sheet(record),
        tables=tables,
        figures=figures,
        overall=overall_sheets(record),
        setup=setup_sheet(record),
        legend=legend(record),
    )


def _of_table(record: Record, dataset: TableEntry) -> Iterator[Chart | None]:
    contests = conclusions.contests(record, dataset)
    yield from map(comparison_charts.score_chart, contests)
    for last in contests[-1:]:
        cost_chart = partial(comparison_charts.cost_chart, last)
        if last.aim == "predicting":
            yield cost_chart(lambda row: row.terms, "terms")
        if len({row.stored for row in last.rows.values()}) > 1:
            continue  # the times of two machines
        if last.aim == "predicting":
            yield cost_chart(lambda row: row.seconds, "seconds for a fold")
        else:
            yield cost_chart(lambda row: row.search_seconds, "seconds for a search")


def _overall(record: Record) -> Iterator[Chart]:
    if has_ranks(record):
        yield comparison_charts.rank_chart(record)
    for panels, varied in curves(record).values():
        labels = list(dict.fromkeys(line.label for panel in panels for line in panel.lines))
        yield from (comparison_charts.curve_chart(panel, varied, labels) for panel in panels)
