"""The contract of selectors: what the search found, and what a selector makes of it."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from sian_plug.contract.backends import Backend
from sian_plug.contract.plugin import Plugin
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.terms import Term, closure


@dataclass(frozen=True)
class RankedTerms:
    """The scored terms of one order of a search.

    Parameters
    ----------
    terms : list of Term
        All that were scored, strongest first.
    strengths : list of float
        The strength of each.
    kept : int
        How many of the first terms the search kept.
    capped : bool
        Whether the heredity rule had more candidates than were scored.
    is_scanned : bool, default=False
        Whether the detector scanned every term of this order, and `terms` holds only the best.

    Examples
    --------
    >>> from sian_plug import RankedTerms
    >>> pairs = RankedTerms([(0, 2), (0, 1)], [0.5, 0.1], kept=1, capped=False)
    >>> pairs.order, pairs.kept_terms
    (2, [(0, 2)])
    """

    terms: list[Term]
    strengths: list[float]
    kept: int
    capped: bool
    is_scanned: bool = False

    @property
    def order(self) -> int:
        """The number of features in each term."""
        return len(self.terms[0])

    def share(self, features: int) -> float:
        """Return the share of all terms of this order, among so many features, that were scored."""
        return 1.0 if self.is_scanned else len(self.terms) / math.comb(features, self.order)

    @property
    def kept_terms(self) -> list[Term]:
        """The terms that the search kept, strongest first."""
        return self.terms[: self.kept]


@dataclass(frozen=True)
class Candidates:
    """The terms that a selector chooses from.

    Parameters
    ----------
    mains : sequence of Term
        The main effects, strongest first. There is at least one.
    levels : sequence of RankedTerms
        The pairs, the triples and so on. If the user gave `theta`, only the kept terms are here.
    K : int
        The largest order that the search could have reached.
    max_terms : int or None, default=None
        The most interactions that the user wants. Implied ones don't count.
    is_thresholded : bool, default=False
        Whether the search kept its terms by `theta`, rather than by a beam.
    forced : sequence of Term, default=()
        The terms that the user demands. The core adds any that the selector leaves out, so judge
        the others given these. They are not in `levels`, and don't count towards `max_terms`.

    Examples
    --------
    >>> from sian_plug import Candidates, RankedTerms
    >>> pairs = RankedTerms([(0, 1)], [0.5], kept=1, capped=False)
    >>> candidates = Candidates(mains=[(1,), (0,)], levels=[pairs], K=2)
    """

    mains: Sequence[Term]
    levels: Sequence[RankedTerms]
    K: int
    max_terms: int | None = None
    is_thresholded: bool = False
    forced: Sequence[Term] = ()


@dataclass(frozen=True)
class PruningStep:
    """A model of one size, with its losses divided by a constant's.

    Parameters
    ----------
    counts : tuple of int
        The number of terms of each order, implied ones included.
    train_loss : float
        The loss on the training rows.
    validation_loss : float
        The loss on the validation rows.
    chosen : bool
        Whether this is the size that was selected.

    Examples
    --------
    >>> from sian_plug import PruningStep
    >>> step = PruningStep(counts=(8, 2), train_loss=0.21, validation_loss=0.24, chosen=True)
    """

    counts: tuple[int, ...]
    train_loss: float
    validation_loss: float
    chosen: bool

    @classmethod
    def of(
        cls, terms: Sequence[Term], train_loss: float, validation_loss: float, chosen: bool
    ) -> Self:
        """Make the step of a model of `terms`, by counting them and their subsets."""
        orders = Counter(map(len, closure(terms)))
        return cls(tuple(orders[k] for k in sorted(orders)), train_loss, validation_loss, chosen)


@dataclass(frozen=True)
class TermTest:
    """The outcome of a term's test, whether or not the term was selected.

    Parameters
    ----------
    term : Term
        A main effect or an interaction.
    p_value : float
        Adjusted for the other terms that could have been chosen.
    raw_p_value : float
        Before that adjustment.

    Examples
    --------
    >>> from sian_plug import TermTest
    >>> near_miss = TermTest((0, 2), p_value=0.09, raw_p_value=0.002)
    """

    term: Term
    p_value: float
    raw_p_value: float


@dataclass(frozen=True)
class Selection:
    """A selector's answer.

    Parameters
    ----------
    terms : sequence of Term
        The terms for the backend to fit, main effects included. Any of their subsets that is not
        listed is shown as implied.
    p_values : mapping of Term to float, optional
        The adjusted p-value of each listed term that passed a test. Such a term is shown as
        confirmed, and the other listed ones as untested. A forced term may have a p-value of any
        size, and is shown as forced.
    path : sequence of PruningStep, default=()
        The sizes that were tried. Without any, the core traces the error of the fitted model.
    rivals : mapping of Term to Term, optional
        For a listed term whose effect may belong to a similar term instead, that other term.
    tests : sequence of TermTest, default=()
        Every test that users should see: of main effects, of the listed interactions, and of the
        best ones that are not listed.

    Examples
    --------
    >>> from sian_plug import Selection
    >>> selection = Selection([(0,), (1,), (0, 1)], p_values={(0, 1): 0.003})
    """

    terms: Sequence[Term]
    p_values: Mapping[Term, float] = field(default_factory=dict)
    path: Sequence[PruningStep] = ()
    rivals: Mapping[Term, Term] = field(default_factory=dict)
    tests: Sequence[TermTest] = ()


class Selector(Plugin, ABC):
    """The base class of plugins that decide which of the search's terms the model keeps.

    A subclass sets `name` and implements `select`. Its dataclass fields are its options.

    Examples
    --------
    >>> from sian_plug import Selection, Selector, SIANRegressor
    >>> class BestOfEachOrder(Selector):
    ...     name = "best-of-each-order"
    ...     def select(self, problem, candidates, backend, job):
    ...         best = [level.terms[0] for level in candidates.levels]
    ...         return Selection([*candidates.mains, *best[: candidates.max_terms]])
    >>> model = SIANRegressor(selector=BestOfEachOrder())
    """

    kind = "selector"

    @property
    def nominal_fdr(self) -> float | None:
        """The false discovery rate that it is set to hold. By default that is its option `fdr`."""
        rate = getattr(self, "fdr", None)
        return rate if isinstance(rate, float) else None

    @abstractmethod
    def select(
        self, problem: Problem, candidates: Candidates, backend: Backend, job: Job
    ) -> Selection:
        """Choose the model's terms.

        Parameters
        ----------
        problem : Problem
            It is standardized, as for a backend, and holds no test row.
        candidates : Candidates
            The result of the search. Only these terms and their subsets may be selected. Any
            that the user has excluded are gone already.
        backend : Backend
            The backend that will fit the model, for a selector that tries terms out.
        job : Job
            The seed and the device.

        Returns
        -------
        Selection
            At least one term, and at most `candidates.max_terms` interactions.
        """
