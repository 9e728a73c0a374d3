"""What the generated tables share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from sian_plug import Array, Dataset, SianError, Table, Term, bounded

if TYPE_CHECKING:
    import pandas as pd

Formula = Callable[[Array], Array]  # (rows, features) to (rows,). It must survive pickle.

FAMILIES = 5  # of correlated features. The terms of the fixed formulas seldom have two of one.
TOO_MANY_FEATURES = 20_000  # with the target, more columns than a table may have
LEAST_CLASS_NOISE = 0.25  # as a share of the formula's variance, so that log-odds are finite
CALIBRATION_ROWS = 5000


@dataclass(frozen=True)
class Signal:
    """The noiseless link of a generated table, at the rows of a DataFrame."""

    formula: Formula
    used: tuple[int, ...]  # the positions of the features in its terms
    centre: float = 0.0
    scale: float = 1.0

    def __call__(self, frame: pd.DataFrame) -> Array:
        X = np.zeros((len(frame), max(self.used) + 1))
        X[:, self.used] = frame[list(map(_name, self.used))].to_numpy(float)
        return (self.formula(X) - self.centre) / self.scale


@dataclass(frozen=True)
class Generated(Dataset):
    """Features x1, x2, … and a target y, which is a known formula plus noise.

    Parameters
    ----------
    rows : int, default=10_000
        The number of rows. Raising it gives more samples of the same function.
    noise : float, default=0.0
        The standard deviation of the normal noise that is added to y.
    seed : int, default=0
        Seeds the table. `--seed` doesn't change it.
    features : int, default=10
        The number of features in all, including those that are only noise.
    correlation : float, default=0.0
        The correlation of the normal scores within a family of features, from 0 to 0.99.
    objective : {"regression", "classification"}, default="regression"
        `classification` makes y one of two classes.
    """

    rows: int = bounded(10_000, ge=10)
    noise: float = bounded(0.0, ge=0)
    seed: int = bounded(0, ge=0)
    features: int = bounded(10, lt=TOO_MANY_FEATURES)
    correlation: float = bounded(0.0, ge=0, le=0.99)
    objective: Literal["regression", "classification"] = "regression"

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> tuple[Array, Formula, list[Term]]:
        """Independent features (rows, features), the formula, and the terms that it sums."""

    def load(self) -> Table:
        import pandas as pd

        rng = np.random.default_rng(self.seed)
        X, formula, terms = self._sample(rng)
        signal = Signal(formula, tuple(sorted({j for term in terms for j in term})))
        if self.objective == "regression":
            y = formula(X) + rng.normal(0, self.noise, self.rows)
        else:
            centre, scale = self._logistic_noise()
            y = (formula(X) > rng.logistic(centre, scale, self.rows)).astype(int)
            signal = replace(signal, centre=centre, scale=scale)
        frame = pd.DataFrame(X, columns=list(map(_name, range(self.features)))).assign(y=y)
        truth = tuple(tuple(map(_name, term)) for term in terms)
        return Table(frame, "y", self.objective, truth, signal=signal)

    def require_features(self, least: int, reason: str) -> None:
        """Refuse a table of fewer than `least` features."""
        if self.features < least:
            raise SianError(
                f"{self.name}.features can't be {self.features}: it counts all the features, not "
                f"only those that are noise, and must be at least {least} for {reason}."
            )

    def _sample(self, rng: np.random.Generator) -> tuple[Array, Formula, list[Term]]:
        X, formula, terms = self.draw(rng)
        if self.correlation:
            X = _correlated(X, self.correlation, rng.spawn(1)[0])
        return X, formula, terms

    def _logistic_noise(self) -> tuple[float, float]:
        """The centre and scale of a logistic variable that the formula exceeds half of the time."""
        from scipy.optimize import brentq
        from scipy.special import expit

        # On a sample of a fixed size, so that the log-odds don't depend on `rows`.
        sample = replace(self, rows=CALIBRATION_ROWS)
        X, formula, _ = sample._sample(np.random.default_rng(self.seed))
        values = formula(X)
        scale = float(np.sqrt(3 * (self.noise**2 + LEAST_CLASS_NOISE * values.var())) / np.pi)
        ends = values.min(), values.max()
        return brentq(lambda c: expit((values - c) / scale).mean() - 0.5, *ends), scale


def _name(position: int) -> str:
    return f"x{position + 1}"


def _correlated(X: Array, correlation: float, rng: np.random.Generator) -> Array:
    """Each column's own values, put in the order of normal scores that its family shares."""
    rows, features = X.shape
    families = np.clip(features // 2, 1, FAMILIES)  # fewer, where some would have one member
    shared = rng.normal(size=(families, rows))[np.arange(features) % families]
    own = rng.normal(size=(features, rows))
    scores = (np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own).T
    return np.take_along_axis(np.sort(X, axis=0), scores.argsort(axis=0).argsort(axis=0), axis=0)
