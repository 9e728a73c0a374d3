"""All tables of `compare` in order, for the terminal, Markdown and LaTeX alike."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.console import Console

from sian_plug.comparison.labels import Labels
from sian_plug.comparison.summary import LOSS_MARGIN, SCORE_MARGIN, grouped
from sian_plug.fitting.records import Record
from sian_plug.report import scores
from sian_plug.report.ranking_sheets import ranking_sheets
from sian_plug.report.sheets import Sheet, show_sheet
from sian_plug.report.table_sheets import UNBUDGETED, shares_test, table_sheets

SHORT_HASH = 16


def show_comparison(console: Console, record: Record) -> None:
    for sheet in result_sheets(record):
        show_sheet(console, sheet)


def result_sheets(record: Record) -> list[Sheet]:
    """All result tables in order, with the legend under the last one that has figures."""
    sheets = [sheet for dataset in record["datasets"] for sheet in table_sheets(record, dataset)]
    sheets += ranking_sheets(record)
    if sheets:
        sheets[-1] = replace(sheets[-1], remarks=[*sheets[-1].remarks, *legend(record)])
    return [*sheets, *_troubles(record["summary"])]


def overall_sheets(record: Record) -> list[Sheet]:
    return [*ranking_sheets(record), *_troubles(record["summary"])]


def setup_sheet(record: Record) -> Sheet:
    """A table of everything that is needed to repeat the run."""
    rows = [["command", record["command"]], *map(list, record["versions"].items())]
    for dataset in record["datasets"]:
        for key, rows_of in (("sha256", "data"), ("test_sha256", "test rows of")):
            if sha256 := dataset.get(key):
                rows.append([f"{rows_of} {dataset['table']}", f"SHA-256 {sha256}"])
    for plugin in record["plugins"]:
        origin = "not installed"
        if plugin["package"]:
            origin = "{package} {version}, source ".format(**plugin) + plugin["source"][:SHORT_HASH]
        options = "".join(f"; {name} = {value}" for name, value in plugin["options"].items())
        rows.append([f"{plugin['kind']} {plugin['name']}", origin + options])
    return Sheet("Setup", ["item", "value"], rows)


def _troubles(rows: Sequence[Record]) -> Iterator[Sheet]:
    """Yield a table with a line for each cause of a missing result, and where it occurred."""

    def hit(rows_hit: Sequence[Record]) -> str:
        methods = dict.fromkeys(row["method"] for row in rows_hit)
        tables = dict.fromkeys(row["table"] for row in rows_hit)
        everyone = len(methods) > 1 and methods.keys() == {row["method"] for row in rows}
        return f"{', '.join(tables)}: {'all methods' if everyone else '; '.join(methods)}"

    troubled = [row for row in rows if row["status"] != "ok"]
    if causes := grouped(troubled, lambda row: (row["status"], row["reason"])):
        lines = [(scores.status(each[0]), hit(each), why) for (_, why), each in causes.items()]
        yield Sheet("Without a result", ["status", "where", "why"], lines)


def legend(record: Record) -> list[str]:
    rows, folds, datasets = record["summary"], record["folds"], record["datasets"]
    in_use = Labels(rows, record["sweeps"]).in_use
    shared = [
        f"{part} {in_use[part].pop()}"
        for part in ("reference", "heredity", "selector", "K", "budget")
        if len(in_use[part]) == 1
    ]
    units = dict.fromkeys("draws" if each["repeats"] > 1 else "folds" for each in datasets)
    marks = (
        f"Mean ± standard error over the {' or '.join(units)}. * is the best. Paired t-tests, at "
        f"the 5% level for all methods together, show that ≈ is within {SCORE_MARGIN:g} of its "
        f"score or {LOSS_MARGIN:.0%} of its loss, and that an unmarked method is worse. They show "
        "neither for ?, which more folds or draws may settle."
    )
    is_single = folds == 1 and "draws" not in units
    return [
        "* is the best. One fold gives no standard error and no test." if is_single else marks,
        "Where all folds have the same test rows, the errors and the test leave out the chance in "
        "those rows." * any(shares_test(dataset, folds) for dataset in datasets),
        "AP is average precision. P@k is the share of true terms among the top k, where k are "
        "true. Scored is the share of the true terms that the search put before the detector."
        * any(row["recovery"] for row in rows),
        "Calls are the rows that a detector had the reference predict."
        * any(row["calls"] for row in rows),
        f"{UNBUDGETED} takes no budget." * bool(record["budgets"] and _has_unbudgeted(rows)),
        "Stable is the overlap of two folds' interactions, from 0 to 1. Time is one fold's, "
        "on one thread, with the stages that it shares." * any(row["metrics"] for row in rows),
        "A detector that knows the truth gets no mark and no rank."
        * any(not row["contends"] for row in rows),
        f"With {', '.join(shared)}." * bool(shared),
    ]


def _has_unbudgeted(rows: Sequence[Record]) -> bool:
    return any(row["detector"] and row["budget"] is None for row in rows)
