"""Made-up rows with their predictions, which a saved model must reproduce when it is loaded.

A backend restores itself through libraries that may have changed since it was saved.
"""

from dataclasses import dataclass

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.model.additive import Model

ROWS, MISSING_SHARE = 32, 0.1
TOLERANCE = 1e-4  # relative to the size of the terms, since float32 sums differ between machines


@dataclass(frozen=True)
class CheckRows:
    X: Array  # (rows, features)
    link: Array  # (rows, outputs)
    contributions: Array  # (rows, terms × outputs)

    @classmethod
    def of(cls, model: Model) -> "CheckRows":
        X = _made_up(model)
        return cls(X, model.link(X), model.contributions(X).to_numpy())

    def largest_change(self, model: Model) -> float:
        """The largest change from the stored predictions, or 0 if it is only rounding error."""
        pairs = (model.link(self.X), self.link), (model.contributions(self.X), self.contributions)
        change = max(float(np.abs(np.asarray(now) - then).max()) for now, then in pairs)
        size = max(model.units.scale, np.abs(self.contributions).sum(axis=1).max())
        allowed = TOLERANCE * size + 4 * np.spacing(np.abs(self.link).max())
        return 0.0 if change <= allowed else change


def _made_up(model: Model) -> Array:
    """Draw each feature independently, so that no training row is stored with the model."""
    rng = np.random.default_rng(0)
    X = np.full((ROWS, len(model.schema.features)), np.nan)
    may_lack = [not column.fills for column in model.schema.columns for _ in column.features]
    for grid in (each.grid for each in model.histograms if len(each.grid.term) == 1):
        (j,), (axis,) = grid.term, grid.axes
        places = np.arange(len(axis.knots))
        drawn = rng.choice(places, ROWS) if axis.is_category else rng.uniform(0, places[-1], ROWS)
        is_missing = may_lack[j] & (rng.random(ROWS) < MISSING_SHARE)
        X[:, j] = np.where(is_missing, np.nan, np.interp(drawn, places, axis.knots))
    return X
