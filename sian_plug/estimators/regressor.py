"""The estimator for regression."""

from __future__ import annotations

from typing import Any

from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from sian_plug.contract.errors import SianError
from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array
from sian_plug.estimators.base import SHARED_DOC, SIANEstimator
from sian_plug.tables.arguments import located
from sian_plug.tables.design import Roles, exposure_of
from sian_plug.tables.parsing import Parser
from sian_plug.tables.roles import ParsedTable, parse_table
from sian_plug.tables.target import TargetCells, require_log_link


class SIANRegressor(RegressorMixin, SIANEstimator):  # type: ignore[misc]
    __doc__ = f"""A sparse additive regression model, with terms of up to K features.

{SHARED_DOC}

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from sian_plug import SIANRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.uniform(-1, 1, (300, 3)), columns=["a", "b", "c"])
    >>> y = X.a + 3 * X.b * X.c + rng.normal(0, 0.1, 300)
    >>> model = SIANRegressor(reference="xgboost", backend="trees", K=2).fit(X, y)
    >>> model.terms_[:2]
    [('b', 'c'), ('a',)]
    >>> np.allclose(model.intercept_ + model.contributions(X).sum(axis=1), model.predict(X))
    True
    """

    def predict(self, X: Any, exposure: Any = None, *, strict: bool = False) -> Array:
        """Predict the expected target of each row.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            Named columns are matched by name, and those of an array by position.
        exposure : array-like or str, optional
            For a model with a log link, a value for each row or the name of a column of `X`. The
            default is the column that `fit` was given by name, or else one unit of exposure.
        strict : bool, default=False
            Whether missing values, labels and numbers unlike any in training raise `SianError`,
            instead of being logged.

        Returns
        -------
        ndarray of shape (rows,)
            The predictions, in the target's own units. After a fit with `trials`, they are the
            probabilities of an event in one trial.
        """
        parser = self._parser(X)
        encoded = self.model_.encode(parser, strict)
        if exposure is None:
            return self.model_.amounts(encoded, self.model_.exposure(parser))
        require_log_link(self.model_.target.loss)
        return self.model_.amounts(encoded, exposure_of(*located(parser, "exposure", exposure)))

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        exposure: Any = None,
        *,
        counts: Any = None,
        trials: Any = None,
    ) -> float:
        """Return the R² of the predictions. The arguments are read as in `fit`.

        A model that was fitted with an array of exposures needs `exposure` here too. One that was
        fitted with trials needs `trials`, unless `X` has the column that `fit` was given by name.
        Its R² is that of the rows' shares of events, weighted by their trials.
        """
        cells, rows, weights = self._to_score(X, y, sample_weight, counts, trials)
        target = self.model_.target
        if exposure is None and target.exposure_spelling and not target.exposure:
            raise SianError(
                "This model was fitted with an exposure for each row, so score needs `exposure` "
                "too. Without it, rates would be compared with amounts."
            )
        predicted = self.predict(X, exposure)[rows]
        return float(r2_score(cells.numbers, predicted, sample_weight=weights))

    def _parse(
        self, X: Parser, y: Parser, roles: Roles, objective: Objective | None, may_identify: bool
    ) -> ParsedTable:
        cells = self._target_cells(y, roles)
        return parse_table(
            X, cells, roles, task="regression", objective=objective, may_identify=may_identify
        )

    def _target_cells(self, y: Parser, roles: Roles) -> TargetCells:
        return TargetCells.read(y, y.frame.columns[0], "regression")
