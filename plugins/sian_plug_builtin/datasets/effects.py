"""Random effects on given columns, sized by their own parts: what no subset can express."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import linalg, sparse, stats

from sian_plug import Array, Axis, KnotGrid, SianError, Term, subsets

LEAST_OWN_SHARE = 0.3  # of an interaction's variance, which its subsets can't express
MOST_KURTOSIS = 20  # an own part with this much lies on about a twentieth of the rows
MEASURED_ROWS = 5000
ROWS_PER_CELL, MOST_CELLS = 20, 144  # of the grid that stands for any function of a subset
TRIES_PER_TERM = 100

# How an effect combines its curves' values u, from (features, rows) to (rows,).
FORMS: dict[str, Callable[[Array], Array]] = {
    "product": lambda u: np.prod(u, axis=0),
    "corner": lambda u: np.prod(u > 0.75, axis=0, dtype=float),
    "tail": lambda u: (u[0] > 0.9) * np.prod(u[1:] - 0.5, axis=0),
    "maximum": lambda u: u.max(axis=0),
    "ratio": lambda u: u[0] / u.sum(axis=0),
    "distance": lambda u: np.abs(u[0] - u[1:].mean(axis=0)),
    "ring": lambda u: np.cos(4 * np.pi * np.linalg.norm(u - 0.4, axis=0)),
    "gap": lambda u: np.isnan(u[0]) * np.prod(np.nan_to_num(u[1:] - 0.5), axis=0),
}


@dataclass(frozen=True)
class Curve:
    """A function of one column: linear between its knots, and constant beyond them."""

    knots: Array  # the column's distinct numbers or codes, in order
    values: Array
    at_missing: float

    def __call__(self, x: Array) -> Array:
        return np.where(np.isnan(x), self.at_missing, np.interp(x, self.knots, self.values))

    def standardized(self, x: Array) -> Self:
        """Shifted and scaled to a mean of 0 and a variance of 1 on the column `x`."""
        scores = stats.zmap(np.append(self.values, self.at_missing), self(x))
        return replace(self, values=scores[:-1], at_missing=scores[-1])


@dataclass(frozen=True)
class Effect:
    """A `form` of curves, less `centre`, divided by `spread`, times each of `sizes`."""

    curves: dict[int, Curve]  # by the position of the feature
    centre: float = 0.0
    spread: float = 1.0
    sizes: tuple[float, ...] = ()
    form: str = "product"

    def __call__(self, X: Array) -> Array:
        factors = np.array([curve(X[:, j]) for j, curve in self.curves.items()])
        values = (FORMS[self.form](factors) - self.centre) / self.spread
        for size in self.sizes:
            values *= size
        return values

    def times(self, *sizes: float) -> Self:
        return replace(self, sizes=self.sizes + sizes)


@dataclass(frozen=True)
class Columns:
    """Columns to plant on. Their rows must be in random order, since the first are measured."""

    X: Array  # (rows, features): numbers or category codes, with NaN for a missing value
    is_category: Array  # (features,)

    def effects(self, order: int, count: int, rng: np.random.Generator) -> dict[Term, Effect]:
        """Random terms with their centred effects, whose own parts have unit variance."""
        features = self.X.shape[1]
        found: dict[Term, Effect] = {}
        for _ in range(TRIES_PER_TERM * count if count <= math.comb(features, order) else 0):
            term = tuple(sorted(rng.choice(features, order, replace=False).tolist()))
            if term not in found and (effect := self.effect(term, rng)) is not None:
                found[term] = effect
            if len(found) == count:
                break
        if len(found) < count:
            option = ("mains", "pairs", "triples")[order - 1]
            raise SianError(
                f"Can't plant {count} {option} on {features} usable columns of {len(self.X):,} "
                f"rows. Lower overlay.{option}."
            )
        return dict(sorted(found.items()))

    def effect(self, term: Term, rng: np.random.Generator) -> Effect | None:
        """A product of one random curve for each feature, or None if it is degenerate."""
        curves = {j: _curve(self.X[:, j], self.is_category[j], rng) for j in term}
        if any(np.ptp(curve(self.X[:, j])) == 0 for j, curve in curves.items()):
            return None
        curves = {j: curve.standardized(self.X[:, j]) for j, curve in curves.items()}
        if len(term) == 1:
            return Effect(curves)
        factors = {j: curve(self.X[:, j]) for j, curve in curves.items()}
        values = np.prod(list(factors.values()), axis=0)
        own = self._own_part(factors, values[:MEASURED_ROWS])
        variance = np.mean(own**2)
        if variance <= LEAST_OWN_SHARE * max(values.var(), LEAST_OWN_SHARE):
            return None
        if np.mean(own**4) > MOST_KURTOSIS * variance**2:
            return None
        return Effect(curves, values.mean(), np.sqrt(variance))

    def effect_of_ranks(self, term: Term, form: str, rng: np.random.Generator) -> Effect:
        """A form of the features' ranks, each of which runs up or down. NaN stays NaN."""
        curves = {}
        for j in term:
            knots, ranks = _mid_ranks(self.X[:, j])
            curves[j] = Curve(knots, rng.choice([ranks, 1 - ranks]), np.nan)
        values = Effect(curves, form=form)(self.X)
        factors = {j: np.nan_to_num(curve(self.X[:, j])) for j, curve in curves.items()}
        own = self._own_part(factors, values[:MEASURED_ROWS])
        return Effect(curves, values.mean(), np.sqrt(np.mean(own**2)), form=form)

    def _own_part(self, factors: dict[int, Array], values: Array) -> Array:
        """What least squares on functions of the term's subsets leaves of its `values`."""
        X = self.X[: len(values)]
        cells = min(len(X) / ROWS_PER_CELL, MOST_CELLS)
        blocks = []
        for subset in subsets(tuple(factors)):
            most = max(2, int(cells ** (1 / len(subset))))
            axes = tuple(Axis.over(X[:, j], self.is_category[j], most) for j in subset)
            # No grid follows a step exactly, so the factors themselves join it.
            joint = np.prod([factors[j][: len(X)] for j in subset], axis=0)
            blocks += [KnotGrid(subset, axes).design(X), sparse.csr_array(joint[:, None])]
        design = sparse.hstack(blocks, format="csr")
        solution, _, rank, _ = linalg.lstsq(
            (design.T @ design).toarray(), design.T @ values, cond=1e-10, lapack_driver="gelsy"
        )
        # By chance, the fit also takes a share of rank / rows of what it can't express.
        return (values - design @ solution) * np.sqrt(len(X) / max(len(X) - rank, 1))


def _curve(x: Array, is_category: bool, rng: np.random.Generator) -> Curve:
    """A random function of one column. Missing values get a value of their own in its range."""
    knots, ranks = _mid_ranks(x)
    if is_category:
        codes = knots.astype(int)
        values = rng.uniform(size=codes.max() + 1)[codes]
    else:
        values = _shape(ranks, rng)
    return Curve(knots, values, rng.uniform(values.min(), values.max()))


def _mid_ranks(x: Array) -> tuple[Array, Array]:
    knots, counts = np.unique(x[~np.isnan(x)], return_counts=True)
    return knots, (counts.cumsum() - counts / 2) / counts.sum()


def _shape(rank: Array, rng: np.random.Generator) -> Array:
    """A wave of a quarter to one period, a step or a kink, on ranks between 0 and 1."""
    periods, phase, corner = rng.uniform([0.25, 0, 0.25], [1, 1, 0.75])
    beyond = rng.choice([-1, 1]) * (rank - corner)
    shapes = np.sin(2 * np.pi * (periods * rank + phase)), np.sign(beyond), np.maximum(beyond, 0)
    return rng.choice([-1, 1]) * shapes[rng.integers(len(shapes))]
