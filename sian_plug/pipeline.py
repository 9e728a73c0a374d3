"""The stages from a table to a model. Each is a function of the ones before it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sian_plug import fis
from sian_plug.components import histograms, ranked_components
from sian_plug.decomposition.purification import purify
from sian_plug.errors import Refusal, SianError, notes
from sian_plug.guards import contributions_of, link_of, require_consent
from sian_plug.interfaces import BlackBox, Evidence, Reference, Shapes
from sian_plug.leaks import leak_warning, leaks
from sian_plug.method import Choices, Method
from sian_plug.metrics import metrics
from sian_plug.model import History, Model
from sian_plug.options import storable
from sian_plug.problem import Array, Job, Problem, Rows, Term, Units
from sian_plug.pruning import Pruned, prune
from sian_plug.small_tables import fit_on_every_row
from sian_plug.stages import Stages
from sian_plug.tables.design import Labelled
from sian_plug.tables.schema import Schema
from sian_plug.tables.splits import FEWEST_SPLIT, Split, require_rows, small_folds, split_rows
from sian_plug.tables.target import Target

CLEARLY = 3  # standard errors
MOST_CHOOSING_ROWS = 100_000
MOST_PURIFIED_ROWS = 100_000  # over the outputs, which bounds the memory


@dataclass(frozen=True)
class Study:
    """Encoded rows, none of them a test row, and how they were read."""

    schema: Schema
    target: Target
    split: Split
    truth: tuple[Term, ...] = ()  # the known terms and their subsets
    leaks: tuple[tuple[str, ...], ...] = ()  # features that all but determine the target
    # Where the rows are too few to set any aside: all of them, and each one's fold.
    small: tuple[Rows, Array] | None = None

    @property
    def problem(self) -> Problem:
        """What the reference learns from. The judging rows stay out of it."""
        split = self.split
        return Problem(split.train, split.tuning, self.schema.features, self.target.objective)

    @property
    def full_problem(self) -> Problem:
        """What a baseline learns from: the same rows as a backend's full fit."""
        return replace(self.problem, train=self.split.train + self.split.judging)


@dataclass(frozen=True)
class Probe:
    """A fitted reference."""

    name: str
    black_box: BlackBox
    losses: Array  # of each tuning row


@dataclass(frozen=True)
class Detection:
    reference: str
    levels: list[fis.Level]


def prepare(rows: Labelled, draft: Schema, target: Target, job: Job) -> Study:
    """Complete the schema, encode the rows, split them, and look for leaks."""
    require_rows(len(rows))
    schema = draft.fitted(rows.frame)
    if not schema.features:
        raise SianError("No column is left to use as a feature.")
    encoded = rows.encoded(schema, target.objective.outputs)
    split = split_rows(encoded, bool(target.classes), job.named("split").seed, rows.design)
    if target.classes and not np.ptp(split.train.y):
        raise SianError(
            f"The rows to train on hold only one class of {target.name!r}, "
            f"{target.classes[int(split.train.y[0])]!r}. The others are all held out."
        )
    if not target.classes and not np.ptp(rows.y) and rows.design.exposure is None:
        notes.warning(f"The target {target.name!r} is the same in every row: nothing is learnt.")
    checked = Problem(split.train, split.tuning + split.judging, schema.features, target.objective)
    found = [schema.names(term) for term in leaks(checked)]
    for names in found:
        notes.warning(f"{leak_warning(names, target.name)} --drop leaves a column out.")
    study = Study(schema, target, split, leaks=tuple(found))
    if len(rows) >= FEWEST_SPLIT:
        return study
    folds = small_folds(rows.y, bool(target.classes), job.named("folds").seed, rows.design.groups)
    return replace(study, small=(encoded, folds))


def fit(study: Study, choices: Choices, method: Method, stages: Stages) -> tuple[Model, Probe]:
    """All the stages that follow `prepare`."""
    require_consent(method.backend, study.problem, method.job)
    detection, probe = detect(study, method, stages)
    model = build(study, detection, choices, method, stages)
    # The model of a small table has learnt the tuning rows too.
    return model if study.small else scored(model, probe, study.split.tuning, "tuning_"), probe


def scored(model: Model, probe: Probe, rows: Rows, prefix: str = "") -> Model:
    """The model, with its own metrics and its reference's on some rows in its history."""
    reference = link_of(probe.black_box, rows.X, model.objective)
    links = {"model": model.link(rows.X), "reference": reference}
    scores = {prefix + name: metrics(link, rows, model.objective) for name, link in links.items()}
    return replace(model, history=replace(model.history, metrics=model.history.metrics | scores))


def detect(study: Study, method: Method, stages: Stages) -> tuple[Detection, Probe]:
    """Fit the references and search the best."""
    require_search_consent(study, method)
    for reference in (*method.references, *method.reserves):
        require_consent(reference, study.problem, method.job)
    with stages.stage("reference", method.job) as job:
        count, probes = len(method.references) + len(method.reserves), list[Probe]()
        for index, reference in enumerate((*method.references, *method.reserves)):
            if index == len(method.references) and not calls_for_reserves(study, probes):
                break
            probes.append(fit_reference(study, reference, job.part(index, count)))
        job.progress(1)
    probe = best_probe(study, probes)
    with stages.stage("search", method.job) as job:
        return Detection(probe.name, search(study, probe.black_box, method, job)), probe


def require_search_consent(study: Study, method: Method) -> None:
    for plugin in (method.detector, method.heredity):
        require_consent(plugin, study.problem, method.job)
    if method.detector.rests_on == "truth" and not study.truth:
        raise Refusal(f"The detector {method.detector.name} needs a dataset that knows its terms.")


def fit_reference(study: Study, reference: Reference, job: Job) -> Probe:
    problem, rows = _bounded(study.problem), study.split.tuning
    black_box = reference.fit(problem, job.named(reference.name))
    link = link_of(black_box, rows.X, problem.objective)
    return Probe(reference.name, black_box, problem.objective.row_losses(link, rows))


def _bounded(problem: Problem) -> Problem:
    """With as many training rows as choosing terms needs. Only the full fit takes them all."""
    return replace(problem, train=problem.train[:MOST_CHOOSING_ROWS])


def best_probe(study: Study, probes: Sequence[Probe]) -> Probe:
    best = min(probes, key=lambda probe: float(study.split.tuning.mean(probe.losses)))
    # Among references that are all as good as a constant, the lowest loss is luck.
    return best if _clearly_beats(study, best, []) else probes[0]


def calls_for_reserves(study: Study, probes: Sequence[Probe]) -> bool:
    return _clearly_beats(study, probes[-1], probes[:-1])


def _clearly_beats(study: Study, probe: Probe, others: Sequence[Probe]) -> bool:
    """Whether it beats a constant, and each of the others."""
    rows, objective = study.split.tuning, study.target.objective
    constant = objective.row_losses(objective.units(study.split.train).constant, rows)
    gains = (losses - probe.losses for losses in (constant, *(each.losses for each in others)))
    return all(rows.mean(gain) > CLEARLY * rows.standard_error(gain) for gain in gains)


def search(study: Study, black_box: BlackBox, method: Method, job: Job) -> list[fis.Level]:
    detector, rows, features = method.detector, study.split.tuning, study.schema.features
    evidence = Evidence(
        X=rows.X,
        y=rows.y,
        weight=rows.weight,
        features=features,
        objective=study.target.objective,
        reference=black_box,
        rng=np.random.default_rng(job.named(detector.name).seed),
        truth=study.truth if detector.rests_on == "truth" else (),
    )
    levels = fis.search(
        detector.prepare(evidence),
        method.heredity,
        len(features),
        method.K,
        method.theta,
        method.beam,
        method.max_candidates,
        job.progress,
    )
    for level in levels:
        if level.capped:
            notes.warning(
                f"Only the {len(level.terms):,} most promising candidates of order {level.order} "
                "were scored. Raise --max-candidates (max_candidates) to score more."
            )
    return levels


def build(
    study: Study, detection: Detection, choices: Choices, method: Method, stages: Stages
) -> Model:
    """Prune, fit and purify."""
    singles, *higher = detection.levels
    # The beam limits which features may interact, not which may have a main effect.
    mains = singles.terms if method.theta is None else singles.kept_terms
    if not mains:
        raise SianError(
            f"No feature is stronger than theta = {method.theta:g}; "
            f"the strongest has {singles.strengths[0]:.3g}."
        )
    if study.small:
        pruned, shapes, units, rows = _fit_small(study, *study.small, mains, method, stages)
    else:
        pruned, shapes, units, rows = _prune_and_fit(study, mains, higher, method, stages)
    objective, features = study.target.objective, study.schema.features
    with stages.stage("purify"):
        raw = contributions_of(shapes, rows.X, len(pruned.terms), objective)
        if not np.ptp(rows.y) and not np.ptp(rows.offset):
            # The target is constant, and all that a net has is its random start.
            raw, units = 0 * raw, replace(units, scale=0.0)
        purification = purify(raw, pruned.terms, rows, features)
        return Model(
            schema=study.schema,
            target=study.target,
            backend=method.backend.name,
            shapes=shapes,
            units=units,
            purification=purification,
            components=ranked_components(raw, purification, rows),
            histograms=histograms(purification.terms, rows, features),
            history=History(
                choices=storable(vars(choices)),
                plugins=storable(method.plugins),
                reference=detection.reference,
                levels=detection.levels,
                path=pruned.path,
                metrics={},
                leaks=[list(names) for names in study.leaks],
            ),
        )


def _prune_and_fit(
    study: Study, mains: list[Term], higher: list[fis.Level], method: Method, stages: Stages
) -> tuple[Pruned, Shapes, Units, Rows]:
    """The terms, their shapes and units, and the standardized rows to purify on."""
    problem, units = study.problem.standardized()
    judging = problem.objective.standardize(study.split.judging, units)
    with stages.stage("prune", method.job) as job:
        pruned = prune(
            mains, higher, method.backend, _bounded(problem), judging, method.max_terms, job
        )
    with stages.stage("fit", method.job) as job:
        full = replace(problem, train=problem.train + judging)
        shapes = method.backend.fit(full, pruned.terms, job)
    most = MOST_PURIFIED_ROWS // problem.objective.outputs
    return pruned, shapes, units, (full.train[:most] + full.validation)[:most]


def _fit_small(
    study: Study, rows: Rows, folds: Array, mains: list[Term], method: Method, stages: Stages
) -> tuple[Pruned, Shapes, Units, Rows]:
    notes.warning(
        f"{len(rows)} rows are too few to set any aside for testing interactions. The model has "
        "main effects only, fitted on all of them."
    )
    problem, units = replace(study.problem, train=rows, validation=rows).standardized()
    with stages.stage("fit", method.job) as job:
        terms, shapes, factor = fit_on_every_row(method.backend, problem, mains, folds, job)
    return Pruned(terms, []), shapes, replace(units, scale=factor * units.scale), problem.train
