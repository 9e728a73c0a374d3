"""The objective `auto`: whether an amount's effects add or multiply, and how its noise grows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sian_plug.contract.families import Gamma, Poisson, SquaredError, Tweedie
from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array, Feature, Rows
from sian_plug.fitting.preparation.pilot import Pilot
from sian_plug.smoothing.sampling import thinned

LEAST_GAIN = 0.02  # the share of the error that a log link must save
CLEARLY = 2.0  # standard errors
MOST_LOSS = 0.05  # the share by which its plain squared error may be higher, once there are pairs
NOISE_REASONS = {
    "poisson": ", and the noise suits that of counts",
    "tweedie": ", and the target has exact zeros but is no count",
    "gamma": ", and the variance grows about as the square of the mean",
}
FEWEST_ROWS, MOST_ROWS = 20, 5000  # fewer can't tell, and more only cost time
FLOOR = 0.25  # of the mean target: no row is taken to be less noisy than one with such a mean


@dataclass(frozen=True)
class Estimate:
    """A value with its standard error."""

    value: float
    error: float

    def exceeds(self, bar: float, margin: float = 0) -> bool:
        return self.value > bar + max(CLEARLY * self.error, margin)

    def is_under(self, bar: float) -> bool:
        return self.value < bar - CLEARLY * self.error


def chosen_objective(
    rows: Rows,
    features: Sequence[Feature],
    plain: Objective,
    accepts: Callable[[Objective], bool] = lambda objective: True,
    fits_interactions: bool = True,
) -> tuple[Objective, str]:
    """The objective, and a sentence that says why. The sentence is empty if there was no choice.

    `plain` is taken unless the rows speak against it. If it has a log link, so has the result.
    """
    if rows.y.min() < 0 or rows.total < FEWEST_ROWS or len(np.unique(rows.y)) < 3:
        return plain, ""
    offered = [each for each in _families(rows.y) if accepts(each)]
    if not offered or offered == [plain]:
        return plain, ""
    rows = thinned(rows, plain, MOST_ROWS)
    product = Pilot(rows, features, Poisson())
    if plain.link == "log":
        why = "an exposure multiplies"
    else:
        total = Pilot(rows, features, SquaredError())
        multiplies, why = _multiplies(product, total, fits_interactions)
        if not multiplies:
            return plain, f"The objective is {plain.name}, a plain sum: {why}."
    chosen = offered[-1] if _suits_noise(offered[-1], product, features) else offered[0]
    noise = NOISE_REASONS[chosen.name] if len(offered) > 1 else ""
    return chosen, f"The objective is {chosen.name}, with a log link: {why}{noise}."


def _families(y: Array) -> list[Objective]:
    """The objectives with a log link that suit `y`. Whole numbers with 0 and 1 are counts."""
    if y.min() > 0:
        return [Poisson(), Gamma()]
    are_counts = not (y % 1).any() and (y == 1).any()
    return [Poisson()] if are_counts else [Poisson(), Tweedie()]


def _multiplies(product: Pilot, total: Pilot, fits_interactions: bool) -> tuple[bool, str]:
    """Whether the log link predicts better than a sum, and a phrase that says why.

    It must be clearly better with main effects alone. That lead may only come from mimicking a
    true interaction, so if the model may have interactions, it must keep a lead once both have the
    same pairs. A borderline case is thus one in which the two models predict about equally well.
    """
    gain, plain_gain = _gains(product, total)
    if not (gain.exceeds(0, LEAST_GAIN) and plain_gain.value > 0):
        return False, "effects that multiply don't predict clearly better"
    why = f"main effects that multiply have {plain_gain.value:.0%} less error than a sum"
    if fits_interactions:
        product.add_pairs()
        total.add_pairs()
        product.add(total.interactions)
        total.add(product.interactions)
        gain, plain_gain = _gains(product, total)
        if gain.value <= LEAST_GAIN or plain_gain.value < -MOST_LOSS:
            return False, "with its interactions, it predicts as well as effects that multiply"
    return True, why


def _suits_noise(family: Objective, poisson: Pilot, features: Sequence[Feature]) -> bool:
    """Whether `family` suits the noise better than Poisson's does.

    Gamma needs clear evidence for it, and Tweedie is taken unless the evidence is clearly against.
    What a model misses also looks like such noise, so the family must not predict clearly worse.
    """
    power = _power(poisson.rows, poisson.left_out_means())
    suits = {"gamma": power.exceeds(1.5), "tweedie": not power.is_under(1.25)}
    if not suits.get(family.name):
        return False
    own = Pilot(poisson.rows, features, family)
    own.add(poisson.interactions)
    return not _gains(poisson, own)[1].exceeds(0, LEAST_GAIN)


def _gains(product: Pilot, rival: Pilot) -> tuple[Estimate, Estimate]:
    """The share of a rival's squared error that a log link saves on rows that are left out.

    The first estimate measures each row in units of its own noise, so that a few large rows can't
    decide. The second is of the plain squared error.
    """
    rows, means = product.rows, product.left_out_means()
    own, other = ((rows.y - each) ** 2 for each in (means, rival.left_out_means()))
    noise = _floored(rows, means) ** np.clip(_power(rows, means).value, 0, 2)

    def gain(units: Array | float) -> Estimate:
        total = float(rows.mean(other / units)) or np.inf
        share = float(rows.mean((other - own) / units)) / total
        return Estimate(share, _error(((1 - share) * other - own) / units / total, rows))

    return gain(noise), gain(1.0)


def _power(rows: Rows, means: Array) -> Estimate:
    """The power of the mean that the squared residuals follow, by a gamma regression on its log."""
    logs = np.log(_floored(rows, means))
    logs -= rows.mean(logs)
    squares, spread = ((rows.y - means) / rows.mean(rows.y)) ** 2 + 1e-300, rows.variance(logs)
    if spread < 1e-9:
        return Estimate(0, np.inf)

    def influences(power: float) -> Array:
        ratios = squares * np.exp(-power * logs)
        return np.asarray((ratios / rows.mean(ratios) - 1) * logs / spread)

    power = min(np.linspace(-1, 3, 81), key=lambda each: abs(rows.mean(influences(each))))
    return Estimate(float(power), _error(influences(power), rows))


def _floored(rows: Rows, means: Array) -> Array:
    return np.asarray(np.maximum(means / rows.mean(rows.y), FLOOR))


def _error(values: Array, rows: Rows) -> float:
    """The standard error of their mean, which allows for any groups."""
    error = rows.standard_error(values)
    if rows.group is None:
        return error
    sums = np.bincount(np.unique_inverse(rows.group)[1], rows.weight * (values - rows.mean(values)))
    return max(error, float(np.linalg.norm(sums) / rows.weight.sum()))
