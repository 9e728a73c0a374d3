"""The report of a comparison: its conclusion, the tables side by side, and then each table."""

from collections.abc import Iterable
from itertools import chain

from sian_plug.comparison.labels import Labels
from sian_plug.comparison.records import Record
from sian_plug.plots.charts import Chart
from sian_plug.report.comparison import conclusions
from sian_plug.report.comparison.all_sheets import legend, overall_sheets, setup_sheet
from sian_plug.report.comparison.charts import cost_charts, score_chart
from sian_plug.report.comparison.figures import figure_charts, sweeps
from sian_plug.report.comparison.one_table import table_sheets
from sian_plug.report.pages.rendering import page


def comparison_page(record: Record) -> str:
    charts: list[list[Chart]] = []

    def numbered(own: Iterable[Chart]) -> range:
        first = len(charts)
        charts.extend([each] for each in own)
        return range(first, len(charts))

    labels, swept, tables, contests = Labels(record), sweeps(record), [], []
    for table in record.datasets:
        own = list(conclusions.contests(record, table, labels))
        contests += own
        tables.append(
            {
                "name": table.table,
                "conclusions": conclusions.table_conclusions(record.rows_of(table.table), own),
                "charts": numbered(chain(map(score_chart, own), *map(cost_charts, own[-1:]))),
                "sheets": table_sheets(record, table, labels),
            }
        )
    figures = numbered(chain(*figure_charts(record, swept).values()))
    along_options = (each for each in chain(*swept.values()) if each.varied in record.sweeps)
    return page(
        "comparison.html",
        {"charts": charts},
        ["comparison"],
        command=record.command,
        settled=conclusions.settled(contests),
        trends=[*filter(None, map(conclusions.trend, along_options))],
        has_recovery="recovery" in record.measures_in(record.summary),
        conclusion=conclusions.overall_conclusion(record),
        winners=conclusions.winners_sheet(contests),
        tables=tables,
        figures=figures,
        overall=overall_sheets(record),
        setup=setup_sheet(record),
        legend=legend(record),
    )
