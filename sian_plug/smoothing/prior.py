"""The variances of the modes, and how they are learnt: REML by Fisher scoring (Harville, 1977).

A mode's variance is a sum of its term's spectra, each times a scale. The main effects share two
more, one for their lines and one for their curves, so that none is shrunk to nothing on its own
evidence.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term
from sian_plug.smoothing.equations import Equations
from sian_plug.smoothing.modes import JAGGED, PLAIN, TermModes

# A first guess at a main effect's variance in each spectrum. Each further feature divides it by 10.
FIRST_VARIANCES = np.array([0.03, 0.03, 0.01, 0.001])
FLAT = 1e4  # the variance of the constant, and the most of any scale; the link's is about 1
LONGEST_STEP = 30.0  # as a factor on a scale
# A scale must stand out from chance by so many standard errors, or else it shrinks to nothing. A
# main effect can fall back on the shared scales, and an interaction was selected.
MAIN_MARGIN, INTERACTION_MARGIN = 2.0, 0.5


class Prior:
    """The variances of the modes of the constant and of `terms`.

    `scales` holds those of each term, and under the term () the shared ones. Given `margins`, one
    for each spectrum, no scale is shared.
    """

    def __init__(
        self,
        terms: Sequence[TermModes],
        scales: Mapping[Term, Array],
        margins: Sequence[float] | None,
        rows: int,
    ) -> None:
        # Chance has a try with each feature, and what it costs grows with their share of the rows.
        count = sum(len(each.term) == 1 for each in terms)
        crowding = 2 * count / rows
        main_margin = min(np.log(count or 1), MAIN_MARGIN + crowding)
        needed = [np.full(2, min(crowding, MAIN_MARGIN))]  # of the shared scales
        self._terms, shared, first = terms, [np.zeros((2, 1))], []
        for each in terms:
            is_shared = margins is None and len(each.term) == 1
            # A category's share falls with its labels, so that many of them can't swamp the lines.
            share = is_shared * (2 / max(each.is_plain.sum(), 2)) ** 2
            shared.append(each.spectra[[PLAIN, JAGGED]] * [[share], [is_shared]])
            own = margins or (main_margin if is_shared else INTERACTION_MARGIN)
            needed.append(own * np.array([1 + share, 1, 1, 1]))  # a line needs twice as much
            totals = np.maximum(each.spectra.sum(axis=1), 1) * 10 ** (len(each.term) - 1)
            first.append(scales.get(each.term, FIRST_VARIANCES / totals))
        apart = sparse.block_diag([np.zeros((0, 1)), *(each.spectra for each in terms)])
        together = sparse.csr_array(np.hstack(shared))
        self._spectra = sparse.csr_array(sparse.vstack([together, apart]))
        self._spectra.eliminate_zeros()
        self._by_mode, self._margins = self._spectra.T, np.concatenate(needed)
        self._scales = np.concatenate([scales.get((), FIRST_VARIANCES[[PLAIN, -1]]), *first])
        self._last, self._reach = np.zeros(len(self._scales)), np.full(len(self._scales), np.inf)

    @property
    def scales(self) -> dict[Term, Array]:
        own = zip(self._terms, self._scales[2:].reshape(-1, len(FIRST_VARIANCES)), strict=True)
        return {(): self._scales[:2]} | {each.term: scales for each, scales in own}

    @property
    def variances(self) -> Array:
        variances = self._by_mode @ self._scales + np.finfo(np.float32).tiny
        variances[0] = FLAT
        return np.asarray(variances)

    def learn(self, equations: Equations, squares: Array) -> float:
        """Take one step, given each mode's z². Return its length in standard errors."""
        (dense, tail), shares = equations.overlaps(), self._spectra.copy()
        shares.data /= self.variances[shares.indices]
        leading, weighted = shares[:, equations.leading], shares.copy()
        weighted.data *= tail[shares.indices]
        fisher = (leading @ (leading @ dense).T + (weighted @ shares.T).toarray()) / 2
        score = shares @ (squares - equations.freedom) / 2
        score -= self._margins * np.sqrt(fisher.diagonal())
        # The logarithm of the lines' scale has a logistic prior. Up to about 1 that is flat in the
        # scale itself, so lines shrink as James and Stein's do, and two or fewer hardly at all.
        score[0] += 1 / self._scales[0] - 2 / (1 + self._scales[0])
        fisher[0, 0] += 1 / self._scales[0] ** 2

        units = np.sqrt(fisher.diagonal())
        units[is_idle := units < 1 / FLAT] = 1
        fisher, now = fisher / units / units[:, None], self._scales * units
        lowest = np.maximum(now / LONGEST_STEP, np.minimum(now, 1 / FLAT)) - now
        highest = np.minimum(LONGEST_STEP * now + 1, FLAT * units) - now
        bounds = np.clip([lowest, highest], -self._reach, self._reach) * ~is_idle
        step = _bounded(fisher, score / units, *bounds)
        # Scoring can swing to and fro, so a scale that turns back may then go half as far.
        self._reach = np.where(step * self._last < 0, abs(step) / 2, self._reach * 1.2)
        self._last, self._scales = step, self._scales + step / units
        return float(np.abs(fisher @ step).max())


def _bounded(matrix: Array, target: Array, low: Array, high: Array) -> Array:
    """The x within bounds that minimizes ½ xᵀ matrix x − xᵀ target, by a primal-dual active set."""
    matrix = matrix + 0.01 * np.eye(len(matrix))  # a term's spectra can stand in for each other
    x, before = np.zeros(len(target)), np.zeros(0)
    for _ in range(10):
        wanted = x + target - matrix @ x
        x = np.clip(wanted, low, high)
        is_free = (low < x) & (x < high)
        if np.array_equal(sides := np.sign(wanted - x), before):
            break
        slope, before = (target - matrix @ x)[is_free], sides
        x[is_free] += np.linalg.solve(matrix[np.ix_(is_free, is_free)], slope)
    return np.asarray(np.clip(x, low, high))
