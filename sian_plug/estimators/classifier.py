"""The estimator for classification."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from sian_plug.contract.errors import SianError
from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array
from sian_plug.estimators.base import SHARED_DOC, SIANEstimator, squeezed
from sian_plug.model.additive import Model
from sian_plug.tables.arguments import GivenLabels, labels_of
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.rows.design import Roles
from sian_plug.tables.rows.roles import ParsedTable, parse_table
from sian_plug.tables.rows.target import TargetCells


class SIANClassifier(ClassifierMixin, SIANEstimator):  # type: ignore[misc]
    __doc__ = f"""A sparse additive model of the classes' log-odds, with terms of up to K features.

{SHARED_DOC}
    classes_ : ndarray of shape (classes,)
        The sorted labels, in the type that they were given in.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from sian_plug import SIANClassifier
    >>> X = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (400, 3)), columns=["a", "b", "c"])
    >>> y = np.where(X.a + 3 * X.b * X.c > 0, "yes", "no")
    >>> model = SIANClassifier(reference="xgboost", backend="trees", K=2).fit(X, y)
    >>> ("b", "c") in model.terms_
    True
    >>> model.predict(pd.DataFrame(dict(a=[0.0, 0.0], b=[0.7, 0.7], c=[0.7, -0.7]))).tolist()
    ['yes', 'no']
    """

    def decision_function(self, X: Any, *, strict: bool = False) -> Array:
        """Return the link: the log-odds of the second class, or a logit for each of three or more.

        The shape is (rows,) or (rows, classes). `X` and `strict` are as in `predict`.
        """
        encoded = self._encode(X, strict)
        return squeezed(self.model_.link(encoded))

    def predict_proba(self, X: Any, *, strict: bool = False) -> Array:
        """Return the probability of each of `classes_`, as (rows, classes).

        `X` and `strict` are as in `predict`.
        """
        encoded = self._encode(X, strict)
        return self.model_.probabilities(encoded)

    def predict(self, X: Any, *, trials: Any = None, strict: bool = False) -> Array:
        """Predict the most probable class of each row.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            Named columns are matched by name, and those of an array by position.
        trials : array-like, number or str, optional
            For a model that was fitted with trials: a value for each row, one for all, or the name
            of a column of `X`. The default is the column that `fit` was given by name.
        strict : bool, default=False
            Whether missing values, labels and numbers unlike any in training raise `SianError`,
            instead of being logged.

        Returns
        -------
        ndarray of shape (rows,)
            Labels of the type that `fit` was given. With trials, the likeliest numbers of events.
        """
        parser = self._parser(X)
        chances = self.model_.probabilities(self.model_.encode(parser, strict))
        if (sizes := self._sizes(parser, "trials", self._trials(parser, trials))) is None:
            return np.asarray(self.classes_[chances.argmax(axis=1)])
        return np.asarray(np.ceil((sizes + 1) * chances[:, 1]) - 1).clip(0).astype(int)

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, counts: Any = None, trials: Any = None
    ) -> float:
        """Return the accuracy of the predictions. The arguments are read as in `fit`.

        A model that was fitted with trials is scored on every trial. It needs `trials` here too,
        unless `X` has the column that `fit` was given by name.
        """
        cells, rows, weights = self._to_score(X, y, sample_weight, counts, trials)
        predicted = self.predict(X, trials=None if cells.numbers is None else 1)[rows]
        if (shares := cells.numbers) is not None:
            return float(np.average(np.where(predicted, shares, 1 - shares), weights=weights))
        return float(accuracy_score(labels_of(cells.texts), predicted, sample_weight=weights))

    def _parse(
        self, X: Parser, y: Parser, roles: Roles, objective: Objective | None, may_identify: bool
    ) -> ParsedTable:
        if "exposure" in roles or objective:
            raise SianError("An objective and an exposure are for SIANRegressor.")
        return parse_table(X, self._target_cells(y, roles), roles, may_identify=may_identify)

    def _target_cells(self, y: Parser, roles: Roles) -> TargetCells:
        if "trials" in roles:
            return TargetCells.read(y, y.frame.columns[0], "regression")
        return GivenLabels(y.cells(y.frame.columns[0]), None)

    def _adopt(self, model: Model) -> Self:
        self.classes_ = np.array(model.target.classes, model.target.dtype)
        return super()._adopt(model)
