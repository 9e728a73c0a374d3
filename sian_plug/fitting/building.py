"""The last stage: from the terms of the search to a purified model with its bands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sian_plug.contract.backends import Backend, Shapes
from sian_plug.contract.problem import Job
from sian_plug.contract.rows import Array, Rows
from sian_plug.contract.terms import Term
from sian_plug.fitting.detection import Detection
from sian_plug.fitting.preparation.training_set import TrainingSet
from sian_plug.fitting.scale_interactions import with_scale_marked
from sian_plug.fitting.scoring.survival import note_nonproportional_hazards
from sian_plug.fitting.term_fit import TermFit, fit_terms
from sian_plug.fitting.timing import StageTimer
from sian_plug.model.additive import Model
from sian_plug.model.bands import BandMaker
from sian_plug.model.baseline import BaselineHazard
from sian_plug.model.components import base_levels, histograms, ranked_components
from sian_plug.model.history import History
from sian_plug.model.means import Outcomes, means_by_term
from sian_plug.model.purification import MOST_PURIFIED_ROWS, purify
from sian_plug.model.rare_events import events_by_label
from sian_plug.model.spread import Spread
from sian_plug.plugging.guards import contributions_of
from sian_plug.smoothing.cross_fitting import cross_fitted_changes
from sian_plug.smoothing.posterior import Posterior
from sian_plug.smoothing.sampling import thinned
from sian_plug.smoothing.smoother import Smoother
from sian_plug.tables.rows.splits import ENOUGH_VALIDATION, Split


@dataclass(frozen=True)
class Built:
    """A model with as much as `compare` scores. `completed` adds the rest."""

    model: Model
    fit: TermFit
    smoother: Smoother | None  # of a spline fit that is to be cross-fitted


def build_model(
    training: TrainingSet,
    job: Job,
    timer: StageTimer,
    detection: Detection,
    *,
    backend: Backend,
    include: Sequence[Term] = (),
    bases: Sequence[tuple[int, float]] = (),
    **inputs: Any,
) -> Built:
    """Fit the terms and purify them. `bases` fixes the base levels of some features."""
    fit = fit_terms(training, job, timer, detection, backend=backend, include=include, **inputs)
    with timer.stage("purify"):
        errors = backend.errors(fit.shapes, fit.problem, job.named("fit").named("errors"))
        model = _purified(fit, errors, training, detection, backend, include, dict(bases))
    return Built(model, fit, _to_cross_fit(errors, fit, training.split))


def _to_cross_fit(errors: Shapes | None, fit: TermFit, split: Split) -> Smoother | None:
    """A spline fit, if the validation rows are few. A long table's would only hold its memory."""
    is_wanted = len(split.validation) < ENOUGH_VALIDATION and not split.in_time
    if not (is_wanted and isinstance(errors, Posterior)):
        return None
    has_every_term = errors.tails.keys() == errors.bases.keys()
    has_every_row = errors.smoother.rows.X is fit.problem.train.X
    return errors.smoother if has_every_term and has_every_row else None


def _purified(
    fit: TermFit,
    errors: Shapes | None,
    training: TrainingSet,
    detection: Detection,
    backend: Backend,
    forced: Sequence[Term],
    bases: dict[int, float],
) -> Model:
    objective, features, terms = fit.problem.objective, fit.problem.features, fit.selection.terms
    rows = thinned(fit.problem.train, objective, MOST_PURIFIED_ROWS // objective.outputs)
    raw = contributions_of(fit.shapes, rows.X, len(terms), objective)
    raw = raw if fit.units.scale else 0 * raw
    maker = None if errors is None else BandMaker(errors, terms, rows, objective)
    purification = purify(raw, terms, rows, features, maker.follow if maker else None)
    components = ranked_components(raw, purification, rows, fit.selection, forced)
    groups = sorted({each.group for each in components} - {(), *purification.terms})
    counted = histograms([*purification.terms, *groups], rows, features)
    bases, exposed = base_levels(counted) | bases, []
    if training.target.exposure_spelling:
        weight = rows.weight * np.exp(rows.offset[:, 0] - rows.offset.max())
        exposed = histograms(purification.terms, replace(rows, weight=weight), features)
    return Model(
        schema=training.schema,
        target=training.target,
        backend=backend.name,
        shapes=fit.shapes,
        units=fit.units,
        purification=purification,
        components=components,
        histograms=counted,
        exposures=exposed,
        bases=bases,
        bands=maker.bands(features, bases) if maker else {},
        covariance=maker.covariance(features) if maker else None,
        history=History(
            choices={},  # the pipeline fills in these three, which don't affect the predictions
            plugins=[],
            metrics={},
            reference=detection.reference,
            levels=detection.levels,
            path=list(fit.selection.path),
            leaks=[list(names) for names in training.leaks],
            tests=list(fit.selection.tests),
        ),
    )


def completed(built: Built, training: TrainingSet) -> Model:
    """The model with what its users need: means, row intervals or a baseline hazard, and marks."""
    model, link, rows = built.model, built.fit.training_link, training.all_rows
    if training.times is not None:
        # The terms were centred on a sample of the rows, and the intercept must be exactly zero.
        link = link - model.intercept
        units = replace(model.units, constant=model.units.constant - model.intercept)
        model = replace(model, units=units, baseline=BaselineHazard.of(rows, link, training.times))
        note_nonproportional_hazards(model, rows)
    elif not model.target.classes:
        held_out, unseen = _held_out(built, training.split)
        predicted = model.objective.mean(held_out.offset + unseen)[:, 0]
        is_ratio, is_positive = model.objective.link == "log", bool(rows.y.min() >= 0)
        model = replace(model, spread=Spread.of(held_out, predicted, is_ratio, is_positive))
    outcomes = Outcomes.of(link, rows, model.objective)
    terms, features = model.purification.terms, model.schema.features
    means = means_by_term(terms, outcomes, rows, features, model.objective)
    exact = ((j, features[j]) for j in (model.covariance.blocks if model.covariance else ()))
    events = events_by_label(outcomes, rows, exact, model.objective)
    history = replace(model.history, rows=rows.total, mean=outcomes.overall[0])
    return with_scale_marked(replace(model, history=history, means=means, events=events), rows)


def _held_out(built: Built, split: Split) -> tuple[Rows, Array]:
    """Some rows, and the link that a fit which didn't see them gives for them.

    They are the validation rows. If those are few, a spline fit can be cross-fitted to all rows.
    """
    fit = built.fit
    if built.smoother:
        changes = fit.units.scale * cross_fitted_changes(built.smoother)
        return split.rows, fit.training_link + changes
    return split.validation, fit.validation_link + fit.shift
