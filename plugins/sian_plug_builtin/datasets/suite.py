"""The ten test functions of Tsang, Cheng and Liu (2018).

Each is a sum of parts. A part's parameters name its features, and so are the truth.
"""

from collections.abc import Callable
from inspect import signature
from typing import ClassVar

import numpy as np
from numpy import arccos, arcsin, arctan, cos, exp, log, maximum, pi, sin, sinh, sqrt, tanh

from sian_plug import Array, Term
from sian_plug_builtin.datasets.generated import Fixed

Parts = tuple[Callable[..., Array], ...]
NEARLY_ZERO = 1e-12  # keeps a logarithm finite at the origin, which is a common baseline


class Function(Fixed):
    """A sum of parts."""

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

    Its options are those of `sian_plug_builtin.datasets.generated.Generated`.

    Examples
    --------
    >>> F1(rows=100).load().frame.shape
    (100, 11)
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

    Its options are those of `sian_plug_builtin.datasets.generated.Generated`.

    Examples
    --------
    >>> F2(rows=100).load().frame.shape
    (100, 11)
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

    Its options are those of `sian_plug_builtin.datasets.generated.Generated`.

    Examples
    --------
    >>> F3(rows=100).load().frame.shape
    (100, 11)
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

    Its options are those of `sian_plug_builtin.datasets.generated.Generated`.

    Examples
    --------
    >>> F4(rows=100).load().frame.shape
    (100, 11)
    """

    name = "f4"
    parts = (*F3.parts, lambda x1, x4: (x1 * x4) ** 2)


class F5(Function):
    """Test function 5: two pairs and two triples that share no feature.

    Its options are those of `sian_plug_builtin.datasets.generated.Generated`.

    Examples
    --------
    >>> F5(rows=100).load().frame.shape
    (100, 11)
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

    Its options are those of `sian_plug_builtin.datasets.generated.Generated`.

    Examples
    --------
    >>> F6(rows=100).load().frame.shape
    (100, 11)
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

    Its options are those of `sian_plug_builtin.datasets.generated.Generated`.

    Examples
    --------
    >>> F7(rows=100).load().frame.shape
    (100, 11)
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

    Its options are those of `sian_plug_builtin.datasets.generated.Generated`.

    Examples
    --------
    >>> F8(rows=100).load().frame.shape
    (100, 11)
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

    Its options are those of `sian_plug_builtin.datasets.generated.Generated`.

    Examples
    --------
    >>> F9(rows=100).load().frame.shape
    (100, 11)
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

    Its options are those of `sian_plug_builtin.datasets.generated.Generated`.

    Examples
    --------
    >>> F10(rows=100).load().frame.shape
    (100, 11)
    """

    name = "f10"
    parts = (
        lambda x1, x2: sinh(x1 + x2),
        lambda x3, x5, x7: arccos(tanh(x3 + x5 + x7)),
        lambda x4, x5: cos(x4 + x5),
        lambda x7, x9: 1 / cos(x7 * x9),
    )
