"""The contract of scorers, which turn what a cell of `compare` found into named numbers."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import ClassVar, Literal

from sian_plug.contract.objectives import Objective
from sian_plug.contract.plugin import Plugin
from sian_plug.contract.rows import Array, Feature, Rows
from sian_plug.contract.selection import RankedTerms
from sian_plug.contract.terms import Term

Scores = Mapping[str, float | None]  # None for one that is undefined
NamedTerms = Set[tuple[str, ...]]


@dataclass(frozen=True)
class Measure:
    """One of the numbers that a scorer gives.

    Parameters
    ----------
    name : str
        A word without dots. The results call it `SCORER.NAME`.
    better : {"higher", "lower"} or None
        Its direction. With None it only describes a cell, and gets no rank or test.
    label : str, default=""
        Its heading in tables and figures, if that is not its name.
    is_loss : bool, default=False
        Whether it is positive and has units, so that methods are compared by its ratio.
    is_joint : bool, default=False
        Whether it comes from `score_beside`. The cells' values then depend on each other, so
        within one table they get no standard error and no test.

    Examples
    --------
    >>> from sian_plug import Measure
    >>> measure = Measure("mae", "lower", label="MAE", is_loss=True)
    """

    name: str
    better: Literal["higher", "lower"] | None
    label: str = ""
    is_loss: bool = False
    is_joint: bool = False


@dataclass(frozen=True)
class Findings:
    """What one method found on one fold. Whatever the method doesn't have is empty or None.

    Parameters
    ----------
    features : tuple of Feature
        The columns of `X`.
    objective : Objective
        The link and the loss.
    train : Rows
        Rows that the method was trained on.
    test : Rows
        Rows that no fit or search saw.
    ranking : sequence of RankedTerms, default=()
        The search's terms of each order, from single features up.
    K : int, default=0
        The largest order that the search could reach.
    declined : tuple of int, default=()
        The orders that the detector doesn't score.
    terms : sequence of Term, optional
        The terms of an additive model, with all their subsets.
    link : callable, optional
        The model's link at some `X`, as (rows, outputs), without the rows' offset.
    component : callable, optional
        Takes one of `terms` and an `X`, and returns that purified term as (rows, outputs).
    bands : mapping of Term to callable, optional
        For each term that has a 95% band, a function from `X` to its low and high ends.
    nominal_fdr : float, optional
        The false discovery rate that the selector was asked to hold.

    Examples
    --------
    >>> def mean_absolute_error(findings):
    ...     rows = findings.test
    ...     predicted = findings.objective.mean(rows.offset + findings.link(rows.X))[:, 0]
    ...     return rows.mean(abs(predicted - rows.y))
    """

    features: tuple[Feature, ...]
    objective: Objective
    train: Rows
    test: Rows
    ranking: Sequence[RankedTerms] = ()
    K: int = 0
    declined: tuple[int, ...] = ()
    terms: Sequence[Term] | None = None
    link: Callable[[Array], Array] | None = None
    component: Callable[[Term, Array], Array] | None = None
    bands: Mapping[Term, Callable[[Array], tuple[Array, Array]]] | None = None
    nominal_fdr: float | None = None


@dataclass(frozen=True)
class KnownTruth:
    """What is known of how a table was made.

    Parameters
    ----------
    terms : tuple of Term
        The true terms, with all their subsets.
    components : callable
        Takes an `X`, and returns each true term there as (rows, 1), purified on the same rows as
        a model is. It returns None if the function is unknown, or is no sum of these terms.

    Examples
    --------
    >>> from sian_plug import KnownTruth
    >>> truth = KnownTruth(((0,), (1,), (0, 1)), components=lambda X: None)
    """

    terms: tuple[Term, ...]
    components: Callable[[Array], Mapping[Term, Array] | None]


class Scorer(Plugin):
    """The base class of plugins that score the cells of `compare`.

    A subclass sets `name` and `measures`, and implements `score` or `score_beside`. Its columns,
    marks, ranks and figures follow from those.

    Examples
    --------
    >>> from sian_plug import Measure, Scorer
    >>> class Size(Scorer):
    ...     name = "size"
    ...     measures = (Measure("pairs", "lower"),)
    ...     def score(self, findings, truth):
    ...         if findings.terms is None:
    ...             return {}
    ...         return {"pairs": sum(len(term) == 2 for term in findings.terms)}
    """

    kind = "scorer"
    measures: ClassVar[Sequence[Measure]] = ()

    def score(self, findings: Findings, truth: KnownTruth | None) -> Scores:
        """Return one cell's numbers by their measures' names, or none if this scorer doesn't apply.

        `truth` is None if the table's terms are unknown. A measure that is given for each order of
        terms has names such as "2.auroc".
        """
        return {}

    def score_beside(self, terms: NamedTerms, others: Sequence[NamedTerms]) -> Scores:
        """Return the numbers that set one model's terms beside those of the method's other cells.

        The others are its folds and repeats on the same table that have the same true terms.
        """
        return {}
