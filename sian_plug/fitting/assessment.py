"""How good a fitted model is, beside its main effects, its reference and a constant."""

from dataclasses import replace

import numpy as np

from sian_plug.contract.rows import Rows
from sian_plug.fitting.building import Built
from sian_plug.fitting.preparation.training_set import TrainingSet
from sian_plug.fitting.references import FittedReference
from sian_plug.fitting.scoring.calibration import check_of
from sian_plug.fitting.scoring.metrics import Scores, metrics
from sian_plug.model.additive import Model
from sian_plug.model.history import ScoredFit
from sian_plug.model.means import Outcomes, means_by_term
from sian_plug.plugging.guards import link_of


def with_means(built: Built, rows: Rows) -> Model:
    """The model with the means of the rows that it was built on."""
    model = built.model
    outcomes = Outcomes.of(built.link, rows, model.objective)
    mean, _ = outcomes.overall
    terms, features = model.purification.terms, model.schema.features
    means = means_by_term(terms, outcomes, rows, features, model.objective)
    return replace(model, history=replace(model.history, rows=rows.total, mean=mean), means=means)


def with_scores(
    model: Model,
    training: TrainingSet,
    test: Rows | None,
    reference: FittedReference | None,
    of_mains: dict[str, Scores],
) -> Model:
    """The model with all scores on the tuning rows and any test rows.

    `of_mains` is empty for a model that has only main effects, and so shares their scores.
    """
    objective, history, split = model.objective, model.history, training.split

    def rivals(learnt: Rows, held_out: Rows) -> dict[str, Scores]:
        links = {"constant": np.tile(objective.units(learnt).constant, (len(held_out), 1))}
        if reference:
            links["reference"] = link_of(reference.black_box, held_out.X, objective)
        return {name: metrics(link, held_out, objective) for name, link in links.items()}

    checks = dict(history.checks)
    scores = history.metrics | {"tuning_mains": history.metrics["tuning_model"]}
    scores |= {
        f"tuning_{name}": each for name, each in rivals(split.train, split.validation).items()
    }
    if test is not None:
        link = model.link(test.X)
        scores["model"] = scores["mains"] = metrics(link, test, objective)
        scores |= rivals(training.all_rows, test)
        checks["test"] = check_of(link, test, objective)
    name = reference.name if reference else ""
    history = replace(history, metrics=scores | of_mains, checks=checks, scored_reference=name)
    return replace(model, history=history)


def with_scores_of(scored: Model, model: Model) -> Model:
    """A model of all the rows, with the scores of a fit that never saw the test rows among them."""
    assert scored.history.rows
    history = replace(
        model.history,
        metrics=scored.history.metrics,
        checks=scored.history.checks,
        scored_reference=scored.history.scored_reference,
        scored_fit=ScoredFit(scored.history.rows, scored.history.mean, scored.objective.name),
    )
    return replace(model, history=history)
