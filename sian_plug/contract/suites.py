"""The contract of suites: frozen comparisons, which a new method joins without a rerun."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from sian_plug.contract.datasets import Dataset
from sian_plug.contract.plugin import Plugin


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
