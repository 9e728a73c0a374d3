"""The estimator of a number."""

from __future__ import annotations

from typing import Any

from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array
from sian_plug.estimators.base import SIANEstimator
from sian_plug.tables.arguments import (
    located,
)
from sian_plug.tables.design import exposure_of
from sian_plug.tables.parsing import Parser
from sian_plug.tables.roles import ParsedTable, Roles, parse_table
from sian_plug.tables.target import TargetCells, require_log_link


class SIANRegressor(RegressorMixin, SIANEstimator):  # type: ignore[misc]
    """A sparse additive model of a number, with terms of up to K features."""

    def predict(self, X: Any, exposure: Any = None, *, strict: bool = False) -> Array:
        """The expected target. `exposure` replaces the column that `fit` was given, if any.

        With neither, a model with a log link predicts for one unit of exposure. `strict` refuses
        gaps, labels and numbers that are unlike any in training.
        """
        parser = self._parser(X)
        encoded = self.model_.encode(parser, strict)
        if exposure is None:
            return self.model_.amounts(encoded, self.model_.exposure(parser))
        require_log_link(self.model_.target.loss)
        return self.model_.amounts(encoded, exposure_of(*located(parser, "exposure", exposure)))

    def score(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> float:
        """R², as in scikit-learn. The arguments are read as those of `fit` are."""
        cells, rows, weights = self._to_score(X, y, sample_weight)
        target = self.model_.target
        if exposure is None and target.exposure_spelling and not target.exposure:
            raise SianError(
                "This model was fitted with an exposure for each row, so score needs `exposure` "
                "too. Without it, rates would be compared with amounts."
            )
        predicted = self.predict(X, exposure)[rows]
        return float(r2_score(cells.numbers, predicted, sample_weight=weights))

    def _parse(self, X: Parser, y: Parser, roles: Roles, may_identify: bool) -> ParsedTable:
        cells, objective = self._target_cells(y), self.objective
        return parse_table(
            X, cells, roles, task="regression", objective=objective, may_identify=may_identify
        )

    def _target_cells(self, y: Parser) -> TargetCells:
        return TargetCells.read(y, y.frame.columns[0], "regression")
