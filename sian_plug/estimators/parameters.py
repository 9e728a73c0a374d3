"""The parameters that the estimators share, and their part of the docstring."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from sian_plug.contract.backends import Backend
from sian_plug.contract.black_boxes import BestReference, Reference
from sian_plug.contract.detection import Detector, Heredity
from sian_plug.contract.objectives import Objective
from sian_plug.contract.selection import Selector
from sian_plug.own_models.black_box import is_model
from sian_plug.plugging.choices import OBJECTIVE, Choices
from sian_plug.tables.reading import DateOrder, DecimalMark, Kind, Percent

# The part of the docstring that the estimators share. A subclass may append attributes.
SHARED_DOC = """\
    `fit` searches the rows or a black box (the reference) for interactions with a detector, lets
    a selector choose among them, and fits a shape function for each chosen term with a backend. The
    command `sian-plug plugins` lists the plugins, and `sian_plug_builtin` has the built-in classes.

    Parameters
    ----------
    detector : str or Detector, default="cross-check"
        Scores how strongly features interact.
    heredity : str or Heredity, default="fraction"
        Chooses the terms to score from the kept terms of the order below.
    selector : str or Selector, default="confirm"
        Decides which of the search's terms the model keeps. "confirm" keeps the interactions that
        pass a test, "loss" as many as lower the validation loss, and "rank" the strongest.
    backend : str or Backend, default="spline"
        Fits the shape functions.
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
        Numbers or ordered categories in which the whole prediction may only rise or only fall, such
        as `{"age": "up", "dose": "down"}`. It needs the backend "spline" or "trees".
    include : list of tuple of str, optional
        Terms that the model must have, such as `[("age", "sex")]`. Neither `K` nor `max_terms`
        limits them.
    exclude : list of tuple of str, optional
        Terms that the model must not have, nor any term that contains one of them.
    beam : int, default=50
        How many terms of each order the search keeps.
    max_candidates : int, default=2000
        The most terms to score for each order past the first.
    options : dict, optional
        The plugins' options, keyed by "[KIND.]NAME.OPTION", such as `{"node.trees": 16}`.
    objective : str or Objective, default="auto"
        A regressor's link and loss: "squared_error", or with a log link "poisson", "gamma" or
        "tweedie". "auto" chooses by the rows if the target is never negative, and takes a log link
        if `fit` gets an exposure. A classifier takes only "auto".
    independent : bool, default=False
        Whether to take the rows as independent. Otherwise `fit` checks whether neighbouring rows,
        or the rows of one identifier, are alike, and if so treats them as groups.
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
        Further values that mark a missing value in any column, such as `[-999]`.
    cap : dict, optional
        The limits to which some numbers are clipped, such as `{"age": (18, 70)}`. One limit may be
        None. The model keeps them.
    merge : dict, optional
        For some categories, a list of labels that count as one, or several such lists, as in
        `{"health": ["fair", "poor"]}`. The model keeps them, and calls that level "fair+poor".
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


@dataclass(kw_only=True, repr=False, eq=False)
class Parameters(BaseEstimator):  # type: ignore[misc]
    """As scikit-learn requires, the parameters are stored as given, and checked only by `fit`."""

    detector: str | Detector = Choices.detector
    heredity: str | Heredity = Choices.heredity
    selector: str | Selector = Choices.selector
    backend: str | Backend = Choices.backend
    reference: str | Reference | BestReference | Any = Choices.reference
    K: int = Choices.K
    tau: float | None = None
    theta: float | None = None
    max_terms: int | None = None
    monotone: Mapping[str, str] | None = None
    include: Sequence[Sequence[str]] | None = None
    exclude: Sequence[Sequence[str]] | None = None
    beam: int = Choices.beam
    max_candidates: int = Choices.max_candidates
    options: Mapping[str, Any] | None = None
    objective: str | Objective | None = OBJECTIVE
    independent: bool = False
    kinds: Mapping[str, Kind] | None = None
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    percent: Percent | None = None
    missing: Sequence[str | float] | None = None
    cap: Mapping[str, tuple[float | None, float | None]] | None = None
    merge: Mapping[str, Sequence[Any]] | None = None
    device: str = Choices.device
    random_state: int | np.random.RandomState | None = Choices.seed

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
