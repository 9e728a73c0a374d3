"""A heredity rule chooses the terms that the search scores.

A term becomes a candidate when the search has kept enough of its subsets that have one feature
less.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from sian_plug import Heredity, Term, bounded


def extensions(kept: Sequence[Term], features: Sequence[int], parents: int) -> Iterator[Term]:
    """Terms that extend at least `parents` kept terms, those of the strongest first."""
    seen: Counter[Term] = Counter()
    for parent in kept:
        for feature in features:
            if feature not in parent:
                term = tuple(sorted((*parent, feature)))
                seen[term] += 1
                if seen[term] == parents:
                    yield term


@dataclass(frozen=True)
class Fraction(Heredity):
    """More than a share tau of a term's subsets must be kept, as in the SIAN paper.

    Parameters
    ----------
    tau : float, default=0.5
        The share to exceed. The default requires both features of a pair, and two of a triple's
        three pairs.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(heredity=Fraction(tau=0.25))
    """

    name = "fraction"
    tau: float = bounded(0.5, ge=0, lt=1)

    def candidates(
        self, kept: Sequence[Term], features: Sequence[int], order: int
    ) -> Iterator[Term]:
        parents = sum(count / order <= self.tau for count in range(order + 1))
        return extensions(kept, features, parents)


class Strong(Heredity):
    """All of a term's subsets must be kept.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(heredity=Strong())
    """

    name = "strong"

    def candidates(
        self, kept: Sequence[Term], features: Sequence[int], order: int
    ) -> Iterator[Term]:
        return extensions(kept, features, parents=order)


class Weak(Heredity):
    """One of a term's subsets must be kept.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(heredity=Weak())
    """

    name = "weak"

    def candidates(
        self, kept: Sequence[Term], features: Sequence[int], order: int
    ) -> Iterator[Term]:
        return extensions(kept, features, parents=1)


class NoHeredity(Heredity):
    """Every term is a candidate, whatever was kept.

    If `--max-candidates` cuts the list, the terms of the strongest features come first.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(heredity=NoHeredity())
    """

    name = "none"

    def candidates(
        self, kept: Sequence[Term], features: Sequence[int], order: int
    ) -> Iterator[Term]:
        # All terms among the strongest features come before any with a weaker one.
        for rank, weakest in enumerate(features):
            for others in combinations(features[:rank], order - 1):
                yield tuple(sorted((*others, weakest)))
