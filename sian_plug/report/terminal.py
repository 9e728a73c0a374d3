"""Rich tables. Every cell is plain `Text`, so that no user's name is read as markup."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sian_plug.problem import term_label

Record = dict[str, Any]

MOST_TERMS = 25
MOST_CANDIDATES = 8  # of each order
BAR_WIDTH = 20
METRICS = {"mse": "MSE", "r2": "R²", "auroc": "AUROC", "auprc": "AUPRC", "log_loss": "log loss"}


def plain(text: str, style: str = "") -> Text:
    """Text as it was typed, but with control characters spelt out and not obeyed."""
    return Text(re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda m: ascii(m[0])[1:-1], text), style)


def show_run(console: Console, record: Record) -> None:
    _show_heading(console, record)
    scored = [
        (f"additive model ({record['backend']})", record["metrics"]),
        (f"reference ({record['reference']})", record["reference_metrics"]),
    ]
    _show(
        console,
        f"On {record['rows']['test']:,} test rows",
        ["", *(f"{METRICS[name]}>" for name in record["metrics"])],
        [[name, *map(_number, scores.values())] for name, scores in scored],
    )
    _show_terms(console, record["terms"])
    _show_seconds(console, record["seconds"])


def show_detection(console: Console, record: Record) -> None:
    _show_heading(console, record)
    for level in record["search"]:
        candidates = [c for c in record["candidates"] if len(c["features"]) == level["order"]]
        strongest = candidates[0]["strength"]
        _show(
            console,
            f"Order {level['order']}: {level['scored']:,} scored, {level['kept']:,} kept",
            ["term", "strength>", ""],
            [
                [_term(each), _number(each["strength"]), _bar(each["strength"], strongest)]
                for each in candidates[:MOST_CANDIDATES]
            ],
            _more(len(candidates) - MOST_CANDIDATES),
        )
    _show_seconds(console, record["seconds"])


def show_plugins(console: Console, record: Record) -> None:
    columns = ["kind", "name", "package", "summary"]
    rows = [[plugin[column] for column in columns] for plugin in record["plugins"]]
    _show(console, "Plugins", columns, rows)
    if record["broken"]:
        rows = [[broken["entry_point"], broken["error"]] for broken in record["broken"]]
        _show(console, "Broken", ["entry point", "error"], rows)


def _show_heading(console: Console, record: Record) -> None:
    used = sum(column["kind"] != "ignored" for column in record["features"])
    lines = [
        f"{record['data']}: {record['task']} of {record['target']} "
        f"from {used} columns and {record['rows']['train']:,} rows",
        f"Detector {record['detector']} on reference {record['reference']}, "
        f"heredity {record['heredity']}, K = {record['K']}",
    ]
    if true := [term_label(term) for term in record["truth"] if len(term) > 1]:
        lines.append(f"True interactions: {', '.join(true)}")
    for line in lines:
        console.print(plain(line))


def _show_terms(console: Console, terms: Sequence[Record]) -> None:
    # Past the first rows, interactions still show: they are what the run was for.
    chosen = [term for term in terms if len(term["features"]) > 1 and not term["implied"]]
    shown = [
        t for rank, t in enumerate(terms) if rank < MOST_TERMS or t in chosen[: MOST_TERMS // 2]
    ]
    rows = [
        [
            _term(term),
            _percent(term["importance"]),
            _bar(term["importance"], terms[0]["importance"]),
            "implied" if term["implied"] else "",
        ]
        for term in shown
    ]
    title = (
        f"Terms: {len(terms)}, with {len(chosen)} selected interaction{'s' * (len(chosen) != 1)}"
    )
    remarks = [_more(len(terms) - len(shown))]
    if abs(sum(term["importance"] for term in terms) - 1) > 0.1 and terms[0]["importance"]:
        remarks.append("The terms are correlated, so their importances don't sum to 100%.")
    _show(console, title, ["term", "importance>", "", ""], rows, *remarks)


def _show_seconds(console: Console, seconds: dict[str, float]) -> None:
    columns = [f"{stage}>" for stage in seconds]
    _show(console, "Seconds", columns, [[f"{value:.1f}" for value in seconds.values()]])


def _show(
    console: Console,
    title: str,
    columns: Sequence[str],
    rows: Iterable[Sequence[str | Text]],
    *remarks: str,
) -> None:
    """Print a table. A column whose name ends in `>` is aligned right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        name = column.removesuffix(">")
        table.add_column(name, justify="left" if name == column else "right", overflow="fold")
    for row in rows:
        table.add_row(*(plain(cell) if isinstance(cell, str) else cell for cell in row))
    console.print()
    console.print(plain(title, "bold"))
    console.print(table)
    for remark in filter(None, remarks):
        console.print(plain(remark, "dim"))


def _term(record: Record) -> str:
    return term_label(record["features"])


def _number(value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:#.4g}"


def _percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _bar(value: float, largest: float) -> Text:
    return Text("━" * round(BAR_WIDTH * max(value, 0) / largest) if largest > 0 else "", "cyan")


def _more(count: int) -> str:
    return f"… and {count:,} more; --json lists all." if count > 0 else ""
