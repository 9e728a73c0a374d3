"""The contract of backends, which fit a shape function for each term."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from sian_plug.contract.plugin import Plugin
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term

State = dict[str, Any]  # JSON values and NumPy arrays, nested to any depth


class Shapes(ABC):
    """A fitted backend: one shape function for each term.

    A subclass implements `contributions` and `state`.

    Attributes
    ----------
    tables : list of list of GridFunction, optional
        For each term, functions on grids that add up to it exactly. Shapes that have this
        attribute can be exported.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import Shapes
    >>> class Products(Shapes):
    ...     def __init__(self, terms):
    ...         self.terms = terms
    ...     def contributions(self, X):
    ...         return np.stack([X[:, term].prod(axis=1) for term in self.terms], 1)[:, :, None]
    ...     def state(self):
    ...         return {"terms": self.terms}
    >>> Products([(0,), (0, 1)]).total_contribution(np.array([[2.0, 3.0]]))
    array([[8.]])
    """

    @abstractmethod
    def contributions(self, X: Array) -> Array:
        """Return each term's value at encoded rows `X`, as (rows, terms, outputs).

        A term's values must not depend on any feature outside the term.
        """

    def contribution(self, X: Array, index: int) -> Array:
        """Return term number `index` alone, as (rows, outputs). Override it if that is cheaper."""
        return self.contributions(X)[:, index]

    def total_contribution(self, X: Array) -> Array:
        """Return the sum of all terms, as (rows, outputs). Override it if that is cheaper."""
        return np.asarray(np.sum(self.contributions(X), axis=1, dtype=float))

    @abstractmethod
    def state(self) -> State:
        """Return everything that `Backend.restore` needs, as JSON values and NumPy arrays."""


class Backend(Plugin, ABC):
    """The base class of plugins that fit a shape function for each of some given terms.

    A subclass sets `name` and implements `fit` and `restore`. Its dataclass fields are its options.
    The core purifies the fitted terms, so they may overlap in any way. A backend whose `fit` and
    `refit` obey `Problem.monotone` sets `takes_monotone` to True. One whose `refit` learns from all
    its rows alike sets `needs_validation` to False, and `run` then keeps a model of all rows.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import Backend, Shapes
    >>> def products(X, terms):
    ...     return np.stack([np.nan_to_num(X[:, term]).prod(axis=1) for term in terms], axis=1)
    >>> class Polynomial(Shapes):
    ...     def __init__(self, terms, slopes):
    ...         self.terms, self.slopes = terms, slopes
    ...     def contributions(self, X):
    ...         return products(X, self.terms)[:, :, None] * self.slopes
    ...     def state(self):
    ...         return vars(self)
    >>> class LeastSquares(Backend):
    ...     name = "least-squares"
    ...     def fit(self, problem, terms, job):
    ...         rows = problem.train
    ...         residual = rows.y[:, None] - rows.offset
    ...         return Polynomial(terms, np.linalg.lstsq(products(rows.X, terms), residual)[0])
    ...     @classmethod
    ...     def restore(cls, state):
    ...         return Polynomial(**state)
    """

    kind = "backend"
    takes_monotone: ClassVar[bool] = False
    needs_validation: ClassVar[bool] = True

    @abstractmethod
    def fit(self, problem: Problem, terms: Sequence[Term], job: Job) -> Shapes:
        """Fit one shape function for each term.

        Parameters
        ----------
        problem : Problem
            It is standardized already, so the fit needs no intercept.
        terms : sequence of Term
            At least one term. The contributions must come in the same order.
        job : Job
            The seed, the device and the effort to spend.

        Returns
        -------
        Shapes
            Their contributions and the rows' offset add up to the link.
        """

    def refit(self, shapes: Shapes, problem: Problem, job: Job) -> Shapes:
        """Return `shapes`, updated to have learnt from the validation rows too.

        The core calls this after it has scored the result of `fit` on the validation rows. They are
        now part of `problem.train`. A backend that needs them to stop its fit doesn't override it.
        """
        return shapes

    def errors(self, shapes: Shapes, problem: Problem, job: Job) -> Shapes | None:
        """Return random draws of the error in `shapes`, or None if the backend can't give any.

        The core purifies the draws, and makes bands from their root mean square. `shapes` and
        `problem` are those of `refit`. The last axis of the returned contributions has the length
        outputs × draws, and the draws of each output are adjacent.
        """
        return None

    @classmethod
    @abstractmethod
    def restore(cls, state: State) -> Shapes:
        """Rebuild fitted shapes from their `state()`, in which tuples have become lists."""
