"""Keep the benchmarks' figures in figures.json, and make the pages' tables from that file.

Run this script to fill the marked blocks of the pages. A block names one or more sections, whose
rows are stacked into one table:

    <!-- figures: accuracy.default accuracy.ebm -->
    <!-- /figures -->
"""

import json
import os
import platform
import re
import subprocess
from collections import defaultdict
from datetime import date
from importlib.metadata import distributions
from pathlib import Path
from typing import NotRequired, TypedDict

ROOT = Path(__file__).resolve().parents[1]
FILE = ROOT / "benchmarks" / "figures.json"
MANUAL = ROOT / "docs" / "benchmarks.md"
PAGES = (MANUAL, ROOT / "README.md")
BLOCK = re.compile(r"^(<!-- figures: (.+?) -->\n).*?^(<!-- /figures -->)", re.MULTILINE | re.DOTALL)
LIBRARIES = ("numpy", "torch", "xgboost", "interpret-core")

Row = dict[str, object]  # the cells by their columns' titles


class Origin(TypedDict):
    """When, at which commit and on what machine a section was measured."""

    date: str
    commit: str
    machine: str
    versions: dict[str, str]


class Section(Origin):
    columns: list[str]
    rows: list[list[str]]
    missed: list[str]  # the targets that were missed
    seconds: NotRequired[int]  # how long the section ran, by the clock
    carried: NotRequired[bool]  # copied from the page as it was at `commit`, before this file


def origin() -> Origin:
    def git(*arguments: str) -> str:
        done = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True)
        return done.stdout.strip()

    commit = git("rev-parse", "--short", "HEAD") or "unknown"
    if git("status", "--porcelain", "--", "*.py", "*.R"):
        commit += "+changes"
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    installed = {each.name.replace("_", "-"): each.version for each in distributions()}
    versions = {name: installed[name] for name in LIBRARIES if name in installed}
    return {
        "date": date.today().isoformat(),
        "commit": commit,
        "machine": f"{os.cpu_count()} {named[1] if named else platform.machine()} cores",
        "versions": {"python": platform.python_version(), **versions},
    }


def tabulated(rows: list[Row]) -> dict[str, list]:
    """The columns and the rows of a section. A cell that a row lacks is left empty."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    cells = [[str(row.get(column, "")) for column in columns] for row in rows]
    return {"columns": columns, "rows": cells}


def read() -> dict[str, Section]:
    return json.loads(FILE.read_text(encoding="utf-8"))


def store(name: str, section: Section) -> None:
    """Replace one section of the file."""
    sections = dict(sorted((read() | {name: section}).items()))
    FILE.write_text(json.dumps(sections, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def markdown(columns: list[str], rows: list[list[str]]) -> str:
    """A table whose columns of numbers, other than the first, are aligned to the right."""
    rules = ["---"] + [
        "--:" if all(re.match(r"-?\d|$", row[index]) for row in rows) else "---"
        for index in range(1, len(columns))
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (columns, rules, *rows))


def _caption(sections: dict[str, Section]) -> str:
    """Where the figures of each section come from, and any missed target."""
    names = defaultdict(list)
    for name, section in sections.items():
        where = f"at commit {section['commit']} ({section['date']}) on {section['machine']}"
        said = f"**not rerun**, recorded {where}" if "carried" in section else f"measured {where}"
        names[said].append(f"`{name}`")
    sentences = [f"{', '.join(own)}: {said}." for said, own in names.items()]
    missed = [target for section in sections.values() for target in section["missed"]]
    return " ".join([*sentences, *(f"**Missed target:** {target}." for target in missed)])


def filled(page: Path, figures: dict[str, Section]) -> str:
    """The page's text with its blocks made anew. The README names only figures that are old."""

    def block(match: re.Match[str]) -> str:
        sections = {name: figures[name] for name in match[2].split()}
        rows = [
            dict(zip(section["columns"], row, strict=True))
            for section in sections.values()
            for row in section["rows"]
        ]
        named = {name: own for name, own in sections.items() if page == MANUAL or "carried" in own}
        caption = f"<sub>{_caption(named)}</sub>\n\n" if named else ""
        return f"{match[1]}\n{markdown(**tabulated(rows))}\n\n{caption}{match[3]}"

    return BLOCK.sub(block, page.read_text(encoding="utf-8"))


if __name__ == "__main__":
    for each in PAGES:
        each.write_text(filled(each, read()), encoding="utf-8")
