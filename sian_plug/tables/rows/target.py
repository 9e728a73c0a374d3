"""The column to predict: its task, its classes and its objective."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from sian_plug.contract.errors import SianError, notes, option
from sian_plug.contract.families import Logistic, Poisson, Softmax, SquaredError
from sian_plug.contract.hazards import Cox
from sian_plug.contract.limits import LARGEST_TARGET, MOST_CLASSES
from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array
from sian_plug.tables.cells import label, labels, refusal
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.notation.kinds import FEW_LEVELS, kind_of
from sian_plug.tables.notation.levels import codes_of, tidy_labels
from sian_plug.tables.notation.numbers import plain_numbers
from sian_plug.tables.notation.spelling import UNKNOWN, Spelling
from sian_plug.tables.rows.design import are_counts

OUTCOMES = 0, 1  # the classes of a trial: no event, and an event


@dataclass(frozen=True)
class Target:
    name: str
    classes: tuple[Any, ...] = ()  # sorted labels; none for regression
    loss: Objective = field(default_factory=SquaredError)  # the objective of a regression
    exposure: str | None = None  # the column that a prediction is proportional to
    dtype: str | None = None  # of the labels, if they came as an array
    exposure_spelling: Spelling | None = None  # set if there was an exposure, as a column or not
    needs_exposure: bool = False  # whether it came as values, which `predict` must then get too
    trials: str | None = None  # the column of trials, or "" if they came as values
    is_share: bool = False  # whether the events' probability is asked for as a regression
    is_auto: bool = False  # whether the rows may choose another `loss`
    reason: str = ""  # what they chose and why, if they had a choice
    roles: tuple[tuple[str, str], ...] = ()  # each with its column, or "" if it came as values

    def __post_init__(self) -> None:
        if len(self.classes) == 1:
            raise SianError(
                f"The target {self.name!r} has only one class, {self.classes[0]!r}. "
                "Classification needs two or more."
            )
        if len(self.classes) > MOST_CLASSES:
            raise SianError(
                f"The target {self.name!r} has {len(self.classes):,} classes, "
                f"and the limit is {MOST_CLASSES}."
            )

    @property
    def event(self) -> str | None:
        """What a survival model calls its event."""
        column = dict(self.roles).get("event")
        return None if column is None else column or "the event"

    @property
    def task(self) -> str:
        return "classification" if self.classes else "survival" if self.event else "regression"

    @property
    def spellings(self) -> dict[str, Spelling]:
        """Of the columns that a prediction needs besides the features."""
        return {self.exposure: self.exposure_spelling or UNKNOWN} if self.exposure else {}

    @property
    def objective(self) -> Objective:
        if len(self.classes) > 2:
            return Softmax(len(self.classes))
        return Logistic() if self.classes else Cox() if self.event else self.loss

    def encode(self, cells: TargetCells) -> Array:
        """Numbers, or the codes of classes."""
        if self.event and cells.texts.dtype.kind == "m":  # a follow-up counts days, not seconds
            return self._amounts(cells.texts / pd.Timedelta(days=1))
        if not self.classes:
            return self._amounts(cells.numbers)
        by_value = cells.numbers is not None and all(type(c) in (int, float) for c in self.classes)
        texts = labels(cells.numbers) if by_value else cells.texts
        codes = codes_of(texts, [label(each) or "" for each in self.classes])
        if np.isnan(codes).any():
            raise refusal(cells.texts, np.isnan(codes), "a class that no training row has.")
        return np.asarray(codes, dtype=float)

    def _amounts(self, numbers: pd.Series) -> Array:
        if (numbers.abs() > LARGEST_TARGET).any():
            raise SianError(f"The target {self.name!r} exceeds {LARGEST_TARGET:g}. Rescale it.")
        admitted, rule = self.objective.domain(numbers.to_numpy())
        if not admitted.all():
            what = "a length of follow-up" if self.event else f"a {self.loss.name} target"
            raise refusal(numbers, ~admitted, f"but {what} must be {rule}.")
        return np.array(numbers)


@dataclass(frozen=True)
class TargetCells:
    """A target's cells, before it is known whether they are amounts or classes."""

    texts: pd.Series
    numbers: pd.Series | None  # if they are all numbers
    is_literal: bool = False  # whether its labels stay as they are typed

    @classmethod
    def read(
        cls, parser: Parser, name: str, task: str | None, learnt: TargetCells | None = None
    ) -> TargetCells:
        """Read a target's column. For test rows, `learnt` is that column of the training rows."""
        cells = parser.cells(name)
        is_literal = learnt.is_literal if learnt else parser.kinds.get(name) == "category"
        if task == "regression" or (task is None and kind_of(cells) == "number"):
            return cls(cells, parser.read(name, "number"))
        # As a class, 1,2 is a label and needs no notation.
        values = plain_numbers(cells) if kind_of(cells) == "number" else None
        if values is None:
            cells = parser.read(name, "category")
            texts = labels(cells) if is_literal else tidy_labels(cells)
            return cls(texts, None, is_literal=is_literal)
        return cls(cells, pd.Series(values, cells.index, name=name))

    def present(self, table: str) -> Array:
        """The positions of the rows that have a target. The others are counted in a note."""
        cells = self.texts if self.numbers is None else self.numbers
        rows = np.flatnonzero(cells.notna())
        if len(cells) and not len(rows):
            raise SianError(f"{table} has no row with a value of {cells.name!r}: all are NaN.")
        if unknown := len(cells) - len(rows):
            notes.warning(f"Rows without a target are left out: {unknown:,} of {len(cells):,}.")
        return rows

    def __getitem__(self, rows: Array) -> Self:
        numbers = None if self.numbers is None else self.numbers.iloc[rows]
        return replace(self, texts=self.texts.iloc[rows], numbers=numbers)

    def target(self, task: str | None, loss: Objective) -> Target:
        return Target(self.texts.name, self.classes(task), loss)

    def encoded(self, target: Target) -> Array:
        return target.encode(self)

    def events(self, trials: Array) -> Array:
        """The cells as numbers of events, out of these trials."""
        assert self.numbers is not None
        events = self.numbers.to_numpy()
        if (bad := ~are_counts(events)).any():
            is_proportion = ((events >= 0) & (events <= 1)).all()
            hint = " The target looks like a proportion: multiply it by the trials." * bool(
                is_proportion
            )
            raise refusal(self.numbers, bad, f"but events are whole numbers, none negative.{hint}")
        if (bad := events > trials).any():
            raise refusal(
                self.numbers, bad, f"which is more than its trials, {trials[bad][0]:,.0f}."
            )
        return np.asarray(events)

    def classes(self, task: str | None) -> tuple[Any, ...]:
        """The classes, or none for a regression. Without a `task`, two numbers are classes too."""
        if task == "regression":
            return ()
        if self.numbers is None:
            return tuple(sorted(self.texts.unique()))
        distinct = self.numbers.unique()
        if task is None and len(distinct) != 2:
            if 2 < len(distinct) <= FEW_LEVELS and (distinct == distinct.round()).all():
                notes.warning(
                    f"The target {self.texts.name!r} holds {len(distinct)} whole numbers, taken as "
                    f"amounts. If they are classes, add {option('task', 'classification')}."
                )
            return ()
        return _numbered_classes(labels(self.texts), self.numbers.to_numpy())


def _numbered_classes(texts: pd.Series, values: Array) -> tuple[Any, ...]:
    """Classes as numbers where those print as they were typed; 01 or +1 stays text."""
    typed = list(texts.iloc[np.argsort(values, kind="stable")].unique())
    for number in (int, float):
        try:
            if all(str(number(text)) in (text, f"{text}.0") for text in typed):
                return tuple(dict.fromkeys(number(text) for text in typed))
        except ValueError:
            continue
    # 1,0 and 1,00 are one class, whatever else the spelling says.
    is_respelt = len(typed) > len(np.unique(values)) or any("," in text for text in typed)
    return tuple(np.unique(values).tolist()) if is_respelt else tuple(typed)


def loss_for(objective: Objective | None, roles: Collection[str]) -> Objective:
    """The objective of a regression, or else the plainest. With an exposure, that is for counts."""
    has_exposure = "exposure" in roles
    if "event" in roles and (
        others := ["objective"] * bool(objective) + sorted({"exposure", "trials"} & {*roles})
    ):
        raise SianError(
            f"Times with an {option('event')} get a model of proportional hazards, which takes no "
            f"{option(others[0])}."
        )
    if "trials" in roles and (objective or has_exposure):
        other = option("objective" if objective else "exposure")
        raise SianError(
            f"Events out of {option('trials')} get a logistic model, which takes no {other}."
        )
    loss = objective or (Poisson() if has_exposure else SquaredError())
    if has_exposure:
        require_log_link(loss)
    return loss


def require_log_link(loss: Objective) -> None:
    if loss.link != "log":
        raise SianError(
            f"An exposure needs an objective with a log link, such as poisson or gamma, and not "
            f"{loss.name}."
        )
