"""The results of `compare`, as Python gets them."""

from os import PathLike
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from sian_plug.comparison.results import read_results
from sian_plug.contract.errors import SianError
from sian_plug.fitting.records import Record
from sian_plug.report import result_files
from sian_plug.report.comparison import result_sheets, show_comparison
from sian_plug.report.figures import figures
from sian_plug.report.pages import render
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

    def __init__(self, record: Record) -> None:
        self.record = record

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Results":
        """Read a `results.json` of any release, or the one in a folder."""
        path = Path(path)
        return cls(read_results(path / result_files.RESULTS if path.is_dir() else path))

    @property
    def cells(self) -> pd.DataFrame:
        """A row for each method on each fold of each table, as in `cells.csv`."""
        return result_files.cell_frame(self.record)

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each method on each table, as in `summary.csv`."""
        return result_files.summary_frame(self.record)

    @property
    def matrix(self) -> pd.DataFrame:
        """The mean scores that rank the methods: a row for each table, the best method first."""
        scores = {each["method"]: each["scores"] for each in self.record["ranks"]}
        return pd.DataFrame(scores).rename_axis(index="table", columns="method")

    @property
    def ranks(self) -> pd.DataFrame:
        """Each method's mean rank across the tables, and its p-value against the best."""
        frame = pd.DataFrame(self.record["ranks"], columns=["method", "mean_rank", "p_value"])
        return frame.set_index("method").astype(float)

    @property
    def candidates(self) -> pd.DataFrame:
        """Every term that a cell's search scored, with its strength."""
        place = ["table", "method", "repeat", "fold"]
        terms = [
            (*map(cell.get, place), tuple(term["features"]), term["strength"], term["kept"])
            for cell in self.record["cells"]
            for term in cell["candidates"] or ()
        ]
        return pd.DataFrame(terms, columns=[*place, "features", "strength", "kept"])

    def figures(self) -> dict[str, Figure]:
        """Draw the figures that `save` writes, by their names."""
        return figures(self.record)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the files of `--out`. They replace only those of an earlier comparison."""
        folder = Path(folder)
        result_files.require_own(folder, self.record["sweeps"])
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SianError(f"Can't write {folder}: {error.strerror}.") from None
        result_files.export(self.record, folder)

    def __repr__(self) -> str:
        return printed(lambda console: show_comparison(console, self.record)).strip("\n")

    def _repr_html_(self) -> str:
        return render("sheets.html", sheets=result_sheets(self.record))
