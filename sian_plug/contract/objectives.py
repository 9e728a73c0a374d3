"""Links and losses.

A method that takes `xp` works on NumPy arrays or, given `xp=torch`, on tensors on any device.
So a plugin needs no formula of its own for any objective. Links and targets are (rows, outputs).
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from sian_plug.contract.rows import Array, Rows, Units


@dataclass(frozen=True)
class Objective(ABC):
    """A link with its loss."""

    name: ClassVar[str]
    has_classes: ClassVar[bool] = False
    # How far a Newton step on the link can be trusted. Under an exponential it can overshoot badly.
    longest_step: ClassVar[float | None] = None
    outputs: int = 1

    def targets(self, y: Array) -> Array:
        """`y` in the form that `loss` and `gradient` take."""
        return y[:, None].astype(float)

    def domain(self, y: Array) -> tuple[Array, str]:
        """Which values of `y` the loss is defined for, and that rule in words."""
        return np.isfinite(y), "finite"

    @abstractmethod
    def mean(self, link: Any, xp: ModuleType = np) -> Any:
        """The inverse link: the expected targets."""

    @abstractmethod
    def loss(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        """The loss of each row."""

    def gradient(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        """The loss's derivative by the link."""
        return self.mean(link, xp) - targets

    @abstractmethod
    def curvature(self, link: Array) -> Array:
        """The loss's second derivative by each output of the link."""

    @abstractmethod
    def units(self, rows: Rows) -> Units:
        """The best constant link, and the size of what is left to fit."""

    def standardize(self, rows: Rows, units: Units) -> Rows:
        """Rows on which a fit is measured in `units`."""
        return replace(rows, offset=rows.offset + units.constant)

    def identified(self, values: Array) -> Array:
        """Values on the link scale, outputs last, less any part that no prediction depends on."""
        return values

    def row_losses(self, fit: Array, rows: Rows) -> Array:
        """The loss of each row when `fit` is added to its offset."""
        return np.asarray(self.loss(rows.offset + fit, self.targets(rows.y)))


class SquaredError(Objective):
    """Regression with the identity link."""

    name = "squared_error"

    def mean(self, link: Any, xp: ModuleType = np) -> Any:
        return link

    def loss(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        return ((link - targets) ** 2)[:, 0]

    def gradient(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        return 2 * (link - targets)

    def curvature(self, link: Array) -> Array:
        return np.full_like(link, 2.0)

    def units(self, rows: Rows) -> Units:
        residual = rows.y[:, None] - rows.offset
        return Units(rows.mean(residual), float(np.sqrt(rows.variance(residual)[0])) or 1.0)

    def standardize(self, rows: Rows, units: Units) -> Rows:
        y = (rows.y - rows.offset[:, 0] - units.constant) / units.scale
        return replace(rows, y=y, offset=np.zeros_like(rows.offset))


class LogLink(Objective):
    """An amount whose effects multiply. The loss is the deviance, and the offset log(exposure)."""

    longest_step = 1.0

    def mean(self, link: Any, xp: ModuleType = np) -> Any:
        return _exp(link, xp)

    def standardize(self, rows: Rows, units: Units) -> Rows:
        offset = rows.offset + units.constant - np.log(units.divisor)
        return replace(rows, y=rows.y / units.divisor, offset=offset)


class Poisson(LogLink):
    """Counts, or any amounts from zero up whose variance grows as their mean does."""

    name = "poisson"

    def domain(self, y: Array) -> tuple[Array, str]:
        return y >= 0, "zero or more"

    def loss(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        log_targets = xp.log(targets + (targets == 0))
        return 2 * (targets * (log_targets - link - 1) + _exp(link, xp))[:, 0]

    def gradient(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        return 2 * (_exp(link, xp) - targets)

    def curvature(self, link: Array) -> Array:
        return np.asarray(2 * _exp(link, np))

    def units(self, rows: Rows) -> Units:
        exposure = np.exp(rows.offset[:, 0])
        # Half an event keeps the rate of a table without any above zero.
        rate = (rows.mean(rows.y) or 0.5 / len(rows)) / rows.mean(exposure)
        expected = rate * exposure
        # Over their dispersion, counts of any size have a deviance of about 1.
        dispersion = rows.mean((rows.y - expected) ** 2) / rows.mean(expected)
        return Units(np.log([rate]), 1.0, float(max(dispersion, 1e-6 * rows.mean(expected))))


class Gamma(LogLink):
    """Amounts above zero, such as costs, whose spread grows as their mean does."""

    name = "gamma"

    def domain(self, y: Array) -> tuple[Array, str]:
        return y > 0, "above zero"

    def loss(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        log_ratio = _log(targets, xp) - link
        return 2 * (_exp(log_ratio, xp) - log_ratio - 1)[:, 0]

    def gradient(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        return 2 * (1 - _exp(_log(targets, xp) - link, xp))

    def curvature(self, link: Array) -> Array:
        return np.full_like(link, 2.0)  # its expectation, as in Fisher scoring

    def units(self, rows: Rows) -> Units:
        rate = rows.mean(rows.y / np.exp(rows.offset[:, 0]))
        return Units(np.log([rate]), 1.0, float(rows.mean(rows.y)))


AMOUNTS: dict[str, Objective] = {each.name: each for each in (SquaredError(), Poisson(), Gamma())}


class _Classification(Objective):
    has_classes = True

    def curvature(self, link: Array) -> Array:
        probability: Array = self.mean(link)
        return probability * (1 - probability)

    def _log_counts(self, rows: Rows) -> Array:
        # Half a row more for each class keeps an absent one finite.
        counts = np.bincount(rows.y.astype(int), rows.weight, minlength=max(self.outputs, 2))
        return np.asarray(np.log(counts + 0.5))


class Logistic(_Classification):
    """Two classes; the link is the log-odds of the second."""

    name = "logistic"

    def mean(self, link: Any, xp: ModuleType = np) -> Any:
        return (1 + xp.tanh(link / 2)) / 2

    def loss(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        return (xp.logaddexp(xp.zeros_like(link), link) - targets * link)[:, 0]

    def units(self, rows: Rows) -> Units:
        return Units(np.diff(self._log_counts(rows)), 1.0)


class Softmax(_Classification):
    """Three classes or more; the link is a logit for each."""

    name = "softmax"

    def targets(self, y: Array) -> Array:
        return np.eye(self.outputs)[y.astype(int)]

    def mean(self, link: Any, xp: ModuleType = np) -> Any:
        return xp.exp(_log_softmax(link, xp))

    def loss(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        return -(targets * _log_softmax(link, xp)).sum(axis=1)

    def units(self, rows: Rows) -> Units:
        return Units(self.identified(self._log_counts(rows)), 1.0)

    def identified(self, values: Array) -> Array:
        return np.asarray(values - values.mean(axis=-1, keepdims=True))


def _exp(values: Any, xp: ModuleType) -> Any:
    """It levels off where its square, and sums of that, would no longer be finite."""
    return xp.exp(xp.clip(values, None, 0.4 * math.log(xp.finfo(values.dtype).max)))


def _log(values: Any, xp: ModuleType) -> Any:
    return xp.log(xp.clip(values, xp.finfo(values.dtype).tiny, None))


def _log_softmax(link: Any, xp: ModuleType) -> Any:
    shifted = link - xp.amax(link, axis=1, keepdims=True)
    return shifted - xp.log(xp.exp(shifted).sum(axis=1, keepdims=True))
