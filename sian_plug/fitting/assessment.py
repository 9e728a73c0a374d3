"""How good a fitted model is, beside its main effects, its reference and a constant."""

from dataclasses import dataclass, replace

import numpy as np

from sian_plug.contract.black_boxes import BlackBox
from sian_plug.contract.rows import Rows
from sian_plug.fitting.checks import check_of
from sian_plug.fitting.metrics import Scores, metrics
from sian_plug.fitting.preparation import TrainingSet
from sian_plug.model.additive import Model
from sian_plug.model.means import Outcomes, means_by_term
from sian_plug.plugging.guards import link_of


@dataclass(frozen=True)
class Assessor:
    model: Model
    mains: Model  # the same without its interactions, refitted
    # None for a user's own model, which may have been trained on any of the rows.
    reference: BlackBox | None
    training: TrainingSet

    def assessed(self, test: Rows | None) -> Model:
        """The model with its means, and with all scores on the tuning rows and any test rows."""
        model, rows = self.model, self.training.all_rows
        scores, checks = dict(model.history.metrics), dict(model.history.checks)
        if not self.training.small:  # whose model was fitted on its tuning rows from the start
            split = self.training.split
            tuning = self._rivals(split.train, split.tuning)
            tuning["mains"] = self.mains.history.metrics["tuning_model"]
            scores |= {f"tuning_{name}": each for name, each in tuning.items()}
        if test is not None:
            link = model.link(test.X)
            scores["model"] = metrics(link, test, model.objective)
            scores["mains"] = metrics(self.mains.link(test.X), test, model.objective)
            scores |= self._rivals(rows, test)
            checks["test"] = check_of(link, test, model.objective)
        outcomes = Outcomes.of(model.link(rows.X), rows, model.objective)
        mean, _ = outcomes.overall
        history = replace(model.history, metrics=scores, checks=checks, rows=rows.total, mean=mean)
        terms, features = model.purification.terms, model.schema.features
        means = means_by_term(terms, outcomes, rows, features, model.objective)
        return replace(model, history=history, means=means)

    def _rivals(self, learnt: Rows, held_out: Rows) -> dict[str, Scores]:
        objective = self.model.objective
        links = {"constant": np.tile(objective.units(learnt).constant, (len(held_out), 1))}
        if self.reference:
            links["reference"] = link_of(self.reference, held_out.X, objective)
        return {name: metrics(link, held_out, objective) for name, link in links.items()}
