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
    """The proper subsets of a term, without the empty one."""
    return [subset for size in range(1, len(term)) for subset in combinations(term, size)]


def closure(terms: Sequence[Term]) -> list[Term]:
    """The terms, followed by those of their subsets that are not among them."""
    return list(dict.fromkeys([*terms, *(subset for term in terms for subset in subsets(term))]))
