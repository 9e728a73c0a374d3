"""Calls into plugins, with what comes back checked against the contract."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Real
from operator import index
from typing import Any

import numpy as np
import pandas as pd

from sian_plug.contract.backends import Backend, Shapes
from sian_plug.contract.black_boxes import BlackBox
from sian_plug.contract.datasets import Dataset, Table
from sian_plug.contract.errors import Refusal, SianError
from sian_plug.contract.objectives import Objective
from sian_plug.contract.plugin import Plugin
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Array
from sian_plug.contract.selection import Candidates, PruningStep, Selection, Selector, TermTest
from sian_plug.contract.terms import Term


class NoReference(BlackBox):
    """Stands in for the reference of a detector that says it needs none."""

    def predict(self, X: Array) -> Array:
        raise SianError(
            'A detector that probes the reference must have rests_on = "reference". If it '
            "overrides `rows_suffice`, it must check `evidence.has_reference` first."
        )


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


def selection_of(
    selector: Selector, problem: Problem, candidates: Candidates, backend: Backend, job: Job
) -> Selection:
    """The selector's answer in plain Python types, with each term sorted and listed once.

    It holds every forced term, whether or not the selector knows of them.
    """
    forced = list(candidates.forced)
    offered = {*candidates.mains, *forced, *(t for level in candidates.levels for t in level.terms)}
    given, what = (
        selector.select(problem, candidates, backend, job),
        f"The selector {selector.name}",
    )
    if not isinstance(given, Selection) or not isinstance(given.p_values, Mapping):
        raise SianError(f"{what} must return a Selection, with any `p_values` in a dict.")
    terms = list(dict.fromkeys([*(_term(each, what) for each in given.terms), *forced]))
    if not terms:
        raise SianError(f"{what} chose no term. It must keep one, such as a main effect.")
    for term in terms:
        if term not in offered and not any(map(set(term).issubset, offered)):
            raise SianError(f"{what} chose {term}, which is no candidate, nor a subset of one.")
    count, most = sum(len(term) > 1 and term not in forced for term in terms), candidates.max_terms
    if most is not None and count > most:
        raise SianError(f"{what} chose {count} interactions, and `max_terms` is {most}.")
    p_values = {_term(term, what): value for term, value in given.p_values.items()}
    for term, value in p_values.items():
        if term not in terms:
            raise SianError(f"{what} gave a p-value for {term}, which it didn't choose.")
        p_values[term] = _p_value(value, term, what)
    path = [_step(step, what) for step in given.path]
    rivals = {_term(term, what): _term(rival, what) for term, rival in dict(given.rivals).items()}
    tests = _tests(given.tests, what)
    for role, own in (("the rival", rivals.values()), ("a test of", [each.term for each in tests])):
        if stray := [term for term in own if not 0 <= term[0] <= term[-1] < len(problem.features)]:
            raise SianError(f"{what} gave {role} {stray[0]}, which has no such features.")
    return Selection(terms, p_values, path, rivals, tests)


def _tests(given: Any, what: str) -> list[TermTest]:
    """The tests, with the lowest p-value first."""
    listed = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(each, TermTest) for each in listed):
        raise SianError(f"{what} must give its tests as a list of instances of TermTest.")
    tests: dict[Term, TermTest] = {}
    for each in listed:
        if (term := _term(each.term, what)) in tests:
            raise SianError(f"{what} gave two tests of {term}.")
        p_values = (_p_value(value, term, what) for value in (each.p_value, each.raw_p_value))
        tests[term] = TermTest(term, *p_values)
    return sorted(tests.values(), key=lambda each: (each.p_value, each.raw_p_value))


def _p_value(value: Any, term: Term, what: str) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise SianError(f"{what} must give p-values from 0 to 1, not {value!r} for {term}.")
    return float(value)


def _term(features: Any, what: str) -> Term:
    with suppress(TypeError):
        if term := tuple(sorted(set(map(index, features)))):
            return term
    raise SianError(f"{what} must give each term as a tuple of positions, not {features!r}.")


def _step(step: PruningStep, what: str) -> PruningStep:
    if not isinstance(step, PruningStep):
        raise SianError(f"{what} must give its path as instances of PruningStep.")
    train_loss, validation_loss = float(step.train_loss), float(step.validation_loss)
    if not np.isfinite(train_loss + validation_loss):
        raise SianError(f"{what} must give finite losses in its path. Is the backend's fit finite?")
    return PruningStep(tuple(map(int, step.counts)), train_loss, validation_loss, bool(step.chosen))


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
