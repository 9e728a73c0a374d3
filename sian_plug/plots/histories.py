"""The numbers behind the plots of a model's search and selection."""

from collections.abc import Sequence
from operator import le

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.contract.selection import PruningStep, RankedTerms
from sian_plug.plots.effects import Effects

NAMED = 5  # how many of each order's strongest terms are named
FATES = ("in the model", "kept by the search", "dropped")
STRENGTH = "strength, as a share of its order's strongest"


def relative_strengths(ranked: RankedTerms) -> Array:
    """Orders may differ in scale, so each is drawn against its own strongest."""
    return np.asarray(np.array(ranked.strengths) / (np.abs(ranked.strengths).max() or 1))


def fates_of(ranked: RankedTerms, effects: Effects) -> list[int]:
    """For each scored term, its index in FATES."""
    chosen = {each.term for each in effects.components}
    return [0 if term in chosen else 1 + (i >= ranked.kept) for i, term in enumerate(ranked.terms)]


def branches(path: Sequence[PruningStep]) -> dict[int, list[PruningStep]]:
    """The steps by their highest order, from the smallest model to the largest."""
    ordered, found = sorted(path, key=lambda step: sum(step.counts)), {}
    for order in sorted({len(step.counts) for step in path}):
        steps = [step for step in ordered if len(step.counts) == order]
        # An order's line starts at the largest model of a lower order that fits into its first.
        lower = [step for step in ordered if len(step.counts) < order]
        start = [step for step in lower if all(map(le, step.counts, steps[0].counts))][-1:]
        found[order] = start + steps
    return found
