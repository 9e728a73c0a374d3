"""The contract of objectives: a link with a loss.

A method that takes `xp` works on NumPy arrays or, given `xp=torch`, on tensors on any device.
So a plugin needs no formula of its own for any objective. Links and targets are (rows, outputs).
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, ClassVar, Literal

import numpy as np

from sian_plug.contract.errors import SianError
from sian_plug.contract.plugin import Plugin
from sian_plug.contract.rows import Array, Rows, Units

SECANT = 0.3  # of the median residual: the step over which a loss's curvature is measured


class Objective(Plugin, ABC):
    """The base class of plugins that give a regression its link and its loss.

    A subclass sets `name`, and implements `loss`, `gradient` and `curvature`. Its dataclass fields
    are its options. Other plugins get the one in use as `problem.objective`.

    Links and targets have the shape (rows, outputs). A method that takes `xp` works on NumPy arrays
    or, given ``xp=torch``, on tensors.

    Attributes
    ----------
    link : {"identity", "log", "logit", "softmax"}
        How the sum of the terms becomes a prediction. The last two are for the core's own
        objectives of classes, "logistic" and "softmax".
    has_classes : bool
        Whether the task is classification.
    outputs : int
        The number of classes for "softmax", and otherwise 1.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import Objective, SIANRegressor
    >>> class UpperExpectile(Objective):
    ...     name = "upper-expectile"
    ...     def loss(self, link, targets, xp=np):
    ...         return (xp.where(targets > link, 1.8, 0.2) * (link - targets) ** 2)[:, 0]
    ...     def gradient(self, link, targets, xp=np):
    ...         return 2 * xp.where(targets > link, 1.8, 0.2) * (link - targets)
    ...     def curvature(self, link):
    ...         return np.full_like(link, 2.0)
    >>> model = SIANRegressor(objective=UpperExpectile())
    """

    kind = "objective"
    link: ClassVar[Literal["identity", "log", "logit", "softmax"]] = "identity"
    has_classes: ClassVar[bool] = False
    outputs = 1

    @abstractmethod
    def loss(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        """Return the loss of each row, as (rows,)."""

    @abstractmethod
    def gradient(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        """Return the loss's derivative with respect to the link, as (rows, outputs)."""

    @abstractmethod
    def curvature(self, link: Array) -> Array:
        """Return the loss's second derivative for targets near the mean, as (rows, outputs)."""

    def domain(self, y: Array) -> tuple[Array, str]:
        """Return a mask of the values of `y` that the loss accepts, and the rule in words."""
        return (y >= 0, "zero or more") if self.link == "log" else (np.isfinite(y), "finite")

    @property
    def longest_step(self) -> float | None:
        """The longest Newton step on the link that is safe, or None if there is no limit."""
        return 1.0 if self.link == "log" else None

    @property
    def has_known_variance(self) -> bool:
        """Whether the target's variance follows from its mean, so that no fit estimates it."""
        return self.has_classes

    def link_at(self, fit: Array, rows: Rows) -> Array:
        """Return `fit` plus the rows' offset. A survival model first estimates that anew."""
        return np.asarray(rows.offset + fit)

    def targets(self, y: Array) -> Array:
        """Return `y` (rows,) in the form that `loss` and `gradient` take, (rows, outputs)."""
        return y[:, None].astype(float)

    def mean(self, link: Any, xp: ModuleType = np) -> Any:
        """Apply the inverse link, which gives the predicted targets or class probabilities."""
        return capped_exp(link, xp) if self.link == "log" else link

    def balance(self, fit: Array, rows: Rows) -> Array:
        """Return the constant (outputs,) to add to `fit` last of all.

        It is the one with the least loss. Under the standard objectives, it gives the predictions
        the same weighted sum over `rows` as the target, or as each class.
        """
        from scipy.optimize import brentq

        link, targets = rows.offset + fit, self.targets(rows.y)
        if self.link == "log":
            ends = np.log(mean_amount(rows)) - link.max() + np.array([-20, 20 + np.ptp(link)])
        else:
            ends = np.array([(targets - link).min(), (targets - link).max()])

        def slope(shift: float) -> float:
            return float(rows.mean(self.gradient(link + shift, targets)[:, 0]))

        if not np.isfinite(slopes := [slope(end) for end in ends]).all():
            raise SianError(f"The gradient of the objective {self.name} is not finite.")
        if slopes[0] >= 0 or slopes[1] <= 0:
            return np.asarray(ends[[int(slopes[0] < 0)]])
        return np.array([brentq(slope, *ends, xtol=1e-14 * np.ptp(ends))])

    def units(self, rows: Rows) -> Units:
        """Return the best constant link for `rows`, and the scale of what is left to fit."""
        spread = float(np.sqrt(rows.variance(rows.y - rows.offset[:, 0])))
        scale = spread if spread and self.link == "identity" else 1.0
        return Units(self.balance(0 * rows.offset, rows), scale)

    def standardize(self, rows: Rows, units: Units) -> Rows:
        """Return `rows` with their target and offset changed so that a fit is in `units`."""
        if self.link == "identity":
            y = (rows.y - rows.offset[:, 0] - units.constant) / units.scale
            return replace(rows, y=y, offset=np.zeros_like(rows.offset))
        offset = rows.offset + units.constant - np.log(units.divisor)
        return replace(rows, y=rows.y / units.divisor, offset=offset)

    def in_units(self, units: Units) -> Objective:
        """Return the objective that means for standardized rows what this one does for the rows."""
        size = units.scale**2 * float(self.curvature(units.constant[None])[0, 0]) / 2
        shift = float(units.constant[0]) * (self.link == "identity")
        return _InUnits(self, shift, units.scale, size)

    def row_curvatures(self, fit: Array, rows: Rows) -> Array:
        """Return `curvature` at the rows, scaled to the mean slope that the gradient has there.

        A loss such as Huber's flattens far from the fit, and standard errors must allow for that.
        """
        link, targets = rows.offset + fit, self.targets(rows.y)
        assumed = self.curvature(link)
        step = SECANT * np.median(np.abs(self.gradient(link, targets)) / assumed) + 1e-6
        rise = self.gradient(link + step, targets) - self.gradient(link - step, targets)
        ratio = rows.mean(rise) / (2 * step) / rows.mean(assumed)
        return np.asarray(assumed * np.maximum(ratio, 1e-3))

    def identified(self, values: Array) -> Array:
        """Remove from link values (…, outputs) any part that no prediction depends on.

        For "softmax" this centres the logits over the classes. Other objectives change nothing.
        """
        return values

    def row_losses(self, fit: Array, rows: Rows) -> Array:
        """Return the loss of each row when `fit` (rows, outputs) is added to its offset."""
        return np.asarray(self.loss(rows.offset + fit, self.targets(rows.y)))

    def relative_loss(self, fit: Array, rows: Rows) -> float:
        """Return the mean loss of `fit` on standardized `rows`, divided by that of no fit."""
        loss, null = (rows.mean(self.row_losses(each, rows)) for each in (fit, 0 * rows.offset))
        return float(loss / (null or 1.0))


@dataclass(frozen=True)
class _InUnits(Objective):
    """An objective for standardized rows. Its formulas still see the target in its own units."""

    own: Objective
    shift: float
    scale: float
    size: float  # what the loss is divided by, which gives a constant the curvature 2

    def __post_init__(self) -> None:
        vars(self).update(name=self.own.name, link=self.own.link)

    def made_of(self) -> Sequence[Plugin]:
        return (self.own,)

    def loss(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        return self.own.loss(self._raw(link), self._raw(targets), xp) / self.size

    def gradient(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        return self.own.gradient(self._raw(link), self._raw(targets), xp) * (self.scale / self.size)

    def curvature(self, link: Array) -> Array:
        return self.own.curvature(self._raw(link)) * (self.scale**2 / self.size)

    def _raw(self, values: Any) -> Any:
        return self.shift + self.scale * values


def mean_amount(rows: Rows) -> float:
    """The mean target. Counting half an event keeps it above zero in a table that has none."""
    return float(rows.mean(rows.y) or 0.5 / rows.total)


def capped_exp(values: Any, xp: ModuleType) -> Any:
    """The exponential, capped so that its square, and sums of such squares, stay finite."""
    return xp.exp(xp.clip(values, None, 0.4 * math.log(xp.finfo(values.dtype).max)))
