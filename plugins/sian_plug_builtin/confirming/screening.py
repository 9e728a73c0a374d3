"""A first look at every triple of some features, by a few matrix products."""

import numpy as np

from sian_plug import Array, Term, strongest_pairs


def strongest_triples(modes: Array, scores: Array, most: int) -> list[Term]:
    """As `strongest_pairs`. A triple is a pair that follows the scores times a third's modes."""
    found: dict[Term, float] = {}
    for first in range(len(modes) - 2):
        products = np.concatenate(modes[first, :, None] * scores)
        for pair, size in strongest_pairs(modes[first + 1 :], products, most).items():
            found[first, *(first + 1 + j for j in pair)] = size
    return sorted(found, key=found.__getitem__, reverse=True)[:most]
