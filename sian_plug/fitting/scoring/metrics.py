"""The metrics of predictions on held-out rows."""

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from sian_plug.contract.errors import SianError
from sian_plug.contract.families import SquaredError
from sian_plug.contract.hazards import Cox, RiskSets
from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array, Rows
from sian_plug.contract.scoring import Scores
from sian_plug.fitting.scoring.survival import concordance
from sian_plug.model.additive import class_probabilities


def metrics(link: Array, rows: Rows, objective: Objective) -> Scores:
    """The metrics by name. One that is undefined on these rows is None."""
    if isinstance(objective, Cox):
        return _of_times(link, rows)
    if not objective.has_classes:
        return _of_amounts(link, rows, objective)

    probabilities = class_probabilities(link, objective)
    codes = range(objective.outputs) if objective.outputs > 1 else [1]
    # One-vs-rest metrics, for each class that has both positive and negative rows.
    ranked = [code for code in codes if 0 < (rows.y == code).sum() < len(rows)]
    scores: dict[str, float | None] = {}
    for name, metric in (("auroc", roc_auc_score), ("auprc", average_precision_score)):
        each = [metric(rows.y == c, probabilities[:, c], sample_weight=rows.weight) for c in ranked]
        scores[name] = float(np.mean(each)) if each else None
    return {**scores, "log_loss": _finite(rows.mean(objective.row_losses(link, rows)))}


def _of_amounts(link: Array, rows: Rows, objective: Objective) -> Scores:
    """Any loss but the squared error is called the deviance."""
    mse = _finite(rows.mean((objective.mean(rows.offset + link)[:, 0] - rows.y) ** 2))
    varies = bool(np.ptp(rows.y))
    scores = {"mse": mse, "r2": 1 - mse / float(rows.variance(rows.y)) if varies else None}
    if isinstance(objective, SquaredError):
        return scores
    if not objective.domain(rows.y)[0].all():  # the training rows chose it, and had no such target
        return {"deviance": None, "d2": None, **scores}
    loss = _finite(rows.mean(objective.row_losses(link, rows)))
    null = float(rows.mean(objective.row_losses(objective.units(rows).constant, rows)))
    return {"deviance": loss, "d2": 1 - loss / null if varies and null > 0 else None, **scores}


def _of_times(link: Array, rows: Rows) -> Scores:
    """The loss is minus the log of the partial likelihood among these rows, for each event."""
    events = rows.mean(rows.y)
    loss = _finite(rows.mean(RiskSets(rows, link).losses) / events) if events else None
    return {"concordance": concordance(link, rows), "partial_log_loss": loss}


def _finite(loss: Array) -> float:
    if not np.isfinite(loss):
        raise SianError("The predictions are so far out that their loss is infinite.")
    return float(loss)
