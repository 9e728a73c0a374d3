"""The report of a comparison: its conclusion, the tables side by side, and then each table."""

from collections.abc import Iterable, Iterator
from functools import partial

from sian_plug.comparison.records import Record, TableEntry
from sian_plug.plots.charts import Chart
from sian_plug.report.comparison import charts as comparison_charts
from sian_plug.report.comparison import conclusions
from sian_plug.report.comparison.all_sheets import legend, overall_sheets, setup_sheet
from sian_plug.report.comparison.figures import figure_charts, sweeps
from sian_plug.report.comparison.table_sheets import table_sheets
from sian_plug.report.pages.rendering import page


def comparison_page(record: Record) -> str:
    charts: list[list[Chart]] = []

    def registered(own: Iterable[Chart | None]) -> range:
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
    figures = registered(each for own in figure_charts(record).values() for each in own)
    swept = (
        each for own in sweeps(record).values() for each in own if each.varied in record.sweeps
    )
    return page(
        "comparison.html",
        {"charts": charts},
        ["comparison"],
        command=record.command,
        settled=conclusions.settled(record),
        trends=[*filter(None, map(conclusions.trend, swept))],
        has_recovery="recovery" in record.measures_in(record.summary),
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
            yield cost_chart(lambda row: row.seconds, "seconds in all, with any reference's fit")
        else:
            yield cost_chart(
                lambda row: row.search_seconds,
                "seconds for the search, without any reference's fit",
            )
