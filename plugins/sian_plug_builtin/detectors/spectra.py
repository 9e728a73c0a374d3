"""The sparse Fourier spectrum of a function of masks, learnt through boosted trees.

A spectrum gives g(mask) = Σ_S F(S) (−1)^|S ∩ mask|, with a coefficient F(S) for each set S of the
mask's positions.
"""

from collections import defaultdict

import numpy as np
from sklearn.linear_model import RidgeCV

from sian_plug import Array, Term
from sian_plug_builtin.boosting.library import Booster, DMatrix, Tree, trees_of

Spectrum = dict[Term, float]

LEARNING_RATE = 0.3
# Among all masks a pure parity gains nothing from a first split. Among a sample of them it does.
MASK_SHARE = 0.8
RIDGES = np.logspace(-6, 3, 10)


def fit_proxy(masks: Array, values: Array, rounds: int, depth: int, seed: int) -> Booster:
    """Boosted trees that predict standardized `values` (masks,) from `masks`."""
    settings = {
        "max_depth": depth,
        "learning_rate": LEARNING_RATE,
        "subsample": MASK_SHARE,
        "base_score": 0,
        "seed": seed,
        "nthread": 1,
    }
    matrix = DMatrix(masks, values, nthread=1)
    booster = Booster(settings, [matrix])
    for round_ in range(rounds):
        booster.update(matrix, round_)
    return booster


def spectrum_of(booster: Booster) -> Spectrum:
    """The exact coefficients of the sum of trees on masks, without the constant."""
    total: dict[int, float] = defaultdict(float)
    for tree in trees_of(booster):
        for bits, coefficient in _below(tree, 0).items():
            total[bits] += coefficient
    return {_positions(bits): value for bits, value in total.items() if bits}


def _below(tree: Tree, node: int) -> dict[int, float]:
    """The coefficients of a subtree, with each set as the bits of a number.

    A split on j is (left + right) / 2 + (−1)^mask_j (left − right) / 2 (Gorji et al., 2024).
    """
    if tree["left_children"][node] < 0:
        return {0: tree["split_conditions"][node]}
    left, right = (_below(tree, tree[side][node]) for side in ("left_children", "right_children"))
    bit, coefficients = 1 << tree["split_indices"][node], {}
    for bits in left | right:
        off, on = left.get(bits, 0.0), right.get(bits, 0.0)
        coefficients[bits], coefficients[bits | bit] = (off + on) / 2, (off - on) / 2
    return coefficients


def _positions(bits: int) -> Term:
    positions = []
    while bits:
        positions.append(bits.bit_length() - 1)
        bits ^= 1 << positions[-1]
    return tuple(positions[::-1])


def refined(spectrum: Spectrum, masks: Array, values: Array, most: int) -> Spectrum:
    """The `most` largest coefficients, fitted anew by ridge regression on their parities."""
    # A regression needs clearly more masks than coefficients.
    kept = list(largest(spectrum, min(most, len(masks) // 2)))
    if not kept:
        return {}
    parities = np.column_stack([(1.0 - 2 * masks[:, term]).prod(axis=1) for term in kept])
    return dict(zip(kept, RidgeCV(RIDGES).fit(parities, values).coef_.tolist(), strict=True))


def transform(values: Array) -> Spectrum:
    """The Walsh-Hadamard transform, without the constant. Mask i holds the bits of i."""
    for _ in range(len(values).bit_length() - 1):
        off, on = values[::2], values[1::2]
        values = np.concatenate([off + on, off - on]) / 2
    return {_positions(bits): value for bits, value in enumerate(values.tolist()) if bits}


def largest(spectrum: Spectrum, most: int) -> Spectrum:
    return dict(sorted(spectrum.items(), key=lambda item: -abs(item[1]))[:most])
