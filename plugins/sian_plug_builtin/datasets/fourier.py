"""The two Fourier signals of Enouen and Liu (2022), on terms that are drawn at random."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from sian_plug import Array, SianError, Term, bounded
from sian_plug_builtin.datasets.generated import Formula, Generated


def _series(parts: Mapping[Term, Formula], size: float, X: Array) -> Array:
    return np.sum([part(X[:, term]) for term, part in parts.items()], axis=0) / size


def _waves(m: Array, periods: int, a: Array, b: Array, x: Array) -> Array:
    """Σ a cos(π periods m·x) + b sin(π periods m·x), over the rows of `m` (waves, order)."""
    phase = np.pi * periods * x @ m.T  # (rows, waves)
    return np.cos(phase) @ a + np.sin(phase) @ b


def _monomial(coefficient: float, x: Array) -> Array:
    return coefficient * x.prod(axis=1)


@dataclass(frozen=True)
class Sparse(Generated):
    """A signal of unit variance that is the sum of a few random terms.

    Parameters
    ----------
    terms : tuple of int, default=(4, 3, 2)
        How many terms there are of each order, from 1 up.
    """

    noise: float = bounded(0.1, ge=0)
    terms: tuple[int, ...] = bounded((4, 3, 2), ge=0)

    @abstractmethod
    def inputs(self, rng: np.random.Generator) -> Array:
        """(rows, features)."""

    @abstractmethod
    def part(self, order: int, rng: np.random.Generator) -> tuple[Formula, float]:
        """A random function of one term's features (rows, order), and its variance."""

    def draw(self, rng: np.random.Generator) -> tuple[Array, Formula, list[Term]]:
        # The function has a stream of its own, so that more rows sample the same one.
        function_rng, rows_rng = rng.spawn(2)
        terms, X = self._support(function_rng), self.inputs(rows_rng)
        parts, variances = zip(*(self.part(len(term), function_rng) for term in terms), strict=True)
        size = math.sqrt(sum(variances))
        return X, partial(_series, dict(zip(terms, parts, strict=True)), size), terms

    def _support(self, rng: np.random.Generator) -> list[Term]:
        if not any(self.terms):
            raise SianError(f"The dataset {self.name} needs at least one term.")
        self.require_features(1, "any term")
        support: list[Term] = []
        for order, count in enumerate(self.terms, start=1):
            if count > math.comb(self.features, order):
                raise SianError(
                    f"{self.features} features have no {count} terms of order {order}. Lower "
                    f"{self.name}.terms, or raise {self.name}.features, which counts all the "
                    "features, not only those that are noise."
                )
            drawn: set[Term] = set()
            while len(drawn) < count:
                drawn.add(tuple(sorted(rng.choice(self.features, order, replace=False).tolist())))
            support += sorted(drawn)
        return support


@dataclass(frozen=True)
class Fourier(Sparse):
    """A random smooth Fourier series on a few terms of uniform features.

    This is one of the two signals in the theory of Enouen and Liu (2022), scaled to unit variance.
    Their sum runs over every subset of the features, which would leave no false terms, so here a
    few terms are drawn at random. The features are uniform on (−1, 1). A term is
    `Σ a_m cos(π p m·x) + b_m sin(π p m·x)` over vectors m of frequencies, where the coefficients
    are standard normal, times `(Π m_j)^−k`.

    Parameters
    ----------
    frequencies : int, default=3
        The entries of m run from 1 to this.
    smoothness : float, default=2.0
        The power k by which the coefficients decay.
    periods : int, default=1
        The number p of periods of the slowest wave in a feature's range. The paper has 2.

    Examples
    --------
    >>> Fourier(rows=100, features=5).load().frame.shape
    (100, 6)
    """

    name = "fourier"
    frequencies: int = bounded(3, ge=1)
    smoothness: float = bounded(2.0, ge=0)
    periods: int = bounded(1, ge=1)

    def inputs(self, rng: np.random.Generator) -> Array:
        return rng.uniform(-1, 1, (self.rows, self.features))

    def part(self, order: int, rng: np.random.Generator) -> tuple[Formula, float]:
        m = np.array(list(product(range(1, self.frequencies + 1), repeat=order)), dtype=float)
        a, b = rng.normal(size=(2, len(m))) * m.prod(axis=1) ** -self.smoothness
        return partial(_waves, m, self.periods, a, b), (a @ a + b @ b) / 2


class BooleanFourier(Sparse):
    """A random sparse polynomial of features that are ±1.

    This is the other signal of `fourier`'s paper, and likewise has unit variance. A term is the
    product of its features, times a coefficient of either sign whose size is uniform on (0.5, 1.5).

    Examples
    --------
    >>> BooleanFourier(rows=100, features=5).load().frame.shape
    (100, 6)
    """

    name = "fourier-boolean"

    def inputs(self, rng: np.random.Generator) -> Array:
        return rng.choice([-1.0, 1.0], (self.rows, self.features))

    def part(self, order: int, rng: np.random.Generator) -> tuple[Formula, float]:
        # Away from zero, so that no true term is too faint to find.
        coefficient = rng.choice([-1, 1]) * rng.uniform(0.5, 1.5)
        return partial(_monomial, coefficient), coefficient**2
