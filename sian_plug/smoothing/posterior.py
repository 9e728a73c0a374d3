"""The covariance of a fit, from which the interval of any linear function of it follows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sian_plug.contract.backends import Shapes, State
from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term
from sian_plug.grids.functions import GridFunction
from sian_plug.smoothing.covariance import Basis, Coefficients
from sian_plug.smoothing.equations import inverse
from sian_plug.smoothing.groups import by_group, group_scores
from sian_plug.smoothing.smoother import Smoother
from sian_plug.smoothing.threads import own_threads

# A curve that has shrunk to nothing may still have this variance, in squared standard errors.
# The noise of groups can cancel a larger one: it gets one more for each so many units of its
# design effect, and at most so many more.
UNSEEN_CURVE, UNSEEN_IN_GROUPS = 0.08, 5
# An interaction may hide a jagged part that is about large enough to be shown, and may have taken
# over a curve of its features, which the fit then shrank. A band holds on average along its term,
# so it needs only the first, and only where classes are all but certain. A contrast needs both.
UNSEEN_SHAPE, TAKEN_CURVE = 20, 5


class Posterior(Shapes):
    """What is known of a spline fit's error. A backend's `errors` may return it for exact bands.

    It is that of the fit's leading modes under `Smoother.lenient`, in the units of the given rows.
    As `Shapes`, it holds random draws of the error.

    Parameters
    ----------
    smoother : Smoother
        A fit of `terms` and their subsets.
    terms : sequence of Term
        The backend's terms.
    draws : int
        How many draws its contributions hold.
    seed : int
        That of the draws. The bands don't use them.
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
        design, quadratic, outputs = smoother.design, smoother.quadratic, smoother.objective.outputs
        variances, wider = _priors(smoother)
        scale = smoother.units.scale
        modes = smoother.leading(wider, min(1.5, 5 / outputs))
        self.smoother, self._terms, self._count, self._seed = smoother, terms, draws, seed
        self._modes = {
            each.term: (each, modes[part] - own.start)
            for each, own, part in zip(design.terms, design.modes, design.parts(modes), strict=True)
        }
        self.columns = dict(zip(self._modes, design.parts(modes), strict=True))
        self.width = len(modes)

        # The flat arrays hold the modes of one output after those of another.
        curvature, fitted = _curvature(smoother, modes), smoother.coefficients[modes].T.ravel()
        moments = design.transposed_times(quadratic.score)[modes].T.ravel() / smoother.dispersion

        def solved(variances: Array) -> tuple[Array, Array, Array]:
            """The prior variances, the covariance, and the step from the fit to their estimate."""
            prior = np.tile(variances[modes], outputs)
            scales = np.sqrt(np.outer(prior, prior))
            covariance = scales * inverse(scales * curvature / smoother.dispersion)
            if outputs > 1:  # only the differences between classes count
                blocks = covariance.reshape(outputs, len(modes), outputs, len(modes))
                blocks -= blocks.mean(axis=0)
            step = np.zeros(smoother.coefficients.shape)
            step[modes] = (covariance @ (moments - fitted / prior)).reshape(outputs, -1).T
            return prior, covariance, step

        prior, covariance, step = solved(variances)
        used = quadratic.free * len(modes) - covariance.diagonal() @ (1 / prior) / outputs
        rows, is_known = smoother.rows, smoother.objective.has_known_variance
        self.freedom = float(np.inf if is_known else max(rows.counts.sum() - used, 1))

        # Groups raise the penalty, so the effects that it shrinks are larger than it stands for.
        effects = np.tile(smoother.design_effects[modes], outputs)
        meat = expected = None
        is_weighted = np.ptp(weights := rows.weight / rows.counts) > 1e-9
        # The variance of independent classes or events is known, and needs no sandwich.
        if not is_known or rows.group is not None or is_weighted:
            score = quadratic.score - quadratic.times(design.times(step))
            inverses = _by_output(covariance, outputs) / smoother.dispersion
            meat, freedom = _meat(smoother, modes, score, inverses)
            self.freedom = min(self.freedom, freedom)
        # The meat to expect: from the design effects, or if weights say nothing of the noise.
        if rows.group is not None:
            expected = np.sqrt(np.outer(effects, effects)) * curvature * smoother.dispersion
        elif is_weighted and outputs == 1:
            gram = _gram(smoother, modes, weights)
            expected = gram * smoother.dispersion / smoother.weight_effect

        def coefficients(prior: Array, covariance: Array, step: Array) -> Coefficients:
            own = scale**2 * _by_output(covariance, outputs)

            def excess_of(meat: Array | None) -> Array:
                if meat is None:
                    return np.zeros_like(own)
                middle = meat / smoother.dispersion**2 + np.diag(effects / prior)
                return scale**2 * _by_output(covariance @ middle @ covariance - covariance, outputs)

            return Coefficients(
                prior=scale**2 * quadratic.free * prior[: len(modes)],
                fitted=scale * smoother.coefficients[modes],
                estimate=scale * (smoother.coefficients + step)[modes],
                covariance=own,
                excess=excess_of(meat),
                expected_excess=excess_of(expected),
                is_grouped=rows.group is not None,
            )

        def tails(variances: Array) -> list[Array]:
            """For each term, the variances of its modes that don't lead."""
            tail = scale**2 * quadratic.free * variances / (1 + variances * smoother.precision)
            tail *= smoother.design_effects
            tail[modes] = 0
            return [tail[own] for own in design.modes]

        self.coefficients = self.of_contrasts = coefficients(prior, covariance, step)
        if (wider != variances).any():
            self.of_contrasts = coefficients(*solved(wider))
        owners = zip(design.terms, tails(variances), strict=True)
        self.tails = {each.term: each.variance(tail[:, None]) for each, tail in owners}
        self.tails |= {each.grid.term: each for each in unfitted}
        self.bases = {
            term: Basis(
                each.grid,
                tuple(f.vectors.astype(np.float32) for f in each.features),
                chosen,
                tail.astype(np.float32),
            )
            for (term, (each, chosen)), tail in zip(self._modes.items(), tails(wider), strict=True)
        }

    def basis(self, term: Term, X: Array) -> Array:
        """Return the values of a term's leading modes, as (rows, modes)."""
        modes, chosen = self._modes[term]
        return modes.at(X, chosen)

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


def _priors(smoother: Smoother) -> tuple[Array, Array]:
    """The lenient variances of the modes for bands, and those for contrasts."""
    design = smoother.design
    in_groups = np.minimum((smoother.design_effects - 1) / UNSEEN_IN_GROUPS, UNSEEN_IN_GROUPS)
    unseen, taken = UNSEEN_CURVE + in_groups, np.zeros(len(in_groups))
    joined = {(j,) for each in design.terms if len(each.term) > 1 for j in each.term}
    for each, modes in zip(design.terms, design.modes, strict=True):
        taken[modes] = TAKEN_CURVE * (each.term in joined)
    return (
        smoother.lenient(unseen, UNSEEN_SHAPE * smoother.objective.has_classes),
        smoother.lenient(unseen + taken, UNSEEN_SHAPE),
    )


def _curvature(smoother: Smoother, modes: Array) -> Array:
    """Bᵀ W B of some modes, over all outputs at once."""
    design, quadratic, size = smoother.design, smoother.quadratic, len(modes)
    if quadratic.chances is None:
        return _gram(smoother, modes, np.ones(1))
    outputs, roots = smoother.objective.outputs, np.sqrt(smoother.rows.weight)[:, None]
    matrix = np.zeros((outputs * size, outputs * size))
    for _, columns in design.group_sums(modes, roots * quadratic.chances, None):
        matrix -= (flat := columns.reshape(len(matrix), -1)) @ flat.T
    # A class's own block follows from the others, since its chance is one minus theirs.
    blocks, each = matrix.reshape(outputs, size, outputs, size), np.arange(outputs)
    blocks[each, :, each] = 0
    blocks[each, :, each] = -blocks.sum(axis=2)
    return matrix


def _gram(smoother: Smoother, modes: Array, factors: Array) -> Array:
    """Bᵀ W B for one output, with a factor on each row's W, and less what a baseline takes up."""
    design, quadratic = smoother.design, smoother.quadratic
    gram = design.grams(modes, factors[:, None] * quadratic.curvature)[0]
    if quadratic.baseline:
        shared = quadratic.baseline[0]
        plain, scaled = (
            design.transposed_times(each * shared)[modes] for each in (1, factors[:, None])
        )
        mean = np.average(factors * np.ones(len(shared)), weights=quadratic.curvature[:, 0])
        gram -= plain @ scaled.T + scaled @ plain.T - mean * plain @ plain.T
    return np.asarray(gram)


def _by_output(matrix: Array, outputs: int) -> Array:
    size = len(matrix) // outputs
    return np.einsum("oioj->oij", matrix.reshape(outputs, size, outputs, size))


def _meat(smoother: Smoother, modes: Array, score: Array, inverses: Array) -> tuple[Array, float]:
    """The covariance of the modes' scores, summed by group, and its degrees of freedom."""
    design, quadratic, rows = smoother.design, smoother.quadratic, smoother.rows
    meat, taken, done = 0.0, 0.0, 0
    if quadratic.baseline:  # Lin and Wei's (1989) residuals measure a row against those at risk
        shared, residuals = quadratic.baseline
        means = design.transposed_times(shared)[modes]
        residuals = by_group(rows, residuals)
    for scores, leverage in group_scores(design, rows, quadratic.weights, modes, score, inverses):
        flat = scores.reshape(score.shape[1] * len(modes), -1)
        if quadratic.baseline:
            flat = flat - means @ residuals[done : (done := done + flat.shape[1])].T
        meat, taken = meat + (flat @ flat.T).astype(float), taken + leverage.mean(axis=0).sum()
    # Comparisons within groups lose nothing to a fit that tells the groups apart.
    count = rows.total if rows.group is None else len(np.unique(rows.group))
    return np.asarray(meat), float(max(count - taken, count / 2))
