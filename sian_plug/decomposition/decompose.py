"""`decompose`: any model as an intercept, main effects and interactions."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd

from sian_plug.contract.errors import SianError, unknown
from sian_plug.contract.rows import Array, Rows
from sian_plug.contract.terms import Term, closure, term_label
from sian_plug.decomposition.ale import ale
from sian_plug.decomposition.averaging import fanova, pdp
from sian_plug.decomposition.generalized import generalized
from sian_plug.decomposition.task import DecompositionTask, Parts
from sian_plug.model.components import Component, histograms
from sian_plug.own_models.black_box import OwnModel
from sian_plug.own_models.encoding import ColumnEncoder, EncodedTable, encode
from sian_plug.plots.plottable import Plottable
from sian_plug.plots.views.effects import Effects, Scale
from sian_plug.plugging.options import checked

METHODS = {"fanova": fanova, "generalized": generalized, "ale": ale, "pdp": pdp}
MOST_TERMS = 2000
ADVICE = 'Only method="generalized" keeps to the rows of X.'

Names = tuple[Hashable, ...]


class Decomposition(Plottable):
    """The result of `decompose`: an intercept and components that sum to about the prediction.

    Every dict is keyed by tuples of column names, in the order of the columns, and has the term
    with the largest variance first.

    Attributes
    ----------
    method : str
        The method that was used.
    intercept : float
        The mean prediction.
    components : dict of callable
        Each evaluates one component at any rows, without calling `predict` again. A DataFrame needs
        only that term's columns.
    variances : dict of float
        The variance of each component.
    total_variance : float
        The variance of the predictions.
    shares : dict of float
        Each component's variance divided by `total_variance`.
    unexplained : float
        The share of the variance that the components leave: interactions above `order`, detail that
        the grids miss and, for "generalized", the error of the estimate.
    h_squared : dict of float
        Friedman's H² of each interaction for the method "pdp", and otherwise empty.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from sian_plug import decompose
    >>> X = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (2000, 2)), columns=["a", "b"])
    >>> parts = decompose(lambda X: 2 + X.a * X.b, X, budget=100_000)
    >>> round(parts.intercept, 1)
    2.0
    >>> parts.components["a", "b"](pd.DataFrame({"a": [0.6], "b": [-0.5]})).round(1)
    array([-0.3])
    """

    def __init__(self, method: str, parts: Parts, encoders: list[ColumnEncoder], X: Array) -> None:
        self._encoders, self._functions = encoders, parts.functions
        fit, variances = np.full(len(parts.rows), parts.intercept), {}
        for term, function in parts.functions.items():
            fit += (values := function(parts.rows))
            variances[term] = float(values.var())
        terms = sorted(variances, key=lambda term: -variances[term])
        names = {term: tuple(encoders[j].name for j in term) for term in terms}
        left = np.mean((parts.link - fit) ** 2) if parts.unexplained is None else parts.unexplained

        self.method, self.intercept = method, parts.intercept
        self.total_variance = float(parts.link.var())
        whole = self.total_variance if np.ptp(parts.link) else math.inf
        self.unexplained = float(left / whole)
        self.variances = {names[term]: variances[term] for term in terms}
        self.shares = {names[term]: variances[term] / whole for term in terms}
        self.h_squared = {names[t]: parts.h_squared[t] for t in terms if t in parts.h_squared}
        self.components: dict[Names, Callable[[Any], Array]] = {
            names[term]: partial(self._evaluate, term) for term in terms
        }
        rows = Rows.of(X, np.zeros(len(X)), np.ones(len(X)), 1)
        self._components = [Component(term, variances[term] / whole, False) for term in terms]
        self._histograms = histograms(terms, rows, [each.feature for each in encoders])

    def __repr__(self) -> str:
        largest = [f"{term_label(map(str, t))} {share:.1%}" for t, share in self.shares.items()]
        shown = ", ".join(largest[:5] + ["…"] * (len(largest) > 5))
        return f"<Decomposition by {self.method}: {shown}; unexplained {self.unexplained:.1%}>"

    def contributions(self, X: Any) -> pd.DataFrame:
        """Return a DataFrame with a column for each component at `X`, named like "a × b"."""
        columns = {term_label(map(str, names)): f(X) for names, f in self.components.items()}
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)

    def _evaluate(self, term: Term, X: Any) -> Array:
        return self._functions[term](encode(self._encoders, X, term))

    def _effects(self) -> Effects:
        return Effects(
            scales=list(map(_scale, self._encoders)),
            components=self._components,
            histograms=self._histograms,
            evaluate=lambda term, X: self._functions[term](X)[:, None],
            intercept=np.array([self.intercept]),
            quantities=("the prediction",),
        )

    def _encode(self, X: Any) -> Array:
        return encode(self._encoders, X, tuple({j for term in self._functions for j in term}))


def decompose(
    predict: Callable[[Any], Any],
    X: Any,
    method: Literal["fanova", "generalized", "ale", "pdp"] = "fanova",
    order: int = 2,
    *,
    terms: Iterable[Hashable | Sequence[Hashable]] | None = None,
    budget: int = 4_000_000,
    random_state: int | None = 0,
) -> Decomposition:
    """Split any prediction function into an intercept, main effects and interactions.

    The methods are those of the chapter "Functional Decomposition" in Molnar's *Interpretable
    Machine Learning*:

    - "fanova" is the functional ANOVA, whose shares are Sobol indices. It samples each feature
      independently, so with correlated features it predicts rows that can't occur.
    - "generalized" is the functional ANOVA under the rows' own distribution, purified as a fitted
      model is. It predicts only the rows of `X`, so it needs thousands of them. Correlated features
      share their effects.
    - "ale" gives accumulated local effects, from small steps near the rows, for features and pairs
      only. Its variances need not sum to the total.
    - "pdp" gives partial dependence minus that of the subsets, and Friedman's H². It predicts rows
      that can't occur, and with correlated features its components need not sum to the function.
      `plot(term, with_subsets=True)` shows the usual, centred partial dependence.

    They agree on independent features. For x1·x2 on standard normals with correlation r, the main
    effect of x1 is zero by "fanova", r / (1 + r²) · (x1² − 1) by "generalized", and
    r / 2 · (x1² − 1) by "ale".

    A component is linear between knots and constant beyond them, so finer detail, such as a step,
    counts as unexplained. A number has up to 64 knots, and an interaction about 2,000 cells. A
    category keeps its 1,000 most common labels, or 64 in a term of two categories and 16 in one of
    three; the others share one effect.

    Parameters
    ----------
    predict : callable
        Takes a large batch of rows in the form of `X`, which it may modify, and returns one number
        for each. Every value occurs in its column of `X`, though the row may be new. For a
        classifier, pick one column of its probabilities or logits.
    X : DataFrame, Arrow table, array or sparse matrix of shape (rows, features)
        The rows whose distribution defines the components. Numbers, dates (shown in UTC) and
        durations (in seconds) are numeric features, and any other dtype is a category. A missing
        value counts as a value of its own.
    method : {"fanova", "generalized", "ale", "pdp"}, default="fanova"
        One of the methods above.
    order : int, default=2
        The largest number of features in a term. There may be at most 2,000 terms up to it.
    terms : iterable of tuple, optional
        Tuples of column names to find, with their subsets, instead of all terms up to `order`.
    budget : int, default=4_000_000
        About how many rows to predict. Lower it for a slow model. Each term gets a minimum
        regardless, and "pdp" spends up to half as much again on H².
    random_state : int or None, default=0
        Seeds the sampling. None draws a fresh seed.

    Returns
    -------
    Decomposition
        The components, with their variances and plots.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from sian_plug import decompose
    >>> X = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (2000, 2)), columns=["a", "b"])
    >>> parts = decompose(lambda X: X.a + 3 * X.a * X.b, X, budget=100_000)
    >>> list(parts.shares)
    [('a', 'b'), ('a',), ('b',)]
    """
    if method not in METHODS:
        raise unknown("method", str(method), METHODS)
    if not callable(predict):
        raise SianError("predict must be a function of rows, such as `model.predict`.")
    table, rng = EncodedTable(X), np.random.default_rng(random_state)
    model, columns = OwnModel(predict, table.decode, table.X), [c.name for c in table.encoders]

    def predict_encoded(rows: Array) -> Array:
        if (answer := model.call(predict, rows, ADVICE)).shape[1] != 1:
            raise SianError(
                f"predict gives {answer.shape[1]} numbers for each row. For a classifier, pick one "
                "column, as in `lambda X: model.predict_proba(X)[:, 1]`."
            )
        return answer[:, 0]

    task = DecompositionTask(
        predict=predict_encoded,
        X=rng.permutation(table.X),
        features=table.features,
        terms=_terms(columns, checked("order", order, int, ge=1), terms),
        budget=checked("budget", budget, int, ge=1),
        rng=rng,
    )
    return Decomposition(method, METHODS[method](task), table.encoders, task.X[:100_000])


def _scale(column: ColumnEncoder) -> Scale:
    order = column.labels if column.is_ordered else ()
    return Scale(column.feature.name, column.labels, order=order, is_time=column.is_time)


def _terms(
    columns: list[Hashable], order: int, named: Iterable[Hashable | Sequence[Hashable]] | None
) -> list[Term]:
    if named is None:
        orders = range(1, min(order, len(columns)) + 1)
        if (count := sum(math.comb(len(columns), k) for k in orders)) > MOST_TERMS:
            raise SianError(
                f"{len(columns)} columns have {count:,} terms up to order {order}, and the most "
                f"is {MOST_TERMS:,}. Lower the order, or name the ones you want in `terms`."
            )
        return [term for k in orders for term in combinations(range(len(columns)), k)]
    wanted = [list(each) if isinstance(each, list | tuple) else [each] for each in named]
    if not wanted or not all(wanted):
        raise SianError("`terms` must hold at least one term, and each at least one column.")
    for name in (name for term in wanted for name in term if name not in columns):
        raise unknown("column", str(name), map(str, columns))
    return sorted(closure([tuple(sorted(set(map(columns.index, t)))) for t in wanted]), key=len)
