"""All tables of `compare` in order, for the terminal, Markdown and LaTeX alike."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.console import Console

from sian_plug.comparison.labels import Labels
from sian_plug.comparison.records import Record, Row, grouped
from sian_plug.comparison.summary import LOSS_MARGIN, SCORE_MARGIN
from sian_plug.report.comparison import scores
from sian_plug.report.comparison.board_sheets import board_sheets
from sian_plug.report.comparison.one_table import UNBUDGETED, shares_test, table_sheets
from sian_plug.report.comparison.ranking_sheets import ranking_sheets
from sian_plug.report.sheets import Sheet, show_sheet

SHORT_HASH = 16
ONE_FOLD = "* is the best. One fold gives no standard error and no test."
MARKS = (
    "Mean ± standard error over the {}. * is the best. Paired t-tests, at the 5% level for all "
    f"methods together, show that ≈ is within {SCORE_MARGIN:g} of its score or {LOSS_MARGIN:.0%} "
    "of its loss, and that an unmarked method is worse. They show neither for ?, which more folds "
    "or draws may settle."
)
REMARKS = {  # by the scorer or the circumstance that calls for each
    "fixed test": "Where all folds have the same test rows, the errors and the test leave out the "
    "chance in those rows.",
    "recovery": "AP is average precision. P@k is the share of true terms among the top k, where k "
    "are true. Scored is the share of the true terms that the search put before the detector.",
    "calls": "Calls are the rows that a detector had the reference predict. Search is the "
    "detector's own time, without the fit of a reference that it probes.",
    "budget": f"{UNBUDGETED} takes no budget.",
    "metrics": "Stable is the overlap of two fits' interactions, from 0 to 1. Time is one fold's, "
    "on one thread, with the reference and any other stage that it shares.",
    "selection": "FDR is the false share of the interactions shown, or 0 if none is. Power is the "
    "share of the true ones that are shown.",
    "shapes": "Shape error is the terms' squared error, as a share of the true function's "
    "variance. Coverage and width are those of the 95% bands.",
    "oracle": "A detector that knows the truth gets no mark and no rank.",
    "stored": f"{scores.STORED} was stored with the suite, so its time is from another machine.",
}


def show_comparison(console: Console, record: Record) -> None:
    for sheet in short_sheets(record):
        show_sheet(console, sheet)


def short_sheets(record: Record) -> list[Sheet]:
    """The tables for a screen. Of a suite's many tables, only the board is shown."""
    if not record.suite:
        return result_sheets(record)
    *sheets, last = board_sheets(record)
    if any(row.stored for row in record.summary):
        last = replace(last, remarks=[*last.remarks, REMARKS["stored"]])
    return [*sheets, last, *_missing_results(record.summary)]


def result_sheets(record: Record) -> list[Sheet]:
    """All result tables in order, with the legend under the last one that has figures."""
    sheets, labels = list(board_sheets(record)), Labels(record)
    for table in record.datasets:
        sheets += table_sheets(record, table, labels)
    sheets += ranking_sheets(record)
    if sheets:
        sheets[-1] = replace(sheets[-1], remarks=[*sheets[-1].remarks, *legend(record)])
    return [*sheets, *_missing_results(record.summary)]


def overall_sheets(record: Record) -> list[Sheet]:
    return [*board_sheets(record), *ranking_sheets(record), *_missing_results(record.summary)]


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


def _missing_results(rows: Sequence[Row]) -> Iterator[Sheet]:
    """Yield a table with a line for each cause of a missing result, and where it occurred."""

    def where(own: Sequence[Row]) -> str:
        methods = dict.fromkeys(row.method for row in own)
        tables = dict.fromkeys(row.table for row in own)
        everyone = len(methods) > 1 and methods.keys() == {row.method for row in rows}
        return f"{', '.join(tables)}: {'all methods' if everyone else '; '.join(methods)}"

    unfinished = [row for row in rows if row.status != "ok"]
    if causes := grouped(unfinished, lambda row: (row.status, row.reason or "")):
        lines = [(scores.status(each[0]), where(each), why) for (_, why), each in causes.items()]
        yield Sheet("Without a result", ["status", "where", "why"], lines)


def legend(record: Record) -> list[str]:
    """Remarks on how to read the tables. The first one explains the marks."""
    rows, in_use = record.summary, Labels(record).in_use
    units = dict.fromkeys("draws" if each.repeats > 1 else "folds" for each in record.datasets)
    remarks = [
        MARKS.format(" or ".join(units)) if record.folds > 1 or "draws" in units else ONE_FOLD
    ]
    applies = {
        **dict.fromkeys(record.measures_in(rows), True),
        "fixed test": any(shares_test(table, record.folds) for table in record.datasets),
        "calls": any(row.calls for row in rows),
        "budget": record.budgets and any(row.detector and row.budget is None for row in rows),
        "oracle": not all(row.contends for row in rows),
        "stored": any(row.stored for row in rows),
    }
    remarks += [text for topic, text in REMARKS.items() if applies.get(topic)]
    parts = "reference", "heredity", "selector", "K", "budget"
    if shared := [f"{part} {in_use[part].pop()}" for part in parts if len(in_use[part]) == 1]:
        remarks.append(f"With {', '.join(shared)}.")
    return remarks
