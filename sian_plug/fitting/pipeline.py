"""The pipeline, declared once: references, then the search, then the model.

`run`, `detect` and the estimators run these stages in one process. `compare` runs the same stages
in a process each, and shares them between its methods.
"""

from dataclasses import replace

from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Rows
from sian_plug.fitting.building import build_model
from sian_plug.fitting.detection import Detection, detect_terms
from sian_plug.fitting.method import Method
from sian_plug.fitting.metrics import Scores, metrics
from sian_plug.fitting.preparation import TrainingSet
from sian_plug.fitting.references import FittedReference, best_reference
from sian_plug.fitting.stage import Stage, run_all
from sian_plug.fitting.timing import StageTimer
from sian_plug.model.additive import Model
from sian_plug.plugging.guards import link_of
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
    training: TrainingSet, method: Method, timer: StageTimer
) -> tuple[Model, FittedReference, Detection]:
    """The model with its whole history, the reference that was probed, and the search."""
    goal = model_stage(training, method)
    results, (search,) = run_all(goal, timer), goal.needs
    model, reference = results[goal], best_reference(training, [results[s] for s in search.needs])
    chosen = {"choices": storable(vars(method.choices)), "plugins": storable(method.plugins)}
    model = replace(model, history=replace(model.history, **chosen))
    if method.references.own:  # it may have been trained on the tuning rows, so nothing compares
        model = replace(model, history=replace(model.history, metrics={}))
    elif not training.small:  # a small table's model has no scores on the tuning rows to compare
        scores = _scores(reference, training.split.tuning, model.objective)
        model = _with_metrics(model, {"tuning_reference": scores})
    return model, reference, results[search]


def scored(model: Model, reference: FittedReference, test: Rows) -> Model:
    """The model, with its own and its reference's metrics on the test rows in its history."""
    own = metrics(model.link(test.X), test, model.objective)
    return _with_metrics(
        model, {"model": own, "reference": _scores(reference, test, model.objective)}
    )


def _scores(reference: FittedReference, rows: Rows, objective: Objective) -> Scores:
    return metrics(link_of(reference.black_box, rows.X, objective), rows, objective)


def _with_metrics(model: Model, scores: dict[str, Scores]) -> Model:
    return replace(model, history=replace(model.history, metrics=model.history.metrics | scores))
