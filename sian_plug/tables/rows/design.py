"""How rows were gathered: their weights, counts, trials, exposures, groups, times and events."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sian_plug.contract.errors import SianError, notes, option
from sian_plug.contract.hazards import with_baseline
from sian_plug.contract.limits import LARGEST_COUNT
from sian_plug.contract.rows import Array, Rows
from sian_plug.tables.cells import labels, refusal, unmarked
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.notation.dates import UNIT, offsets
from sian_plug.tables.notation.kinds import kind_of
from sian_plug.tables.notation.levels import codes_of, loose
from sian_plug.tables.notation.partial_dates import TIME

Roles = Mapping[str, tuple[Parser, str]]  # for each role in use, the table and column that has it

ROLES = ("weights", "counts", "trials", "exposure", "groups", "time", "event")
HARMLESS = 1.02  # the mean size of a row's group, below which only the splits heed the groups


@dataclass(frozen=True)
class Design:
    """The study design. Each field has a value for each row, or is None if it was not given."""

    weights: Array | None = None
    exposure: Array | None = None
    groups: Array | None = None  # labels
    time: Array | None = None  # numbers or datetimes
    counts: Array | None = None  # how many rows each stands for
    trials: Array | None = None  # only until the rows are expanded into events and non-events
    bundles: Array | None = None  # codes of expanded pieces that no split may part
    stretches: Array | None = None  # codes that rise with the time, and that neighbours share
    event: Array | None = None  # 1 where the target is the time of an event, and 0 if censored

    @classmethod
    def read(cls, columns: Roles, rows: Array) -> tuple[Design, Array]:
        """The design of some `rows`, from each role's column, and the positions that it covers.

        Rows with a weight or a count of zero are left out.
        """
        cells = {role: _parsed(role, *column) for role, column in columns.items()}
        if "weights" in cells:
            weights = cells["weights"].iloc[rows]
            if (bad := ~(weights >= 0)).any():
                raise refusal(weights, bad, "but weights must be numbers, and none negative.")
            if len(rows) and not weights.any():
                raise SianError("All weights are zero. Some must be above zero.")
            rows = rows[weights > 0]
        for role in filter(cells.__contains__, ("counts", "trials")):
            numbers = cells[role].iloc[rows]
            if (bad := ~are_counts(numbers.to_numpy())).any():
                rule = f"but {role} must be whole numbers from 0 to {LARGEST_COUNT:g}."
                if role == "counts" and (numbers[bad] % 1 > 0).all():
                    rule += f" Fractions can serve as {option('weights')}."
                raise refusal(numbers, bad, rule)
            if len(rows) and not numbers.any():
                raise SianError(f"All {role} are zero. Some must be above zero.")
            if role == "counts":
                rows = rows[numbers > 0]
        if "event" in cells and (is_missing := cells["event"].iloc[rows].isna()).any():
            notes.warning(
                f"Rows without an event or a censoring are left out: {is_missing.sum():,}."
            )
            rows = rows[~is_missing]
        cells = {role: each.iloc[rows] for role, each in cells.items()}
        for role, what in (("groups", "a group"), ("time", "a time")):
            if role in cells and (is_missing := cells[role].isna()).any():
                raise refusal(cells[role], is_missing, f"but every row needs {what}.")
        if "exposure" in cells and (bad := ~(cells["exposure"] > 0)).any():
            raise refusal(cells["exposure"], bad, "but an exposure must be above zero.")
        design = cls(**{role: each.to_numpy() for role, each in cells.items()})
        if (design.stands_for(len(rows)) > LARGEST_COUNT).any():
            raise SianError(f"A row's count times its trials exceeds {LARGEST_COUNT:g}.")
        return design, rows

    @property
    def is_counted(self) -> bool:
        return self.counts is not None or self.trials is not None

    @property
    def for_splits(self) -> Design:
        """The design with any bundles as its groups. Groups or times keep them whole anyway."""
        is_free = self.groups is None and self.time is None
        return replace(self, groups=self.bundles) if is_free else self

    def stands_for(self, rows: int) -> Array:
        """For each of the design's `rows`, how many it would be in the expanded table."""
        factors = (each for each in (self.counts, self.trials) if each is not None)
        return np.asarray(np.prod([np.ones(rows), *factors], axis=0))

    def __getitem__(self, rows: Array) -> Design:
        return Design(*(None if each is None else each[rows] for each in vars(self).values()))

    def rows(self, X: Array, y: Array, outputs: int) -> Rows:
        """Encoded rows with this design."""
        weights, exposure = self.weights, self.exposure
        weight = np.ones(len(y)) if weights is None else weights / weights.max()
        weight = weight * self.stands_for(len(y))
        offset = np.zeros((len(y), outputs)) if exposure is None else np.log(exposure)[:, None]
        rows = Rows(X, y, weight / weight.mean(), offset, self.dependent_sets(), self.counts)
        if self.event is None:
            return rows
        return with_baseline(replace(rows, y=self.event, offset=y[:, None]))

    def dependent_sets(self) -> Array | None:
        """A code that rows share if they may depend on each other: a group or a stretch of time.

        Given a time, the codes rise with it. A group then counts by its last row.
        """
        codes = None if self.groups is None else np.asarray(pd.factorize(self.groups)[0])
        if self.time is None:
            # Even if a group's rows were all alike, no variance would grow by more than this mean.
            return None if codes is None or np.bincount(codes)[codes].mean() < HARMLESS else codes
        earlier = np.searchsorted(np.sort(self.time), self.time)
        if codes is None:
            return earlier if self.stretches is None else self.stretches
        ends = pd.Series(earlier).groupby(codes).max().to_numpy()
        return np.asarray(np.argsort(np.argsort(ends, kind="stable"))[codes])


def are_counts(values: Array) -> Array:
    return np.asarray((values >= 0) & (values <= LARGEST_COUNT) & (values == np.floor(values)))


def sizes_of(parser: Parser, name: str) -> Array:
    """The exposures or the trials of rows to predict. Unlike in training, they may be zero."""
    cells = parser.read(name, "number")
    if (bad := ~(cells >= 0)).any():
        raise refusal(
            cells, bad, "but an exposure, a weight or a number of trials is zero or more."
        )
    return np.asarray(cells)


def _events(cells: pd.Series) -> pd.Series:
    texts = unmarked(cells).astype(object)
    events = pd.Series(codes_of(texts, ("0", "1")), cells.index, name=cells.name)
    if (bad := events.isna() & texts.notna()).any():
        raise refusal(
            cells, bad, "but an event must be 1, true or yes, and a censoring 0, false or no."
        )
    return events


def _parsed(role: str, parser: Parser, name: str) -> pd.Series:
    if role == "groups":
        return labels(parser.read(name, "category")).map(loose, na_action="ignore")
    if role == "event":
        return _events(parser.cells(name))
    if role != "time" or kind_of(parser.cells(name)) == "number":
        return parser.read(name, "number")
    times = parser.read(name, "date")
    if parser.spellings[name].unit == TIME:
        raise SianError(f"Column {name!r} holds times of day, which don't say which row is later.")
    # Features use the local time, but rows are ordered by their time in UTC.
    return (times - offsets(parser.cells(name)).to_numpy()).astype(UNIT)
