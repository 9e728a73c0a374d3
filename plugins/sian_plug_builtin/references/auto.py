"""The default reference."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from sian_plug import BestReference


@dataclass(frozen=True)
class AutoReference(BestReference):
    """Takes the best of XGBoost, an MLP and, where the MLP clearly wins, NODE.

    Parameters
    ----------
    among : tuple of str, default=("xgboost", "mlp")
        The references to fit. The one with the lowest validation loss is probed, or the first if
        that one is not clearly better than a constant.
    then : tuple of str, default=("node",)
        References that are fitted only if the last of `among` clearly beats the others. Changing
        `among` drops this default.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(reference=AutoReference(among=("xgboost", "node")))
    """

    name = "auto"
    among: tuple[str, ...] = ("xgboost", "mlp")  # trees first: they do better on a faint signal
    then: tuple[str, ...] = ("node",)  # slower, and the most faithful to a smooth function

    def with_plugins(self, make: Callable[[str, Any], Any]) -> Self:
        """Drop the default `then` if the user has changed `among` and not `then`."""
        is_own_list = self.among != AutoReference.among and self.then == AutoReference.then
        return replace(self, then=()) if is_own_list else self
