"""The covariance of a fit, from which the interval of any linear function of it follows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sian_plug.contract.backends import Shapes, State
from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term
from sian_plug.grids.functions import GridFunction
from sian_plug.smoothing.covariance import Basis, Coefficients
from sian_plug.smoothing.equations import inverse
from sian_plug.smoothing.groups import by_group, group_scores
from sian_plug.smoothing.modes import TermBasis
from sian_plug.smoothing.smoother import Smoother
from sian_plug.smoothing.threads import own_threads

# Prior variances, in squared standard errors, for what the fit may have shrunk to zero by mistake.
# Any term may have a small curve. The noise of groups can cancel a larger one, so that gets 1 more
# for each so many units of its design effect, and at most so many more.
MISSED_CURVE, MISSED_IN_GROUPS = 0.08, 5
# An interaction may have rough detail, and may have absorbed a curve of its features. A contrast
# needs both. A band only has to hold on average along its term, so it needs only the first, and
# only with classes, whose probabilities can be near 0 or 1.
MISSED_DETAIL, ABSORBED_CURVE = 20, 5


class Posterior(Shapes):
    """The covariance of a spline fit. A backend's `errors` may return it for exact bands.

    It is the posterior covariance under a relaxed penalty, with a sandwich correction, in the units
    of the given rows. As `Shapes`, it holds random draws of the error.

    Parameters
    ----------
    smoother : Smoother
        A fit of `terms` and their subsets.
    terms : sequence of Term
        The backend's terms.
    draws : int
        How many draws its contributions hold.
    seed : int
        The seed of the draws. The bands don't use them.
    unfitted : sequence of GridFunction, default=()
        For each of `terms` that is outside the fit, the variance of its error.

    Examples
    --------
    >>> from sian_plug import Posterior
    >>> def errors(smoother, terms, job):
    ...     return Posterior(smoother, terms, draws=64, seed=job.seed)
    """

    @own_threads()
    def __init__(
        self,
        smoother: Smoother,
        terms: Sequence[Term],
        draws: int,
        seed: int,
        unfitted: Sequence[GridFunction] = (),
    ) -> None:
        self.smoother, self._terms, self._count, self._seed = smoother, terms, draws, seed
        design, (for_bands, for_contrasts) = smoother.design, _relaxed_priors(smoother)
        chosen = smoother.leading(for_contrasts, min(1.5, 5 / smoother.objective.outputs))
        sandwich = _Sandwich(smoother, chosen, for_bands)
        self.width, self.freedom = len(chosen), sandwich.freedom
        self.coefficients = self.of_contrasts = sandwich.coefficients(sandwich.solution)
        if (for_contrasts != for_bands).any():
            self.of_contrasts = sandwich.coefficients(sandwich.solve(for_contrasts))

        # For each term: its columns among the chosen ones, and the variance of its other functions.
        self.columns: dict[Term, slice] = {}
        self.tails: dict[Term, GridFunction] = {}
        self.bases: dict[Term, Basis] = {}
        self._chosen: dict[Term, tuple[TermBasis, Array]] = {}
        tail, wider_tail = (_tail(smoother, chosen, each) for each in (for_bands, for_contrasts))
        wider_tail = wider_tail.astype(np.float32)
        for each, own, part in zip(design.terms, design.modes, design.parts(chosen), strict=True):
            term, leading = each.term, chosen[part] - own.start
            vectors = tuple(feature.vectors.astype(np.float32) for feature in each.features)
            self.columns[term], self._chosen[term] = part, (each, leading)
            self.tails[term] = each.variance(tail[own, None])
            self.bases[term] = Basis(each.grid, vectors, leading, wider_tail[own])
        self.tails |= {each.grid.term: each for each in unfitted}

    def basis(self, term: Term, X: Array) -> Array:
        """Return the values of a term's leading basis functions, as (rows, functions)."""
        basis, chosen = self._chosen[term]
        return basis.at(X, chosen)

    def interval(self, values: Array, maps: Array) -> tuple[Array, Array]:
        """Return the shift from the fit to an estimate that is not shrunk, and its variance.

        They are those of `values @ maps @ coefficients`, as (rows, outputs).
        """
        used = np.flatnonzero(maps.any(axis=0))
        return self.coefficients[used].interval(values.astype(float), maps[:, used])

    def contributions(self, X: Array) -> Array:
        """Return the draws, as (rows, terms, outputs × draws)."""
        parts = np.zeros((len(X), len(self._terms), self._draws.shape[1]))
        for term, columns in self.columns.items():
            owners = (i for i, each in enumerate(self._terms) if {*term} <= {*each})
            index = self._terms.index(term) if term in self._terms else next(owners)
            parts[:, index] += self.basis(term, X) @ self._draws[columns]
        return parts

    def state(self) -> State:
        """Return nothing, since a model stores its bands instead."""
        return {}

    @cached_property
    def _draws(self) -> Array:
        known = self.coefficients
        sizes, axes = np.linalg.eigh(known.covariance + known.excess)
        noise = np.random.default_rng(self._seed).normal(size=(*sizes.shape, self._count))
        draws = axes @ (np.sqrt(sizes.clip(0))[:, :, None] * noise)
        return np.hstack(list(draws + (known.fitted - known.estimate).T[:, :, None]))


class _Solution(NamedTuple):
    """The posterior under one prior. Flat arrays hold one output's coefficients after another's."""

    prior: Array  # the variances
    covariance: Array  # V = (Bᵀ W B / φ + 1 / prior)⁻¹
    step: Array  # from the fit to the posterior mean, as (all functions, outputs)


class _Sandwich:
    """The covariance V M V of some coefficients. M is measured from the residuals under `prior`."""

    def __init__(self, smoother: Smoother, chosen: Array, prior: Array) -> None:
        design, quadratic, rows = smoother.design, smoother.quadratic, smoother.rows
        self._smoother, self._chosen, self._outputs = smoother, chosen, smoother.objective.outputs
        self._curvature = _curvature(smoother, chosen)
        self._score = design.transposed_times(quadratic.score)[chosen].T.ravel()
        self._design_effects = np.tile(smoother.design_effects[chosen], self._outputs)
        self.solution = prior, covariance, step = self.solve(prior)

        is_known = smoother.objective.has_known_variance
        used = quadratic.free * len(chosen) - covariance.diagonal() @ (1 / prior) / self._outputs
        self.freedom = float(np.inf if is_known else max(rows.counts.sum() - used, 1))
        self._meat = self._expected_meat = None
        is_weighted = np.ptp(weights := rows.weight / rows.counts) > 1e-9
        # The variance of independent classes or events is known, and needs no sandwich.
        if not is_known or rows.group is not None or is_weighted:
            score = quadratic.score - quadratic.times(design.times(step))
            inverses = _by_output(covariance, self._outputs) / smoother.dispersion
            self._meat, freedom = _meat(smoother, chosen, score, inverses)
            self.freedom = min(self.freedom, freedom)
        # The meat to expect from the design effects, or from weights that say nothing of the noise.
        if rows.group is not None:
            effects = np.sqrt(np.outer(self._design_effects, self._design_effects))
            self._expected_meat = effects * self._curvature * smoother.dispersion
        elif is_weighted and self._outputs == 1:
            gram = _gram(smoother, chosen, weights)
            self._expected_meat = gram * smoother.dispersion / smoother.weight_effect

    def solve(self, variances: Array) -> _Solution:
        smoother, chosen, outputs = self._smoother, self._chosen, self._outputs
        prior = np.tile(variances[chosen], outputs)
        scales = np.sqrt(np.outer(prior, prior))
        covariance = scales * inverse(scales * self._curvature / smoother.dispersion)
        if outputs > 1:  # only the differences between classes count
            blocks = covariance.reshape(outputs, len(chosen), outputs, len(chosen))
            blocks -= blocks.mean(axis=0)
        slope = self._score / smoother.dispersion - smoother.coefficients[chosen].T.ravel() / prior
        step = np.zeros(smoother.coefficients.shape)
        step[chosen] = (covariance @ slope).reshape(outputs, -1).T
        return _Solution(prior, covariance, step)

    def coefficients(self, solution: _Solution) -> Coefficients:
        """A solution with its sandwich, in the units of the given rows."""
        (prior, covariance, step), smoother, chosen = solution, self._smoother, self._chosen
        scale = smoother.units.scale

        def excess(meat: Array | None) -> Array:
            if meat is None:
                return np.zeros((self._outputs, len(chosen), len(chosen)))
            # Groups raise the penalty, so the effects that it shrinks are larger than it implies.
            middle = meat / smoother.dispersion**2 + np.diag(self._design_effects / prior)
            added = covariance @ middle @ covariance - covariance
            return scale**2 * _by_output(added, self._outputs)

        return Coefficients(
            prior=scale**2 * smoother.quadratic.free * prior[: len(chosen)],
            fitted=scale * smoother.coefficients[chosen],
            estimate=scale * (smoother.coefficients + step)[chosen],
            covariance=scale**2 * _by_output(covariance, self._outputs),
            excess=excess(self._meat),
            expected_excess=excess(self._expected_meat),
            is_grouped=smoother.rows.group is not None,
        )


def _relaxed_priors(smoother: Smoother) -> tuple[Array, Array]:
    """The prior variances for bands, and the larger ones for contrasts."""
    in_groups = np.minimum((smoother.design_effects - 1) / MISSED_IN_GROUPS, MISSED_IN_GROUPS)
    terms = [each.term for each in smoother.design.terms]
    interacting = {(j,) for term in terms if len(term) > 1 for j in term}
    absorbed = smoother.design.repeated([ABSORBED_CURVE * (term in interacting) for term in terms])
    return (
        smoother.lenient(MISSED_CURVE + in_groups, MISSED_DETAIL * smoother.objective.has_classes),
        smoother.lenient(MISSED_CURVE + in_groups + absorbed, MISSED_DETAIL),
    )


def _tail(smoother: Smoother, chosen: Array, prior: Array) -> Array:
    """The posterior variances of all coefficients but the chosen, taken as independent."""
    factor = smoother.units.scale**2 * smoother.quadratic.free
    variances = factor * prior / (1 + prior * smoother.precision) * smoother.design_effects
    variances[chosen] = 0
    return np.asarray(variances)


def _curvature(smoother: Smoother, chosen: Array) -> Array:
    """Bᵀ W B of the chosen functions, over all outputs at once."""
    design, quadratic, size = smoother.design, smoother.quadratic, len(chosen)
    if quadratic.probabilities is None:
        return _gram(smoother, chosen, np.ones(1))
    outputs, roots = smoother.objective.outputs, np.sqrt(smoother.rows.weight)[:, None]
    matrix = np.zeros((outputs * size, outputs * size))
    for _, columns in design.group_sums(chosen, roots * quadratic.probabilities, None):
        matrix -= (flat := columns.reshape(len(matrix), -1)) @ flat.T
    # A class's own block follows from the others, since its probability is one minus theirs.
    blocks, each = matrix.reshape(outputs, size, outputs, size), np.arange(outputs)
    blocks[each, :, each] = 0
    blocks[each, :, each] = -blocks.sum(axis=2)
    return matrix


def _gram(smoother: Smoother, chosen: Array, factors: Array) -> Array:
    """Bᵀ W B for one output, with a factor on each row's W, and any baseline profiled out."""
    design, quadratic = smoother.design, smoother.quadratic
    gram = design.grams(chosen, factors[:, None] * quadratic.curvature)[0]
    if quadratic.baseline:
        shared = quadratic.baseline[0]
        sums, scaled = (
            design.transposed_times(each * shared)[chosen] for each in (1, factors[:, None])
        )
        mean = np.average(factors * np.ones(len(shared)), weights=quadratic.curvature[:, 0])
        gram -= sums @ scaled.T + scaled @ sums.T - mean * sums @ sums.T
    return np.asarray(gram)


def _by_output(matrix: Array, outputs: int) -> Array:
    """The diagonal blocks, as (outputs, functions, functions)."""
    size = len(matrix) // outputs
    return np.einsum("oioj->oij", matrix.reshape(outputs, size, outputs, size))


def _meat(smoother: Smoother, chosen: Array, score: Array, inverses: Array) -> tuple[Array, float]:
    """The covariance of the chosen functions' scores by group, and its degrees of freedom."""
    design, quadratic, rows = smoother.design, smoother.quadratic, smoother.rows
    meat, taken, done = 0.0, 0.0, 0
    if quadratic.baseline:  # Lin and Wei's (1989) residuals measure a row against those at risk
        shared, residuals = quadratic.baseline
        means = design.transposed_times(shared)[chosen]
        residuals = by_group(rows, residuals)
    for scores, leverage in group_scores(design, rows, quadratic.weights, chosen, score, inverses):
        flat = scores.reshape(score.shape[1] * len(chosen), -1)
        if quadratic.baseline:
            flat = flat - means @ residuals[done : (done := done + flat.shape[1])].T
        meat, taken = meat + (flat @ flat.T).astype(float), taken + leverage.mean(axis=0).sum()
    # Comparisons within groups lose nothing to a fit that tells the groups apart.
    count = rows.total if rows.group is None else len(np.unique(rows.group))
    return np.asarray(meat), float(max(count - taken, count / 2))
