"""What `plugins` and `plugins check` print."""

from collections import Counter
from itertools import groupby
from typing import Any, Literal, TypedDict

from rich.console import Console

from sian_plug.plugging.registry import DISTRIBUTION
from sian_plug.report.sheets import Sheet, Styled, show_sheet

STYLES: dict[str, Literal["red", "dim"]] = {"failed": "red", "skipped": "dim"}


class Listed(TypedDict):
    name: str
    kind: str
    package: str
    summary: str
    options: dict[str, Any]


class Unloaded(TypedDict):
    entry_point: str
    error: str


class Listing(TypedDict):
    plugins: list[Listed]
    broken: list[Unloaded]


class Checked(TypedDict):
    check: str
    status: str
    message: str | None


class Verdicts(TypedDict):
    kind: str
    name: str
    checks: list[Checked]


def show_plugins(console: Console, record: Listing) -> None:
    def summary(plugin: Listed) -> str:
        source = "" if plugin["package"] == DISTRIBUTION else f" From {plugin['package']}."
        return plugin["summary"] + source

    for kind, plugins in groupby(record["plugins"], key=lambda plugin: plugin["kind"]):
        show_sheet(console, Sheet("", [kind, ""], [[p["name"], summary(p)] for p in plugins]))
    if rows := [[broken["entry_point"], broken["error"]] for broken in record["broken"]]:
        show_sheet(console, Sheet("Broken", ["entry point", "error"], rows))


def show_verdicts(console: Console, record: Verdicts) -> None:
    rows, first_checks = list[list[str | Styled]](), dict[str, str]()
    for verdict in record["checks"]:
        check, status, message = verdict["check"], verdict["status"], verdict["message"] or ""
        # One fault often fails several checks.
        first = first_checks.setdefault(message, check) if message else check
        styled = Styled(status, STYLES.get(status, ""))
        rows.append([check, styled, message if first == check else "As above."])
    counts = Counter(verdict["status"] for verdict in record["checks"])
    tally = ", ".join(f"{count} {status}" for status, count in counts.items())
    title = f"{record['kind']} {record['name']}: {tally}"
    show_sheet(console, Sheet(title, ["check", "result", ""], rows))
