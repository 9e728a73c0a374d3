"""The two Fourier signals of Enouen and Liu (2022), on terms that are drawn at random."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from itertools import product

import numpy as np

from sian_plug import Array, SianError, Term, bounded
from sian_plug_builtin.datasets.generated import Formula, Generated


@dataclass(frozen=True)
class Series:
    """A sum of one function of each term's features, divided by `size`."""

    parts: tuple[tuple[Term, Formula], ...]
    size: float

    def __call__(self, X: Array) -> Array:
        return np.sum([part(X[:, term]) for term, part in self.parts], axis=0) / self.size


@dataclass(frozen=True)
class Waves:
    """Σ a cos(π periods m·x) + b sin(π periods m·x), over the rows m of `frequencies`."""

    frequencies: Array  # (waves, order)
    periods: int
    a: Array  # (waves,)
    b: Array

    def __call__(self, x: Array) -> Array:
        phase = np.pi * self.periods * x @ self.frequencies.T  # (rows, waves)
        return np.cos(phase) @ self.a + np.sin(phase) @ self.b


@dataclass(frozen=True)
class Monomial:
    """The product of the features, times a coefficient."""

    coefficient: float

    def __call__(self, x: Array) -> Array:
        return self.coefficient * x.prod(axis=1)


@dataclass(frozen=True)
class Sparse(Generated):
    """A signal of unit variance that is the sum of a few random terms.

    Parameters
    ----------
    features : int, default=10
        The number of features in all. The terms are drawn among them, and the rest are noise.
    terms : tuple of int, default=(4, 3, 2)
        How many terms there are of each order, from 1 up.
    noise : float, default=0.1
        The standard deviation of the noise.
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
        return X, Series(tuple(zip(terms, parts, strict=True)), math.sqrt(sum(variances))), terms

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

    Its other options are those of `sian_plug_builtin.datasets.fourier.Sparse` and
    `sian_plug_builtin.datasets.generated.Generated`.

    Parameters
    ----------
    frequencies : int, default=3
        The number of frequencies for each feature of a term.
    smoothness : float, default=2.0
        The power of the frequency by which the coefficients decay.
    periods : int, default=1
        How many periods of the slowest wave span a feature's range.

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
        return Waves(m, self.periods, a, b), (a @ a + b @ b) / 2


class BooleanFourier(Sparse):
    """A random sparse polynomial of features that are ±1.

    Its options are those of `sian_plug_builtin.datasets.fourier.Sparse` and
    `sian_plug_builtin.datasets.generated.Generated`.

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
        return Monomial(coefficient), coefficient**2
