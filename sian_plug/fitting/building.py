"""The last stage: from the terms of the search to a fitted and purified model."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sian_plug.contract.errors import SianError, notes
from sian_plug.contract.interfaces import Backend, Shapes
from sian_plug.contract.problem import Job
from sian_plug.contract.rows import Rows, Units
from sian_plug.contract.selection import RankedTerms
from sian_plug.contract.terms import Term
from sian_plug.fitting.detection import Detection
from sian_plug.fitting.preparation import TrainingSet, for_choosing
from sian_plug.fitting.pruning import Pruned, prune
from sian_plug.fitting.small_tables import fit_on_every_row
from sian_plug.fitting.timing import StageTimer
from sian_plug.model.additive import Model
from sian_plug.model.components import histograms, ranked_components
from sian_plug.model.history import History
from sian_plug.model.purification import purify
from sian_plug.plugging.guards import contributions_of

MOST_PURIFIED_ROWS = 100_000  # divided by the number of outputs, which bounds the memory


def build_model(
    training: TrainingSet,
    job: Job,
    timer: StageTimer,
    detection: Detection,
    *,
    backend: Backend,
    theta: float | None,
    max_terms: int | None,
) -> Model:
    """Prune, fit and purify."""
    singles, *higher = detection.levels
    # The beam limits which features may interact, not which may have a main effect.
    mains = singles.terms if theta is None else singles.kept_terms
    if not mains:
        raise SianError(
            f"No feature is stronger than theta = {theta:g}; "
            f"the strongest has {singles.strengths[0]:.3g}."
        )
    if training.small:
        pruned, shapes, units, rows = _fit_small(training, job, timer, mains, backend)
    else:
        pruned, shapes, units, rows = _prune_and_fit(
            training, job, timer, mains, higher, backend, max_terms
        )
    objective, features = training.target.objective, training.schema.features
    with timer.stage("purify"):
        raw = contributions_of(shapes, rows.X, len(pruned.terms), objective)
        if not np.ptp(rows.y) and not np.ptp(rows.offset):
            # The target is constant, so a net's output is only its random initialization.
            raw, units = 0 * raw, replace(units, scale=0.0)
        purification = purify(raw, pruned.terms, rows, features)
        return Model(
            schema=training.schema,
            target=training.target,
            backend=backend.name,
            shapes=shapes,
            units=units,
            purification=purification,
            components=ranked_components(raw, purification, rows),
            histograms=histograms(purification.terms, rows, features),
            history=History(
                choices={},  # `pipeline.fit` fills in these two, which don't affect the model
                plugins=[],
                reference=detection.reference,
                levels=detection.levels,
                path=pruned.path,
                metrics={},
                leaks=[list(names) for names in training.leaks],
            ),
        )


def _prune_and_fit(
    training: TrainingSet,
    job: Job,
    timer: StageTimer,
    mains: list[Term],
    higher: list[RankedTerms],
    backend: Backend,
    max_terms: int | None,
) -> tuple[Pruned, Shapes, Units, Rows]:
    """Return the chosen terms, their shapes and units, and the standardized rows to purify on."""
    problem, units = training.problem.standardized()
    judging = problem.objective.standardize(training.split.judging, units)
    with timer.stage("prune", job) as own_job:
        pruned = prune(mains, higher, backend, for_choosing(problem), judging, max_terms, own_job)
    with timer.stage("fit", job) as own_job:
        full = replace(problem, train=problem.train + judging)
        shapes = backend.fit(full, pruned.terms, own_job)
    most = MOST_PURIFIED_ROWS // problem.objective.outputs
    return pruned, shapes, units, (full.train[:most] + full.validation)[:most]


def _fit_small(
    training: TrainingSet, job: Job, timer: StageTimer, mains: list[Term], backend: Backend
) -> tuple[Pruned, Shapes, Units, Rows]:
    assert training.small
    rows, folds = training.small
    notes.warning(
        f"{len(rows)} rows are too few to set any aside for testing interactions. The model has "
        "main effects only, fitted on all of them."
    )
    problem, units = replace(training.problem, train=rows, validation=rows).standardized()
    with timer.stage("fit", job) as own_job:
        terms, shapes, factor = fit_on_every_row(backend, problem, mains, folds, own_job)
    return Pruned(terms, []), shapes, replace(units, scale=factor * units.scale), problem.train
