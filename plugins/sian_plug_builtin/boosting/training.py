"""Boosting under the core's objective, with early stopping."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sian_plug import Array, BlackBox, Job, Problem, TreeEnsemble, knot_rank, knots_of
from sian_plug_builtin.boosting.library import Booster, DMatrix
from sian_plug_builtin.boosting.options import BoostingOptions
from sian_plug_builtin.losses import validation_loss

BINS = 256
# By default XGBoost requires a total curvature of 1 in each leaf, which a small classification
# table can't supply. The requirement is lowered to this share of the row count, if that is less.
LEAF_SHARE = 0.01
SHRINKAGES = np.linspace(1, 0.05, 20).tolist()  # the factors to try on a black box's sum


@dataclass(frozen=True)
class Columns:
    """Picks features from `X` for XGBoost.

    XGBoost works in float32, which would merge the values of a column such as a timestamp and
    overflow on a huge one. Trees need only the order, so a number goes in as its rank among knots.
    A category in which the fit must be monotone goes in as a number too: the rank of its label.
    """

    positions: list[int]
    knots: list[Array | None]  # None for a category
    orders: list[list[int]] = field(default_factory=list)  # a position, and then its codes in order

    @classmethod
    def of(cls, problem: Problem, positions: Sequence[int]) -> "Columns":
        knots = [
            None if problem.features[j].is_category else knots_of(problem.train.X[:, j], BINS)
            for j in positions
        ]
        ordered = [each for each in problem.monotone if each.order and each.feature in positions]
        return cls(list(positions), knots, [[each.feature, *each.order] for each in ordered])

    def values(self, X: Array) -> Array:
        values = np.empty((len(X), len(self.positions)), dtype=np.float32)
        for column, (j, knots) in enumerate(zip(self.positions, self.knots, strict=True)):
            values[:, column] = X[:, j] if knots is None else np.rint(knot_rank(X[:, j], knots))
        for j, *order in self.orders:
            ranks = np.append(np.argsort(order), np.nan)  # the last is for missing values
            values[:, self.positions.index(j)] = ranks[np.nan_to_num(X[:, j], nan=-1).astype(int)]
        return values

    def matrix(self, X: Array, hidden: Sequence[int] = ()) -> DMatrix:
        """The `hidden` features are missing in every row, so that no tree can split on them."""
        ranked, columns = {j for j, *_ in self.orders}, zip(self.positions, self.knots, strict=True)
        kinds = ["c" if knots is None and j not in ranked else "q" for j, knots in columns]
        values = self.values(X)
        values[:, np.isin(self.positions, hidden)] = np.nan
        return DMatrix(values, feature_types=kinds, enable_categorical=True)


def boost(
    problem: Problem,
    columns: Columns,
    options: BoostingOptions,
    job: Job,
    fewest_rounds: int = 1,
    late: Sequence[int] = (),
    **parameters: Any,
) -> Booster:
    """The booster with the lowest validation loss on a standardized problem.

    The `late` features join once the others have stopped lowering that loss, or have had half of
    the rounds.
    """
    objective, train = problem.objective, problem.train
    # A short fit has fewer rounds, with a higher learning rate.
    haste = math.sqrt(job.effort)
    rounds, patience = math.ceil(options.rounds * job.effort), math.ceil(options.patience * haste)
    settings = {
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
    }
    # A row with a count weighs as many rows would, against the leaves' penalty and least weight.
    targets, weight = objective.targets(train.y), train.weight[:, None] * train.counts.mean()

    def extended(start: Booster | None, hidden: Sequence[int], end: int) -> Booster:
        train_matrix = columns.matrix(train.X, hidden)
        validation_matrix = columns.matrix(problem.validation.X)
        booster = Booster(settings, [train_matrix, validation_matrix], model_file=start)

        def fit_at(matrix: DMatrix) -> Array:
            return booster.predict(matrix, output_margin=True).reshape(-1, objective.outputs)

        kept = booster.num_boosted_rounds()
        best_loss = validation_loss(fit_at(validation_matrix), problem) if kept else math.inf
        for round_ in range(kept, end):
            link = train.offset + fit_at(train_matrix) if round_ else train.offset
            gradient, curvature = objective.gradient(link, targets), objective.curvature(link)
            booster.boost(train_matrix, round_, grad=weight * gradient, hess=weight * curvature)
            loss = validation_loss(fit_at(validation_matrix), problem)
            if loss < best_loss or round_ < fewest_rounds:
                best_loss, kept = loss, round_ + 1
            elif round_ + 1 - kept >= patience:
                break
            job.progress((round_ + 1) / rounds)
        return booster[:kept]

    return extended(extended(None, late, math.ceil(rounds / 2)) if late else None, (), rounds)


class BoostedTrees(BlackBox):
    """Fits unconstrained trees, and shrinks their sum to suit the validation rows."""

    def __init__(
        self, problem: Problem, options: BoostingOptions, job: Job, fewest_rounds: int = 1
    ) -> None:
        problem, units = problem.standardized()
        self._columns = Columns.of(problem, range(len(problem.features)))
        self._booster = boost(problem, self._columns, options, job, fewest_rounds)
        fit = self._margins(problem.validation.X)
        shrinkage = min(SHRINKAGES, key=lambda factor: validation_loss(factor * fit, problem))
        self._constant, self._scale = units.constant, units.scale * shrinkage
        self.trees = TreeEnsemble(self._booster, self._columns.matrix, self._scale)

    def predict(self, X: Array) -> Array:
        return self._constant + self._scale * self._margins(X).astype(float)

    def _margins(self, X: Array) -> Array:
        margins = self._booster.inplace_predict(self._columns.values(X), predict_type="margin")
        return margins.reshape(len(X), -1)
