"""The detector `proxy-spex`."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from sian_plug import Array, Detector, Evidence, Refusal, Strengths, Term, bounded
from sian_plug_builtin.detectors.probing import differ, link_at

MASKS_FACTOR, MOST_MASKS = 8, 2048


@dataclass(frozen=True)
class ProxySpex(Detector):
    """Sparse Fourier coefficients of the reference under masks, read off a boosted-tree proxy.

    ProxySPEX (Butler et al., 2025) finds the few large Fourier coefficients F(S) of a game. Here a
    game is the reference at a row, with the features under a mask taken from another row. Boosted
    trees are fitted to its values at uniform masks. Their coefficients are extracted exactly, and
    the largest are kept and refined by ridge regression.

    The paper explains one prediction. Here the strength of A is `Σ_{S⊇A} F(S)²`, summed over many
    games, as a share of the same sum over all S. For independent features, that estimates
    `archipelago`'s strength, up to a factor for each order.

    It also departs from the paper in that the proxy is a small XGBoost model with fixed settings,
    not LightGBM tuned by cross-validation, and in that the coefficients are always refined. A game
    with so few features that all its masks are predicted is transformed exactly, with no proxy.
    With more than two classes, each game is a random mix of the centred logits.

    It keeps a number of coefficients, where shapiq keeps 95% of the energy. So it ranks weak pairs
    far better than shapiq's defaults do, and its scores don't stand for that library.

    Parameters
    ----------
    rows : int, default=100
        The number of games. Under a budget, there are as many as it pays for, and the time grows
        with them.
    masks : int or None, default=None
        The number of masks of each game. None takes 8 n log₂ n for n features, up to 2,048.
    rounds : int, default=20
        The number of trees in each proxy.
    depth : int, default=5
        The greatest depth of a tree, which is also the largest order that can be scored.
    coefficients : int, default=200
        The most coefficients that a game keeps. A proxy keeps at most one for every two masks.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(detector=ProxySpex(rows=400))
    """

    name = "proxy-spex"
    imports = ("xgboost", "sklearn.linear_model")
    takes_budget = True
    rows: int = bounded(100, ge=1)
    masks: int | None = bounded(None, ge=4)
    rounds: int = bounded(20, ge=1)
    depth: int = bounded(5, ge=2, le=12)
    coefficients: int = bounded(200, ge=1)

    def prepare(self, evidence: Evidence) -> Strengths:
        masks = self._mask_count(len(evidence.features))
        games = evidence.budget.samples(self.rows, cost=masks)
        energies: dict[Term, float] = defaultdict(float)  # Σ F(S)² over the games
        for x, b in zip(evidence.sample(games), evidence.sample(games), strict=True):
            for features, coefficient in self._spectrum(evidence, x, b, masks).items():
                energies[features] += coefficient**2
        total = sum(energies.values()) or 1.0

        def strengths(terms: Sequence[Term]) -> list[float]:
            order = len(terms[0])
            if order > self.depth:
                raise Refusal(
                    f"Trees of depth {self.depth} have no terms of order {order}. "
                    "Raise proxy-spex.depth to score them."
                )
            held: dict[Term, float] = defaultdict(float)
            for features, energy in energies.items():
                for term in combinations(features, order):
                    held[term] += energy
            return [held.get(term, 0.0) / total for term in terms]

        return strengths

    def _mask_count(self, features: int) -> int:
        usual = math.ceil(MASKS_FACTOR * features * math.log2(max(features, 2)))
        return min(self.masks or min(usual, MOST_MASKS), 2**features)

    def _spectrum(self, evidence: Evidence, x: Array, b: Array, count: int) -> dict[Term, float]:
        """The coefficients of mask ↦ f(x with the masked features taken from b), but the mean."""
        from sian_plug_builtin.detectors import spectra

        # A feature that the two rows share can't matter, so no proxy may take it for a cause.
        moved = np.flatnonzero(differ(x, b))
        masks = _masks(len(moved), count, evidence.rng)
        table = np.tile(x, (len(masks), 1))
        table[:, moved] = np.where(masks, b[moved], x[moved])
        values = link_at(evidence, table) @ _direction(evidence)
        if not np.ptp(values):
            return {}
        scale = values.std()
        values = (values - values.mean()) / scale
        if len(masks) == 2 ** len(moved):
            spectrum = spectra.largest(spectra.transform(values), self.coefficients)
        else:
            seed = int(evidence.rng.integers(2**31))
            proxy = spectra.fit_proxy(masks, values, self.rounds, self.depth, seed)
            spectrum = spectra.refined(spectra.spectrum_of(proxy), masks, values, self.coefficients)
        return {tuple(moved[list(term)].tolist()): scale * F for term, F in spectrum.items()}


def _masks(features: int, count: int, rng: np.random.Generator) -> Array:
    """Uniform masks (count, features), or all of them in order if there are no more."""
    if features > 62:  # too many to number, or to draw twice
        return rng.random((count, features)) < 0.5
    numbers = np.sort(rng.choice(2**features, min(count, 2**features), replace=False))
    return ((numbers[:, None] >> np.arange(features)) & 1).astype(bool)


def _direction(evidence: Evidence) -> Array:
    """A random unit mix of the outputs, whose mean energy is in proportion to their total."""
    direction = evidence.objective.identified(evidence.rng.normal(size=evidence.objective.outputs))
    return direction / np.linalg.norm(direction)
