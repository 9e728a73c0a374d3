"""Tables of one fixed formula: `planted`, and ten test functions from the literature."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from typing import ClassVar

import numpy as np
from numpy import arccos, arcsin, arctan, cos, exp, log, maximum, pi, sin, sinh, sqrt, tanh

from sian_plug import Array, Term, bounded
from sian_plug_builtin.datasets.generated import Formula, Generated

Parts = tuple[Callable[..., Array], ...]
NEARLY_ZERO = 1e-12  # keeps a logarithm finite at the origin, which is a common baseline


class Fixed(Generated):
    """One formula of ten features that are uniform between `lowest` and 1. Any more are noise."""

    lowest: ClassVar[tuple[float, ...]] = (-1,) * 10

    @abstractmethod
    def formula(self, X: Array) -> Array:
        """(rows, features) to (rows,)."""

    @abstractmethod
    def truth(self) -> list[Term]:
        """The terms that the formula sums."""

    def draw(self, rng: np.random.Generator) -> tuple[Array, Formula, list[Term]]:
        own = len(self.lowest)
        self.require_features(own, f"its own x1 to x{own}")
        X = rng.uniform(self.lowest, 1, (self.rows, own))
        # The further ones have a stream of their own, so that adding them changes nothing else.
        further = rng.spawn(1)[0].uniform(-1, 1, (self.features - own, self.rows)).T
        return np.hstack([X, further]), self.formula, self.truth()


@dataclass(frozen=True)
class Planted(Fixed):
    """Generated rows with two known pairs and a pure triple among ten features.

    `run` and `detect` use this table when none is given. Its features are uniform on (−1, 1), and
    its noise limits R² to about .95.

    `y = x1 + sin(π x2) / 2 + x9² + 1.5 x1 x2 + x3 cos(π x4) + 2.5 x5 x6 x7 + noise`

    Examples
    --------
    >>> Planted(rows=100).load().truth[-3:]
    (('x1', 'x2'), ('x3', 'x4'), ('x5', 'x6', 'x7'))
    """

    name = "planted"
    rows: int = bounded(8000, ge=10)
    noise: float = bounded(0.25, ge=0)

    def formula(self, X: Array) -> Array:
        x1, x2, x3, x4, x5, x6, x7, _, x9 = X[:, :9].T
        mains = x1 + sin(pi * x2) / 2 + x9**2
        interactions = 1.5 * x1 * x2 + x3 * cos(pi * x4) + 2.5 * x5 * x6 * x7
        return mains + interactions

    def truth(self) -> list[Term]:
        return [(0,), (1,), (8,), (0, 1), (2, 3), (4, 5, 6)]


class Function(Fixed):
    """A sum of parts. A part's parameters name its features, and so give a true term.

    Examples
    --------
    >>> from sian_plug_builtin import F10
    >>> F10(rows=100).load().truth
    (('x1', 'x2'), ('x3', 'x5', 'x7'), ('x4', 'x5'), ('x7', 'x9'))
    """

    parts: ClassVar[Parts]

    def formula(self, X: Array) -> Array:
        # Some roots and arcsines end at the edge of the range, and detectors step over it.
        x = [np.clip(column, low, 1) for column, low in zip(X.T, self.lowest, strict=False)]
        return np.sum([part(*(x[j] for j in _term(part))) for part in self.parts], axis=0)

    def truth(self) -> list[Term]:
        return [_term(part) for part in self.parts]


def _term(part: Callable[..., Array]) -> Term:
    return tuple(int(name.removeprefix("x")) - 1 for name in signature(part).parameters)


class F1(Function):
    """Test function 1: positive inputs; two pairs, a triple and a four-way term.

    `y = π^(x1 x2) √(2 x3) − asin x4 + ln(x3 + x5) − (x9 / x10) √(x7 / x8) − x2 x7`, where x4, x5,
    x8 and x10 are uniform on (0.6, 1), and the other features on (0, 1).
    """

    name = "f1"
    lowest = (0, 0, 0, 0.6, 0.6, 0, 0, 0.6, 0, 0.6)
    parts = (
        lambda x1, x2, x3: pi ** (x1 * x2) * sqrt(2 * x3),
        lambda x4: -arcsin(x4),
        lambda x3, x5: log(x3 + x5),
        lambda x7, x8, x9, x10: -x9 / x10 * sqrt(x7 / x8),
        lambda x2, x7: -x2 * x7,
    )


class F2(Function):
    """Test function 2: the terms of f1, on inputs of either sign.

    `y = π^(x1 x2) √(2 |x3|) − asin(x4 / 2) + ln(|x3 + x5| + 1) −
    x9 / (1 + |x10|) · √(|x7| / (1 + |x8|)) − x2 x7`
    """

    name = "f2"
    parts = (
        lambda x1, x2, x3: pi ** (x1 * x2) * sqrt(2 * abs(x3)),
        lambda x4: -arcsin(x4 / 2),
        lambda x3, x5: log(abs(x3 + x5) + 1),
        lambda x7, x8, x9, x10: -x9 / (1 + abs(x10)) * sqrt(abs(x7) / (1 + abs(x8))),
        lambda x2, x7: -x2 * x7,
    )


class F3(Function):
    """Test function 3: a chain of three pairs, and a four-way term.

    `y = e^|x1 − x2| + |x2 x3| − (x3²)^|x4| + ln(x4² + x5² + x7² + x8²) + x9 + 1 / (1 + x10²)`,
    where the argument of the logarithm is at least 10⁻¹².
    """

    name = "f3"
    parts: ClassVar[Parts] = (
        lambda x1, x2: exp(abs(x1 - x2)),
        lambda x2, x3: abs(x2 * x3),
        lambda x3, x4: -((x3**2) ** abs(x4)),
        lambda x4, x5, x7, x8: log(maximum(x4**2 + x5**2 + x7**2 + x8**2, NEARLY_ZERO)),
        lambda x9: x9,
        lambda x10: 1 / (1 + x10**2),
    )


class F4(Function):
    """Test function 4: f3 with one more pair.

    `y = f3 + (x1 x4)²`
    """

    name = "f4"
    parts = (*F3.parts, lambda x1, x4: (x1 * x4) ** 2)


class F5(Function):
    """Test function 5: two pairs and two triples that share no feature.

    `y = 1 / (1 + x1² + x2² + x3²) + √(e^(x4 + x5)) + |x6 + x7| + x8 x9 x10`
    """

    name = "f5"
    parts = (
        lambda x1, x2, x3: 1 / (1 + x1**2 + x2**2 + x3**2),
        lambda x4, x5: sqrt(exp(x4 + x5)),
        lambda x6, x7: abs(x6 + x7),
        lambda x8, x9, x10: x8 * x9 * x10,
    )


class F6(Function):
    """Test function 6: two strong pairs and two faint triples.

    `y = e^(|x1 x2| + 1) − e^(|x3 + x4| + 1) + cos(x5 + x6 − x8) + √(x8² + x9² + x10²)`
    """

    name = "f6"
    parts = (
        lambda x1, x2: exp(abs(x1 * x2) + 1),
        lambda x3, x4: -exp(abs(x3 + x4) + 1),
        lambda x5, x6, x8: cos(x5 + x6 - x8),
        lambda x8, x9, x10: sqrt(x8**2 + x9**2 + x10**2),
    )


class F7(Function):
    """Test function 7: two pairs, a triple and a very faint five-way term.

    `y = (atan x1 + atan x2)² + max(x3 x4 + x6, 0) − 1 / (1 + (x4 x5 x6 x7 x8)²) +
    (|x7| / (1 + |x9|))^5 + Σ xi`

    The five-way term has about 0.005% of the variance, so expect no detector to find its subsets.
    """

    name = "f7"
    parts = (
        lambda x1, x2: (arctan(x1) + arctan(x2)) ** 2 + x1 + x2,
        lambda x3, x4, x6: maximum(x3 * x4 + x6, 0) + x3 + x4 + x6,
        lambda x4, x5, x6, x7, x8: -1 / (1 + (x4 * x5 * x6 * x7 * x8) ** 2) + x5 + x8,
        lambda x7, x9: (abs(x7) / (1 + abs(x9))) ** 5 + x7 + x9,
        lambda x10: x10,
    )


class F8(Function):
    """Test function 8: a pair, two triples and a four-way term that overlap.

    `y = x1 x2 + 2^(x3 + x5 + x6) + 2^(x3 + x4 + x5 + x7) + sin(x7 sin(x8 + x9)) + acos(0.9 x10)`
    """

    name = "f8"
    parts = (
        lambda x1, x2: x1 * x2,
        lambda x3, x5, x6: 2 ** (x3 + x5 + x6),
        lambda x3, x4, x5, x7: 2 ** (x3 + x4 + x5 + x7),
        lambda x7, x8, x9: sin(x7 * sin(x8 + x9)),
        lambda x10: arccos(0.9 * x10),
    )


class F9(Function):
    """Test function 9: two pairs, a triple and a five-way term.

    `y = tanh(x1 x2 + x3 x4) √|x5| + e^(x5 + x6) + ln((x6 x7 x8)² + 1) + x9 x10 + 1 / (1 + |x10|)`
    """

    name = "f9"
    parts = (
        lambda x1, x2, x3, x4, x5: tanh(x1 * x2 + x3 * x4) * sqrt(abs(x5)),
        lambda x5, x6: exp(x5 + x6),
        lambda x6, x7, x8: log((x6 * x7 * x8) ** 2 + 1),
        lambda x9, x10: x9 * x10 + 1 / (1 + abs(x10)),
    )


class F10(Function):
    """Test function 10: three pairs and a triple.

    `y = sinh(x1 + x2) + acos(tanh(x3 + x5 + x7)) + cos(x4 + x5) + sec(x7 x9)`
    """

    name = "f10"
    parts = (
        lambda x1, x2: sinh(x1 + x2),
        lambda x3, x5, x7: arccos(tanh(x3 + x5 + x7)),
        lambda x4, x5: cos(x4 + x5),
        lambda x7, x9: 1 / cos(x7 * x9),
    )
