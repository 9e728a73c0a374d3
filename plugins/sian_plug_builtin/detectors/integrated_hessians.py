"""The detector `integrated-hessians`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sian_plug import Array, Detector, Evidence, Strengths, Term, bounded
from sian_plug_builtin.detectors.probing import Differences, link_variance, within_budget


@dataclass(frozen=True)
class IntegratedHessians(Detector):
    """Mixed derivatives of a smooth reference, integrated along paths between rows.

    This is the method of Janizek et al. (2021), for any order. It applies integrated gradients once
    for each of a term's k features, along the straight path from a row b to a row x. That gives
    `Γ_A = k^−k E[Π_{j∈A} (x_j − b_j) ∂_A f(b + t (x − b))]`, where −k ln t has the Gamma(k)
    distribution. The strength is the mean of `|Γ_A|`, in standard deviations of the link.

    A category or a missing value can't move gradually. So it has the value of x with probability t,
    and its derivative is the whole jump from b to x.

    Parameters
    ----------
    pairs : int, default=256
        The number of pairs of rows (x, b).
    points : int, default=6
        The number of Gauss-Laguerre quadrature points on each path.
    step : float, default=0.01
        The step of the finite differences that give the derivatives, as a share of the path.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(reference="mlp", detector=IntegratedHessians(points=12))
    """

    name = "integrated-hessians"
    takes_budget = True
    pairs: int = bounded(256, ge=1)
    points: int = bounded(6, ge=1, le=100)
    step: float = bounded(0.01, gt=0, le=1)

    def needs(self) -> frozenset[str]:
        return frozenset({"smooth"})

    def prepare(self, evidence: Evidence) -> Strengths:
        deviation = np.sqrt(link_variance(evidence))

        def sampled(pairs: int) -> Strengths:
            x, b = evidence.sample(pairs), evidence.sample(pairs)
            return lambda terms: [
                np.linalg.norm(attribution, axis=1).mean() / deviation
                for attribution in self.attributions(evidence, x, b, terms)
            ]

        return within_budget(evidence, sampled, self.pairs, self.points)

    def attributions(
        self, evidence: Evidence, x: Array, b: Array, terms: Sequence[Term]
    ) -> Iterator[Array]:
        """Γ_A (pairs, outputs) of each of some terms of one order."""
        from scipy.special import roots_genlaguerre

        order = len(terms[0])
        nodes, weights = roots_genlaguerre(self.points, order - 1)
        weights = weights / weights.sum() / order**order
        t = np.tile(np.exp(-nodes / order), len(x))[:, None]
        x, b = np.repeat(x, self.points, axis=0), np.repeat(b, self.points, axis=0)

        jumps = np.isnan(x - b) | [feature.is_category for feature in evidence.features]
        arrived = evidence.rng.random(x.shape) < t
        here = np.where(jumps, np.where(arrived, x, b), b + t * (x - b))
        there = np.where(jumps, np.where(arrived, b, x), here + self.step * (x - b))
        scale = np.where(jumps, np.where(arrived, 1, -1), -1 / self.step)

        for slopes in Differences(evidence, here, there).scaled(terms, scale):
            yield weights @ slopes.reshape(-1, self.points, slopes.shape[1])
