"""The standard objectives: the deviances of the exponential families."""

from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import numpy as np

from sian_plug.contract.objectives import Objective, capped_exp, mean_amount
from sian_plug.contract.rows import Array, Rows, Units

MOST_NEWTON_STEPS, TOLERANCE = 1000, 1e-10  # for balancing classes


class Family(Objective):
    """A deviance. It predicts a mean, has an exact curvature, and is the same in any units."""

    def in_units(self, units: Units) -> Objective:
        return self

    def row_curvatures(self, fit: Array, rows: Rows) -> Array:
        return self.curvature(self.link_at(fit, rows))


class SquaredError(Family):
    """Any amounts, as a plain sum of the terms.

    Examples
    --------
    >>> from sian_plug import SIANRegressor, SquaredError
    >>> model = SIANRegressor(objective=SquaredError())
    """

    name = "squared_error"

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


class LogLink(Family):
    """An amount whose effects multiply. The offset is the logarithm of any exposure."""

    link = "log"

    def balance(self, fit: Array, rows: Rows) -> Array:
        link = rows.offset + fit
        top = link.max()  # taken out, so that the sum can't overflow
        return np.asarray(np.log(mean_amount(rows) / rows.mean(np.exp(link - top))) - top)


class Poisson(LogLink):
    """Counts, or any amounts from zero up whose variance grows as their mean does.

    Examples
    --------
    >>> from sian_plug import SIANRegressor, Poisson
    >>> model = SIANRegressor(objective=Poisson())
    """

    name = "poisson"

    def loss(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        log_targets = xp.log(targets + (targets == 0))
        return 2 * (targets * (log_targets - link - 1) + capped_exp(link, xp))[:, 0]

    def gradient(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        return 2 * (capped_exp(link, xp) - targets)

    def curvature(self, link: Array) -> Array:
        return np.asarray(2 * capped_exp(link, np))

    def units(self, rows: Rows) -> Units:
        exposure = np.exp(rows.offset[:, 0])
        rate = mean_amount(rows) / rows.mean(exposure)
        expected = rate * exposure
        # Divided by their dispersion, counts of any size have a mean deviance of about 1.
        dispersion = rows.mean((rows.y - expected) ** 2) / rows.mean(expected)
        return Units(np.log([rate]), 1.0, float(max(dispersion, 1e-6 * rows.mean(expected))))


class Gamma(LogLink):
    """Amounts above zero, such as costs, whose spread grows as their mean does.

    Examples
    --------
    >>> from sian_plug import SIANRegressor, Gamma
    >>> model = SIANRegressor(objective=Gamma())
    """

    name = "gamma"

    def domain(self, y: Array) -> tuple[Array, str]:
        return y > 0, "above zero"

    def loss(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        log_ratio = _log(targets, xp) - link
        return 2 * (capped_exp(log_ratio, xp) - log_ratio - 1)[:, 0]

    def gradient(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        return 2 * (1 - capped_exp(_log(targets, xp) - link, xp))

    def curvature(self, link: Array) -> Array:
        return np.full_like(link, 2.0)  # the expected curvature, as in Fisher scoring

    def units(self, rows: Rows) -> Units:
        rate = rows.mean(rows.y / np.exp(rows.offset[:, 0]))
        return Units(np.log([rate]), 1.0, float(rows.mean(rows.y)))


@dataclass(frozen=True)
class Tweedie(LogLink):
    """Costs with exact zeros, whose variance grows as a power of their mean.

    Parameters
    ----------
    power : float, default=1.5
        Between Poisson's 1 and the gamma distribution's 2.

    Examples
    --------
    >>> from sian_plug import SIANRegressor, Tweedie
    >>> model = SIANRegressor(objective=Tweedie(power=1.7))
    """

    name = "tweedie"
    power: float = field(default=1.5, metadata={"bounds": {"gt": 1, "lt": 2}})

    def loss(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        low, high = 1 - self.power, 2 - self.power
        fitted = capped_exp(high * link, xp) / high - targets * capped_exp(low * link, xp) / low
        return 2 * (targets**high / (low * high) + fitted)[:, 0]

    def gradient(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        low, high = 1 - self.power, 2 - self.power
        return 2 * (capped_exp(high * link, xp) - targets * capped_exp(low * link, xp))

    def curvature(self, link: Array) -> Array:
        return np.asarray(2 * capped_exp((2 - self.power) * link, np))

    def units(self, rows: Rows) -> Units:
        weight = np.exp((2 - self.power) * rows.offset[:, 0])
        rate = rows.mean(weight * rows.y / np.exp(rows.offset[:, 0])) / rows.mean(weight)
        return Units(np.log([float(rate) or mean_amount(rows)]), 1.0, mean_amount(rows))


class _Classification(Family):
    has_classes = True

    def gradient(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        return self.mean(link, xp) - targets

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
    link = "logit"

    def mean(self, link: Any, xp: ModuleType = np) -> Any:
        return (1 + xp.tanh(link / 2)) / 2

    def loss(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        return (xp.logaddexp(xp.zeros_like(link), link) - targets * link)[:, 0]

    def units(self, rows: Rows) -> Units:
        return Units(np.diff(self._log_counts(rows)), 1.0)

    def balance(self, fit: Array, rows: Rows) -> Array:
        link = rows.offset + fit
        return self._balanced_logits(np.hstack([0 * link, link]), rows)[1:]


@dataclass(frozen=True)
class Softmax(_Classification):
    """Three classes or more; the link is a logit for each."""

    name = "softmax"
    link = "softmax"
    outputs: int = 3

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


def _log(values: Any, xp: ModuleType) -> Any:
    return xp.log(xp.clip(values, xp.finfo(values.dtype).tiny, None))


def _log_softmax(link: Any, xp: ModuleType) -> Any:
    shifted = link - xp.amax(link, axis=1, keepdims=True)
    return shifted - xp.log(xp.exp(shifted).sum(axis=1, keepdims=True))
