"""What the regressor and the classifier share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from sian_plug.contract.errors import SianError
from sian_plug.contract.interfaces import (
    Backend,
    BestReference,
    Detector,
    Heredity,
    Reference,
)
from sian_plug.contract.rows import Array
from sian_plug.estimators.scoring import require_scorable
from sian_plug.files.outputs import write_text
from sian_plug.fitting import pipeline
from sian_plug.fitting.method import Method
from sian_plug.fitting.preparation import prepare
from sian_plug.fitting.timing import StageTimer
from sian_plug.model.additive import Model
from sian_plug.model.storage import save_model
from sian_plug.plots.effects import Effects
from sian_plug.plots.plottable import Plottable
from sian_plug.plugging.choices import Choices
from sian_plug.plugging.maker import PluginMaker
from sian_plug.plugging.options import checked
from sian_plug.plugging.registry import installed
from sian_plug.tables.arguments import frame_of, has_names, located, target_of
from sian_plug.tables.design import Design
from sian_plug.tables.parsing import Parser
from sian_plug.tables.reading import DateOrder, DecimalMark, Kind, Percent, ReadOptions
from sian_plug.tables.roles import ParsedTable, Roles
from sian_plug.tables.target import TargetCells

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class SIANEstimator(Plottable, BaseEstimator):  # type: ignore[misc]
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
        plugins = PluginMaker(installed(), choices.options)
        method = Method.of(choices, plugins)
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
        named = [role for role, (owner, _) in roles.items() if owner is parser]
        if named and not has_names(X):
            raise SianError(f"An array's columns have no names, so give {min(named)} as values.")
        table = self._parse(parser, target_of(y, parser), roles, has_names(X))
        schema = replace(table.schema, is_named=has_names(X))
        training = prepare(table.rows_to_split, schema, table.target, method.job)
        return self._adopt(pipeline.fit(training, method, StageTimer())[0])

    def contributions(self, X: Any, *, strict: bool = False) -> pd.DataFrame:
        """A column for each of `terms_` (and class, past two). With `intercept_`, the link."""
        encoded = self._encode(X, strict)
        parts = self.model_.contributions(encoded)
        return parts.set_axis(X.index) if isinstance(X, pd.DataFrame) else parts

    def component(self, term: str | Sequence[str], X: Any) -> Array:
        """One term's contribution. A DataFrame needs only that term's columns."""
        found = self._effects().find(term)
        encoded = self.model_.encode(self._parser(X), only=found)
        return squeezed(self.model_.component(found, encoded))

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

    def _parse(self, X: Parser, y: Parser, roles: Roles, may_identify: bool) -> ParsedTable:
        raise NotImplementedError

    def _target_cells(self, y: Parser) -> TargetCells:
        raise NotImplementedError

    def _reading(self) -> ReadOptions:
        marks: Any = self.missing if is_list_like(self.missing) else [self.missing]
        kinds = checked("kinds", self.kinds, dict[Any, Kind] | None) or {}
        return ReadOptions(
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

    def _to_score(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[TargetCells, Array, Array | None]:
        """The targets that are no gap, with their rows and weights, read as in `fit`."""
        parser = self._parser(X)
        cells = self._target_cells(target_of(y, parser))
        given = (
            {} if sample_weight is None else {"weights": located(parser, "weights", sample_weight)}
        )
        design, rows = Design.read(given, cells.present("The table"))
        return cells[rows], rows, design.weights

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.input_tags.sparse = True
        return tags


def squeezed(values: Array) -> Array:
    return values[:, 0] if values.shape[1] == 1 else values
