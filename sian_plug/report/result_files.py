"""The files that `--out` gets; docs/compare.md describes them."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from sian_plug.comparison.comparison import FORMAT
from sian_plug.contract.errors import SianError
from sian_plug.contract.terms import term_label
from sian_plug.files.outputs import write_text
from sian_plug.fitting.records import Record
from sian_plug.report.comparison import result_sheets, setup_sheet
from sian_plug.report.comparison_page import comparison_page
from sian_plug.report.markup import as_latex, as_markdown
from sian_plug.tables.writing import as_csv

FILES = (
    "results.json",
    "cells.csv",
    "summary.csv",
    "setup.csv",
    *(f"results.{form}" for form in ("md", "tex", "html")),
)


def require_own(folder: Path) -> None:
    """Refuse an output folder if files that `compare` didn't write would be replaced in it."""
    if folder.exists() and not folder.is_dir():
        raise SianError(f"Can't write to {folder}: it is not a folder.")
    with suppress(OSError, ValueError, KeyError, TypeError):
        if json.loads((folder / FILES[0]).read_bytes())["format"] == FORMAT:
            return
    for name in FILES:
        if (folder / name).exists():
            raise SianError(
                f"{folder / name} was not written by `compare`, and would be overwritten. "
                "Choose another folder."
            )


def export(record: Record, folder: Path) -> None:
    setup = setup_sheet(record)
    sheets = [*result_sheets(record), setup]
    texts = (
        json.dumps(record, allow_nan=False, indent=1),
        _csv([_with_term_names(cell) for cell in record["cells"]]),
        _csv(record["summary"]),
        as_csv(pd.DataFrame(setup.rows, columns=setup.names)),
        as_markdown(sheets),
        as_latex(sheets),
        comparison_page(record),
    )
    for name, text in zip(FILES, texts, strict=True):
        write_text(folder / name, text)


def _with_term_names(cell: Record) -> Record:
    terms = cell["terms"]
    names = terms and "; ".join(term_label(term["features"]) for term in terms)
    return cell | {"terms": terms and len(terms), "term_names": names}


def _csv(records: Sequence[Record]) -> str:
    """Nested keys become columns such as `metrics.mse`."""
    frame = pd.json_normalize(list(records))
    # A nested value that is null leaves a column with its parent key, which is dropped.
    groups = {column.rpartition(".")[0] for column in frame} | {"metrics", "recovery"}
    unwanted = [c for c in frame if c in groups or c.endswith(".folds")]
    return as_csv(frame.drop(columns=unwanted).convert_dtypes())
