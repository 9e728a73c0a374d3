"""The stages from a table to a model. Each is a function of the ones before it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sian_plug import fis
from sian_plug.components import histograms, ranked_components
from sian_plug.decomposition.purification import purify
from sian_plug.errors import SianError, notes
from sian_plug.guards import contributions_of, link_of, require_consent
from sian_plug.interfaces import BlackBox, Evidence
from sian_plug.method import Choices, Method
from sian_plug.model import History, Model
from sian_plug.options import storable
from sian_plug.problem import Array, Job, Problem, Rows
from sian_plug.pruning import prune
from sian_plug.stages import Stages
from sian_plug.tables.schema import Schema
from sian_plug.tables.splits import Split, has_weight, require_rows, split_rows
from sian_plug.tables.target import Target

CLEARLY = 3  # standard errors
MOST_PURIFIED_ROWS = 100_000  # over the outputs, which bounds the memory


@dataclass(frozen=True)
class Study:
    """Encoded rows, none of them a test row, and how they were read."""

    schema: Schema
    target: Target
    split: Split

    @property
    def problem(self) -> Problem:
        """What the reference learns from. The judging rows stay out of it."""
        split = self.split
        return Problem(split.train, split.tuning, self.schema.features, self.target.objective)


@dataclass(frozen=True)
class Detection:
    reference: str
    black_box: BlackBox
    levels: list[fis.Level]


def prepare(frame: pd.DataFrame, y: Array, weight: Array, target: Target, job: Job) -> Study:
    """Infer the schema, encode the rows and split them. `y` is encoded already."""
    counted = has_weight(weight)
    frame, y, weight = frame[counted], y[counted], weight[counted]
    require_rows(len(frame))
    schema = Schema.infer(frame)
    rows = Rows.of(schema.encode(frame), y, weight, target.objective.outputs)
    return Study(schema, target, split_rows(rows, bool(target.classes), job.named("split").seed))


def detect(study: Study, method: Method, stages: Stages) -> Detection:
    """Fit the reference and search it."""
    problem = study.problem
    for plugin in (method.detector, method.heredity):
        require_consent(plugin, problem, method.job)
    with stages.stage("reference", method.job) as job:
        reference, black_box = _best_reference(problem, method, job)
    with stages.stage("search", method.job) as job:
        rows, rng = problem.validation, np.random.default_rng(job.named(method.detector.name).seed)
        evidence = Evidence(
            rows.X, rows.y, rows.weight, problem.features, problem.objective, black_box, rng
        )
        levels = fis.search(
            method.detector.prepare(evidence),
            method.heredity,
            len(problem.features),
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
    return Detection(reference, black_box, levels)


def fit(study: Study, choices: Choices, method: Method, stages: Stages) -> tuple[Model, Detection]:
    """Detect, prune, fit and purify."""
    require_consent(method.backend, study.problem, method.job)
    detection = detect(study, method, stages)
    singles, *higher = detection.levels
    # The beam limits which features may interact, not which may have a main effect.
    mains = singles.terms if method.theta is None else singles.kept_terms
    if not mains:
        raise SianError(
            f"No feature is stronger than theta = {method.theta:g}; "
            f"the strongest has {singles.strengths[0]:.3g}."
        )
    problem, units = study.problem.standardized()
    objective = problem.objective
    judging = objective.standardize(study.split.judging, units)

    with stages.stage("prune", method.job) as job:
        pruned = prune(mains, higher, method.backend, problem, judging, method.max_terms, job)
    with stages.stage("fit", method.job) as job:
        full = Problem(problem.train + judging, problem.validation, problem.features, objective)
        shapes = method.backend.fit(full, pruned.terms, job)
    with stages.stage("purify"):
        rows = (full.train + full.validation)[: MOST_PURIFIED_ROWS // objective.outputs]
        raw = contributions_of(shapes, rows.X, len(pruned.terms), objective)
        purification = purify(raw, pruned.terms, rows, problem.features)
        model = Model(
            schema=study.schema,
            target=study.target,
            backend=method.backend.name,
            shapes=shapes,
            units=units,
            purification=purification,
            components=ranked_components(raw, purification, rows),
            histograms=histograms(purification.terms, rows, problem.features),
            history=History(
                choices=storable(vars(choices)),
                plugins=storable(method.plugins),
                reference=detection.reference,
                levels=detection.levels,
                path=pruned.path,
                metrics={},
            ),
        )
    return model, detection


def _best_reference(problem: Problem, method: Method, job: Job) -> tuple[str, BlackBox]:
    for reference in method.references:
        require_consent(reference, problem, job)
    rows, objective = problem.validation, problem.objective
    black_boxes, losses = [], []
    for index, reference in enumerate(method.references):
        own_job = job.named(reference.name).part(index, len(method.references))
        black_boxes.append(reference.fit(problem, own_job))
        link = link_of(black_boxes[-1], rows.X, objective)
        losses.append(objective.row_losses(link, rows))
    best = int(np.argmin([rows.mean(each) for each in losses]))
    # Among references that are all as good as a constant, the lowest loss is luck.
    gain = objective.row_losses(objective.units(problem.train).constant, rows) - losses[best]
    if rows.mean(gain) <= CLEARLY * rows.standard_error(gain):
        best = 0
    return method.references[best].name, black_boxes[best]
