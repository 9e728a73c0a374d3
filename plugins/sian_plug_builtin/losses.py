"""The loss by which the built-in plugins choose among their fits."""

from sian_plug import Array, Problem


def validation_loss(fit: Array, problem: Problem) -> float:
    """The mean loss of `fit` (rows, outputs), which holds no offset, on the validation rows."""
    return float(problem.validation.mean(problem.objective.row_losses(fit, problem.validation)))
