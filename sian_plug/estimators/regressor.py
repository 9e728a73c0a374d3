"""The estimator for regression."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array
from sian_plug.estimators.base import SIANEstimator
from sian_plug.estimators.fitted import given_sizes, indexed_like
from sian_plug.estimators.parameters import SHARED_DOC
from sian_plug.tables.rows.target import require_log_link

NEEDS_EXPOSURE = (
    "This model was fitted with an exposure for each row, so new rows need `exposure` too. For "
    "rates, give exposure=1. To cross-validate, make it a column of X and give `fit` its name."
)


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

    def predict(
        self, X: Any, exposure: Any = None, *, trials: Any = None, strict: bool = False
    ) -> Array:
        """Predict the expected target of each row.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            Named columns are matched by name, and those of an array by position.
        exposure : array-like, number or str, optional
            For a model with a log link: a value for each row, one for all, or the name of a column
            of `X`. The default is the column that `fit` was given by name. If `fit` was given
            values, it is required, and 1 gives the rates.
        trials : array-like, number or str, optional
            The same for a model that was fitted with trials. 1 gives the probabilities.
        strict : bool, default=False
            Whether missing values, labels and numbers unlike any in training raise `SianError`,
            instead of being logged.

        Returns
        -------
        ndarray of shape (rows,)
            The predictions, in the target's own units.
        """
        parser, model = self._parser(X), self.model_
        encoded = model.encode(parser, strict)
        if exposure is not None:
            require_log_link(model.target.loss)
        elif model.target.needs_exposure:
            raise SianError(NEEDS_EXPOSURE)
        sizes = given_sizes(parser, "exposure", exposure)
        amounts = model.amounts(encoded, model.exposure(parser) if sizes is None else sizes)
        sizes = given_sizes(parser, "trials", self._trials(parser, trials))
        return amounts if sizes is None else amounts * sizes

    def predict_interval(
        self, X: Any, level: float = 0.9, exposure: Any = None, *, strict: bool = False
    ) -> pd.DataFrame:
        """Return limits for each row's own target, which hold for a share `level` of new rows.

        The columns `low` and `high` are in the target's own units. They are calibrated on rows that
        the fit didn't see, and their width follows the prediction. The other arguments are as in
        `predict`.
        """
        self._model.interval(np.zeros(0), level)  # refuses a model of trials before it asks for any
        return indexed_like(
            X, self._model.interval(self.predict(X, exposure, strict=strict), level)
        )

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

        `exposure` and `trials` are needed where `predict` needs them. With trials, the R² is that
        of the rows' shares of events, weighted by their trials.
        """
        cells, rows, weights = self._weighted_targets(X, y, sample_weight, counts, trials)
        target = self.model_.target
        if exposure is None and target.exposure_spelling and not target.exposure:
            raise SianError(NEEDS_EXPOSURE)  # an older model predicts rates without one
        predicted = self.predict(X, exposure, trials=1 if target.is_share else None)[rows]
        return float(r2_score(cells.numbers, predicted, sample_weight=weights))
