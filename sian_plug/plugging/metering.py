"""Counts what a detector asks of its black box."""

from typing import Any

from sian_plug.contract.black_boxes import BlackBox
from sian_plug.contract.detection import Budget
from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array


class Metered(BlackBox):
    """A black box that charges each row to a budget, and is otherwise the one that it wraps."""

    def __init__(self, black_box: BlackBox, budget: Budget) -> None:
        self._black_box, self._budget = black_box, budget
        self.trees, self.weights = black_box.trees, black_box.weights

    def predict(self, X: Array) -> Array:
        self._charge(len(X))
        return self._black_box.predict(X)

    def gradients(self, X: Array) -> Array:
        self._charge(len(X))
        return self._black_box.gradients(X)

    def __getattr__(self, name: str) -> Any:
        # A detector may be written for one reference, and use members beyond the contract.
        if name == "_black_box":  # not set yet, while a copy is being made
            raise AttributeError(name)
        return getattr(self._black_box, name)

    def _charge(self, rows: int) -> None:
        budget = self._budget
        budget.spent += rows
        if budget.limit is not None and budget.spent > budget.limit:
            raise SianError(
                f"The detector takes a budget, but asked for {budget.spent:,} predictions, and "
                f"the budget is {budget.limit:,}. It must ask `evidence.budget.samples` first."
            )
