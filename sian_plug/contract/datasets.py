"""The contract of datasets, which are tables that can be asked for by name."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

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
