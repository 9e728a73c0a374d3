"""The pipeline, declared once: references, then the search, then the model.

`run`, `detect` and the estimators run these stages in one process. `compare` runs the same stages
in a process each, and shares them between its methods.
"""

from dataclasses import dataclass, replace

from sian_plug.contract.backends import Backend
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Rows
from sian_plug.contract.selection import Candidates, Selection, Selector
from sian_plug.fitting.assessment import Assessor
from sian_plug.fitting.building import build_model
from sian_plug.fitting.detection import Detection, detect_terms
from sian_plug.fitting.method import Method
from sian_plug.fitting.preparation import TrainingSet
from sian_plug.fitting.references import best_reference
from sian_plug.fitting.stage import Stage, run_all
from sian_plug.fitting.timing import StageTimer
from sian_plug.model.additive import Model
from sian_plug.plugging.options import storable


def search_stage(training: TrainingSet, method: Method) -> Stage:
    inputs = _picked(method, "detector", "heredity") | {"settings": method.search}
    label, needs = (
        f"search by {method.detector.name}",
        method.references.stages(training, method.job),
    )
    return Stage(label, detect_terms, training, method.job, inputs, needs)


def model_stage(training: TrainingSet, method: Method) -> Stage:
    inputs = _picked(method, "selector", "backend", "max_terms") | {"theta": method.search.theta}
    inputs |= method.constraints.located(training.schema, training.target)
    label = f"backend {method.backend.name} after {method.detector.name} and {method.selector.name}"
    return Stage(
        label, build_model, training, method.job, inputs, (search_stage(training, method),)
    )


def _picked(method: Method, *names: str) -> dict[str, object]:
    return {name: getattr(method, name) for name in names}


def detect(training: TrainingSet, method: Method, timer: StageTimer) -> Detection:
    goal = search_stage(training, method.for_detection)
    return run_all(goal, timer)[goal]


def fit(
    training: TrainingSet, method: Method, timer: StageTimer, test: Rows | None = None
) -> tuple[Model, Detection]:
    """The model with its whole history, and the search. The finished model is scored on `test`."""
    goal = model_stage(training, method)
    results, (search,) = run_all(goal, timer), goal.needs
    model, detection = results[goal], results[search]
    chosen = {"choices": storable(vars(method.choices)), "plugins": storable(method.plugins)}
    model = replace(model, history=replace(model.history, **chosen))
    reference = best_reference(training, [results[stage] for stage in search.needs])
    with timer.stage("mains"):
        has_scores = test is not None or not training.small
        has_interactions = any(len(term) > 1 for term in model.purification.terms)
        mains = _mains(training, method, detection) if has_scores and has_interactions else model
    with timer.stage("test"):
        black_box = None if method.references.own else reference.black_box
        return Assessor(model, mains, black_box, training).assessed(test), detection


@dataclass(frozen=True)
class _MainEffects(Selector):
    """Stands in for the user's selector, which may insist on terms of its own."""

    name = "main-effects"

    def select(
        self, problem: Problem, candidates: Candidates, backend: Backend, job: Job
    ) -> Selection:
        return Selection(candidates.mains)


def _mains(training: TrainingSet, method: Method, detection: Detection) -> Model:
    unforced = replace(method.constraints, include=())
    stage = model_stage(training, replace(method, selector=_MainEffects(), constraints=unforced))
    model: Model = stage.run(StageTimer(), replace(detection, levels=detection.levels[:1]))
    return model
