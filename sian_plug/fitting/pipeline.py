"""The pipeline, declared once: references, then the search, then the model.

`run`, `detect` and the estimators run these stages in one process. `compare` runs the same stages
in a process each, and shares them between its methods.
"""

from dataclasses import replace
from typing import Any

from sian_plug.contract.errors import without_notes
from sian_plug.contract.rows import Array, Rows
from sian_plug.fitting.assessment import Assessment
from sian_plug.fitting.building import Built, build_model, completed
from sian_plug.fitting.detection import Detection, detect_terms
from sian_plug.fitting.folds import Fold
from sian_plug.fitting.method import Method
from sian_plug.fitting.preparation.training_set import TrainingSet
from sian_plug.fitting.references import best_reference
from sian_plug.fitting.stage import Stage, run_all
from sian_plug.fitting.term_fit import fit_terms, main_effect_links
from sian_plug.fitting.timing import StageTimer
from sian_plug.model.additive import Model
from sian_plug.model.history import ScoredFit
from sian_plug.model.means import Outcomes
from sian_plug.plugging.options import storable


def search_stage(training: TrainingSet, method: Method) -> Stage:
    inputs = {"detector": method.detector, "heredity": method.heredity, "settings": method.search}
    needs = method.references.stages(training, method.job) if method.probes(training) else ()
    label = f"search by {method.detector.name}"
    return Stage(label, detect_terms, training, method.job, inputs, needs)


def model_stage(training: TrainingSet, method: Method, **more: Any) -> Stage:
    """`more` holds any further inputs of `build_model`."""
    inputs = {
        "selector": method.selector,
        "backend": method.backend,
        "max_terms": method.max_terms,
        "theta": method.search.theta,
        **method.constraints.located(training.schema, training.target),
        **more,
    }
    label = f"backend {method.backend.name} after {method.detector.name} and {method.selector.name}"
    needs = (search_stage(training, method),)
    return Stage(label, build_model, training, method.job, inputs, needs)


def detect(training: TrainingSet, method: Method, timer: StageTimer) -> Detection:
    goal = search_stage(training, method)
    return run_all([goal], timer)[goal]


def fit(
    training: TrainingSet,
    method: Method,
    timer: StageTimer,
    test: Rows | None = None,
    bases: tuple[tuple[int, float], ...] = (),
) -> tuple[Model, Detection]:
    """The finished model with its scores, and the search. `bases` fixes some base levels."""
    goal = model_stage(training, method, traces_path=True, bases=bases)
    built, detection, assessment = _run_and_assess(goal, method, timer, test)
    return _finished(built, training, method, timer, **vars(assessment)), detection


def fit_all_rows(
    whole: TrainingSet, fold: Fold, method: Method, timer: StageTimer
) -> tuple[Model, Detection]:
    """The model that `fit` gives for `whole`, with the scores of a first fit on a `fold` of it.

    The two share nothing: the scores would see their test rows, or the model would see the fold.
    """
    rows, objective = fold.training.all_rows, fold.training.target.objective
    with without_notes():  # the first fit is only scored, so it needs no purifying
        goal = replace(model_stage(fold.training, method), function=fit_terms)
        first, _, assessment = _run_and_assess(goal, method, timer, fold.test)
    mean, _ = Outcomes.of(first.training_link, rows, objective).overall
    history = vars(assessment) | {"scored_fit": ScoredFit(rows.total, mean, objective.name)}
    goal = model_stage(whole, method, traces_path=True)
    results = run_all([goal], timer)
    return _finished(results[goal], whole, method, timer, **history), results[goal.needs[0]]


def _run_and_assess(
    goal: Stage, method: Method, timer: StageTimer, test: Rows | None
) -> tuple[Any, Detection, Assessment]:
    """Run a stage that fits terms. Return its result, the search, and the fit's scores."""
    training, references, (search,) = goal.training, method.references, goal.needs
    if references.own:
        rivals: tuple[Stage, ...] = ()  # it may have been trained on any of the rows
    elif search.needs or (test is None and references.are_optional):
        rivals = search.needs
    else:  # it is only a yardstick, so the default's quickest will do
        rivals = references.stages(training, method.job)[: 1 if references.are_optional else None]
    results = run_all([*rivals, goal], timer)
    result, detection = results[goal], results[search]
    fit = result.fit if isinstance(result, Built) else result
    reference = best_reference(training, [results[each] for each in rivals]) if rivals else None
    mains: tuple[Array | None, Array | None] = None, None
    with timer.stage("mains"), without_notes():
        if any(len(term) > 1 for term in fit.selection.terms):
            inputs = {k: goal.inputs[k] for k in ("backend", "theta", "monotone", "exclude")}
            mains = main_effect_links(training, goal.job, detection, test, **inputs)
    with timer.stage("test"):
        return result, detection, Assessment.of(fit, training, test, reference, mains)


def _finished(
    built: Built, training: TrainingSet, method: Method, timer: StageTimer, **history: Any
) -> Model:
    """The complete model, with the user's choices and the given fields in its history."""
    with timer.stage("purify"):
        model = completed(built, training)
    history |= {"choices": storable(vars(method.choices)), "plugins": storable(method.plugins)}
    return replace(model, history=replace(model.history, **history))
