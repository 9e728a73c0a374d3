"""Calls into plugins, with what comes back checked against the contract."""

import numpy as np

from sian_plug.errors import SianError
from sian_plug.interfaces import BlackBox, Plugin, Shapes
from sian_plug.objectives import Objective
from sian_plug.problem import Array, Job, Problem


def require_consent(plugin: Plugin, problem: Problem, job: Job) -> None:
    if reason := plugin.refusal(problem, job):
        raise SianError(f"The {plugin.kind} {plugin.name} can't run: {reason}.")


def link_of(black_box: BlackBox, X: Array, objective: Objective) -> Array:
    shape = (len(X), objective.outputs)
    return _checked(black_box.predict(X), shape, "The reference's predictions", "(rows, outputs)")


def contributions_of(shapes: Shapes, X: Array, terms: int, objective: Objective) -> Array:
    shape = (len(X), terms, objective.outputs)
    parts = shapes.contributions(X) if len(X) else np.zeros(shape)
    what, axes = "The backend's contributions", "(rows, terms, outputs)"
    return objective.identified(_checked(parts, shape, what, axes))


def _checked(given: Array, shape: tuple[int, ...], what: str, axes: str) -> Array:
    values = np.asarray(given, dtype=float)
    if values.shape != shape:
        raise SianError(f"{what} must have the shape {axes} = {shape}, not {values.shape}.")
    if not np.isfinite(values).all():
        raise SianError(f"{what} must be finite, and some are not.")
    return values
