"""How rows were gathered: their weights, exposures, groups and times."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array, Rows
from sian_plug.tables.cells import labels, refusal
from sian_plug.tables.dates import UNIT, offsets
from sian_plug.tables.kinds import kind_of
from sian_plug.tables.levels import loose
from sian_plug.tables.parsing import Parser
from sian_plug.tables.partial_dates import TIME

ROLES = ("weights", "exposure", "groups", "time")
STRETCHES = 50  # few enough to be long, and enough to estimate a variance from


@dataclass(frozen=True)
class Design:
    """The study design. Each field has a value for each row, or is None if it was not given."""

    weights: Array | None = None
    exposure: Array | None = None
    groups: Array | None = None  # labels
    time: Array | None = None  # numbers or datetimes

    @classmethod
    def read(cls, columns: Mapping[str, tuple[Parser, str]], rows: Array) -> tuple[Design, Array]:
        """The design of some `rows`, from each role's column, and the positions that it covers.

        Rows of zero weight are left out.
        """
        cells = {role: _parsed(role, *column) for role, column in columns.items()}
        if "weights" in cells:
            weights = cells["weights"].iloc[rows]
            if (bad := ~(weights >= 0)).any():
                raise refusal(weights, bad, "but weights must be numbers, and none negative.")
            if len(rows) and not weights.any():
                raise SianError("All weights are zero. Some must be above zero.")
            rows = rows[weights > 0]
        cells = {role: each.iloc[rows] for role, each in cells.items()}
        for role, what in (("groups", "a group"), ("time", "a time")):
            if role in cells and (gaps := cells[role].isna()).any():
                raise refusal(cells[role], gaps, f"but every row needs {what}.")
        if "exposure" in cells and (bad := ~(cells["exposure"] > 0)).any():
            raise refusal(cells["exposure"], bad, "but an exposure must be above zero.")
        return cls(**{role: each.to_numpy() for role, each in cells.items()}), rows

    def __getitem__(self, rows: Array) -> Design:
        return Design(*(None if each is None else each[rows] for each in vars(self).values()))

    def rows(self, X: Array, y: Array, outputs: int) -> Rows:
        """Encoded rows with this design."""
        weights, exposure = self.weights, self.exposure
        weight = np.ones(len(y)) if weights is None else weights / weights.max()
        offset = np.zeros((len(y), outputs)) if exposure is None else np.log(exposure)[:, None]
        return Rows(X, y, weight / weight.mean(), offset, self.dependent_sets())

    def dependent_sets(self) -> Array | None:
        """A code that rows share if they may depend on each other: a group or a stretch of time.

        Given a time, the codes rise with it. A group then counts by its last row.
        """
        codes = None if self.groups is None else np.asarray(pd.factorize(self.groups)[0])
        if self.time is None:
            return codes
        earlier = np.searchsorted(np.sort(self.time), self.time)
        if codes is None:
            return earlier * STRETCHES // len(earlier)
        ends = pd.Series(earlier).groupby(codes).max().to_numpy()
        return np.asarray(np.argsort(np.argsort(ends, kind="stable"))[codes])


def exposure_of(parser: Parser, name: str) -> Array:
    """The exposure of rows to predict. Unlike in training, it may be zero."""
    cells = _parsed("exposure", parser, name)
    if (bad := ~(cells >= 0)).any():
        raise refusal(cells, bad, "but an exposure must be a number, and not negative.")
    return np.asarray(cells)


def _parsed(role: str, parser: Parser, name: str) -> pd.Series:
    if role == "groups":
        return labels(parser.read(name, "category")).map(loose, na_action="ignore")
    if role != "time" or kind_of(parser.cells(name)) == "number":
        return parser.read(name, "number")
    times = parser.read(name, "date")
    if parser.spellings[name].unit == TIME:
        raise SianError(f"Column {name!r} holds times of day, which don't say which row is later.")
    # Features use the local time, but rows are ordered by their time in UTC.
    return (times - offsets(parser.cells(name)).to_numpy()).astype(UNIT)
