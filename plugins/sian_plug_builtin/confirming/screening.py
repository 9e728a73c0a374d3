"""A first look at every pair and triple of many features, by a few matrix products."""

from collections.abc import Sequence

import numpy as np

from sian_plug import Array, Term
from sian_plug_builtin.confirming.probes import Probes

MODES = 3  # of each feature: enough for a step, a kink, or one period of a wave


def promising(
    probes: Probes, score: Array, features: Sequence[int], order: int, most: int
) -> list[Term]:
    """The `most` pairs or triples of `features` whose smoothest modes follow `score` best."""
    count = len(features)
    if count < order:
        return []
    # Mode k is damped by √k, since a smooth effect lies mostly in the first.
    damping = np.sqrt(np.arange(1, MODES + 1, dtype=np.float32))[:, None]
    modes = np.stack([probes.leading(j, MODES) / damping for j in features])
    squares = np.zeros((count,) * order)
    if order == 2:
        squares += _pair_squares(modes, score.T)
    else:
        for first in range(count - 2):
            rest, products = slice(first + 1, None), modes[first, :, None] * score.T
            squares[first, rest, rest] = _pair_squares(modes[rest], np.concatenate(products))
    best = np.argsort(-squares, axis=None, kind="stable")[: min(most, np.count_nonzero(squares))]
    places = np.transpose(np.unravel_index(best, squares.shape))
    return [tuple(sorted(features[place] for place in each)) for each in places]


def _pair_squares(modes: Array, scores: Array) -> Array:
    """For features i < j, Σ (Σ_rows u v s)² over their modes u and v, and the scores s."""
    count, flat = len(modes), np.concatenate(modes)
    squares = sum(((flat * score) @ flat.T) ** 2 for score in scores)
    return np.triu(np.reshape(squares, (count, MODES, count, MODES)).sum(axis=(1, 3)), 1)
