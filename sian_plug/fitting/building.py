"""The last stage: from the terms of the search to a fitted, purified and balanced model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sian_plug.contract.backends import Backend, Shapes
from sian_plug.contract.errors import SianError, option
from sian_plug.contract.problem import Job, Monotone, Problem
from sian_plug.contract.rows import Array, Rows, Units
from sian_plug.contract.selection import Candidates, RankedTerms, Selection, Selector
from sian_plug.contract.terms import Term
from sian_plug.fitting.cross_validation import cross_validated, stops_by_luck
from sian_plug.fitting.detection import Detection
from sian_plug.fitting.preparation.training_set import TrainingSet
from sian_plug.fitting.scoring.calibration import check_of
from sian_plug.fitting.scoring.error_path import traced_path
from sian_plug.fitting.scoring.metrics import Scores, metrics
from sian_plug.fitting.timing import StageTimer
from sian_plug.model.additive import BATCH_ROWS, Model
from sian_plug.model.bands import BandMaker
from sian_plug.model.baseline import BaselineHazard
from sian_plug.model.components import base_levels, histograms, ranked_components
from sian_plug.model.history import Check, History
from sian_plug.model.purification import MOST_PURIFIED_ROWS, purify
from sian_plug.model.spread import Spread
from sian_plug.plugging.guards import contributions_of, selection_of, total_of
from sian_plug.smoothing.cross_fitting import cross_fitted_changes
from sian_plug.smoothing.posterior import Posterior
from sian_plug.smoothing.sampling import thinned
from sian_plug.tables.rows.splits import ENOUGH_VALIDATION, Split


@dataclass(frozen=True)
class _Posed:
    """A training set as selectors and backends get it: standardized."""

    problem: Problem
    whole: Problem  # the same, with the tuning rows among its training rows
    units: Units

    @classmethod
    def of(cls, training: TrainingSet, monotone: tuple[Monotone, ...]) -> _Posed:
        problem, units = replace(training.problem, monotone=monotone).standardized()
        whole = replace(problem, train=problem.objective.standardize(training.split.both, units))
        return cls(problem, whole, _silenced(units, whole.train))

    def link(self, shapes: Shapes, X: Array) -> Array:
        batches = np.split(X, range(BATCH_ROWS, len(X), BATCH_ROWS))
        fit: Array = np.concatenate([total_of(shapes, b, self.problem.objective) for b in batches])
        return self.units.constant + self.units.scale * fit


@dataclass(frozen=True)
class _Fit:
    selection: Selection
    shapes: Shapes
    problem: Problem  # standardized, with the tuning rows among its training rows
    units: Units
    metrics: dict[str, Scores]
    checks: dict[str, Check]
    errors: Shapes | None
    tuning_link: Array  # from before any refit on those rows


@dataclass(frozen=True)
class Built:
    model: Model
    link: Array  # at all the rows of its training set


def build_model(
    training: TrainingSet,
    job: Job,
    timer: StageTimer,
    detection: Detection,
    *,
    selector: Selector,
    backend: Backend,
    theta: float | None,
    max_terms: int | None,
    monotone: tuple[Monotone, ...] = (),
    include: Sequence[Term] = (),
    exclude: Sequence[Term] = (),
    bases: Sequence[tuple[int, float]] = (),
) -> Built:
    """Select, fit, purify and balance. `bases` fixes the base levels of some features."""
    candidates = _candidates(detection.levels, detection.K, theta, max_terms)
    candidates = _constrained(candidates, include, exclude)
    fit = _select_and_fit(training, monotone, job, timer, candidates, selector, backend)
    with timer.stage("purify"):
        model = _purified(fit, training, detection, backend, include, dict(bases))
        return _calibrated(model, training, fit)


def score_main_effects(
    training: TrainingSet,
    job: Job,
    detection: Detection,
    test: Rows | None,
    *,
    backend: Backend,
    theta: float | None,
    monotone: tuple[Monotone, ...] = (),
    exclude: Sequence[Term] = (),
) -> dict[str, Scores]:
    """The scores that `build_model` would get without interactions, for a part of its work."""
    mains = _constrained(_candidates(detection.levels[:1], 1, theta, None), (), exclude).mains
    posed, objective = _Posed.of(training, monotone), training.target.objective
    rows, tuning, job = training.all_rows, training.split.validation, job.named("fit")
    shapes = backend.fit(posed.problem, list(mains), job)
    scores = {"tuning_mains": metrics(posed.link(shapes, tuning.X), tuning, objective)}
    if test is not None:
        _, shapes, posed = _refitted(backend, shapes, posed, Selection(mains), (), job)
        shift = objective.balance(posed.link(shapes, rows.X), rows)
        balanced = replace(posed, units=_shifted(posed.units, shift))
        scores["mains"] = metrics(balanced.link(shapes, test.X), test, objective)
    return scores


def _candidates(
    levels: list[RankedTerms], K: int, theta: float | None, max_terms: int | None
) -> Candidates:
    """What the selector may choose from. The lists are copies, since the model keeps the search."""

    def offered(level: RankedTerms) -> RankedTerms:
        # The beam limits which terms grow into larger ones, not which may be selected.
        count = None if theta is None else level.kept
        return replace(level, terms=level.terms[:count], strengths=level.strengths[:count])

    singles, *higher = map(offered, levels)
    if not singles.terms:
        raise SianError(
            f"No feature is stronger than theta = {theta:g}; "
            f"the strongest has {levels[0].strengths[0]:.3g}."
        )
    return Candidates(
        mains=singles.terms,
        levels=[level for level in higher if level.terms],
        K=min(K, len(levels[0].terms)),
        max_terms=max_terms,
        is_thresholded=theta is not None,
    )


def _constrained(
    candidates: Candidates, include: Sequence[Term], exclude: Sequence[Term]
) -> Candidates:
    """The candidates that are left to choose from, with the forced terms beside them.

    A model shows only subsets of these, so none of its terms can contain an excluded one.
    """

    def is_allowed(term: Term) -> bool:
        return not any(map(set(term).issuperset, exclude))

    def rest(level: RankedTerms) -> RankedTerms:
        ranks = [
            i for i, term in enumerate(level.terms) if is_allowed(term) and term not in include
        ]
        terms, strengths = [level.terms[i] for i in ranks], [level.strengths[i] for i in ranks]
        return RankedTerms(terms, strengths, sum(i < level.kept for i in ranks), level.capped)

    if not (mains := list(filter(is_allowed, candidates.mains))):
        raise SianError(f"{option('exclude')} leaves no main effect.")
    levels = [level for level in map(rest, candidates.levels) if level.terms]
    return replace(candidates, mains=mains, levels=levels, forced=list(include))


def _select_and_fit(
    training: TrainingSet,
    monotone: tuple[Monotone, ...],
    job: Job,
    timer: StageTimer,
    candidates: Candidates,
    selector: Selector,
    backend: Backend,
) -> _Fit:
    posed, tuning = _Posed.of(training, monotone), training.split.validation
    problem, whole, objective = posed.problem, posed.whole, training.target.objective
    with timer.stage("prune", job) as own_job:
        selection = selection_of(selector, problem, candidates, backend, own_job)
    with timer.stage("fit", job) as own_job:
        shapes = backend.fit(problem, list(selection.terms), own_job)
        # The scores and the path come before the refit, which learns from the tuning rows.
        if not selection.path:
            selection = replace(selection, path=traced_path(shapes, selection.terms, problem))
        link = posed.link(shapes, tuning.X)
        scores = {"tuning_model": metrics(link, tuning, objective)}
        checks = {"tuning": check_of(link, tuning, objective)}
        unwatched = Job(own_job.seed, own_job.device)  # the fit has filled the progress bar
        forced = candidates.forced
        selection, shapes, posed = _refitted(backend, shapes, posed, selection, forced, unwatched)
        errors = backend.errors(shapes, whole, unwatched.named("errors"))
    return _Fit(selection, shapes, whole, posed.units, scores, checks, errors, link)


def _refitted(
    backend: Backend,
    shapes: Shapes,
    posed: _Posed,
    selection: Selection,
    forced: Sequence[Term],
    job: Job,
) -> tuple[Selection, Shapes, _Posed]:
    """The fit once it has learnt what it can from the tuning rows."""
    whole, job = posed.whole, job.named("refit")
    if not stops_by_luck(backend, whole.train):
        return selection, backend.refit(shapes, whole, job), posed
    fixed = {*forced, *selection.p_values, *(term for term in selection.terms if len(term) > 1)}
    terms, shapes, factor = cross_validated(backend, whole, selection.terms, fixed, job)
    units = replace(posed.units, scale=factor * posed.units.scale)
    return replace(selection, terms=terms), shapes, replace(posed, units=units)


def _silenced(units: Units, rows: Rows) -> Units:
    """Scale away the fit of a constant target, since a net's is only its random initialization."""
    return units if np.ptp(rows.y) or np.ptp(rows.offset) else replace(units, scale=0.0)


def _purified(
    fit: _Fit,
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
    maker = None if fit.errors is None else BandMaker(fit.errors, terms, rows, objective)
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
            choices={},  # `pipeline.fit` fills in these two, which don't affect the model
            plugins=[],
            reference=detection.reference,
            levels=detection.levels,
            path=list(fit.selection.path),
            metrics=fit.metrics,
            checks=fit.checks,
            leaks=[list(names) for names in training.leaks],
            tests=list(fit.selection.tests),
        ),
    )


def _calibrated(model: Model, training: TrainingSet, fit: _Fit) -> Built:
    """The model with its intercept, and with what says how a new target may turn out.

    The predictions then sum to the target's sum. A survival model leaves that to its baseline.
    """
    rows = training.all_rows
    link = model.link(rows.X)
    shift = model.objective.balance(link, rows) if training.times is None else -model.intercept
    model, link = replace(model, units=_shifted(model.units, shift)), link + shift
    if training.times is not None:
        model = replace(model, baseline=BaselineHazard.of(rows, link, training.times))
    elif not model.target.classes:
        held_out, unseen = _held_out(training.split, fit, link, shift)
        predicted = model.objective.mean(held_out.offset + unseen)[:, 0]
        kinds = model.objective.link == "log", bool(rows.y.min() >= 0)
        model = replace(model, spread=Spread.of(held_out, predicted, *kinds))
    return Built(model, link)


def _held_out(split: Split, fit: _Fit, link: Array, shift: Array) -> tuple[Rows, Array]:
    """Rows with the link of a fit that didn't see them.

    They are the tuning rows. If those are few, an exact fit can tell that link for every row.
    """
    if isinstance(known := fit.errors, Posterior) and len(split.validation) < ENOUGH_VALIDATION:
        is_whole = (
            known.tails.keys() == known.bases.keys()
            and known.smoother.rows.X is fit.problem.train.X
        )
        if is_whole and not split.in_time:
            return split.rows, link + fit.units.scale * cross_fitted_changes(known.smoother)
    return split.validation, fit.tuning_link + shift


def _shifted(units: Units, shift: Array) -> Units:
    return replace(units, constant=units.constant + shift)
