"""Selects among the terms of the search, and has the backend fit them."""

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
from sian_plug.fitting.cross_validation import cross_validated, needs_cross_validation
from sian_plug.fitting.detection import Detection
from sian_plug.fitting.preparation.training_set import TrainingSet
from sian_plug.fitting.scoring.error_path import traced_path
from sian_plug.fitting.timing import StageTimer
from sian_plug.model.additive import link_of_shapes
from sian_plug.plugging.guards import selection_of


@dataclass(frozen=True)
class TermFit:
    """The backend's fit of the selected terms. It can predict, but it is not yet purified."""

    selection: Selection
    shapes: Shapes
    units: Units
    problem: Problem  # standardized, with the validation rows among its training rows
    training_link: Array  # at all the rows of the training set
    validation_link: Array  # from before the backend saw those rows, and before `shift`
    shift: Array  # what was added to the intercept, so that the totals balance

    def link(self, X: Array) -> Array:
        return link_of_shapes(self.shapes, self.units, self.problem.objective, X)


def fit_terms(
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
    traces_path: bool = False,
) -> TermFit:
    """With `traces_path`, a selection that has no path of losses gets one for `plot_pruning`."""
    candidates = _candidates(detection, theta, max_terms, include, exclude)
    fitter = _Fitter(training, backend, monotone)
    with timer.stage("prune", job) as own_job:
        selection = selection_of(selector, fitter.problem, candidates, backend, own_job)
    with timer.stage("fit", job) as own_job:
        shapes = backend.fit(fitter.problem, list(selection.terms), own_job)
        if traces_path and not selection.path:
            path = traced_path(shapes, selection.terms, fitter.problem)
            selection = replace(selection, path=path)
        return fitter.finished(selection, shapes, include, own_job)


def main_effect_links(
    training: TrainingSet,
    job: Job,
    detection: Detection,
    test: Rows | None,
    *,
    backend: Backend,
    theta: float | None,
    monotone: tuple[Monotone, ...] = (),
    exclude: Sequence[Term] = (),
) -> tuple[Array, Array | None]:
    """What a fit without interactions predicts for the validation rows, and for any test rows."""
    mains = _candidates(detection, theta, None, (), exclude).mains
    fitter, job = _Fitter(training, backend, monotone), job.named("fit")
    shapes = backend.fit(fitter.problem, list(mains), job)
    if test is None:
        return fitter.validation_link(shapes), None
    fit = fitter.finished(Selection(mains), shapes, (), job)
    return fit.validation_link, fit.link(test.X)


def _candidates(
    detection: Detection,
    theta: float | None,
    max_terms: int | None,
    include: Sequence[Term],
    exclude: Sequence[Term],
) -> Candidates:
    """What the selector may choose from. The lists are new, since the model keeps the search's.

    A model shows only subsets of these terms, so none of its own can contain an excluded one.
    """

    def offered(level: RankedTerms) -> RankedTerms:
        # The beam limits which terms grow into larger ones, and not which may be selected.
        ranks = [
            rank
            for rank, term in enumerate(level.terms[: None if theta is None else level.kept])
            if not any(map(set(term).issuperset, exclude))
            if len(term) == 1 or term not in include
        ]
        terms, strengths = [level.terms[i] for i in ranks], [level.strengths[i] for i in ranks]
        return RankedTerms(terms, strengths, sum(i < level.kept for i in ranks), level.capped)

    singles = detection.levels[0]
    if theta is not None and not singles.kept:
        raise SianError(
            f"No feature is stronger than theta = {theta:g}; "
            f"the strongest has {singles.strengths[0]:.3g}."
        )
    mains, *higher = map(offered, detection.levels)
    if not mains.terms:
        raise SianError(f"{option('exclude')} leaves no main effect.")
    return Candidates(
        mains=mains.terms,
        levels=[level for level in higher if level.terms],
        K=min(detection.K, len(singles.terms)),
        max_terms=max_terms,
        is_thresholded=theta is not None,
        forced=list(include),
    )


class _Fitter:
    """Gives a backend its standardized problem, and completes the fit that it makes of it."""

    def __init__(
        self, training: TrainingSet, backend: Backend, monotone: tuple[Monotone, ...]
    ) -> None:
        self._training, self._backend = training, backend
        self.problem, self._units = replace(training.problem, monotone=monotone).standardized()
        rows = self.problem.objective.standardize(training.split.both, self._units)
        self._whole = replace(self.problem, train=rows)
        if not (np.ptp(rows.y) or np.ptp(rows.offset)):
            # A net's fit of a constant target is only its random initialization.
            self._units = replace(self._units, scale=0.0)

    def validation_link(self, shapes: Shapes) -> Array:
        return link_of_shapes(
            shapes, self._units, self.problem.objective, self._training.split.validation.X
        )

    def finished(
        self, selection: Selection, shapes: Shapes, forced: Sequence[Term], job: Job
    ) -> TermFit:
        """Let the backend learn from the validation rows too, and then balance the totals."""
        backend, whole, units = self._backend, self._whole, self._units
        validation_link = self.validation_link(shapes)
        job = Job(job.seed, job.device).named("refit")  # the first fit has filled the progress bar
        if needs_cross_validation(backend, whole.train):
            fixed = {*forced, *selection.p_values, *(t for t in selection.terms if len(t) > 1)}
            terms, shapes, factor = cross_validated(backend, whole, selection.terms, fixed, job)
            selection = replace(selection, terms=terms)
            units = replace(units, scale=factor * units.scale)
        else:
            shapes = backend.refit(shapes, whole, job)
        rows, target = self._training.all_rows, self._training.target
        link = link_of_shapes(shapes, units, whole.objective, rows.X)
        # A survival model leaves the totals to its baseline hazard, so its link is only centred.
        shift = -rows.mean(link) if target.event else target.objective.balance(link, rows)
        units = replace(units, constant=units.constant + shift)
        return TermFit(selection, shapes, units, whole, link + shift, validation_link, shift)
