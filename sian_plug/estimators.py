"""The scikit-learn estimators."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from sian_plug import pipeline
from sian_plug.effects import Effects
from sian_plug.errors import SianError
from sian_plug.interfaces import KINDS, Backend, BestReference, Detector, Heredity, Reference
from sian_plug.method import Choices, Plugins
from sian_plug.model import Model
from sian_plug.model_selection import require_scorable
from sian_plug.objectives import LogLink
from sian_plug.options import checked, configure
from sian_plug.outputs import write_text
from sian_plug.plots import Plottable
from sian_plug.problem import Array
from sian_plug.registry import installed
from sian_plug.stages import Stages
from sian_plug.storage import load_model, save_model
from sian_plug.tables.arguments import frame_of, has_names, labels_of, located, target_of
from sian_plug.tables.copies import with_copies_together
from sian_plug.tables.design import Design, Labelled, exposure_of
from sian_plug.tables.parsing import Parser
from sian_plug.tables.reading import DateOrder, DecimalMark, Kind, Percent, Reading
from sian_plug.tables.schema import Schema
from sian_plug.tables.target import Answers, Target, loss_for, require_log_link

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
        objective: str | None = None,
        kinds: Mapping[str, Kind] | None = None,
        decimal: DecimalMark | None = None,
        dates: DateOrder | None = None,
        percent: Percent | None = None,
        missing: Sequence[str | float] | None = None,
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
        self.objective = objective
        self.kinds = kinds
        self.decimal = decimal
        self.dates = dates
        self.percent = percent
        self.missing = missing
        self.device = device
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        exposure: Any = None,
    ) -> Self:
        """Find the interactions in `X`, a DataFrame or an array, and fit the additive model.

        Each of the last four is a value for each row, or the name of a column of `X`.
        """
        require_scorable(sample_weight, exposure)
        choices = self._choices()
        plugins = Plugins(installed(), choices.options)
        method = choices.resolve(plugins)
        plugins.note_unused()

        parser = Parser(frame_of(X), self._reading())
        if y is None:
            raise SianError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        given = {"weights": sample_weight, "exposure": exposure, "groups": groups, "time": time}
        roles = {
            role: located(parser, role, each) for role, each in given.items() if each is not None
        }
        serving = {role: name for role, (owner, name) in roles.items() if owner is parser}
        if serving and not has_names(X):
            raise SianError(f"An array's columns have no names, so give {min(serving)} as values.")
        unused = {name for role, name in serving.items() if role != "time"}
        names = [name for name in parser.frame.columns if name not in unused]
        schema, parsed = Schema.draft(parser, names, has_names(X))

        answers = self._answers(target_of(y, parser))
        design, rows = Design.read(roles, answers.present("The table"))
        target, encoded = self._target(answers[rows], "exposure" in roles)
        labelled = with_copies_together(Labelled(parsed.iloc[rows], encoded, design), schema)
        if "exposure" in roles:
            owner, name = roles["exposure"]
            spelling = owner.spellings[name]
            target = replace(target, exposure=serving.get("exposure"), exposure_spelling=spelling)
        schema = replace(schema, is_named=has_names(X))
        study = pipeline.prepare(labelled, schema, target, method.job)
        return self._adopt(pipeline.fit(study, choices, method, Stages())[0])

    def contributions(self, X: Any, *, strict: bool = False) -> pd.DataFrame:
        """A column for each of `terms_` (and class, past two). With `intercept_`, the link."""
        encoded = self._encode(X, strict)
        parts = self.model_.contributions(encoded)
        return parts.set_axis(X.index) if isinstance(X, pd.DataFrame) else parts

    def component(self, term: str | Sequence[str], X: Any) -> Array:
        """One term's contribution. A DataFrame needs only that term's columns."""
        found = self._effects().find(term)
        encoded = self.model_.encode(self._parser(X), only=found)
        return _squeezed(self.model_.component(found, encoded))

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

    def _answers(self, y: Parser) -> Answers:
        raise NotImplementedError

    def _target(self, answers: Answers, has_exposure: bool) -> tuple[Target, Array]:
        raise NotImplementedError

    def _reading(self) -> Reading:
        marks: Any = self.missing if is_list_like(self.missing) else [self.missing]
        kinds = checked("kinds", self.kinds, dict[Any, Kind] | None) or {}
        return Reading(
            {str(name): kind for name, kind in kinds.items()},
            checked("decimal", self.decimal, DecimalMark | None),
            checked("dates", self.dates, DateOrder | None),
            checked("percent", self.percent, Percent | None),
            [str(mark) for mark in marks if mark is not None],
        )

    def _choices(self) -> Choices:
        parameters = self.get_params(deep=False)
        for name in ("objective", "kinds", "decimal", "dates", "percent", "missing"):
            del parameters[name]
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

    def _parser(self, X: Any) -> Parser:
        """Columns are matched by name where both tables have names, and else by position."""
        check_is_fitted(self)
        frame, schema = frame_of(X, fewest_rows=0), self.model_.schema
        names = [column.name for column in schema.columns]
        if not (has_names(X) and (schema.is_named or set(frame.columns) & set(names))):
            if frame.shape[1] != len(names):
                raise SianError(
                    f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{len(names)} features as input."
                )
            frame = frame.set_axis(names, axis=1)
        return self.model_.parser(frame, self._reading())

    def _encode(self, X: Any, strict: bool = False) -> Array:
        parser = self._parser(X)
        return self.model_.encode(parser, strict)

    def _to_score(self, X: Any, y: Any, sample_weight: Any) -> tuple[Answers, Array, Array | None]:
        """The targets that are no gap, with their rows and weights, read as in `fit`."""
        parser = self._parser(X)
        answers = self._answers(target_of(y, parser))
        given = (
            {} if sample_weight is None else {"weights": located(parser, "weights", sample_weight)}
        )
        design, rows = Design.read(given, answers.present("The table"))
        return answers[rows], rows, design.weights

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.input_tags.sparse = True
        return tags


class SIANRegressor(RegressorMixin, _SIAN):  # type: ignore[misc]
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
        answers, rows, weights = self._to_score(X, y, sample_weight)
        target = self.model_.target
        if exposure is None and target.exposure_spelling and not target.exposure:
            raise SianError(
                "This model was fitted with an exposure for each row, so score needs `exposure` "
                "too. Without it, rates would be compared with amounts."
            )
        predicted = self.predict(X, exposure)[rows]
        return float(r2_score(answers.numbers, predicted, sample_weight=weights))

    def _answers(self, y: Parser) -> Answers:
        return Answers.read(y, y.frame.columns[0], "regression")

    def _target(self, answers: Answers, has_exposure: bool) -> tuple[Target, Array]:
        target = Target(answers.texts.name, loss=loss_for(self.objective, has_exposure))
        return target, target.encode(answers)


class SIANClassifier(ClassifierMixin, _SIAN):  # type: ignore[misc]
    """A sparse additive model of a class's log-odds, with terms of up to K features."""

    def decision_function(self, X: Any, *, strict: bool = False) -> Array:
        """The link: the second class's log-odds or, past two classes, a logit for each."""
        encoded = self._encode(X, strict)
        return _squeezed(self.model_.link(encoded))

    def predict_proba(self, X: Any, *, strict: bool = False) -> Array:
        encoded = self._encode(X, strict)
        return self.model_.probabilities(encoded)

    def predict(self, X: Any, *, strict: bool = False) -> Array:
        """The likeliest class. `strict` refuses gaps, labels and numbers unlike any in training."""
        codes = self.predict_proba(X, strict=strict).argmax(axis=1)
        return np.asarray(self.classes_[codes])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, as in scikit-learn. The arguments are read as those of `fit` are."""
        answers, rows, weights = self._to_score(X, y, sample_weight)
        predicted = self.predict(X)[rows]
        return float(accuracy_score(labels_of(answers.texts), predicted, sample_weight=weights))

    def _answers(self, y: Parser) -> Answers:
        return Answers(y.cells(y.frame.columns[0]), None)  # labels come back as they were given

    def _target(self, answers: Answers, has_exposure: bool) -> tuple[Target, Array]:
        if has_exposure or self.objective is not None:
            raise SianError("An objective and an exposure are for SIANRegressor.")
        y = labels_of(answers.texts)
        classes, codes = np.unique(y, return_inverse=True)
        target = Target(answers.texts.name, tuple(classes.tolist()), dtype=y.dtype.str)
        return target, codes.astype(float)

    def _adopt(self, model: Model) -> Self:
        self.classes_ = np.array(model.target.classes, model.target.dtype)
        return super()._adopt(model)


def load(path: str | PathLike[str]) -> SIANRegressor | SIANClassifier:
    """The fitted estimator in a file from `save` or `sian-plug run --save`."""
    model = load_model(Path(path), installed())
    parameters = {
        name: _rebuilt(choice) if name in KINDS else choice
        for name, choice in vars(Choices(**model.history.choices)).items()
    }
    parameters["random_state"] = parameters.pop("seed")
    parameters["options"] = parameters["options"] or None
    if isinstance(model.objective, LogLink):
        parameters["objective"] = model.objective.name
    parameters["missing"] = list(model.schema.missing) or None
    return (SIANClassifier if model.target.classes else SIANRegressor)(**parameters)._adopt(model)


def _rebuilt(choice: Any) -> Any:
    """A stored plugin instance. Predicting doesn't need it, so its name will do if it is gone."""
    if isinstance(choice, list):
        return [_rebuilt(each) for each in choice]
    if not isinstance(choice, dict) or choice.keys() != {"kind", "name", "options"}:
        return choice
    try:
        options = {name: _rebuilt(value) for name, value in choice["options"].items()}
        return configure(installed().get(choice["kind"], choice["name"])(), options)
    except SianError:
        return choice["name"]


def _squeezed(values: Array) -> Array:
    return values[:, 0] if values.shape[1] == 1 else values
