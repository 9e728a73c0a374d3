"""A sum of known terms on the columns of a DataFrame, and the table that it gives."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from sian_plug import Array, Table, Term

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Link:
    """The planted terms and their sum, at the rows of any DataFrame with the table's columns."""

    labels: dict[str, tuple[Any, ...]]  # of each feature, in order; a number has none
    effects: Mapping[Term, Callable[[Array], Array]]
    intercept: float = 0.0

    def __call__(self, frame: pd.DataFrame) -> Array:
        return sum(self.terms(frame).values(), np.full(len(frame), self.intercept))

    def terms(self, frame: pd.DataFrame) -> dict[tuple[str, ...], Array]:
        """What each term adds. Only the columns that are in a term need to be there."""
        names = list(self.labels)
        X = np.zeros((len(frame), len(names)), order="F")
        for j in {j for term in self.effects for j in term}:
            X[:, j] = _numbers(frame[names[j]], self.labels[names[j]])
        return {tuple(names[j] for j in term): each(X) for term, each in self.effects.items()}

    def table(self, frame: pd.DataFrame, y: Array, has_classes: bool, target: str = "y") -> Table:
        """The features and the target, whose name gets underscores until it is no feature's."""
        while target in frame:
            target += "_"
        task = "classification" if has_classes else "regression"
        truth = tuple(tuple(frame.columns[j] for j in term) for term in self.effects)
        return Table(frame.assign(**{target: y}), target, task, truth, signal=self)


def encoded(frame: pd.DataFrame) -> tuple[dict[str, tuple[Any, ...]], Array]:
    """Each column's labels, if it has any, and the rows as numbers."""
    labels = {n: tuple(c.cat.categories) if c.dtype == "category" else () for n, c in frame.items()}
    return labels, np.column_stack([_numbers(frame[name], labels[name]) for name in frame])


def _numbers(column: pd.Series, labels: tuple[Any, ...]) -> Array:
    """A column's numbers, or the codes of its labels. A missing or unknown one is NaN."""
    if labels:
        column = column.astype(object).map({label: code for code, label in enumerate(labels)})
    return column.to_numpy(float, na_value=np.nan)
