"""The fit of a table that has too few rows to set any aside for early stopping."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar

from sian_plug.contract.backends import Backend, Shapes
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Array, Rows
from sian_plug.contract.terms import Term
from sian_plug.plugging.guards import contributions_of

EFFORT = 0.16  # a short fit is enough for so few rows


def fit_on_every_row(
    backend: Backend,
    problem: Problem,
    terms: Sequence[Term],
    folds: Array,
    job: Job,
    forced: Sequence[Term] = (),
) -> tuple[list[Term], Shapes, float]:
    """Return the useful terms, their shapes on all of `problem.train`, and a shrinkage factor.

    Without early stopping, the fit learns the noise too. Cross-validation over `folds`, which holds
    each row's fold, finds the factor with the lowest loss and the terms that only raise that loss.
    Those of `terms` that are `forced` stay in any case.
    """
    rows, objective, count = problem.train, problem.objective, folds.max() + 1

    def fit(own: Rows, chosen: Sequence[Term], index: int) -> Shapes:
        short = replace(job.part(index, count + 1), effort=EFFORT)
        return backend.fit(replace(problem, train=own, validation=own), chosen, short)

    def loss(link: Array) -> float:
        return float(rows.mean(objective.row_losses(link, rows)))

    unseen = np.zeros((len(rows), len(terms), objective.outputs))
    for fold in range(count):
        is_out = folds == fold
        shapes = fit(rows[~is_out], terms, fold)
        unseen[is_out] = contributions_of(shapes, rows.X[is_out], len(terms), objective)
    total = unseen.sum(axis=1)
    factor = float(minimize_scalar(lambda by: loss(by * total), bounds=(0, 1)).x)
    without = [loss(factor * (total - unseen[:, index])) for index in range(len(terms))]
    bar = min(loss(factor * total), max(without))  # so that one term stays in any case
    kept = [
        term for term, each in zip(terms, without, strict=True) if each >= bar or term in forced
    ]
    return kept, fit(rows, kept, count), factor
