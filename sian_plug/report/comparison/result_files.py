"""The files that `--out` gets; docs/topics/compare.md describes them."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from sian_plug.comparison.migrations import came_with_figures
from sian_plug.comparison.records import Cell, Entry, Record, Row
from sian_plug.comparison.results import FORMAT, as_json, from_json
from sian_plug.contract.errors import SianError
from sian_plug.contract.terms import term_label
from sian_plug.files.outputs import require_writable, write_text
from sian_plug.plots.saving import write_figure
from sian_plug.report.comparison.all_sheets import result_sheets, setup_sheet
from sian_plug.report.comparison.figures import figure_charts, figure_names, figures, sweeps
from sian_plug.report.comparison.markup import as_latex, as_markdown
from sian_plug.report.comparison.page import comparison_page
from sian_plug.tables.files.writing import as_csv

RESULTS = "results.json"
FILES = (
    RESULTS,
    "cells.csv",
    "summary.csv",
    "setup.csv",
    *(f"results.{form}" for form in ("md", "tex", "html")),
)
FORMS = "pdf", "svg"


def require_own(
    folder: Path, swept: Iterable[str], scorers: Iterable[str], inputs: Sequence[Any] = ()
) -> None:
    """Refuse an output folder if files that `compare` didn't write would be replaced in it."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise SianError(f"Can't write to {folder}: it is not a folder.")
    own = _written_before(folder)
    for name in (*FILES, *_figure_files(figure_names(swept, scorers))):
        if name not in own and (folder / name).exists():
            raise SianError(
                f"{folder / name} was not written by `compare`, and would be overwritten. "
                "Choose another folder."
            )
        require_writable(folder / name, *inputs)


def export(record: Record, folder: Path) -> None:
    setup, drawn, before = setup_sheet(record), figures(record), _written_before(folder)
    sheets, files = [*result_sheets(record), setup], _figure_files(drawn)
    # The results go first, so that they are kept even if a figure can't be drawn.
    write_text(folder / RESULTS, json.dumps(as_json(record), allow_nan=False))
    for name in before - {*FILES, *files}:
        (folder / name).unlink(missing_ok=True)  # it would pass for a figure of these results
    texts = (
        as_csv(cell_frame(record).convert_dtypes()),
        as_csv(summary_frame(record).convert_dtypes()),
        as_csv(pd.DataFrame(setup.rows, columns=setup.names)),
        as_markdown(sheets),
        as_latex(sheets),
        comparison_page(record),
    )
    for name, text in zip(FILES[1:], texts, strict=True):
        write_text(folder / name, text)
    for name, figure in drawn.items():
        for form in FORMS:
            write_figure(figure, folder / f"figure-{name}.{form}")


def cell_frame(record: Record) -> pd.DataFrame:
    def flat(cell: Cell) -> dict[str, Any]:
        terms = cell.terms
        names = terms and "; ".join(term_label(term["features"]) for term in terms)
        return _flat(cell, cell.scores) | {"terms": terms and len(terms), "term_names": names}

    return _frame(map(flat, record.cells)).drop(columns="candidates")


def summary_frame(record: Record) -> pd.DataFrame:
    def flat(row: Row) -> dict[str, Any]:
        scores = {
            f"{name}.{part}": getattr(estimate, part, None)
            for name, estimate in row.scores.items()
            for part in ("mean", "error", "mark")
        }
        pairs = row.strongest
        return _flat(row, scores) | {"strongest": pairs and "; ".join(map(term_label, pairs))}

    return _frame(map(flat, record.summary))


def _flat(entry: Entry, scores: dict[str, Any]) -> dict[str, Any]:
    own = {each.name: getattr(entry, each.name) for each in fields(entry) if each.name != "scores"}
    return own | scores


def _frame(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """Nested keys become columns such as `seconds.total`."""
    frame = pd.json_normalize(list(rows))
    # A cell without times leaves a column with their parent key.
    return frame.drop(columns="seconds", errors="ignore") if "seconds.total" in frame else frame


def _figure_files(names: Iterable[str]) -> list[str]:
    return [f"figure-{name}.{form}" for name in names for form in FORMS]


def _written_before(folder: Path) -> set[str]:
    """The files of an earlier `compare` in the folder."""
    try:
        return _files_of((folder / RESULTS).read_bytes())
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return set()


@lru_cache(1)  # a run asks before it starts, and again when it writes
def _files_of(results: bytes) -> set[str]:
    content = json.loads(results)
    if content["format"] != FORMAT:
        return set()
    record = from_json(content)
    drawn = figure_charts(record, sweeps(record)) if came_with_figures(content) else ()
    return {*FILES, *_figure_files(drawn)}
