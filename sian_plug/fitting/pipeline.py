"""The pipeline, declared once: references, then the search, then the model.

`run`, `detect` and the estimators run these stages in one process. `compare` runs the same stages
in a process each, and shares them between its methods.
"""

from dataclasses import replace
from typing import Any

from sian_plug.contract.errors import without_notes
from sian_plug.contract.rows import Rows
from sian_plug.fitting.assessment import with_means, with_scores, with_scores_of
from sian_plug.fitting.building import build_model, score_main_effects
from sian_plug.fitting.detection import Detection, detect_terms
from sian_plug.fitting.folds import Fold
from sian_plug.fitting.method import Method
from sian_plug.fitting.preparation.training_set import TrainingSet
from sian_plug.fitting.references import best_reference
from sian_plug.fitting.removable import with_scale_marked
from sian_plug.fitting.scoring.metrics import Scores
from sian_plug.fitting.scoring.survival import note_disproportion
from sian_plug.fitting.stage import Stage, run_all
from sian_plug.fitting.timing import StageTimer
from sian_plug.model.additive import Model
from sian_plug.plugging.options import storable


def search_stage(training: TrainingSet, method: Method) -> Stage:
    inputs = _picked(method, "detector", "heredity") | {"settings": method.search}
    needs = method.references.stages(training, method.job) if method.probes(training) else ()
    label = f"search by {method.detector.name}"
    return Stage(label, detect_terms, training, method.job, inputs, needs)


def model_stage(training: TrainingSet, method: Method) -> Stage:
    inputs = _picked(method, "selector", "backend", "max_terms", "bases")
    inputs |= {"theta": method.search.theta}
    inputs |= method.constraints.located(training.schema, training.target)
    label = f"backend {method.backend.name} after {method.detector.name} and {method.selector.name}"
    return Stage(
        label, build_model, training, method.job, inputs, (search_stage(training, method),)
    )


def _picked(method: Method, *names: str) -> dict[str, object]:
    return {name: getattr(method, name) for name in names}


def detect(training: TrainingSet, method: Method, timer: StageTimer) -> Detection:
    goal = search_stage(training, method)
    return run_all([goal], timer)[goal]


def fit(
    training: TrainingSet, method: Method, timer: StageTimer, test: Rows | None = None
) -> tuple[Model, Detection]:
    """The model with its whole history, and the search. The finished model is scored on `test`."""
    goal, references = model_stage(training, method), method.references
    (search,) = goal.needs
    if references.own:
        rivals: tuple[Stage, ...] = ()  # it may have been trained on any of the rows
    elif search.needs or (test is None and references.are_optional):
        rivals = search.needs
    else:
        rivals = references.stages(training, method.job)
    results = run_all([*rivals, goal], timer)
    model, detection = _finished(goal, results, method, timer), results[search]
    reference = best_reference(training, [results[each] for each in rivals]) if rivals else None
    with timer.stage("mains"), without_notes():
        has_interactions = any(len(term) > 1 for term in model.purification.terms)
        of_mains = _main_effect_scores(goal, detection, test) if has_interactions else {}
    with timer.stage("test"):
        return with_scores(model, training, test, reference, of_mains), detection


def fit_all_rows(
    whole: TrainingSet, fold: Fold, method: Method, timer: StageTimer
) -> tuple[Model, Detection]:
    """The model that `fit` gives for `whole`, with the scores of another fit on a `fold` of it.

    The two share nothing: the scores would see their test rows, or the model would see the fold.
    """
    with without_notes():
        scored, _ = fit(fold.training, method, timer, fold.test)
    goal = model_stage(whole, method)
    results, (search,) = run_all([goal], timer), goal.needs
    return with_scores_of(scored, _finished(goal, results, method, timer)), results[search]


def _finished(goal: Stage, results: dict[Stage, Any], method: Method, timer: StageTimer) -> Model:
    with timer.stage("purify"):
        rows = goal.training.all_rows
        model = with_scale_marked(with_means(results[goal], rows), rows)
        if model.baseline:
            note_disproportion(model, rows)
    chosen = {"choices": storable(vars(method.choices)), "plugins": storable(method.plugins)}
    return replace(model, history=replace(model.history, **chosen))


def _main_effect_scores(goal: Stage, detection: Detection, test: Rows | None) -> dict[str, Scores]:
    names = goal.inputs.keys() & {"backend", "theta", "monotone", "exclude"}
    inputs = {name: goal.inputs[name] for name in names}
    return score_main_effects(goal.training, goal.job, detection, test, **inputs)
