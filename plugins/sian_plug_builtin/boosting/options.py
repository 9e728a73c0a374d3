"""The options that the XGBoost plugins share."""

from dataclasses import dataclass
from typing import ClassVar

from sian_plug import bounded


@dataclass(frozen=True)
class BoostingOptions:
    """How trees are boosted."""

    imports: ClassVar[tuple[str, ...]] = ("xgboost",)

    rounds: int = bounded(1000, ge=1)  # at most
    depth: int = bounded(6, ge=1)
    learning_rate: float = bounded(0.08, gt=0, le=1)
    patience: int = bounded(60, ge=1)  # rounds without a better validation loss
    row_share: float = bounded(0.8, gt=0, le=1)  # of the rows, for each tree
    feature_share: float = bounded(0.7, gt=0, le=1)  # of the features, for each split
    leaf_penalty: float = bounded(1.0, ge=0)  # L2, in units of the loss's curvature
