"""Calls into plugins, with what comes back checked against the contract."""

import numpy as np
import pandas as pd

from sian_plug.contract.errors import Refusal, SianError
from sian_plug.contract.interfaces import BlackBox, Dataset, Plugin, Shapes, Table
from sian_plug.contract.objectives import Objective
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Array


class NoReference(BlackBox):
    """Stands in for the reference of a detector that says it needs none."""

    def predict(self, X: Array) -> Array:
        raise SianError('A detector that probes the reference must have rests_on = "reference".')


def require_consent(plugin: Plugin, problem: Problem, job: Job) -> None:
    if reason := plugin.refusal(problem, job):
        raise Refusal(f"The {plugin.kind} {plugin.name} can't run: {reason}.")


def link_of(black_box: BlackBox, X: Array, objective: Objective, kind: str = "reference") -> Array:
    shape = (len(X), objective.outputs)
    return _checked(black_box.predict(X), shape, f"The {kind}'s predictions", "(rows, outputs)")


def contributions_of(shapes: Shapes, X: Array, terms: int, objective: Objective) -> Array:
    shape = (len(X), terms, objective.outputs)
    parts = shapes.contributions(X) if len(X) else np.zeros(shape)
    what, axes = "The backend's contributions", "(rows, terms, outputs)"
    return objective.identified(_checked(parts, shape, what, axes))


def total_of(shapes: Shapes, X: Array, objective: Objective) -> Array:
    shape = (len(X), objective.outputs)
    total = shapes.total_contribution(X) if len(X) else np.zeros(shape)
    return objective.identified(_checked(total, shape, "The backend's totals", "(rows, outputs)"))


def table_of(dataset: Dataset) -> Table:
    table, what = dataset.load(), f"The dataset {dataset.name}"
    if not isinstance(table, Table) or not isinstance(table.frame, pd.DataFrame):
        raise SianError(f"{what} must return a Table whose `frame` is a DataFrame.")
    if any(isinstance(term, str) for term in table.truth):
        raise SianError(f"{what} must give each true term as a tuple of column names.")
    for name in (table.target, *(name for term in table.truth for name in term)):
        if name not in table.frame.columns:
            raise SianError(f"{what} names the column {name!r}, which its frame doesn't have.")
    if not 0 <= table.test_rows < max(len(table.frame), 1):
        raise SianError(f"{what} must have fewer `test_rows` than rows.")
    return table


def _checked(given: Array, shape: tuple[int, ...], what: str, axes: str) -> Array:
    values = np.asarray(given, dtype=float)
    if values.shape != shape:
        raise SianError(f"{what} must have the shape {axes} = {shape}, not {values.shape}.")
    if not np.isfinite(values).all():
        raise SianError(f"{what} must be finite, and some are not.")
    return values
