"""The estimator of a class."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array
from sian_plug.estimators.base import SIANEstimator, squeezed
from sian_plug.model.additive import Model
from sian_plug.tables.arguments import (
    GivenLabels,
    labels_of,
)
from sian_plug.tables.parsing import Parser
from sian_plug.tables.roles import ParsedTable, Roles, parse_table
from sian_plug.tables.target import TargetCells


class SIANClassifier(ClassifierMixin, SIANEstimator):  # type: ignore[misc]
    """A sparse additive model of a class's log-odds, with terms of up to K features."""

    def decision_function(self, X: Any, *, strict: bool = False) -> Array:
        """The link: the second class's log-odds or, past two classes, a logit for each."""
        encoded = self._encode(X, strict)
        return squeezed(self.model_.link(encoded))

    def predict_proba(self, X: Any, *, strict: bool = False) -> Array:
        encoded = self._encode(X, strict)
        return self.model_.probabilities(encoded)

    def predict(self, X: Any, *, strict: bool = False) -> Array:
        """The likeliest class. `strict` refuses gaps, labels and numbers unlike any in training."""
        codes = self.predict_proba(X, strict=strict).argmax(axis=1)
        return np.asarray(self.classes_[codes])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, as in scikit-learn. The arguments are read as those of `fit` are."""
        cells, rows, weights = self._to_score(X, y, sample_weight)
        predicted = self.predict(X)[rows]
        return float(accuracy_score(labels_of(cells.texts), predicted, sample_weight=weights))

    def _parse(self, X: Parser, y: Parser, roles: Roles, may_identify: bool) -> ParsedTable:
        if "exposure" in roles or self.objective is not None:
            raise SianError("An objective and an exposure are for SIANRegressor.")
        return parse_table(X, self._target_cells(y), roles, may_identify=may_identify)

    def _target_cells(self, y: Parser) -> TargetCells:
        return GivenLabels(y.cells(y.frame.columns[0]), None)

    def _adopt(self, model: Model) -> Self:
        self.classes_ = np.array(model.target.classes, model.target.dtype)
        return super()._adopt(model)
