"""The scikit-learn estimators."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from sian_plug import pipeline
from sian_plug.archive import write_text
from sian_plug.effects import Effects
from sian_plug.errors import SianError
from sian_plug.interfaces import KINDS, Backend, BestReference, Detector, Heredity, Reference
from sian_plug.method import Choices, Plugins
from sian_plug.model import Model
from sian_plug.options import configure
from sian_plug.plots import Plottable
from sian_plug.problem import Array
from sian_plug.registry import installed
from sian_plug.stages import Stages
from sian_plug.storage import load_model, save_model
from sian_plug.tables.target import Target

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class _SIAN(Plottable, BaseEstimator):  # type: ignore[misc]
    """What the regressor and the classifier share; docs/python.md lists the parameters."""

    def __init__(
        self,
        *,
        detector: str | Detector = Choices.detector,
        heredity: str | Heredity = Choices.heredity,
        backend: str | Backend = Choices.backend,
        reference: str | Reference | BestReference = Choices.reference,
        K: int = Choices.K,
        tau: float | None = None,
        theta: float | None = None,
        max_terms: int | None = None,
        beam: int = Choices.beam,
        max_candidates: int = Choices.max_candidates,
        options: Mapping[str, Any] | None = None,
        device: str = Choices.device,
        random_state: int | np.random.RandomState | None = Choices.seed,
    ) -> None:
        self.detector = detector
        self.heredity = heredity
        self.backend = backend
        self.reference = reference
        self.K = K
        self.tau = tau
        self.theta = theta
        self.max_terms = max_terms
        self.beam = beam
        self.max_candidates = max_candidates
        self.options = options
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the interactions in `X`, a DataFrame or an array, and fit the additive model."""
        choices = self._choices()
        plugins = Plugins(installed(), choices.options)
        method = choices.resolve(plugins)
        plugins.note_unused()

        frame = _frame(X)
        if y is None:
            raise SianError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        weight = np.ones(len(frame)) if sample_weight is None else _weights(sample_weight)
        name = getattr(y, "name", None)
        values = column_or_1d(y, warn=True)
        check_consistent_length(frame, values, weight)
        if pd.isna(values).any():
            raise SianError("The target y has gaps (NaN). Leave those rows out.")
        target, encoded = self._target("y" if name is None else str(name), values)

        study = pipeline.prepare(frame, encoded, weight, target, method.job)
        model, _ = pipeline.fit(study, choices, method, Stages())
        return self._adopt(replace(model, schema=replace(model.schema, is_named=_has_names(X))))

    def contributions(self, X: Any) -> pd.DataFrame:
        """A column for each of `terms_` (and class, past two). With `intercept_`, the link."""
        encoded = self._encode(X)
        parts = self.model_.contributions(encoded)
        return parts.set_axis(X.index) if isinstance(X, pd.DataFrame) else parts

    def component(self, term: str | Sequence[str], X: Any) -> Array:
        """One term's contribution. A DataFrame needs only that term's columns."""
        found = self._effects().find(term)
        return _squeezed(
            self.model_.component(found, self.model_.schema.encode(self._named(X), found))
        )

    def plot_search(self, *, ax: Axes | None = None) -> Axes:
        """Draw the strengths of each order's terms, and which of them were kept."""
        from sian_plug.plots.overviews import draw_search

        return draw_search(self._effects(), self.model_.history.levels, ax)

    def plot_pruning(self, *, ax: Axes | None = None) -> Axes:
        """Draw the training and validation loss of pruning's short fits against their terms."""
        from sian_plug.plots.overviews import draw_pruning

        check_is_fitted(self)
        return draw_pruning(self.model_.history.path, ax)

    def report(self, path: str | PathLike[str]) -> None:
        """Write the page that `sian-plug report` does."""
        from sian_plug.report.model_page import model_page

        check_is_fitted(self)
        write_text(Path(path), model_page(self.model_))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to one file, which `load` and `sian-plug predict` read."""
        check_is_fitted(self)
        save_model(self.model_, Path(path), installed())

    def _effects(self) -> Effects:
        check_is_fitted(self)
        return Effects.of(self.model_)

    def _target(self, name: str, y: Array) -> tuple[Target, Array]:
        raise NotImplementedError

    def _choices(self) -> Choices:
        parameters = self.get_params(deep=False)
        seed = parameters.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        return Choices(**{**parameters, "seed": int(seed), "options": dict(self.options or {})})

    def _adopt(self, model: Model) -> Self:
        schema = model.schema
        self.model_ = model
        self.terms_ = [schema.names(each.term) for each in model.components]
        self.importances_ = np.array([each.importance for each in model.components])
        self.implied_ = np.array([each.implied for each in model.components])
        self.intercept_ = model.intercept if len(model.intercept) > 1 else float(model.intercept[0])
        self.candidates_ = {
            schema.names(term): strength
            for level in model.history.levels
            for term, strength in zip(level.terms, level.strengths, strict=True)
        }
        self.n_features_in_ = len(schema.columns)
        if schema.is_named:
            self.feature_names_in_ = np.array([c.name for c in schema.columns], dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def _named(self, X: Any) -> pd.DataFrame:
        """Columns are matched by name where both tables have names, and else by position."""
        frame, schema = _frame(X, fewest_rows=0), self.model_.schema
        names = [column.name for column in schema.columns]
        if _has_names(X) and (schema.is_named or set(frame.columns) & set(names)):
            return frame
        if frame.shape[1] != len(names):
            raise SianError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{len(names)} features as input."
            )
        return frame.set_axis(names, axis=1)

    def _encode(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.model_.encode(self._named(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags


class SIANRegressor(RegressorMixin, _SIAN):  # type: ignore[misc]
    """A sparse additive model of a number, with terms of up to K features."""

    def predict(self, X: Any) -> Array:
        encoded = self._encode(X)
        return self.model_.link(encoded)[:, 0]

    def _target(self, name: str, y: Array) -> tuple[Target, Array]:
        target = Target(name)
        return target, target.encode(pd.Series(y, name=name).infer_objects())


class SIANClassifier(ClassifierMixin, _SIAN):  # type: ignore[misc]
    """A sparse additive model of a class's log-odds, with terms of up to K features."""

    def decision_function(self, X: Any) -> Array:
        """The link: the second class's log-odds or, past two classes, a logit for each."""
        encoded = self._encode(X)
        return _squeezed(self.model_.link(encoded))

    def predict_proba(self, X: Any) -> Array:
        encoded = self._encode(X)
        return self.model_.probabilities(encoded)

    def predict(self, X: Any) -> Array:
        codes = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[codes])

    def _target(self, name: str, y: Array) -> tuple[Target, Array]:
        if y.dtype.kind == "f" and np.isinf(y).any():
            raise SianError("The target y holds an infinite value.")
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        return Target(name, tuple(classes.tolist())), codes.astype(float)

    def _adopt(self, model: Model) -> Self:
        self.classes_ = np.array(model.target.classes)
        return super()._adopt(model)


def load(path: str | PathLike[str]) -> SIANRegressor | SIANClassifier:
    """The fitted estimator in a file from `save` or `sian-plug run --save`."""
    model = load_model(Path(path), installed())
    parameters = {
        name: _rebuilt(choice) if name in KINDS else choice
        for name, choice in model.history.choices.items()
    }
    parameters["random_state"] = parameters.pop("seed")
    parameters["options"] = parameters["options"] or None
    return (SIANClassifier if model.target.classes else SIANRegressor)(**parameters)._adopt(model)


def _rebuilt(choice: str | dict[str, Any]) -> Any:
    """A stored plugin instance. Predicting doesn't need it, so its name will do if it is gone."""
    if isinstance(choice, str):
        return choice
    try:
        return configure(installed().get(choice["kind"], choice["name"])(), choice["options"])
    except SianError:
        return choice["name"]


def _has_names(X: Any) -> bool:
    return hasattr(X, "columns")


def _frame(X: Any, fewest_rows: int = 1) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X.set_axis([str(name) for name in X.columns], axis=1)
    if _has_names(X):
        return pd.DataFrame({name: np.asarray(X[name]) for name in X.columns})
    array = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=fewest_rows)
    return pd.DataFrame(array).infer_objects().add_prefix("x")


def _weights(sample_weight: Any) -> Array:
    weight = np.asarray(sample_weight, dtype=float)
    if weight.ndim != 1:
        raise SianError("sample_weight must hold one number for each row.")
    return weight


def _squeezed(values: Array) -> Array:
    return values[:, 0] if values.shape[1] == 1 else values
