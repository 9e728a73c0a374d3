"""The estimator for classification."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array
from sian_plug.estimators.base import SIANEstimator
from sian_plug.estimators.fitted import given_sizes, squeezed
from sian_plug.estimators.parameters import SHARED_DOC
from sian_plug.model.additive import Model
from sian_plug.plugging.choices import is_auto
from sian_plug.tables.arguments import GivenLabels, labels_of
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.rows.design import Roles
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

    _task = None

    def decision_function(self, X: Any, *, strict: bool = False) -> Array:
        """Return the link: the log-odds of the second class, or a logit for each of three or more.

        The shape is (rows,) or (rows, classes). `X` and `strict` are as in `predict`.
        """
        return squeezed(self._model.link(self._encode(X, strict)))

    def predict_proba(self, X: Any, *, strict: bool = False) -> Array:
        """Return the probability of each of `classes_`, as (rows, classes).

        `X` and `strict` are as in `predict`.
        """
        return self._model.probabilities(self._encode(X, strict))

    def predict(self, X: Any, *, trials: Any = None, strict: bool = False) -> Array:
        """Predict the most probable class of each row, in the type that `fit` was given.

        A model that was fitted with trials predicts the most probable number of events. The
        arguments are as in `SIANRegressor.predict`.
        """
        parser = self._parser(X)
        chances = self.model_.probabilities(self.model_.encode(parser, strict))
        if (sizes := given_sizes(parser, "trials", self._trials(parser, trials))) is None:
            return np.asarray(self.classes_[chances.argmax(axis=1)])
        return np.asarray(np.ceil((sizes + 1) * chances[:, 1]) - 1).clip(0).astype(int)

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, counts: Any = None, trials: Any = None
    ) -> float:
        """Return the accuracy of the predictions. The arguments are read as in `fit`.

        A model that was fitted with trials is scored on every trial. It needs `trials` here too,
        unless `X` has the column that `fit` was given by name.
        """
        cells, rows, weights = self._weighted_targets(X, y, sample_weight, counts, trials)
        predicted = self.predict(X, trials=None if cells.numbers is None else 1)[rows]
        if (shares := cells.numbers) is not None:
            return float(np.average(np.where(predicted, shares, 1 - shares), weights=weights))
        return float(accuracy_score(labels_of(cells.texts), predicted, sample_weight=weights))

    def _target_cells(self, y: Parser, roles: Roles) -> TargetCells:
        if "exposure" in roles or not is_auto(self.objective):
            raise SianError("An objective and an exposure are for SIANRegressor.")
        if "trials" in roles:
            return super()._target_cells(y, roles)
        return GivenLabels(y.cells(y.frame.columns[0]), None)

    def _adopt(self, model: Model) -> Self:
        self.classes_ = np.array(model.target.classes, model.target.dtype)
        return super()._adopt(model)
