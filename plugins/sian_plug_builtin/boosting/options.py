"""The options that the XGBoost plugins share."""

from dataclasses import dataclass
from typing import ClassVar

from sian_plug import bounded


@dataclass(frozen=True)
class BoostingOptions:
    """The options that the XGBoost plugins share.

    Parameters
    ----------
    rounds : int, default=1000
        The most boosting rounds.
    depth : int, default=6
        The greatest depth of a tree.
    learning_rate : float, default=0.08
        The factor on each tree.
    patience : int, default=60
        Boosting stops after this many rounds without a better validation loss.
    row_share : float, default=0.8
        The share of the rows that is drawn for each tree.
    feature_share : float, default=0.7
        The share of the features that is drawn for each split.
    leaf_penalty : float, default=1.0
        The L2 penalty on the leaves' values, in units of the loss's curvature.
    """

    imports: ClassVar[tuple[str, ...]] = ("xgboost",)

    rounds: int = bounded(1000, ge=1)
    depth: int = bounded(6, ge=1)
    learning_rate: float = bounded(0.08, gt=0, le=1)
    patience: int = bounded(60, ge=1)
    row_share: float = bounded(0.8, gt=0, le=1)
    feature_share: float = bounded(0.7, gt=0, le=1)
    leaf_penalty: float = bounded(1.0, ge=0)
