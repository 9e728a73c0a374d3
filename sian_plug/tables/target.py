"""The column to predict: its task, its classes and its objective."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sian_plug.errors import SianError, notes
from sian_plug.objectives import Logistic, Objective, Softmax, SquaredError
from sian_plug.problem import Array
from sian_plug.tables import cells as read
from sian_plug.tables.columns import FEW_LEVELS, kind_of

MOST_CLASSES = 100
LARGEST = 1e100  # squared errors must stay finite


@dataclass(frozen=True)
class Target:
    name: str
    classes: tuple[Any, ...] = ()  # sorted labels; none for regression

    def __post_init__(self) -> None:
        if len(self.classes) == 1:
            raise SianError(
                f"The target {self.name!r} has only one class, {self.classes[0]!r}. "
                "Classification needs two or more."
            )
        if len(self.classes) > MOST_CLASSES:
            raise SianError(
                f"The target {self.name!r} has {len(self.classes):,} classes, "
                f"and the most that are supported is {MOST_CLASSES}."
            )

    @classmethod
    def infer(cls, cells: pd.Series, task: str | None) -> Target:
        """Unless `task` says otherwise, labels and two-valued numbers are classes."""
        name, is_number = str(cells.name), kind_of(cells) == "number"
        if task == "regression":
            return cls(name)
        if not is_number:
            return cls(name, tuple(sorted(read.labels(cells).unique())))
        values = read.numbers(cells)
        distinct = np.unique(values)
        if task is None and len(distinct) != 2:
            if 2 < len(distinct) <= FEW_LEVELS and (distinct == distinct.round()).all():
                notes.warning(
                    f"The target {name!r} holds {len(distinct)} whole numbers, taken as amounts. "
                    "If they are classes, add --task classification."
                )
            return cls(name)
        return cls(name, _numbered_classes(read.labels(cells), values))

    @property
    def task(self) -> str:
        return "classification" if self.classes else "regression"

    @property
    def objective(self) -> Objective:
        if len(self.classes) > 2:
            return Softmax(len(self.classes))
        return Logistic() if self.classes else SquaredError()

    def encode(self, cells: pd.Series) -> Array:
        """Numbers, or the codes of classes."""
        if not self.classes:
            y = read.numbers(cells)
            if (np.abs(y) > LARGEST).any():
                raise SianError(f"The target {self.name!r} exceeds {LARGEST:g}. Rescale it.")
            return y
        if all(type(label) in (int, float) for label in self.classes):
            codes = pd.Index(self.classes, dtype=float).get_indexer(read.numbers(cells))
        else:
            codes = pd.Index(map(read.label, self.classes)).get_indexer(read.labels(cells))
        if (codes < 0).any():
            raise SianError(
                f"The target {self.name!r} holds the class {cells[codes < 0].iloc[0]!r}, "
                "which no training row has."
            )
        return np.asarray(codes, dtype=float)


def _numbered_classes(texts: pd.Series, values: Array) -> tuple[Any, ...]:
    """Classes as numbers where those print as they were typed; 01 or +1 stays text."""
    typed = list(texts.iloc[np.argsort(values, kind="stable")].unique())
    for number in (int, float):
        try:
            if all(str(number(text)) in (text, f"{text}.0") for text in typed):
                return tuple(dict.fromkeys(number(text) for text in typed))
        except ValueError:
            continue
    return tuple(typed)


def has_value(cells: pd.Series, task: str | None) -> Array:
    """Which rows have a target."""
    if task == "regression" or kind_of(cells) == "number":
        return np.asarray(~np.isnan(read.numbers(cells)))
    return np.asarray(read.labels(cells).notna())
