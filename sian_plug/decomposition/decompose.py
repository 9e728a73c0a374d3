"""`decompose`: any model as an intercept, main effects and interactions."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any, Literal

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
from sian_plug.own_models.frames import Frames, Reader, encode
from sian_plug.plots.plottable import Plottable
from sian_plug.plots.views.effects import Effects, Scale
from sian_plug.plugging.options import checked

if TYPE_CHECKING:
    from sian_plug.search.dependence import Predict

METHODS = {"fanova": fanova, "generalized": generalized, "ale": ale, "pdp": pdp}
MOST_TERMS = 2000

Names = tuple[Hashable, ...]


class Decomposition(Plottable):
    """The result of `decompose`: predict(X) ≈ intercept + Σ components[term](X).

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
        The share of the variance that the components leave unexplained.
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

    def __init__(self, method: str, parts: Parts, readers: list[Reader], X: Array) -> None:
        self._readers, self._functions = readers, parts.functions
        fit, variances = np.full(len(parts.rows), parts.intercept), {}
        for term, function in parts.functions.items():
            fit += (values := function(parts.rows))
            variances[term] = float(values.var())
        terms = sorted(variances, key=lambda term: -variances[term])
        names = {term: tuple(readers[j].name for j in term) for term in terms}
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
        self._histograms = histograms(terms, rows, [reader.feature for reader in readers])

    def __repr__(self) -> str:
        largest = [f"{term_label(map(str, t))} {share:.1%}" for t, share in self.shares.items()]
        shown = ", ".join(largest[:5] + ["…"] * (len(largest) > 5))
        return f"<Decomposition by {self.method}: {shown}; unexplained {self.unexplained:.1%}>"

    def contributions(self, X: Any) -> pd.DataFrame:
        """Return a DataFrame with a column for each component at `X`, named like "a × b"."""
        columns = {term_label(map(str, names)): f(X) for names, f in self.components.items()}
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)

    def _evaluate(self, term: Term, X: Any) -> Array:
        return self._functions[term](encode(self._readers, X, term))

    def _effects(self) -> Effects:
        return Effects(
            scales=list(map(_scale, self._readers)),
            components=self._components,
            histograms=self._histograms,
            evaluate=lambda term, X: self._functions[term](X)[:, None],
            intercept=np.array([self.intercept]),
            quantities=("the prediction",),
        )

    def _encode(self, X: Any) -> Array:
        return encode(self._readers, X, tuple({j for term in self._functions for j in term}))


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

    Parameters
    ----------
    predict : callable
        Takes rows in the form of `X`, and returns one number for each. For a classifier, pick one
        column of its probabilities or logits.
    X : DataFrame, Arrow table, array or sparse matrix of shape (rows, features)
        The rows whose distribution the components are defined under.
    method : {"fanova", "generalized", "ale", "pdp"}, default="fanova"
        - "fanova" is the functional ANOVA, which treats the features as independent.
        - "generalized" is the functional ANOVA under the rows' own distribution. It suits
          correlated features and predicts only the rows of `X`, so it needs thousands of them.
        - "ale" gives accumulated local effects, for features and pairs only.
        - "pdp" gives partial dependence minus that of the subsets, and Friedman's H².
    order : int, default=2
        The largest number of features in a term. There may be at most 2,000 terms up to it.
    terms : iterable of tuple, optional
        Tuples of column names to find, with their subsets, instead of all terms up to `order`.
    budget : int, default=4_000_000
        About how many rows to predict. Lower it for a slow model.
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
    frames, rng = Frames(X), np.random.default_rng(random_state)
    task = DecompositionTask(
        predict=_checked(predict, frames),
        X=rng.permutation(frames.X),
        features=frames.features,
        terms=_terms(
            [each.name for each in frames.readers], checked("order", order, int, ge=1), terms
        ),
        budget=checked("budget", budget, int, ge=1),
        rng=rng,
    )
    return Decomposition(method, METHODS[method](task), frames.readers, task.X[:100_000])


def _scale(reader: Reader) -> Scale:
    order = reader.labels if reader.is_ordered else ()
    return Scale(reader.feature.name, reader.labels, order=order, is_time=reader.is_time)


def _checked(predict: Callable[[Any], Any], frames: Frames) -> Predict:
    def on_encoded(X: Array) -> Array:
        answer = np.asarray(predict(frames.decode(X)))
        if answer.shape not in ((len(X),), (len(X), 1)) or answer.dtype.kind not in "biuf":
            raise SianError(
                f"predict must give one number for each of {len(X):,} rows, but gave "
                f"{answer.dtype} of shape {answer.shape}. For a classifier, pick one column, "
                "as in `lambda X: model.predict_proba(X)[:, 1]`."
            )
        if not np.isfinite(answer).all():
            raise SianError(
                "predict gave a gap or an infinite value. If it can't take values that occur but "
                'never together, use method="generalized", which keeps to the rows of X.'
            )
        return answer.astype(float).ravel()

    return on_encoded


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
