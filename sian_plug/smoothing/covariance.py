"""What a saved model keeps of a spline fit's covariance. It holds no rows, and loads no SciPy."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term
from sian_plug.grids.bases import KnotGrid
from sian_plug.grids.functions import GridFunction

MOST_UNSHRINKING = 100  # as a factor; beyond it, the rows say nothing of an effect


@dataclass(frozen=True)
class Coefficients:
    """Some coefficients and their covariance. The matrices are (outputs, functions, functions)."""

    prior: Array  # (functions,): the relaxed prior variances
    fitted: Array  # (functions, outputs)
    estimate: Array  # the same under the relaxed prior
    covariance: Array  # the posterior one
    excess: Array  # what the sandwich adds to it
    expected_excess: Array  # what the groups or the weights add, by a model of the noise
    is_grouped: bool

    def __getitem__(self, chosen: Array) -> Coefficients:
        vectors = (each[chosen] for each in (self.prior, self.fitted, self.estimate))
        matrices = (each[:, chosen[:, None], chosen] for each in self.matrices)
        return Coefficients(*vectors, *matrices, self.is_grouped)  # type: ignore[call-arg, arg-type]

    def in_32_bits(self) -> Coefficients:
        names = "covariance", "excess", "expected_excess"
        halved = (np.asarray(own + own.swapaxes(1, 2), np.float32) / 2 for own in self.matrices)
        return replace(self, **dict(zip(names, halved, strict=True)))  # type: ignore[arg-type]

    @property
    def matrices(self) -> tuple[Array, Array, Array]:
        return self.covariance, self.excess, self.expected_excess

    def interval(self, values: Array, maps: Array | None = None) -> tuple[Array, Array]:
        """The shift and the variance of `values @ maps @ coefficients`, as (rows, outputs).

        Each row's own penalty is taken off, so that its interval holds at any size of the effect.
        With the prior variance v and the posterior one s², that multiplies its estimate and its
        variance by v / (v − s²). The shift leads from the fit to that estimate.
        """

        def forms(matrices: Array) -> Array:
            if not matrices.any():  # as most fits' excesses are
                return np.zeros((len(values), len(matrices)))
            middle = matrices if maps is None else maps @ matrices @ maps.T
            return np.sum(values @ middle * values, axis=-1).T

        prior = forms(np.diag(self.prior)[None])
        variance, excess, least = map(forms, self.matrices)
        # The sandwich is far too small where rare events happen not to occur, so it only adds to
        # what a model of the noise gives.
        excess = np.maximum(excess, least if self.is_grouped else np.minimum(least, 0))
        factor = 1 / np.maximum(1 - variance / np.where(prior, prior, 1), 1 / MOST_UNSHRINKING)
        estimate, fitted = (
            values @ (each if maps is None else maps @ each)
            for each in (self.estimate, self.fitted)
        )
        return factor * estimate - fitted, np.maximum(factor * variance + factor**2 * excess, 0)


@dataclass(frozen=True)
class Basis:
    """A term's basis: the tensor product of its features' bases."""

    grid: KnotGrid
    vectors: tuple[Array, ...]  # for each feature, (slots, functions)
    leading: Array  # the functions whose covariance is known
    tail: Array  # the variance of each of the others, which are taken as independent

    def sums(self, X: Array, weights: Any) -> Array:
        """Sparse `weights` (sums, rows) times the basis at `X`, as (sums, functions)."""
        values = (weights @ self.grid.design(X)).toarray().reshape(-1, *self.grid.shape)
        for each in self.vectors:
            values = np.tensordot(values, each, (1, 0))
        return np.asarray(values.reshape(len(values), -1))


@dataclass(frozen=True)
class Block:
    """The leading coefficients of all the terms that contain one feature."""

    coefficients: Coefficients
    purified: GridFunction  # what each basis function gives to the feature's purified main effect
    added: GridFunction  # the variance of that main effect that these coefficients don't cover


@dataclass(frozen=True)
class Covariance:
    """The blocks that the effect of any single feature needs, in the units of the fit."""

    bases: Mapping[Term, Basis]
    blocks: Mapping[int, Block]
    freedom: float | None  # of Student's t; None for the normal distribution

    def of_sums(self, feature: int, X: Array, weights: Any) -> tuple[Array, Array]:
        """The shift and the variance of a contrast in which all terms without a feature cancel."""
        bases = [basis for term, basis in self.bases.items() if feature in term]
        sums = [(basis, basis.sums(X, weights)) for basis in bases]
        leading = np.hstack([own[:, basis.leading] for basis, own in sums])
        shift, variance = self.blocks[feature].coefficients.interval(leading)
        tails = np.sum([own**2 @ basis.tail for basis, own in sums], axis=0)
        return shift, variance + tails[:, None]

    def of_main_effect(self, feature: int, X: Array, base: Array) -> tuple[Array, Array]:
        """The same for a purified main effect's differences from its value at the row `base`."""
        block = self.blocks[feature]
        shift, variance = block.coefficients.interval(block.purified(X) - block.purified(base))
        is_other = X[:, [feature]] != base[:, feature]
        return shift, variance + is_other * (block.added(X) ** 0.5 + block.added(base) ** 0.5) ** 2
