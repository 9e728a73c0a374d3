"""The prior variances of the coefficients, estimated by REML with Fisher scoring (Harville, 1977).

A coefficient's variance is a sum over variance components: each one's *scale* times the function's
relative variance in it. Every term has four components. The main effects share two more, one for
their lines and one for their curves, so that none is shrunk to zero on its own evidence alone.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term
from sian_plug.smoothing.equations import Equations
from sian_plug.smoothing.modes import JAGGED, PLAIN, TermBasis

SHARED, OWN = 2, 4  # the numbers of variance components
# A first guess at a main effect's variance in each component. Each further feature takes a tenth.
FIRST_VARIANCES = np.array([0.03, 0.03, 0.01, 0.001])
FLAT = 1e4  # the variance of the constant, and the most of any scale; the link's is about 1
LONGEST_STEP = 30.0  # as a factor on a scale
# A scale's score must exceed zero by a margin of so many standard errors, or it shrinks to zero. A
# main effect can fall back on the shared components, and an interaction has been selected already.
MAIN_MARGIN, INTERACTION_MARGIN = 2.0, 0.5


class Prior:
    """The `variances` of the constant's coefficient, and then those of the `terms`.

    `scales` holds the starting values of any terms, and under the term () the shared ones. If
    `margins` are given, one for each of a term's components, then none is shared.
    """

    def __init__(
        self,
        terms: Sequence[TermBasis],
        scales: Mapping[Term, Array],
        margins: Sequence[float] | None,
        rows: int,
    ) -> None:
        # Each feature may show a false effect, whose cost grows with the features for each row.
        count = sum(len(each.term) == 1 for each in terms)
        width = 2 * count / rows
        main_margin = min(np.log(count or 1), MAIN_MARGIN + width)
        all_margins = [np.full(SHARED, min(width, MAIN_MARGIN))]
        first = [scales.get((), FIRST_VARIANCES[[PLAIN, -1]])]
        blocks = [np.zeros((SHARED + OWN, 1))]
        for each in terms:
            is_shared = margins is None and len(each.term) == 1
            # A category's share falls with its labels, so that many of them can't swamp the lines.
            share = is_shared * (2 / max(each.is_plain.sum(), 2)) ** 2
            shared = each.spectra[[PLAIN, JAGGED]] * [[share], [is_shared]]
            blocks.append(np.vstack([shared, each.spectra]))
            own = margins or (main_margin if is_shared else INTERACTION_MARGIN)
            all_margins.append(own * np.array([1 + share, 1, 1, 1]))  # a line needs twice as much
            totals = np.maximum(each.spectra.sum(axis=1), 1) * 10 ** (len(each.term) - 1)
            first.append(scales.get(each.term, FIRST_VARIANCES / totals))

        # Each function's relative variances, and which scales they go with: both (6, functions).
        self._relative = np.hstack(blocks)
        self._which = np.indices(self._relative.shape)[0]
        self._which[SHARED:, 1:] += OWN * np.repeat(np.arange(len(terms)), [t.size for t in terms])
        self._which[:, 0] = 0  # the constant has no component, and there may be no term
        self._terms, self._margins = terms, np.concatenate(all_margins)
        self._set_scales(np.concatenate(first))
        self._last_step = np.zeros(len(self._scales))
        self._step_limit = np.full(len(self._scales), np.inf)

    @property
    def scales(self) -> dict[Term, Array]:
        own = zip(self._terms, self._scales[SHARED:].reshape(-1, OWN), strict=True)
        return {(): self._scales[:SHARED]} | {each.term: scales for each, scales in own}

    def learn(self, equations: Equations, squares: Array) -> float:
        """Take one scoring step, given each β² / variance. Return its length in standard errors."""
        score, fisher = self._score_and_information(equations, squares)
        score -= self._margins * np.sqrt(fisher.diagonal())
        # The logarithm of the lines' scale has a logistic prior. Up to about 1 that is flat in the
        # scale itself, so lines shrink as James and Stein's do, and two or fewer hardly at all.
        score[0] += 1 / self._scales[0] - 2 / (1 + self._scales[0])
        fisher[0, 0] += 1 / self._scales[0] ** 2

        # From here on, each scale is measured in its own standard errors.
        units = np.sqrt(fisher.diagonal())
        units[is_uninformed := units < 1 / FLAT] = 1
        fisher, now = fisher / units / units[:, None], self._scales * units
        lowest = np.maximum(now / LONGEST_STEP, np.minimum(now, 1 / FLAT)) - now
        highest = np.minimum(LONGEST_STEP * now + 1, FLAT * units) - now
        bounds = np.clip([lowest, highest], -self._step_limit, self._step_limit) * ~is_uninformed
        step = _bounded_minimum(fisher, score / units, *bounds)
        # Scoring can oscillate, so a scale that turns back may then go only half as far.
        has_turned, self._last_step = step * self._last_step < 0, step
        self._step_limit = np.where(has_turned, abs(step) / 2, self._step_limit * 1.2)
        self._set_scales(self._scales + step / units)
        return float(np.abs(fisher @ step).max())

    def _set_scales(self, scales: Array) -> None:
        self._scales = scales
        self.variances: Array = np.sum(self._relative * scales[self._which], axis=0)
        self.variances += np.finfo(np.float32).tiny
        self.variances[0] = FLAT

    def _score_and_information(self, equations: Equations, squares: Array) -> tuple[Array, Array]:
        """The restricted likelihood's gradient in the scales, and its Fisher information.

        With D = ∂ log variances / ∂ scales and the influence matrix F, they are
        ½ D (squares − diag F) and ½ D (F ∘ F) Dᵀ.
        """
        D, which, count = self._relative / self.variances, self._which, len(self._scales)
        score = np.bincount(which.T.ravel(), (D * (squares - equations.freedom)).T.ravel(), count)

        (dense, tail), chosen = equations.squared_influence(), equations.leading
        starts = len(D) * np.arange(len(chosen) + 1)
        entries = D.T[chosen].ravel(), which.T[chosen].ravel(), starts
        leading = sparse.csc_array(entries, shape=(count, len(chosen)))
        cells, products = (
            which.T[:, :, None] * count + which.T[:, None],
            (D * tail).T[:, :, None] * D.T[:, None],
        )
        of_tail = np.bincount(cells.ravel(), products.ravel(), count**2).reshape(count, count)
        return score / 2, (leading @ (leading @ dense).T + of_tail) / 2


def _bounded_minimum(matrix: Array, target: Array, low: Array, high: Array) -> Array:
    """The x within bounds that minimizes ½ xᵀ matrix x − xᵀ target, by a primal-dual active set."""
    matrix = matrix + 0.01 * np.eye(len(matrix))  # a term's components are nearly collinear
    x, before = np.zeros(len(target)), np.zeros(0)
    for _ in range(10):
        wanted = x + target - matrix @ x
        x = np.clip(wanted, low, high)
        is_free = (low < x) & (x < high)
        if np.array_equal(sides := np.sign(wanted - x), before):
            break
        slope, before = (target - matrix @ x)[is_free], sides
        x[is_free] += np.linalg.solve(matrix[is_free][:, is_free], slope)
    return np.asarray(np.clip(x, low, high))
