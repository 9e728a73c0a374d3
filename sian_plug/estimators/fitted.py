"""What every fitted estimator offers: its attributes, terms, contrasts, plots and files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from sian_plug.api import keywords
from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array
from sian_plug.estimators.parameters import Parameters
from sian_plug.files.outputs import require_page_name, write_text
from sian_plug.fitting.records import records_of_tests
from sian_plug.model.additive import Model
from sian_plug.model.contrasts import Contrast, contrast_of
from sian_plug.model.storage.format import save_model
from sian_plug.plots.plottable import Plottable
from sian_plug.plots.views.effects import Effects
from sian_plug.plugging.registry import installed
from sian_plug.tables.arguments import frame_of, has_names, located
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.rows.design import sizes_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TESTS = {"features": object, "p_value": float, "raw_p_value": float, "shown": bool}  # of `tests_`


class FittedEstimator(Plottable, Parameters):
    """The methods that read a fitted model, whatever its task."""

    def contributions(self, X: Any, *, strict: bool = False) -> pd.DataFrame:
        """Return each term's contribution to the link. With `intercept_`, they sum to the link.

        There is a column for each of `terms_`, named like "a × b". With three classes or more, the
        columns are (term, class). `X` and `strict` are as in `predict`.
        """
        return indexed_like(X, self._model.contributions(self._encode(X, strict)))

    def component(self, term: str | Sequence[str], X: Any) -> Array:
        """Return the contribution of one term.

        Parameters
        ----------
        term : str or sequence of str
            The names of the term's features in any order, or its label, such as "a × b".
        X : DataFrame or array of shape (rows, features)
            A DataFrame needs only the term's own columns.

        Returns
        -------
        ndarray of shape (rows,) or (rows, classes)
            The second shape is for three classes or more.
        """
        model, found = self._model, self._effects().find(term)
        return squeezed(model.component(found, model.encode(self._parser(X), only=found)))

    def band(self, term: str | Sequence[str], X: Any, level: float = 0.95) -> pd.DataFrame:
        """Return pointwise confidence intervals around `component`, for a main effect or a pair.

        The columns are `low` and `high` or, with three classes or more, (bound, class). Of the
        built-in backends only "spline" gives bands; for the others this raises `SianError`.
        """
        model, found = self._model, self._effects().find(term)
        bounds = model.band(found, model.encode(self._parser(X), only=found), level)
        columns = pd.Index(["low", "high"])
        if model.objective.outputs > 1:
            columns = pd.MultiIndex.from_product([columns, model.target.classes])
        return indexed_like(X, pd.DataFrame(np.hstack(bounds), columns=columns))

    def contrast(
        self,
        X: Any,
        feature: str,
        change: tuple[Any, Any],
        by: str | None = None,
        *,
        cuts: Sequence[float] | None = None,
        level: float = 0.95,
        sample_weight: Any = None,
    ) -> pd.DataFrame:
        """Return the effect of moving one feature between two values, averaged over `X`.

        It goes through every term that holds the feature, and is not shrunk.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            The rows to average over. Their other features stay as they are.
        feature : str
            The name of the feature to change.
        change : tuple of two values
            The number or label to move from, and the one to move to.
        by : str, optional
            A feature or another column of `X`, each of whose labels or ranges gets its own effect.
        cuts : list of float, optional
            Where the ranges of `by` begin. A number of over eight values is otherwise cut at its
            quartiles.
        level : float, default=0.95
            The confidence level, between 0 and 1.
        sample_weight : array-like or str, optional
            The rows' weights or counts in the average, or the name of their column.

        Returns
        -------
        pandas.DataFrame
            Any subgroup, and with three classes or more the `class`. Then `estimate`, `low` and
            `high` on the scale of the link, `p_value` and `rows`. Where effects multiply, `ratio`,
            `ratio_low` and `ratio_high` follow. Only the backend "spline" gives intervals.
        """
        return self._contrast(X, feature, change, by, cuts, level, sample_weight).table

    def plot_contrast(
        self,
        X: Any,
        feature: str,
        change: tuple[Any, Any],
        by: str | None = None,
        *,
        cuts: Sequence[float] | None = None,
        level: float = 0.95,
        sample_weight: Any = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw `contrast`, which has the same arguments, as a forest plot.

        The plot goes into `ax`, or else into a new figure. Its `Axes` is returned.
        """
        from sian_plug.plots.forest import draw_forest

        found = self._contrast(X, feature, change, by, cuts, level, sample_weight)
        return draw_forest(found, self._effects(), ax)

    def plot_search(self, *, ax: Axes | None = None) -> Axes:
        """Draw the strengths of each order's terms, and which of them were kept.

        The plot goes into `ax`, or else into a new figure. Its `Axes` is returned.
        """
        from sian_plug.plots.history_charts import search_chart
        from sian_plug.plots.painter import paint

        return paint(search_chart(self._effects(), self._model.history.levels), ax)

    def plot_pruning(self, *, ax: Axes | None = None) -> Axes:
        """Draw the training and validation loss against the number of terms.

        The plot goes into `ax`, or else into a new figure. Its `Axes` is returned.
        """
        from sian_plug.plots.history_charts import path_chart
        from sian_plug.plots.painter import paint

        return paint(path_chart(self._model.history.path, len(self.terms_)), ax)

    def report(self, path: str | PathLike[str]) -> None:
        """Write a self-contained HTML report of the model to `path`, as `sian-plug report` does."""
        from sian_plug.report.model.page import model_page

        require_page_name(Path(path))
        write_text(Path(path), model_page(self._model))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to one file, which `load` and `sian-plug predict` read."""
        save_model(self._model, Path(path), installed())

    def export(
        self,
        path: str | PathLike[str],
        *,
        dialect: str | None = None,
        table: str | None = None,
        keep: str | Sequence[str] = (),
        base: Mapping[str, Any] | None = None,
    ) -> None:
        """Write a `spline` model as rating tables, as a SQL query or as JSON.

        Parameters
        ----------
        path : str or path-like
            The file. Its name must end in .xlsx, .sql or .json.
        dialect : {"sqlite", "duckdb", "postgres"}, optional
            For SQL, the database. None means SQLite.
        table : str, optional
            For SQL, the table that holds the rows. None means "data".
        keep : str or list of str, default=()
            For SQL, columns to copy into the result, such as a key.
        base : dict, optional
            The base levels of some features, such as `{"region": "North"}`. The workbook's ratios
            and differences are taken against them.
        """
        from sian_plug.export.writing import export_model

        export_model(self._model, path, dialect, table, keep, base)

    @property
    def _model(self) -> Model:
        check_is_fitted(self)
        return self.model_

    def _adopt(self, model: Model) -> Self:
        """Set the fitted attributes."""
        schema = model.schema
        self.model_, self.objective_ = model, model.objective.name
        self.terms_ = [schema.names(each.term) for each in model.components]
        self.importances_ = np.array([each.importance for each in model.components])
        self.implied_ = np.array([each.implied for each in model.components])
        self.evidence_ = np.array([each.evidence for each in model.components])
        self.p_values_ = np.array([each.p_value for each in model.components], dtype=float)
        self.of_scale_ = np.array([each.of_scale for each in model.components])
        self.tests_ = pd.DataFrame(records_of_tests(model), columns=[*TESTS]).astype(TESTS)
        self.intercept_ = model.intercept if len(model.intercept) > 1 else float(model.intercept[0])
        self.candidates_ = {
            schema.names(term): strength
            for ranked in model.history.levels
            for term, strength in zip(ranked.terms, ranked.strengths, strict=True)
        }
        self.n_features_in_ = len(schema.columns)
        if schema.is_named:
            self.feature_names_in_ = np.array([c.name for c in schema.columns], dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def _parser(self, X: Any) -> Parser:
        """A parser for `X`. Columns match by name if both tables have names, else by position."""
        schema, frame = self._model.schema, frame_of(X, fewest_rows=0)
        names = [column.name for column in schema.columns]
        if not (has_names(X) and (schema.is_named or set(frame.columns) & set(names))):
            if frame.shape[1] != len(names):
                raise SianError(
                    f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{len(names)} features as input."
                )
            frame = frame.set_axis(names, axis=1)
        return self.model_.parser(frame, keywords.reading(vars(self)))

    def _encode(self, X: Any, strict: bool = False) -> Array:
        return self._model.encode(self._parser(X), strict)

    def _effects(self) -> Effects:
        return Effects.of(self._model)

    def _contrast(
        self, X: Any, feature: str, change: Any, by: Any, cuts: Any, level: float, weights: Any
    ) -> Contrast:
        parser = self._parser(X)
        by, sizes = None if by is None else str(by), given_sizes(parser, "weights", weights)
        return contrast_of(self._model, parser, feature, change, by, cuts, level, sizes)

    def _repr_html_inner(self) -> str:
        """In a notebook, a fitted model shows the summary of its report."""
        from sian_plug.report.model.page import model_summary

        return model_summary(self.model_) if hasattr(self, "model_") else estimator_html_repr(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        shown = {"text/html": self._repr_html_inner()} if hasattr(self, "_repr_html_") else {}
        return {"text/plain": repr(self), **shown}


def given_sizes(X: Parser, role: str, given: Any) -> Array | None:
    """The exposures, weights or trials of new rows, if they are given."""
    return None if given is None else sizes_of(*located(X, role, given))


def indexed_like(X: Any, frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame


def squeezed(values: Array) -> Array:
    return values[:, 0] if values.shape[1] == 1 else values
