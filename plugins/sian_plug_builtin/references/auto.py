"""The default reference."""

from dataclasses import dataclass

from sian_plug import BestReference


@dataclass(frozen=True)
class AutoReference(BestReference):
    """Fits an MLP and XGBoost, and takes the one with the lower validation loss."""

    name = "auto"
    among: tuple[str, ...] = ("xgboost", "mlp")  # trees first: they do better on a faint signal
