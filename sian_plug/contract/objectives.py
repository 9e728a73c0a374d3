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

MOST_NEWTON_STEPS, TOLERANCE = 1000, 1e-10  # for balancing classes


@dataclass(frozen=True)
class Objective(ABC):
    """A link function with its loss. A plugin gets one as `problem.objective`.

    Links and targets have the shape (rows, outputs). A method that takes `xp` works on NumPy arrays
    or, given ``xp=torch``, on tensors.

    Attributes
    ----------
    name : {"squared_error", "poisson", "gamma", "logistic", "softmax"}
        The name of the loss.
    has_classes : bool
        Whether the task is classification.
    outputs : int
        The number of classes for "softmax", and otherwise 1.
    longest_step : float or None
        The longest Newton step on the link that is safe, or None if there is no limit.

    Examples
    --------
    A Newton step for each row, which serves every objective:

    >>> def newton_step(objective, link, y):
    ...     return -objective.gradient(link, objective.targets(y)) / objective.curvature(link)
    """

    name: ClassVar[str]
    has_classes: ClassVar[bool] = False
    # Under a log link, a longer Newton step can overshoot badly.
    longest_step: ClassVar[float | None] = None
    outputs: int = 1

    def targets(self, y: Array) -> Array:
        """Return `y` (rows,) in the form that `loss` and `gradient` take, (rows, outputs)."""
        return y[:, None].astype(float)

    def domain(self, y: Array) -> tuple[Array, str]:
        """Return a mask of the values of `y` that the loss accepts, and the rule in words."""
        return np.isfinite(y), "finite"

    @abstractmethod
    def mean(self, link: Any, xp: ModuleType = np) -> Any:
        """Apply the inverse link, which gives the expected targets or class probabilities."""

    @abstractmethod
    def loss(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        """Return the loss of each row, as (rows,)."""

    def gradient(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        """Return the loss's derivative with respect to the link, as (rows, outputs)."""
        return self.mean(link, xp) - targets

    @abstractmethod
    def curvature(self, link: Array) -> Array:
        """Return the diagonal of the loss's second derivative, as (rows, outputs)."""

    @abstractmethod
    def units(self, rows: Rows) -> Units:
        """Return the best constant link for `rows`, and the scale of what is left to fit."""

    @abstractmethod
    def balance(self, fit: Array, rows: Rows) -> Array:
        """Return the constant (outputs,) to add to `fit` so that the predictions balance.

        They then have the same weighted sum over `rows` as the target, or as each class.
        """

    def standardize(self, rows: Rows, units: Units) -> Rows:
        """Return `rows` with their target and offset changed so that a fit is in `units`."""
        return replace(rows, offset=rows.offset + units.constant)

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

    def balance(self, fit: Array, rows: Rows) -> Array:
        return rows.mean(rows.y[:, None] - rows.offset - fit)

    def standardize(self, rows: Rows, units: Units) -> Rows:
        y = (rows.y - rows.offset[:, 0] - units.constant) / units.scale
        return replace(rows, y=y, offset=np.zeros_like(rows.offset))


class LogLink(Objective):
    """An amount whose effects multiply. The loss is the deviance, and the offset log(exposure)."""

    longest_step = 1.0

    def mean(self, link: Any, xp: ModuleType = np) -> Any:
        return _exp(link, xp)

    def balance(self, fit: Array, rows: Rows) -> Array:
        link = rows.offset + fit
        top = link.max()  # taken out, so that the sum can't overflow
        return np.asarray(np.log(_mean_amount(rows) / rows.mean(np.exp(link - top))) - top)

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
        rate = _mean_amount(rows) / rows.mean(exposure)
        expected = rate * exposure
        # Divided by their dispersion, counts of any size have a mean deviance of about 1.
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
        return np.full_like(link, 2.0)  # the expected curvature, as in Fisher scoring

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
        # Adding half a row to each class keeps the logarithm finite for an absent class.
        return np.asarray(np.log(self._counts(rows) + 0.5))

    def _counts(self, rows: Rows) -> Array:
        weight = rows.weight * rows.counts.mean()  # in units of the rows that are stood for
        return np.bincount(rows.y.astype(int), weight, minlength=max(self.outputs, 2))

    def _balanced_logits(self, logits: Array, rows: Rows) -> Array:
        """The shifts (classes,) of `logits`, by Newton's method. The first class stays at zero."""
        counts = self._counts(rows)
        counts[counts == 0] = 0.5  # or an absent class would be shifted without end
        wanted, shift = counts / counts.sum(), np.zeros(len(counts))
        for _ in range(MOST_NEWTON_STEPS):
            p = np.exp(_log_softmax(logits + shift, np))  # (rows, classes)
            expected = rows.mean(p)
            if np.allclose(expected, wanted, rtol=TOLERANCE, atol=0):
                break
            hessian = np.diag(expected + TOLERANCE)  # the ridge is for rows that are all certain
            hessian -= (p.T * rows.weight) @ p / rows.weight.sum()
            step = np.append(0, np.linalg.solve(hessian[1:, 1:], (wanted - expected)[1:]))
            shift += step / max(1, np.ptp(step))  # a step of up to 1 can't overshoot
        return shift


class Logistic(_Classification):
    """Two classes; the link is the log-odds of the second."""

    name = "logistic"

    def mean(self, link: Any, xp: ModuleType = np) -> Any:
        return (1 + xp.tanh(link / 2)) / 2

    def loss(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        return (xp.logaddexp(xp.zeros_like(link), link) - targets * link)[:, 0]

    def units(self, rows: Rows) -> Units:
        return Units(np.diff(self._log_counts(rows)), 1.0)

    def balance(self, fit: Array, rows: Rows) -> Array:
        link = rows.offset + fit
        return self._balanced_logits(np.hstack([0 * link, link]), rows)[1:]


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

    def balance(self, fit: Array, rows: Rows) -> Array:
        return self.identified(self._balanced_logits(rows.offset + fit, rows))

    def identified(self, values: Array) -> Array:
        return np.asarray(values - values.mean(axis=-1, keepdims=True))


def _mean_amount(rows: Rows) -> float:
    """The mean target. Counting half an event keeps it above zero in a table that has none."""
    return float(rows.mean(rows.y) or 0.5 / rows.total)


def _exp(values: Any, xp: ModuleType) -> Any:
    """The exponential, capped so that its square, and sums of such squares, stay finite."""
    return xp.exp(xp.clip(values, None, 0.4 * math.log(xp.finfo(values.dtype).max)))


def _log(values: Any, xp: ModuleType) -> Any:
    return xp.log(xp.clip(values, xp.finfo(values.dtype).tiny, None))


def _log_softmax(link: Any, xp: ModuleType) -> Any:
    shifted = link - xp.amax(link, axis=1, keepdims=True)
    return shifted - xp.log(xp.exp(shifted).sum(axis=1, keepdims=True))
