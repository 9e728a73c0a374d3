"""What `compare` returns."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from sian_plug.comparison.records import Record
from sian_plug.comparison.results import as_json, from_json, read_results
from sian_plug.comparison.scoring import require_ranking
from sian_plug.comparison.summary import summarized
from sian_plug.contract.errors import SianError
from sian_plug.report.comparison import result_files
from sian_plug.report.comparison.all_sheets import short_sheets, show_comparison
from sian_plug.report.comparison.figures import figures
from sian_plug.report.pages.rendering import render
from sian_plug.report.sheets import printed


class Results:
    """What `compare` found. Printed, or shown in a notebook, it gives the command's tables.

    Parameters
    ----------
    record : dict
        The results as plain data, as `sian-plug compare --json` prints them.

    Examples
    --------
    >>> from sian_plug import compare
    >>> results = compare("f1", detector="truth", backend="none", folds=1)
    >>> results.cells[["method", "recovery.2.auroc"]]
      method  recovery.2.auroc
    0  truth               1.0
    """

    def __init__(self, record: Mapping[str, Any] | Record) -> None:
        self._record = record if isinstance(record, Record) else from_json(record)

    @cached_property
    def record(self) -> dict[str, Any]:
        """The results as plain data, as in `results.json`."""
        return as_json(self._record)

    def ranked_by(self, measure: str) -> "Results":
        """Return the same results, ranked and tested by a measure such as "selection.fdr"."""
        require_ranking(measure, self._record.measures)
        return Results(summarized(replace(self._record, ranked_by=measure)))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Results":
        """Read a `results.json` of any release, or the one in a folder."""
        path = Path(path)
        return cls(read_results(path / result_files.RESULTS if path.is_dir() else path))

    @property
    def cells(self) -> pd.DataFrame:
        """A row for each method on each fold of each table, as in `cells.csv`."""
        return result_files.cell_frame(self._record)

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each method on each table, as in `summary.csv`."""
        return result_files.summary_frame(self._record)

    @property
    def matrix(self) -> pd.DataFrame:
        """The mean scores that rank the methods: a row for each table, the best method first."""
        scores = {each.method: each.scores for each in self._record.ranks}
        return pd.DataFrame(scores).rename_axis(index="table", columns="method")

    @property
    def ranks(self) -> pd.DataFrame:
        """Each method's mean rank across the tables, and its p-value against the best."""
        ranks = [(each.method, each.mean_rank, each.p_value) for each in self._record.ranks]
        frame = pd.DataFrame(ranks, columns=["method", "mean_rank", "p_value"])
        return frame.set_index("method").astype(float)

    @property
    def candidates(self) -> pd.DataFrame:
        """Every term that a cell's search scored, with its strength."""
        place = ["table", "method", "repeat", "fold"]
        terms = [
            (c.table, c.method, c.repeat, c.fold, tuple(t["features"]), t["strength"], t["kept"])
            for c in self._record.cells
            for t in c.candidates or ()
        ]
        return pd.DataFrame(terms, columns=[*place, "features", "strength", "kept"])

    def figures(self) -> dict[str, Figure]:
        """Draw the figures that `save` writes, by their names."""
        return figures(self._record)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the files of `--out`. They replace only those of an earlier comparison."""
        folder = Path(folder)
        scorers = self._record.measures_in(self._record.summary)
        result_files.require_own(folder, self._record.sweeps, scorers)
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SianError(f"Can't write {folder}: {error.strerror}.") from None
        result_files.export(self._record, folder)

    def __repr__(self) -> str:
        return printed(lambda console: show_comparison(console, self._record)).strip("\n")

    def _repr_html_(self) -> str:
        return render("sheets.html", sheets=short_sheets(self._record))
