"""The stages of a cell, as they run in their own processes.

A result holds JSON values and arrays, with the seconds of the stages that led to it. Only the last
stage of a cell is handed the test rows.
"""

import pickle
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib import import_module
from typing import Any

import cloudpickle
import numpy as np

from sian_plug import pipeline
from sian_plug.compare.fingerprints import source_digest, versions
from sian_plug.compare.recovery import recovery
from sian_plug.errors import SianError
from sian_plug.fis import Level
from sian_plug.folds import Fold
from sian_plug.guards import NoReference, link_of, require_consent
from sian_plug.interfaces import Baseline, BlackBox, Plugin, Reference
from sian_plug.method import Choices, Method
from sian_plug.metrics import metrics
from sian_plug.pipeline import Detection, Probe, Study
from sian_plug.problem import Job
from sian_plug.report.records import term_records
from sian_plug.stages import Stages

Result = dict[str, Any]


def verified(
    sources: Sequence[tuple[Plugin, str]], stage: Callable[..., Result], *inputs: Result
) -> Result:
    """A stage's result, provided that its code is the code that its key stands for."""
    for plugin, expected in sources:
        if source_digest(plugin) != expected:
            raise SianError(
                f"The code of the {plugin.kind} {plugin.name}, or of sian-plug, was edited "
                "during the run, or differs on this worker. Restart a worker after an upgrade."
            )
        for module in plugin.imports:
            with suppress(ImportError):  # the plugin may refuse, and name what to install
                import_module(module)
    result = stage(*inputs)
    seconds = Counter[str]()
    libraries = versions(module for plugin, _ in sources for module in plugin.imports)
    # What needs a reserve also needs the references before it, whose time must count once.
    for each in (result,) if result.get("is_aside") else (*inputs, result):
        seconds.update(each["seconds"])
        libraries |= each.get("versions", {})
    return result | {"seconds": dict(seconds), "versions": libraries}


def reference(study: Study, plugin: Reference, job: Job) -> Result:
    require_consent(plugin, study.problem, job)
    stages = Stages()
    with stages.stage("reference", job) as own_job:
        probe = pipeline.fit_reference(study, plugin, own_job)
    pickled = np.frombuffer(cloudpickle.dumps(probe), np.uint8)
    return {"pickle": pickled, "seconds": stages.each}


def reserve(study: Study, plugin: Reference, job: Job, *references: Result) -> Result:
    is_called_for = pipeline.calls_for_reserves(study, _probes(references))
    result = reference(study, plugin, job) if is_called_for else {"seconds": {}}
    return result | {"is_aside": True}


def _probes(references: Sequence[Result]) -> list[Probe]:
    return [pickle.loads(each["pickle"].tobytes()) for each in references if "pickle" in each]


def search(study: Study, method: Method, *references: Result) -> Result:
    pipeline.require_search_consent(study, method)
    probes = _probes(references)
    probe = pipeline.best_probe(study, probes) if probes else None
    black_box: BlackBox = probe.black_box if probe else NoReference()
    stages = Stages()
    with stages.stage("search", method.job) as job:
        levels = pipeline.search(study, black_box, method, job)
    return {
        "probed": probe and probe.name,
        "levels": [asdict(level) for level in levels],
        "seconds": stages.each,
    }


def additive(fold: Fold, choices: Choices, method: Method, searched: Result) -> Result:
    study, stages = fold.study, Stages()
    require_consent(method.backend, study.problem, method.job)
    levels = [Level.restore(level) for level in searched["levels"]]
    model = pipeline.build(study, Detection(searched["probed"], levels), choices, method, stages)
    with stages.stage("test"):
        scores = metrics(model.link(fold.test.X), fold.test, model.objective)
    kept, features = model.purification.terms, len(study.schema.features)
    return {
        "probed": searched["probed"],
        "metrics": scores,
        "terms": term_records(model),
        "recovery": recovery(study.truth, levels, kept, features, method.K) or None,
        "seconds": stages.each,
    }


def baseline(fold: Fold, plugin: Baseline) -> Result:
    problem, stages = fold.study.full_problem, Stages()
    require_consent(plugin, problem, fold.job)
    with stages.stage("fit", fold.job) as job:
        black_box = plugin.fit(problem, job.named(plugin.name))
    with stages.stage("test"):
        link = link_of(black_box, fold.test.X, problem.objective, plugin.kind)
        scores = metrics(link, fold.test, problem.objective)
    return {"metrics": scores, "seconds": stages.each}
