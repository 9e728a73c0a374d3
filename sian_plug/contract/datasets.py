"""The contract of datasets, which are tables with a name, and of the suites that freeze some."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from sian_plug.contract.plugin import Plugin
from sian_plug.contract.rows import Array

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Table:
    """A table with its target and, where they are known, its true terms.

    Parameters
    ----------
    frame : pandas.DataFrame
        The features and the target.
    target : str
        The name of the column to predict.
    task : {"regression", "classification"} or None, default=None
        None infers the task from the target.
    truth : tuple of tuple of str, default=()
        The true terms, each as a tuple of column names.
    test_rows : int, default=0
        How many of the last rows are the table's own test set. With 0, the core draws one.
    in_time : bool, default=False
        Whether the rows run from early to late, so that the latest must be held out.
    signal : callable or None, default=None
        The function that generated the target, which the reference `exact` offers to detectors. It
        takes a DataFrame of the features, and returns the noiseless link of each row: the target's
        mean, or the log-odds of the second of two classes. It must survive `pickle`.
    objective : str or None, default=None
        The name of the objective that a regression was generated for, such as "poisson". With None,
        that of a table with known terms is "squared_error", and any other's is left to the rows.

    Examples
    --------
    >>> import pandas as pd
    >>> from sian_plug import Table
    >>> frame = pd.DataFrame({"a": [1, 2, 3], "b": [4, 5, 6], "y": [4, 10, 18]})
    >>> table = Table(frame, "y", "regression", truth=(("a", "b"),))
    """

    frame: pd.DataFrame
    target: str
    task: str | None = None
    truth: tuple[tuple[str, ...], ...] = ()
    test_rows: int = 0
    in_time: bool = False
    signal: Callable[[pd.DataFrame], Array] | None = None
    objective: str | None = None


class Dataset(Plugin, ABC):
    """The base class of tables that `--data` finds by name.

    A subclass sets `name` and implements `load`. Its dataclass fields are its options.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sian_plug import Dataset, Table
    >>> class Diabetes(Dataset):
    ...     name = "diabetes"
    ...     def load(self):
    ...         return Table(load_diabetes(as_frame=True).frame, "target")
    >>> Diabetes().load().frame.shape
    (442, 11)
    """

    kind = "dataset"

    @abstractmethod
    def load(self) -> Table:
        """Return the `Table`, which must be the same on every call."""


@dataclass(frozen=True)
class SuiteTable:
    """One table of a suite.

    Parameters
    ----------
    name : str
        Its name in the results.
    dataset : Dataset
        With all its options. Its `seed` is that of the first draw.
    family : str, default=""
        The board gives a mean for each family.
    shown_by : str, default=""
        A measure such as "recovery.2.auroc". The table is then shown apart by that measure, and
        counts in no rank.

    Examples
    --------
    >>> from sian_plug import SuiteTable
    >>> from sian_plug_builtin import Challenge
    >>> table = SuiteTable("corners", Challenge(form="corner", seed=100), family="local")
    """

    name: str
    dataset: Dataset
    family: str = ""
    shown_by: str = ""


class Suite(Plugin, ABC):
    """The base class of the benchmarks that `compare --suite` finds by name.

    A subclass implements `tables`. Its `name` ends in a version, as in "mine-1". Once it is
    published, any change to its tables or settings takes a new version.

    Attributes
    ----------
    settings : mapping
        Keywords of `compare` that all methods share, such as `repeats`, `K` and `backend`. Users
        choose the plugins of any kind that it leaves out.
    ranked_by : str
        The measure that ranks the methods.
    shown : sequence of str
        More measures for the board.
    results : pathlib.Path or None
        A `results.json` of this suite, which may be gzipped. Its methods join every run.

    Examples
    --------
    >>> from sian_plug import Suite, SuiteTable
    >>> from sian_plug_builtin import Challenge
    >>> class Rings(Suite):
    ...     name = "rings-1"
    ...     settings = {"backend": "none", "K": 2, "folds": 1, "repeats": 5}
    ...     def tables(self):
    ...         return [SuiteTable(f"{n} rows", Challenge(form="ring", rows=n)) for n in (500, 900)]
    """

    kind = "suite"
    settings: ClassVar[Mapping[str, Any]] = {}
    ranked_by: ClassVar[str] = "recovery.2.average_precision"
    shown: ClassVar[Sequence[str]] = ()
    results: ClassVar[Path | None] = None

    @abstractmethod
    def tables(self) -> Sequence[SuiteTable]:
        """Return the tables, without loading them."""
