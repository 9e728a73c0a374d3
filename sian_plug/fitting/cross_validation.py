"""Replaces early stopping by cross-validation when a table has too few validation rows."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar

from sian_plug.contract.backends import Backend, Shapes
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Array, Rows
from sian_plug.contract.terms import Term
from sian_plug.plugging.guards import contributions_of
from sian_plug.tables.rows.design import Design
from sian_plug.tables.rows.splits import hold_out_test

FEWEST_STOPPED = 40  # a table with fewer rows has at most 6 validation rows
FOLDS, EFFORT = 3, 0.16  # a short fit is enough for so few rows


def needs_cross_validation(backend: Backend, rows: Rows) -> bool:
    """A backend that gives bands is left alone, since they would not allow for the shrinkage."""
    gives_bands = type(backend).errors is not Backend.errors
    return backend.needs_validation and not gives_bands and len(rows) < FEWEST_STOPPED


def cross_validated(
    backend: Backend, problem: Problem, terms: Sequence[Term], fixed: Collection[Term], job: Job
) -> tuple[list[Term], Shapes, float]:
    """Return the useful terms, their shapes on all of `problem.train`, and a shrinkage factor.

    Without early stopping, the fit learns the noise too. Held-out folds give the factor with the
    lowest loss, and the terms that only raise that loss. Those that are `fixed` stay in any case.
    """
    rows, objective = problem.train, problem.objective
    count = FOLDS if rows.group is None else min(FOLDS, len(np.unique(rows.group)))
    folds = hold_out_test(rows.y, objective.has_classes, job.seed, count, Design(groups=rows.group))

    def fit(own: Rows, chosen: Sequence[Term]) -> Shapes:
        short = replace(job, effort=EFFORT)
        return backend.fit(replace(problem, train=own, validation=own), chosen, short)

    def loss(link: Array) -> float:
        return float(rows.mean(objective.row_losses(link, rows)))

    unseen = np.zeros((len(rows), len(terms), objective.outputs))
    for learnt, out in folds:
        unseen[out] = contributions_of(fit(rows[learnt], terms), rows.X[out], len(terms), objective)
    total = unseen.sum(axis=1)
    factor = float(minimize_scalar(lambda by: loss(by * total), bounds=(0, 1)).x)
    without = [loss(factor * (total - unseen[:, index])) for index in range(len(terms))]
    bar = min(loss(factor * total), max(without))  # so that one term stays in any case
    kept = [term for term, each in zip(terms, without, strict=True) if each >= bar or term in fixed]
    return kept, fit(rows, kept), factor
