"""Terms: the sets of features that a model has a function of."""

from collections.abc import Iterable, Sequence
from itertools import combinations

Term = tuple[int, ...]  # sorted positions of features


def term_label(names: Iterable[str]) -> str:
    """A term as users see it, from its features' names."""
    return " × ".join(names)


def order_label(order: int) -> str:
    """What users call the terms of an order."""
    return {1: "features", 2: "pairs", 3: "triples"}.get(order, f"{order}-way terms")


def subsets(term: Term) -> list[Term]:
    """Return the proper subsets of a term, without the empty one.

    Parameters
    ----------
    term : Term
        Sorted positions of features.

    Returns
    -------
    list of Term
        The smallest come first.

    Examples
    --------
    >>> from sian_plug import subsets
    >>> subsets((0, 2))
    [(0,), (2,)]
    """
    return [subset for size in range(1, len(term)) for subset in combinations(term, size)]


def closure(terms: Sequence[Term]) -> list[Term]:
    """Return the terms, followed by those of their subsets that are not among them.

    Parameters
    ----------
    terms : sequence of Term
        The terms to complete.

    Returns
    -------
    list of Term
        Every term that a model of `terms` shows.

    Examples
    --------
    >>> from sian_plug import closure
    >>> closure([(0,), (0, 2)])
    [(0,), (0, 2), (2,)]
    """
    return list(dict.fromkeys([*terms, *(subset for term in terms for subset in subsets(term))]))
