"""All tables of `compare` in order, for the terminal, Markdown and LaTeX alike."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.console import Console

from sian_plug.comparison.labels import Labels
from sian_plug.comparison.records import Record, Row, grouped
from sian_plug.comparison.summary import LOSS_MARGIN, SCORE_MARGIN
from sian_plug.report.comparison import scores
from sian_plug.report.comparison.board_sheets import board_sheets
from sian_plug.report.comparison.ranking_sheets import ranking_sheets
from sian_plug.report.comparison.table_sheets import UNBUDGETED, shares_test, table_sheets
from sian_plug.report.sheets import Sheet, show_sheet

SHORT_HASH = 16


def show_comparison(console: Console, record: Record) -> None:
    for sheet in short_sheets(record):
        show_sheet(console, sheet)


def short_sheets(record: Record) -> list[Sheet]:
    """For a screen. Of a suite's many tables, only the board is shown."""
    if not record.suite:
        return result_sheets(record)
    *sheets, last = board_sheets(record)
    last = replace(last, remarks=[*last.remarks, _stored_remark(record)])
    return [*sheets, last, *_troubles(record.summary)]


def result_sheets(record: Record) -> list[Sheet]:
    """All result tables in order, with the legend under the last one that has figures."""
    sheets = list(board_sheets(record))
    sheets += [sheet for table in record.datasets for sheet in table_sheets(record, table)]
    sheets += ranking_sheets(record)
    if sheets:
        sheets[-1] = replace(sheets[-1], remarks=[*sheets[-1].remarks, *legend(record)])
    return [*sheets, *_troubles(record.summary)]


def overall_sheets(record: Record) -> list[Sheet]:
    return [*board_sheets(record), *ranking_sheets(record), *_troubles(record.summary)]


def setup_sheet(record: Record) -> Sheet:
    """A table of everything that is needed to repeat the run."""
    rows = [["command", record.command], *map(list, record.versions.items())]
    stored = record.suite.versions if record.suite else {}
    rows += [[f"{name} of the stored results", version] for name, version in stored.items()]
    for table in record.datasets:
        if contents := table.contents:
            hashes = {"data": contents.sha256, "test rows of": contents.test_sha256}
            rows += [[f"{of} {table.table}", f"SHA-256 {sha}"] for of, sha in hashes.items() if sha]
    for plugin in record.plugins:
        origin = "not installed"
        if plugin.source:
            origin = f"{plugin.package} {plugin.version}, source {plugin.source[:SHORT_HASH]}"
        options = "".join(f"; {name} = {value}" for name, value in plugin.options.items())
        rows.append([f"{plugin.kind} {plugin.name}", origin + options])
    return Sheet("Setup", ["item", "value"], rows)


def _troubles(rows: Sequence[Row]) -> Iterator[Sheet]:
    """Yield a table with a line for each cause of a missing result, and where it occurred."""

    def hit(rows_hit: Sequence[Row]) -> str:
        methods = dict.fromkeys(row.method for row in rows_hit)
        tables = dict.fromkeys(row.table for row in rows_hit)
        everyone = len(methods) > 1 and methods.keys() == {row.method for row in rows}
        return f"{', '.join(tables)}: {'all methods' if everyone else '; '.join(methods)}"

    troubled = [row for row in rows if row.status != "ok"]
    if causes := grouped(troubled, lambda row: (row.status, row.reason or "")):
        lines = [(scores.status(each[0]), hit(each), why) for (_, why), each in causes.items()]
        yield Sheet("Without a result", ["status", "where", "why"], lines)


def legend(record: Record) -> list[str]:
    rows, folds = record.summary, record.folds
    in_use = Labels(rows, record.sweeps).in_use
    shared = [
        f"{part} {in_use[part].pop()}"
        for part in ("reference", "heredity", "selector", "K", "budget")
        if len(in_use[part]) == 1
    ]
    units = dict.fromkeys("draws" if each.repeats > 1 else "folds" for each in record.datasets)
    marks = (
        f"Mean ± standard error over the {' or '.join(units)}. * is the best. Paired t-tests, at "
        f"the 5% level for all methods together, show that ≈ is within {SCORE_MARGIN:g} of its "
        f"score or {LOSS_MARGIN:.0%} of its loss, and that an unmarked method is worse. They show "
        "neither for ?, which more folds or draws may settle."
    )
    is_single, scorers = folds == 1 and "draws" not in units, record.measures_in(rows)
    return [
        "* is the best. One fold gives no standard error and no test." if is_single else marks,
        "Where all folds have the same test rows, the errors and the test leave out the chance in "
        "those rows." * any(shares_test(table, folds) for table in record.datasets),
        "AP is average precision. P@k is the share of true terms among the top k, where k are "
        "true. Scored is the share of the true terms that the search put before the detector."
        * ("recovery" in scorers),
        "Calls are the rows that a detector had the reference predict."
        * any(row.calls for row in rows),
        "Search is the detector's own time, without the fit of a reference that it probes."
        * any(row.calls for row in rows),
        f"{UNBUDGETED} takes no budget."
        * bool(record.budgets and any(row.detector and row.budget is None for row in rows)),
        "Stable is the overlap of two fits' interactions, from 0 to 1. Time is one fold's, "
        "on one thread, with the reference and any other stage that it shares."
        * ("metrics" in scorers),
        "FDR is the false share of the interactions shown, or 0 if none is. Power is the share of "
        "the true ones that are shown." * ("selection" in scorers),
        "Shape error is the terms' squared error, as a share of the true function's variance. "
        "Coverage and width are those of the 95% bands." * ("shapes" in scorers),
        "A detector that knows the truth gets no mark and no rank."
        * any(not row.contends for row in rows),
        _stored_remark(record),
        f"With {', '.join(shared)}." * bool(shared),
    ]


def _stored_remark(record: Record) -> str:
    remark = f"{scores.STORED} was stored with the suite, so its time is from another machine."
    return remark * any(row.stored for row in record.summary)
