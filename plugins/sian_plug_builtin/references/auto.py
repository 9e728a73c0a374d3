"""The default reference."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from sian_plug import BestReference


@dataclass(frozen=True)
class AutoReference(BestReference):
    """Takes the best of XGBoost, an MLP and, where the MLP clearly wins, NODE."""

    name = "auto"
    among: tuple[str, ...] = ("xgboost", "mlp")  # trees first: they do better on a faint signal
    then: tuple[str, ...] = ("node",)  # slower, and the most faithful to a smooth function

    def with_plugins(self, make: Callable[[str, Any], Any]) -> Self:
        """Whoever names the references gets those alone, unless they name reserves too."""
        is_own_list = self.among != AutoReference.among and self.then == AutoReference.then
        return replace(self, then=()) if is_own_list else self
