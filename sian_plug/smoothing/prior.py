"""The variances of the modes, and how they are learnt: REML by Fisher scoring (Harville, 1977).

A mode's variance is a sum of its term's spectra, each times a scale. The plain modes of all main
effects share one more scale, so that no line is shrunk to nothing on its own evidence.
"""

from collections.abc import Mapping

import numpy as np
from scipy import linalg, sparse

from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term
from sian_plug.smoothing.design import Design
from sian_plug.smoothing.equations import Equations
import os
P = lambda n, d: float(os.environ.get(n, d))

SPECTRA = 4
# A first guess at a main effect's variance in each spectrum. Each further feature divides it by 10.
FIRST_VARIANCES = np.array([0.03, 0.03, 0.01, 0.001])
FLAT = 1e4  # the variance of the constant, and the most of any scale; the link's is about 1
LONGEST_STEP = 30.0  # as a factor on a scale


class Prior:
    """`scales` holds those of each term, and under the term () the one that the lines share.

    A scale must stand out from chance by `margin` standard errors, or else it shrinks to nothing.
    """

    def __init__(
        self, design: Design, scales: Mapping[Term, Array], margin: float, shares_lines: bool
    ) -> None:
        self._design, terms = design, design.terms[1:]
        # A category's share falls with its labels, so that many of them can't swamp the lines.
        lines = [
            shares_lines * (len(each.term) == 1) * (2 / max(each.is_plain.sum(), 2)) ** 2
            for each in terms
        ]
        parts = (share * each.spectra[0] for share, each in zip(lines, terms, strict=True))
        shared = np.concatenate([[0], *parts])
        curves = (shares_lines * (len(each.term) == 1) * P("SC", 1) * each.spectra[int(P("SK", 2))] for each in terms)
        shared = np.array([shared, np.concatenate([[0], *curves])])
        # A line needs twice the evidence to leave the others.
        self._margins = np.repeat([margin * (1 if len(e.term)==1 or not shares_lines else P("MI",0.2)) for e in terms], SPECTRA)
        self._margins[::SPECTRA] *= np.add(1, lines)
        own = sparse.block_diag([np.zeros((0, 1)), *(each.spectra for each in terms)])
        self._spectra = sparse.csr_array(sparse.vstack([sparse.csr_array(shared), own]))
        self._spectra.eliminate_zeros()
        first = [
            FIRST_VARIANCES / 10 ** (len(each.term) - 1) / np.maximum(each.spectra.sum(axis=1), 1)
            for each in terms
        ]
        given = (scales.get(each.term, guess) for each, guess in zip(terms, first, strict=True))
        self._scales = np.concatenate([scales.get((), FIRST_VARIANCES[:2] * [1, 0.01]), *given])
        self._last, self._reach = np.zeros(len(self._scales)), np.full(len(self._scales), np.inf)

    @property
    def scales(self) -> dict[Term, Array]:
        own = zip(self._design.terms[1:], self._scales[2:].reshape(-1, SPECTRA), strict=True)
        return {(): self._scales[:2]} | {each.term: scales for each, scales in own}

    @property
    def variances(self) -> Array:
        variances = self._scales @ self._spectra + np.finfo(np.float32).tiny
        variances[0] = FLAT
        return np.asarray(variances)

    def learn(self, equations: Equations, squares: Array) -> float:
        """Take one step, given each mode's z². Return its length in standard errors."""
        shares = self._spectra.copy()
        shares.data /= self.variances[shares.indices]
        dense, tail = equations.overlaps()
        leading = shares[:, equations.leading]
        fisher = (leading @ (leading @ dense).T + ((shares * tail).tocsr() @ shares.T).toarray()) / 2
        score = shares @ (squares - equations.freedom) / 2
        score[1:] -= np.append(P("SM", 0), self._margins) * np.sqrt(fisher.diagonal()[1:])
        # The logarithm of the shared scale has a logistic prior. Up to about 1 that is flat in the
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
    x, before = np.zeros(len(target)), None
    for _ in range(10):
        wanted = x + target - matrix @ x
        x = np.clip(wanted, low, high)
        is_free = (low < x) & (x < high)
        if np.array_equal(sides := np.sign(wanted - x), before):
            break
        slope, before = (target - matrix @ x)[is_free], sides
        x[is_free] += linalg.solve(matrix[np.ix_(is_free, is_free)], slope, assume_a="pos")
    return np.asarray(np.clip(x, low, high))
