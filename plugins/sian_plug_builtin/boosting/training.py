"""Boosting under the core's objective, with early stopping."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sian_plug import Array, Job, Problem, Rows, knot_rank, knots_of
from sian_plug_builtin.boosting.library import Booster, DMatrix
from sian_plug_builtin.boosting.options import BoostingOptions

BINS = 256
# By default XGBoost requires a total curvature of 1 in each leaf, which a small classification
# table can't supply. The requirement is lowered to this share of the row count, if that is less.
LEAF_SHARE = 0.01


@dataclass(frozen=True)
class Columns:
    """Picks features from `X` for XGBoost.

    XGBoost works in float32, which would merge the values of a column such as a timestamp and
    overflow on a huge one. Trees need only the order, so a number goes in as its rank among knots.
    """

    positions: list[int]
    knots: list[Array | None]  # None for a category

    @classmethod
    def of(cls, problem: Problem, positions: Sequence[int]) -> "Columns":
        knots = [
            None if problem.features[j].is_category else knots_of(problem.train.X[:, j], BINS)
            for j in positions
        ]
        return cls(list(positions), knots)

    def values(self, X: Array) -> Array:
        values = np.empty((len(X), len(self.positions)), dtype=np.float32)
        for column, (j, knots) in enumerate(zip(self.positions, self.knots, strict=True)):
            values[:, column] = X[:, j] if knots is None else np.rint(knot_rank(X[:, j], knots))
        return values

    def matrix(self, X: Array) -> DMatrix:
        kinds = ["c" if knots is None else "q" for knots in self.knots]
        return DMatrix(self.values(X), feature_types=kinds, enable_categorical=True)


def boost(
    problem: Problem,
    columns: Columns,
    options: BoostingOptions,
    job: Job,
    fewest_rounds: int = 1,
    **parameters: Any,
) -> Booster:
    """The booster with the lowest validation loss on a standardized problem."""
    objective, train, validation = problem.objective, problem.train, problem.validation
    train_matrix, validation_matrix = columns.matrix(train.X), columns.matrix(validation.X)
    # A short fit has fewer rounds, with a higher learning rate.
    haste = math.sqrt(job.effort)
    rounds, patience = math.ceil(options.rounds * job.effort), math.ceil(options.patience * haste)
    booster = Booster(
        {
            "num_class": objective.outputs if objective.outputs > 1 else 0,
            "objective": "multi:softmax" if objective.outputs > 1 else "reg:squarederror",
            "base_score": 0,
            "max_bin": BINS,
            "max_delta_step": objective.longest_step or 0,
            "min_child_weight": min(1, LEAF_SHARE * len(train)),
            "max_depth": options.depth,
            "learning_rate": min(1, options.learning_rate / haste),
            "subsample": options.row_share,
            "colsample_bynode": options.feature_share,
            "lambda": options.leaf_penalty * haste,
            "seed": job.seed,
            **parameters,
        },
        [train_matrix, validation_matrix],
    )

    def fit_at(matrix: DMatrix, rows: Rows) -> Array:
        return booster.predict(matrix, output_margin=True).reshape(rows.offset.shape)

    targets, weight = objective.targets(train.y), train.weight[:, None]
    link = train.offset
    best_loss, best_round = math.inf, 0
    for round_ in range(rounds):
        gradient, curvature = objective.gradient(link, targets), objective.curvature(link)
        booster.boost(train_matrix, round_, grad=weight * gradient, hess=weight * curvature)
        link = train.offset + fit_at(train_matrix, train)
        losses = objective.row_losses(fit_at(validation_matrix, validation), validation)
        loss = float(validation.mean(losses))
        if loss < best_loss or round_ < fewest_rounds:
            best_loss, best_round = loss, round_
        elif round_ - best_round >= patience:
            break
        job.progress((round_ + 1) / rounds)
    return booster[: best_round + 1]
