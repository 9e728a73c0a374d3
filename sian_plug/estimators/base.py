"""What the estimators share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, check_random_state, estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from sian_plug.contract.backends import Backend
from sian_plug.contract.black_boxes import BestReference, Reference
from sian_plug.contract.detection import Detector, Heredity
from sian_plug.contract.errors import SianError, kept_notes
from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array
from sian_plug.contract.selection import Selector
from sian_plug.estimators.contrasting import Contrasting
from sian_plug.estimators.own_reference import probing
from sian_plug.files.outputs import require_page_name, write_text
from sian_plug.fitting import pipeline
from sian_plug.fitting.method import Method
from sian_plug.fitting.preparation.dependence import with_dependence
from sian_plug.fitting.preparation.training_set import prepare
from sian_plug.fitting.records import records_of_tests
from sian_plug.fitting.refitting import like, read_as_before, refitted, roles_again
from sian_plug.fitting.timing import StageTimer
from sian_plug.model.additive import Model
from sian_plug.model.changes import Difference
from sian_plug.model.storage.format import save_model
from sian_plug.own_models.black_box import is_model
from sian_plug.plots.plottable import Plottable
from sian_plug.plots.views.effects import Effects
from sian_plug.plugging.choices import OBJECTIVE, Choices, named_objective
from sian_plug.plugging.maker import PluginMaker
from sian_plug.plugging.options import checked
from sian_plug.plugging.registry import installed
from sian_plug.tables.arguments import frame_of, has_names, located, target_of
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.encoding.regrouping import caps_of, merges_of
from sian_plug.tables.reading import DateOrder, DecimalMark, Kind, Percent, ReadOptions
from sian_plug.tables.rows.design import Design, Roles, sizes_of
from sian_plug.tables.rows.roles import ParsedTable
from sian_plug.tables.rows.target import TargetCells

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A refit looks for further interactions with the default plugins, which test what they find.
KEPT_IN_A_REFIT = "backend", "K", "monotone", "exclude", "options", "device", "random_state"
OF_READING = "kinds", "decimal", "dates", "percent", "missing", "cap", "merge"
TESTS = {"features": object, "p_value": float, "raw_p_value": float, "shown": bool}  # of `tests_`

# The part of the docstring that the estimators share. A subclass may append attributes.
SHARED_DOC = """\
    `fit` searches the rows or a black box (the reference) for interactions with a detector, lets
    a selector choose among them, and fits a shape function for each chosen term with a backend. The
    command `sian-plug plugins` lists the plugins, and `sian_plug_builtin` has the built-in classes.

    Parameters
    ----------
    detector : str or Detector, default="cross-check"
        Scores how strongly features interact. Others are "shap", "hessian", "h-statistic",
        "integrated-hessians" and "score-test".
    heredity : str or Heredity, default="fraction"
        Chooses the terms to score from the kept terms of the order below. Others are "strong",
        "weak" and "none".
    selector : str or Selector, default="confirm"
        Decides which of the search's terms the model keeps. "confirm" keeps the interactions that
        pass a test, "loss" as many as lower the validation loss, and "rank" the strongest.
    backend : str or Backend, default="spline"
        Fits the shape functions. Others are "blend", "trees", "mlp", "node" and "mlp-paper".
    reference : str, Reference, BestReference, fitted model or callable, default="auto"
        The black box that the detector probes. "auto" chooses among "xgboost", "mlp" and "node"
        by their validation loss, and fits none where the detector can do without. A fitted model of
        your own is probed as it is, on rows in the form of `X`, and is neither refitted nor saved.
    K : int, default=3
        The largest number of features in a term, from 1 to 12.
    tau : float, optional
        For the rule "fraction", the share of a term's subsets that the kept ones must exceed.
        None leaves the rule's own value, which is 0.5 by default.
    theta : float, optional
        If given, the search keeps the terms that are stronger than this, and ignores `beam`.
    max_terms : int, optional
        The most interactions to select. Main effects and implied terms don't count.
    monotone : dict, optional
        Features in which the whole prediction may only rise or only fall, whatever the others are,
        such as ``{"age": "up", "dose": "down"}``. Each is a number or an ordered category. For two
        classes, the prediction is the second's probability. It needs the backend "spline" or
        "trees".
    include : list of tuple of str, optional
        Terms that the model must have, such as ``[("age", "sex")]``. Neither `K` nor `max_terms`
        limits them.
    exclude : list of tuple of str, optional
        Terms that the model must not have, nor any term that contains one of them.
    beam : int, default=50
        How many terms of each order the search keeps.
    max_candidates : int, default=2000
        The most terms to score for each order past the first.
    options : dict, optional
        The plugins' options, keyed by "[KIND.]NAME.OPTION", such as ``{"node.trees": 16}``.
    objective : str or Objective, default="auto"
        A regressor's link and loss: "squared_error", or with a log link "poisson", "gamma" or
        "tweedie". "auto" chooses by the rows if the target is never negative, and takes a log link
        if `fit` gets an exposure. A classifier takes only "auto".
    independent : bool, default=False
        Whether to take the rows as independent. Otherwise `fit` checks whether neighbours, or the
        rows of one identifier, are alike, and if so treats them as groups.
    kinds : dict, optional
        For columns whose kind should not be inferred, a map from the name to "number",
        "category", "date" or "ignored".
    decimal : {"point", "comma"}, optional
        The decimal mark of numbers that are given as text. None infers it.
    dates : {"dmy", "mdy", "ymd", "serial", "time"}, optional
        The order of day, month and year in dates that are given as text. "serial" is for a
        spreadsheet's counts of days, and "time" for times of day like 08.15.00. None infers it.
    percent : {"points", "fraction"}, optional
        Whether a plain 12 or 0.12 means 12%, where only one of the training table and a new
        table writes a column with percent signs.
    missing : list of str or float, optional
        Further values that mark a missing value in any column, such as ``[-999]``.
    cap : dict, optional
        For some numbers, the ends beyond which a value counts as the nearer one, such as
        ``{"age": (18, 70)}``. One end may be None. The model keeps them.
    merge : dict, optional
        For some categories, a list of labels that count as one, or several such lists, as in
        ``{"health": ["fair", "poor"]}``. The model keeps them, and calls that level "fair+poor".
    device : {"auto", "cpu", "cuda", "mps"}, default="auto"
        Where the torch plugins train. "auto" takes CUDA if there is any.
    random_state : int, RandomState or None, default=0
        Seeds the splits and every fit. None draws a seed.

    Attributes
    ----------
    terms_ : list of tuple of str
        The feature names of each term, the most important term first. Every subset of a term is
        a term too.
    importances_ : ndarray of shape (terms,)
        Each term's variance divided by the link's. With correlated features they don't sum to 1.
    implied_ : ndarray of bool of shape (terms,)
        Whether each term is there only as a subset of a selected term.
    evidence_ : ndarray of str of shape (terms,)
        For each term, "confirmed" if it passed the selector's test, "forced" if it is in
        `include`, or else "implied" or "untested".
    p_values_ : ndarray of shape (terms,)
        The adjusted p-value of each confirmed term, or else NaN. With the selector "confirm", each
        main effect has one too, and each forced interaction has an unadjusted one.
    of_scale_ : ndarray of bool of shape (terms,)
        Whether each term is an interaction that vanishes once the sum of the others may pass
        through a monotone curve. Such a term describes the scale of the target.
    tests_ : pandas.DataFrame
        The selector's tests, with the lowest p-value first: `features`, the adjusted `p_value`, the
        `raw_p_value`, and whether the term is `shown` in the model. It is empty if there were none.
    candidates_ : dict
        The strength of every term that the search scored, keyed by its feature names.
    objective_ : str
        The name of the objective in use. A classifier's is "logistic" or "softmax".
    intercept_ : float or ndarray of shape (classes,)
        The constant of the link. It is an array only for three classes or more.
    n_features_in_ : int
        The number of columns of `X`, without any that `fit` took as weights, groups or exposure.
    feature_names_in_ : ndarray of str
        The names of those columns. It is set only if `X` had column names.
    changes_ : Changes
        What differs from the earlier model. Only an estimator that `refit` has returned has it.
    model_ : object
        The fitted model in its internal form."""


class SIANEstimator(Plottable, Contrasting, BaseEstimator):  # type: ignore[misc]
    """The base class of the estimators, whose own docstrings list the parameters."""

    def __init__(
        self,
        *,
        detector: str | Detector = Choices.detector,
        heredity: str | Heredity = Choices.heredity,
        selector: str | Selector = Choices.selector,
        backend: str | Backend = Choices.backend,
        reference: str | Reference | BestReference | Any = Choices.reference,
        K: int = Choices.K,
        tau: float | None = None,
        theta: float | None = None,
        max_terms: int | None = None,
        monotone: Mapping[str, str] | None = None,
        include: Sequence[Sequence[str]] | None = None,
        exclude: Sequence[Sequence[str]] | None = None,
        beam: int = Choices.beam,
        max_candidates: int = Choices.max_candidates,
        options: Mapping[str, Any] | None = None,
        objective: str | Objective | None = OBJECTIVE,
        independent: bool = False,
        kinds: Mapping[str, Kind] | None = None,
        decimal: DecimalMark | None = None,
        dates: DateOrder | None = None,
        percent: Percent | None = None,
        missing: Sequence[str | float] | None = None,
        cap: Mapping[str, tuple[float | None, float | None]] | None = None,
        merge: Mapping[str, Sequence[Any]] | None = None,
        device: str = Choices.device,
        random_state: int | np.random.RandomState | None = Choices.seed,
    ) -> None:
        self.detector = detector
        self.heredity = heredity
        self.selector = selector
        self.backend = backend
        self.reference = reference
        self.K = K
        self.tau = tau
        self.theta = theta
        self.max_terms = max_terms
        self.monotone = monotone
        self.include = include
        self.exclude = exclude
        self.beam = beam
        self.max_candidates = max_candidates
        self.options = options
        self.objective = objective
        self.independent = independent
        self.kinds = kinds
        self.decimal = decimal
        self.dates = dates
        self.percent = percent
        self.missing = missing
        self.cap = cap
        self.merge = merge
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
        counts: Any = None,
        trials: Any = None,
    ) -> Self:
        """Find the interactions in `X`, and fit the additive model.

        Each argument after `y` is either a value for each row or the name of a column of `X`.
        Of such columns, only that of `time` is a feature too.

        Parameters
        ----------
        X : DataFrame, Arrow table, array or sparse matrix of shape (rows, features)
            A DataFrame may be from pandas or Polars. Categories, dates and missing values need no
            preparation. The columns of an array are called "x0", "x1" and so on.
        y : array-like of shape (rows,)
            The target. Rows in which it is missing are left out.
        sample_weight : array-like or str, optional
            The weight of each row. Rows of zero weight are left out. Only their ratios matter,
            except that whole numbers on a plain tabulation are read as `counts`.
        groups : array-like or str, optional
            The rows of a group stay on one side of every internal split.
        time : array-like or str, optional
            Dates or numbers. The latest rows are then the validation set.
        exposure : array-like or str, optional
            For a regressor, a positive amount that the target is proportional to.
        counts : array-like or str, optional
            How many rows each row stands for. The result is that of the expanded table.
        trials : array-like or str, optional
            The number of trials in each row, of which `y` counts the events. The model is logistic.
            `predict` then gives numbers of events too, and a classifier has the classes 0 and 1.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        SianError
            If the data or a parameter can't be used. This is a `ValueError`.
        """
        given = {"weights": sample_weight, "exposure": exposure, "groups": groups, "time": time}
        return self._fit(X, y, given | {"counts": counts, "trials": trials})

    def refit(self, X: Any, y: Any, sample_weight: Any = None, **roles: Any) -> Self:
        """Return a new estimator that has this one's terms, fitted to new rows alone.

        It keeps the backend, the objective, the constraints and the base levels. Its `changes_`
        says what has changed, and which interactions the new rows would add.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            The new rows. They may have new labels.
        y : array-like of shape (rows,)
            Their target.
        sample_weight : array-like or str, optional
            As for `fit`.
        **roles : dict
            The other arguments of `fit`, such as `exposure`. Each is by default the column that
            `fit` was given by name. If `fit` was given values, it is required.

        Returns
        -------
        estimator
            A fitted one of the same class. This one is unchanged.
        """
        from sian_plug.api.changes import Changes

        parser, old, later = self._parser(X), self.model_, clone(self)
        given = roles_again(old.target, parser, {"weights": sample_weight, **roles})
        named = [each for each in given.values() if isinstance(each, str)]
        loss = old.target.loss if old.target.task == "regression" else None
        with kept_notes() as notes:
            table = self._table(read_as_before(old, parser, named), y, given, loss, has_names(X))
            table = self._with_dependence(like(old, table))
            kept = {name: getattr(self, name) for name in KEPT_IN_A_REFIT}
            choices = type(self)(**kept)._choices()
            method = Method.of(choices, PluginMaker(installed(), choices.options, [self.backend]))
            training = prepare(table.rows, table.schema, table.target, method.job)
            new = refitted(old, training, method, StageTimer())
        rows = table.rows.encoded(new.schema, new.objective.outputs)
        difference = Difference.of(old, new, old.schema.encode(table.rows.frame), rows)
        later._adopt(new.noting(notes)).changes_ = Changes(difference)
        return later

    def contributions(self, X: Any, *, strict: bool = False) -> pd.DataFrame:
        """Return each term's contribution to the link. With `intercept_`, they sum to the link.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            The rows to explain.
        strict : bool, default=False
            Whether values unlike any in training raise `SianError`, instead of being logged.

        Returns
        -------
        pandas.DataFrame
            A column for each of `terms_`, named like "a × b". With three classes or more, the
            columns are (term, class).
        """
        encoded = self._encode(X, strict)
        parts = self.model_.contributions(encoded)
        return parts.set_axis(X.index) if isinstance(X, pd.DataFrame) else parts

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
        found = self._effects().find(term)
        encoded = self.model_.encode(self._parser(X), only=found)
        return squeezed(self.model_.component(found, encoded))

    def band(self, term: str | Sequence[str], X: Any, level: float = 0.95) -> pd.DataFrame:
        """Return pointwise confidence intervals around `component`, for a main effect or a pair.

        Parameters
        ----------
        term : str or sequence of str
            The names of the term's features in any order, or its label, such as "a × b".
        X : DataFrame or array of shape (rows, features)
            A DataFrame needs only the term's own columns.
        level : float, default=0.95
            The confidence level, between 0 and 1.

        Returns
        -------
        pandas.DataFrame
            The columns `low` and `high`. With three classes or more, they are (bound, class).

        Raises
        ------
        SianError
            If the term has no band. Of the built-in backends, "spline" gives bands.
        """
        found = self._effects().find(term)
        encoded = self.model_.encode(self._parser(X), only=found)
        bounds = self.model_.band(found, encoded, level)
        columns = pd.Index(["low", "high"])
        if self.model_.objective.outputs > 1:
            columns = pd.MultiIndex.from_product([columns, self.model_.target.classes])
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(np.hstack(bounds), index, columns)

    def plot_search(self, *, ax: Axes | None = None) -> Axes:
        """Draw the strengths of each order's terms, and which of them were kept.

        The plot goes into `ax`, or else into a new figure. Its `Axes` is returned.
        """
        from sian_plug.plots.history_charts import search_chart
        from sian_plug.plots.painter import paint

        return paint(search_chart(self._effects(), self.model_.history.levels), ax)

    def plot_pruning(self, *, ax: Axes | None = None) -> Axes:
        """Draw the training and validation loss against the number of terms.

        The plot goes into `ax`, or else into a new figure. Its `Axes` is returned.
        """
        from sian_plug.plots.history_charts import path_chart
        from sian_plug.plots.painter import paint

        check_is_fitted(self)
        return paint(path_chart(self.model_.history.path, len(self.terms_)), ax)

    def report(self, path: str | PathLike[str]) -> None:
        """Write a self-contained HTML report of the model to `path`, as `sian-plug report` does."""
        from sian_plug.report.model.page import model_page

        check_is_fitted(self)
        require_page_name(Path(path))
        write_text(Path(path), model_page(self.model_))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to one file, which `load` and `sian-plug predict` read."""
        check_is_fitted(self)
        save_model(self.model_, Path(path), installed())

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
            The base levels of some features, such as ``{"region": "North"}``. The workbook's ratios
            and differences are taken against them.
        """
        from sian_plug.export.writing import export_model

        check_is_fitted(self)
        export_model(self.model_, path, dialect, table, keep, base)

    def _fit(self, X: Any, y: Any, given: Mapping[str, Any]) -> Self:
        choices = self._choices()
        plugins = PluginMaker(
            installed(), choices.options, [*vars(choices).values(), self.objective]
        )
        has_model = is_model(self.reference)
        method = Method.of(choices, plugins, fits_reference=not has_model)
        objective = named_objective(self.objective, plugins)
        plugins.note_unused()
        parser = Parser(frame_of(X), self._reading())
        with kept_notes() as notes:
            table = self._with_dependence(self._table(parser, y, given, objective, has_names(X)))
            # A user's own model is probed on the scale that it predicts on.
            target = replace(table.target, is_auto=table.target.is_auto and not has_model)
            schema = replace(table.schema, is_named=has_names(X))
            training = prepare(table.rows, schema, target, method.job, method.accepts)
            if has_model:
                method = probing(self.reference, method, X, table.rows, training)
            model, _ = pipeline.fit(training, method, StageTimer())
        self.__dict__.pop("changes_", None)
        return self._adopt(model.noting(notes))

    def _table(
        self,
        parser: Parser,
        y: Any,
        given: Mapping[str, Any],
        objective: Objective | None,
        is_named: bool,
    ) -> ParsedTable:
        if y is None:
            raise SianError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        roles = given_roles(parser, given)
        named = [role for role, (owner, _) in roles.items() if owner is parser]
        if named and not is_named:
            raise SianError(f"An array's columns have no names, so give {min(named)} as values.")
        return self._parse(parser, target_of(y, parser), roles, objective, is_named)

    def _with_dependence(self, table: ParsedTable) -> ParsedTable:
        return with_dependence(table, checked("independent", self.independent, bool))

    def _effects(self) -> Effects:
        check_is_fitted(self)
        return Effects.of(self.model_)

    def _parse(
        self, X: Parser, y: Parser, roles: Roles, objective: Objective | None, may_identify: bool
    ) -> ParsedTable:
        raise NotImplementedError

    def _target_cells(self, y: Parser, roles: Roles) -> TargetCells:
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
            caps_of(self.cap),
            merges_of(self.merge),
        )

    def _choices(self) -> Choices:
        if isinstance(self.reference, str) and self.reference.startswith("<"):
            raise SianError(
                f"The reference {self.reference} was a model of your own, which is not saved. "
                "To fit again, set `reference`."
            )
        parameters = self.get_params(deep=False)
        for name in ("objective", "independent", *OF_READING):
            del parameters[name]
        seed = parameters.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        return Choices(**{**parameters, "seed": int(seed), "options": dict(self.options or {})})

    def _adopt(self, model: Model) -> Self:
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

    def _trials(self, X: Parser, given: Any) -> Any:
        """The trials of new rows: those given, or else the column that `fit` was given by name.

        They are never assumed, since a scorer would then compare probabilities with events.
        """
        column = self.model_.target.trials
        if column is None and given is not None:
            raise SianError("This model was fitted without trials, so it takes none.")
        if column is None or given is not None:
            return given
        if not (column and column in X.frame):
            raise SianError(
                "This model was fitted on events out of trials, so new rows need `trials` too. "
                "For a single trial in each row, give trials=1."
            )
        return column

    def _sizes(self, X: Parser, role: str, given: Any) -> Array | None:
        """The exposures or the trials of new rows."""
        return None if given is None else sizes_of(*located(X, role, given))

    def _to_score(
        self, X: Any, y: Any, sample_weight: Any, counts: Any, trials: Any
    ) -> tuple[TargetCells, Array, Array]:
        """The targets that are not missing, with their rows and weights, read as in `fit`.

        Events become shares of their trials, and the weights include the counts and the trials.
        """
        parser = self._parser(X)
        trials = self._trials(parser, trials)
        given = {"weights": sample_weight, "counts": counts, "trials": trials}
        roles = given_roles(parser, given)
        cells = self._target_cells(target_of(y, parser), roles)
        design, rows = Design.read(roles, cells.present("The table"))
        weights = design.stands_for(len(rows)) * (1 if design.weights is None else design.weights)
        cells = cells[rows]
        if design.trials is not None:
            cells = replace(
                cells, numbers=pd.Series(cells.events(design.trials) / design.trials.clip(1))
            )
        return cells, rows, weights

    def _repr_html_inner(self) -> str:
        """In a notebook, a fitted model shows the summary of its report."""
        from sian_plug.report.model.page import model_summary

        return model_summary(self.model_) if hasattr(self, "model_") else estimator_html_repr(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        shown = {"text/html": self._repr_html_inner()} if hasattr(self, "_repr_html_") else {}
        return {"text/plain": repr(self), **shown}

    def __sklearn_clone__(self) -> Self:
        """A clone shares a user's own model, since a clone of that would be unfitted."""
        without, model = copy(self), self.reference
        if is_model(model):
            without.reference = Choices.reference
        twin: Self = BaseEstimator.__sklearn_clone__(without)
        return twin.set_params(reference=model) if is_model(model) else twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.input_tags.sparse = True
        return tags


def given_roles(parser: Parser, given: Mapping[str, Any]) -> Roles:
    return {role: located(parser, role, each) for role, each in given.items() if each is not None}


def squeezed(values: Array) -> Array:
    return values[:, 0] if values.shape[1] == 1 else values
