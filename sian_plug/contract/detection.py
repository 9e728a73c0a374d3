"""The contract of the search's plugins: detectors, with their budget, and heredity rules."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np

from sian_plug.contract.black_boxes import BlackBox
from sian_plug.contract.errors import Refusal, SianError
from sian_plug.contract.limits import MOST_ORDER
from sian_plug.contract.objectives import Objective
from sian_plug.contract.plugin import Plugin
from sian_plug.contract.problem import Problem
from sian_plug.contract.rows import Array, Feature, Rows
from sian_plug.contract.terms import Term

Strengths = Callable[[Sequence[Term]], Iterable[float]]


class Budget:
    """Counts the rows that a detector has its reference predict, and holds any limit on them.

    The core shares the limit among the orders of a search. A detector asks `samples` each time
    before it probes.

    Parameters
    ----------
    limit : int or None, default=None
        The most rows for the whole search. None sets no limit.

    Attributes
    ----------
    spent : int
        The rows predicted so far.

    Examples
    --------
    A sample that costs 4 predictions for each of 45 pairs:

    >>> from sian_plug import Budget
    >>> Budget().samples(usual=1024, cost=4 * 45), Budget(9000).samples(usual=1024, cost=4 * 45)
    (1024, 50)
    """

    def __init__(self, limit: int | None = None) -> None:
        self.limit, self.spent = limit, 0
        self._until = limit or 0

    @property
    def allowance(self) -> int | None:
        """The rows that may still be predicted for the present order, or None without a limit."""
        return None if self.limit is None else max(self._until - self.spent, 0)

    def samples(self, usual: int, cost: int) -> int:
        """Return how many samples to take, if each has the reference predict `cost` rows.

        That is `usual` without a limit, and otherwise as many as the allowance pays for.

        Raises
        ------
        Refusal
            If it doesn't pay for one.
        """
        if (allowance := self.allowance) is None:
            return usual
        if allowance < cost:
            raise Refusal(
                f"A budget of {self.limit:,} is too small: one sample needs {cost:,} predictions, "
                f"and {allowance:,} are left for it."
            )
        return allowance // max(cost, 1)

    def allot(self, share: float) -> None:
        """Give the next order a share of what is left. Only the core calls this."""
        if self.limit is not None:
            self._until = self.spent + int(share * (self.limit - self.spent))


@dataclass(frozen=True)
class Evidence:
    """What a detector may look at: the black box, and rows that it was not trained on.

    A detector with ``rests_on = "rows"`` gets no black box, and every row but the test rows. So
    does one that has said in `Detector.rows_suffice` that it needs none.

    Parameters
    ----------
    X : ndarray of shape (rows, features)
        Read-only floats. A category is one column of codes, and a missing value is NaN.
    y : ndarray of shape (rows,) or None
        The target, as numbers or class codes. It is None only where a user's own model is probed
        without one.
    weight : ndarray of shape (rows,)
        The weight of each row.
    features : tuple of Feature
        One for each column of `X`.
    objective : Objective
        The link and the loss.
    reference : BlackBox
        The fitted black box.
    rng : numpy.random.Generator
        A seeded generator. A detector must use no other randomness.
    truth : tuple of Term, default=()
        The true terms and their subsets. Only a detector with ``rests_on = "truth"`` gets them.
    offset : ndarray of shape (rows, outputs) or None, default=None
        The part of the link that is known already, such as the logarithm of an exposure.
    group : ndarray of shape (rows,) or None, default=None
        A whole number for each row. Rows that share one may depend on each other.
    training : Rows or None, default=None
        The other rows, on which the reference was trained. It is None for a user's own model, and
        for a detector that probes no reference.
    budget : Budget, optional
        Says how many samples a detector that sets `takes_budget` may take.
    has_reference : bool, default=True
        Whether there is a black box. If not, `reference` raises an error when it is probed.
    count : ndarray of shape (rows,) or None, default=None
        How many independent, identical rows each stands for. `weight` includes this factor.

    Examples
    --------
    The core builds it and passes it to `Detector.prepare`:

    >>> def prepare(evidence):
    ...     X = evidence.sample(256)
    ...     link = evidence.reference.predict(X)  # (256, outputs)
    """

    X: Array
    y: Array | None
    weight: Array
    features: tuple[Feature, ...]
    objective: Objective
    reference: BlackBox
    rng: np.random.Generator
    truth: tuple[Term, ...] = ()
    offset: Array | None = None
    group: Array | None = None
    training: Rows | None = None
    budget: Budget = field(default_factory=Budget)
    has_reference: bool = True
    count: Array | None = None

    @classmethod
    def of(
        cls,
        rows: Rows,
        features: tuple[Feature, ...],
        objective: Objective,
        reference: BlackBox,
        rng: np.random.Generator,
    ) -> Evidence:
        """Make the evidence that holds `rows`."""
        given = rows.X, rows.y, rows.weight, features, objective, reference, rng
        return cls(*given, offset=rows.offset, group=rows.group, count=rows.count)

    @property
    def rows(self) -> Rows:
        """The same rows, as a backend gets them."""
        if self.y is None:
            raise SianError("This detector needs the target, and none was given.")
        shape = len(self.y), self.objective.outputs
        offset = np.zeros(shape) if self.offset is None else self.offset
        return Rows(self.X, self.y, self.weight, offset, self.group, self.count)

    def sample(self, count: int) -> Array:
        """Draw `count` rows of `X` in proportion to their weights, in random order.

        The sampling is systematic, so each row's count is within one of its expected count.
        """
        order = self.rng.permutation(len(self.X))
        ends = np.cumsum(self.weight[order])
        points = (np.arange(count) + self.rng.random()) / count * ends[-1]
        return self.X[self.rng.permutation(order[np.searchsorted(ends, points)])]


class Detector(Plugin, ABC):
    """The base class of plugins that score how strongly the features of a term interact.

    A subclass sets `name` and implements `prepare`. Its dataclass fields are its options.

    Attributes
    ----------
    rests_on : {"reference", "rows", "truth", "chance"}
        Where the strengths come from: the black box (the default), `X` and `y` alone, the dataset's
        true terms, or chance. Only the first needs a reference, and the last two are for controls.
    orders : collection of int
        The sizes of the terms that it scores. The default is all, and ``(2,)`` means pairs only.
        Without 1 it gets every pair, and the search stops after its largest order.
    takes_budget : bool
        Whether it sizes its samples by `Evidence.budget`, so that `--budget` can hold it to a
        number of predictions. The default is False.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import Detector, SIANRegressor
    >>> class Covariance(Detector):
    ...     name = "covariance"
    ...     rests_on = "rows"
    ...     def prepare(self, evidence):
    ...         X, y = np.nan_to_num(evidence.X), evidence.y - evidence.y.mean()
    ...         return lambda terms: [abs(X[:, term].prod(axis=1) @ y) for term in terms]
    >>> model = SIANRegressor(detector=Covariance())
    """

    kind = "detector"
    rests_on: ClassVar[Literal["reference", "rows", "truth", "chance"]] = "reference"
    orders: ClassVar[Collection[int]] = range(1, MOST_ORDER + 1)
    takes_budget: ClassVar[bool] = False

    def needs(self) -> frozenset[str]:
        """Return what a reference must offer to be accepted; see `Reference.offers`."""
        return frozenset()

    def rows_suffice(self, problem: Problem, K: int) -> bool:
        """Return whether a search up to order `K` would gain nothing from a reference.

        The core asks only if the user has chosen no reference and given no budget. On True it fits
        none for the search, and `Evidence.has_reference` is False.
        """
        return False

    @abstractmethod
    def prepare(self, evidence: Evidence) -> Strengths:
        """Return the function that scores terms. This is called once for each search.

        Returns
        -------
        callable
            It is called once for each order, with a list of that order's terms as sorted tuples of
            feature positions. It returns one finite float for each term. Larger is stronger, on any
            scale. If it has a method `best_pairs(most)`, that scans every pair and returns up to
            `most` of them, which are scored in place of the heredity rule's.
        """


class Heredity(Plugin, ABC):
    """The base class of rules that choose which terms to score, given those of the order below.

    A subclass sets `name` and implements `candidates`. Its dataclass fields are its options.

    Examples
    --------
    >>> from sian_plug import Heredity
    >>> class GrowStrongest(Heredity):
    ...     name = "grow-strongest"
    ...     def candidates(self, kept, features, order):
    ...         for term in kept[:1]:
    ...             yield from (tuple(sorted((*term, j))) for j in features if j not in term)
    >>> list(GrowStrongest().candidates([(2,), (0,)], [2, 0, 1], order=2))
    [(0, 2), (1, 2)]
    """

    kind = "heredity"

    @abstractmethod
    def candidates(
        self, kept: Sequence[Term], features: Sequence[int], order: int
    ) -> Iterable[Term]:
        """Yield the terms to score, the most promising first, since a cap may cut off the rest.

        Parameters
        ----------
        kept : sequence of Term
            The kept terms of `order − 1` features, strongest first.
        features : sequence of int
            The position of every feature, strongest first.
        order : int
            The number of features in each candidate.
        """
