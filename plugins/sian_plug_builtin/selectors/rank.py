"""The selector that takes the detector at its word."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from sian_plug import Backend, Candidates, Job, Problem, Selection, Selector, Term, bounded


@dataclass(frozen=True)
class Rank(Selector):
    """The detector's strongest interactions, untested.

    It takes `max_terms` of them, with the orders in turn: the strongest pair, the strongest triple,
    the second pair, and so on. With `theta`, it takes all that the search kept, as Algorithm 1 of
    Enouen and Liu (2022) does. Every main effect stays.

    Parameters
    ----------
    terms : int, default=10
        How many interactions to take if neither `max_terms` nor `theta` is given.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(selector=Rank(), max_terms=5)
    """

    name = "rank"
    terms: int = bounded(10, ge=0)

    def select(
        self, problem: Problem, candidates: Candidates, backend: Backend, job: Job
    ) -> Selection:
        most = candidates.max_terms
        if most is None and not candidates.is_thresholded:
            most = self.terms
        ranked = in_turn(level.terms for level in candidates.levels)
        return Selection([*candidates.mains, *ranked[:most]])


def in_turn(rankings: Iterable[Sequence[Term]]) -> list[Term]:
    """Merge the orders' rankings by rank, since their strengths need not be on one scale."""
    return [term for peers in zip_longest(*rankings) for term in peers if term]
