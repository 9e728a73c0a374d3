"""The part of a term that its subsets can express, without what they would only fit by chance.

The term is regressed on the modes of its subsets. Its pure part acts as the noise, since the rows
are a sample. Each mode is shrunk by how that noise compares with its subset's signal.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np
from scipy import linalg, sparse

from sian_plug.contract.rows import Array, Rows
from sian_plug.model.modes import Modes, gram

# The signal's variances are a power of the subset's spectrum, times a scale.
POWERS = np.array([0.5, 1, 2])  # for a function with steps, a smooth one, and a nearly straight one
SCALES = np.geomspace(1e-3, 1e6, 37)  # in units of the largest squared score
LEAST_GAIN = 2.5  # in log-likelihood over no signal, which chance seldom reaches
CHANCE_DEPENDENCE = 10  # independent features have 1 on average, and seldom this much
MOST_ROUNDS, SETTLED = 6, 0.01  # the rounds end at a change of this share of the pure variance
FEWEST_GROUPS = 30  # fewer can't tell signal from noise, so their rows count one by one
RIDGE, RIDGE_PASSES = 0.03, 6
LEAST_PRIOR = 1e-4  # a mode with less is left out, which saves time


class Projection:
    """A linear map from a term's values to the cells of its subsets, tuned to centred `values`."""

    def __init__(self, subsets: Sequence[Modes], values: Array, rows: Rows) -> None:
        self._subsets, self._shares = subsets, rows.weight / rows.weight.sum()
        self._groups = _groups(rows)
        self._output_signs = random_signs(rows, values.shape[1], np.random.default_rng(0))
        ends = np.cumsum([len(each.spectrum) for each in subsets])
        self._spans = [slice(*span) for span in pairwise([0, *ends])]
        self._gram = np.eye(ends[-1])
        for (a, i), (b, j) in combinations(zip(subsets, self._spans, strict=True), 2):
            self._gram[i, j] = a.cells.T @ (gram(a.design, self._shares, b.design) @ b.cells)
            self._gram[j, i] = self._gram[i, j].T
        # The second bound keeps a cell that rows barely touch from taking a huge value.
        sizes = np.concatenate([np.square(each.cells).sum(axis=0) for each in subsets])
        self._ridge = RIDGE * np.maximum(1, sizes / len(rows))
        self._tune(values)

    def __call__(self, values: Array) -> list[Array]:
        """What each subset takes of `values` (rows, columns), as (cells, columns)."""
        return self._cells(self._shrunk(self._scores(values)))

    def unshrunk(self, values: Array) -> list[Array]:
        """The same by least squares, for values whose parts may lie in any of the modes."""
        return self._cells(self._solve(self._scores(values), np.full(len(self._gram), np.inf)))

    def errors(self, signs: Array, rng: np.random.Generator) -> list[Array]:
        """Draws of each subset's error against the population, as (cells, outputs × draws).

        One part is what got through by chance, which the pure part imitates if it is given random
        `signs` (rows, draws). The other is the signal that shrinking held back.
        """
        chance = self._scores((self._pure[:, :, None] * signs[:, None]).reshape(len(signs), -1))
        # Even a subset that took nothing may have a signal, as large as would go unnoticed.
        unnoticed = [each.spectrum / np.linalg.norm(each.spectrum) for each in self._subsets]
        ratios = self._ratios + np.concatenate(unnoticed)
        held_back = np.sqrt(self._noise / ratios)[:, None] * rng.choice([-1.0, 1.0], chance.shape)
        return self._cells(self._solve(chance + held_back, ratios))

    def _tune(self, values: Array) -> None:
        """Find each mode's ratio of signal to noise.

        All is noise at first. Each round moves what stands out, and that may uncover more.
        """
        scores, self._pure = self._scores(values), values
        solution, expected = np.zeros(scores.shape), self._expected_ratios()
        for _ in range(MOST_ROUNDS):
            # What each subset would fit by itself, once the others have taken their parts.
            squares = np.square(scores - self._gram @ solution + solution).mean(axis=1)
            self._noise, self._ratios = self._chance_variances(), expected.copy()
            for each, own in zip(self._subsets, self._spans, strict=True):
                self._ratios[own] += _signal_to_noise(squares[own], self._noise[own], each.spectrum)
            before, solution = solution, self._shrunk(scores)
            parts = zip(self._subsets, self._cells(solution), strict=True)
            self._pure = values - sum(each.design @ cells for each, cells in parts)
            if np.square(solution - before).sum() <= SETTLED * (self._shares @ self._pure**2).sum():
                return

    def _expected_ratios(self) -> Array:
        """The signal that a subset is due in any case, if it depends on the others.

        Dependence is the mean squared correlation between smooth modes, over its chance value.
        """
        weights = np.concatenate([each.spectrum / each.spectrum.sum() for each in self._subsets])
        squares = (self._gram**2 @ weights - weights) * weights
        chance = (len(self._subsets) - 1) * np.square(np.bincount(self._groups, self._shares)).sum()
        return np.concatenate(
            [
                each.spectrum * max(0, squares[own].sum() / chance - CHANCE_DEPENDENCE)
                for each, own in zip(self._subsets, self._spans, strict=True)
            ]
        )

    def _scores(self, values: Array) -> Array:
        weighted = self._shares[:, None] * values
        return np.concatenate([each.scores(weighted) for each in self._subsets])

    def _cells(self, solution: Array) -> list[Array]:
        parts = zip(self._subsets, self._spans, strict=True)
        return [each.cells @ solution[own] for each, own in parts]

    def _shrunk(self, scores: Array) -> Array:
        # Squaring moves a clear signal all but exactly, and still half of one as weak as the noise.
        return self._solve(scores, self._ratios**2)

    def _solve(self, scores: Array, priors: Array) -> Array:
        """Least squares with a penalty of 1 / `priors` on the modes, by iterated ridge regression.

        Iterating removes the ridge's bias from the coefficients that the data determine well. The
        others stay shrunk, so that two near-duplicate features don't get huge effects that cancel.
        """
        used, solution = priors > LEAST_PRIOR, np.zeros(scores.shape)
        if used.any():
            ridge = self._ridge[used]
            matrix = self._gram[np.ix_(used, used)] + np.diag(1 / priors[used] + ridge)
            factor = linalg.cho_factor(matrix, check_finite=False)
            for _ in range(RIDGE_PASSES):
                target = scores[used] + ridge[:, None] * solution[used]
                solution[used] = linalg.cho_solve(factor, target, check_finite=False)
        return solution

    def _chance_variances(self) -> Array:
        """The variance of each mode's score over samples of the groups: the sandwich estimate."""
        rows, outputs = self._pure.shape
        # With random signs, one sum over the outputs has the variance of them all.
        weighted = self._shares * (self._pure * self._output_signs).sum(axis=1) / np.sqrt(outputs)
        totals = sparse.csc_array((weighted, self._groups, np.arange(rows + 1))).tocsr()
        variances = []
        for each in self._subsets:
            sums = totals @ each.design
            own = (each.cells * (sums.T @ sums @ each.cells)).sum(axis=0)
            # A mode of few rows, such as a rare label's, fits them too well to show its noise.
            variances.append(np.maximum(own, own.sum() / max(1, len(own))))
        return np.concatenate(variances)


def random_signs(rows: Rows, count: int, rng: np.random.Generator) -> Array:
    """Random signs, as (rows, count), which the rows of a group share."""
    groups = _groups(rows)
    return np.asarray(rng.choice([-1.0, 1.0], (groups.max() + 1, count))[groups])


def _groups(rows: Rows) -> Array:
    """A code from 0 up for each row, which the rows that were sampled together share."""
    if rows.group is not None:
        groups, codes = np.unique(rows.group, return_inverse=True)
        if len(groups) >= FEWEST_GROUPS:
            return codes
    return np.arange(len(rows))


def _signal_to_noise(squares: Array, noise: Array, spectrum: Array) -> Array:
    """The ratio for each mode, under the signal that makes its squared scores likeliest (REML)."""
    if not (noise > 0).all() or not len(noise):
        return np.full(len(noise), np.inf)
    ratios = np.kron(SCALES[:, None], spectrum ** POWERS[:, None]) * (squares.max() / noise)
    gains = (squares / noise * ratios / (1 + ratios) - np.log1p(ratios)).sum(axis=1) / 2
    return np.asarray(ratios[gains.argmax()] * (gains.max() > LEAST_GAIN))
