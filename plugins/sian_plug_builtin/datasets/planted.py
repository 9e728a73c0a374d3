"""The table that is used when none is given."""

from dataclasses import dataclass

import numpy as np

from sian_plug import Array, Term, bounded
from sian_plug_builtin.datasets.generated import Fixed


@dataclass(frozen=True)
class Planted(Fixed):
    """Generated rows with two known pairs and a pure triple among ten features.

    y = x1 + sin(π x2) / 2 + x9² + 1.5 x1 x2 + x3 cos(π x4) + 2.5 x5 x6 x7 + noise, with every
    feature uniform on (−1, 1). Its other options are those of
    `sian_plug_builtin.datasets.generated.Generated`.

    Parameters
    ----------
    rows : int, default=8000
        The number of rows.
    noise : float, default=0.25
        The standard deviation of the noise.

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
        mains = x1 + np.sin(np.pi * x2) / 2 + x9**2
        interactions = 1.5 * x1 * x2 + x3 * np.cos(np.pi * x4) + 2.5 * x5 * x6 * x7
        return mains + interactions

    def truth(self) -> list[Term]:
        return [(0,), (1,), (8,), (0, 1), (2, 3), (4, 5, 6)]
