"""The suite for objectives."""

from functools import cached_property
from unittest import SkipTest

import numpy as np

from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array, Feature, Rows
from sian_plug.smoothing.smoother import Smoother
from sian_plug.testing.suite import Suite, blamed, require

ROWS, STEP = 2000, 1e-6
# How the stated curvature may compare with the measured one. If it is too low, steps overshoot.
LEAST_CURVATURE, MOST_CURVATURE = 0.75, 2.5


class ObjectiveSuite(Suite[Objective]):
    @cached_property
    def _sample(self) -> tuple[Array, Array]:
        """Links, and targets near their means and far from them, both (rows, 1)."""
        rng, objective = np.random.default_rng(0), self.plugin
        link = rng.uniform(-1, 2, (ROWS, 1))
        noise = rng.normal(size=link.shape) * rng.choice([0.1, 1, 3], link.shape)
        y = objective.mean(link + noise) * (rng.random(link.shape) > 0.05)  # some are exactly zero
        is_valid = objective.domain(y[:, 0])[0]
        require(is_valid.mean() > 0.1, "`domain` must accept ordinary amounts, such as 0.5 or 3.")
        link, y = link[is_valid], y[is_valid]
        link.flags.writeable = y.flags.writeable = False
        return link, y

    def check_link(self) -> None:
        require(
            self.plugin.link in ("identity", "log") and self.plugin.outputs == 1,
            'Set `link` to "identity" or "log", and leave `outputs` at 1.',
        )
        link = self._sample[0]
        require(
            np.allclose(
                self.plugin.mean(link), np.exp(link) if self.plugin.link == "log" else link
            ),
            "Leave `mean` as it is, since plots and exports go by `link`.",
        )

    def check_shapes(self) -> None:
        objective, (link, y) = self.plugin, self._sample
        for name, values, shape, axes in (
            ("loss", objective.loss(link, y), link.shape[:1], "(rows,)"),
            ("gradient", objective.gradient(link, y), link.shape, "(rows, 1)"),
            ("curvature", objective.curvature(link), link.shape, "(rows, 1)"),
        ):
            require(
                np.shape(values) == shape, f"`{name}` must give {axes}, not {np.shape(values)}."
            )
            require(np.isfinite(values).all(), f"`{name}` must be finite for all of `domain`.")

    def check_gradient(self) -> None:
        objective, (link, y) = self.plugin, self._sample
        slopes = (objective.loss(link + STEP, y) - objective.loss(link - STEP, y)) / (2 * STEP)
        given = objective.gradient(link, y)[:, 0]
        worst = np.argmax(errors := np.abs(given - slopes) / (1 + np.abs(slopes)))
        require(
            errors[worst] < 1e-4,
            f"`gradient` must be the derivative of `loss`. At the link {link[worst, 0]:.3g} and "
            f"the target {y[worst, 0]:.3g}, it is {given[worst]:.4g} and not {slopes[worst]:.4g}.",
        )

    def check_curvature(self) -> None:
        objective, link = self.plugin, self._sample[0]
        y, given = objective.mean(link), objective.curvature(link)
        rise = objective.gradient(link + STEP, y) - objective.gradient(link - STEP, y)
        bends = rise / (2 * STEP)
        is_off = ~((LEAST_CURVATURE * bends <= given) & (given <= MOST_CURVATURE * bends))
        is_off |= given <= 0
        worst = np.argmax(is_off)
        require(
            not is_off.any(),
            "`curvature` must be positive, and about the derivative of `gradient` where the target "
            f"is the mean. At the link {link[worst, 0]:.3g}, it is {given[worst, 0]:.4g} and not "
            f"{bends[worst, 0]:.4g}. A loss with a kink needs smoothing.",
        )

    def check_tensors(self) -> None:
        try:
            import torch
        except ImportError:
            raise SkipTest("torch is not installed.") from None

        link, y = self._sample
        for method in (self.plugin.loss, self.plugin.gradient):
            with blamed(f"`{method.__name__}` must use `xp` in place of NumPy, for torch's sake: "):
                given = method(torch.tensor(link, requires_grad=True), torch.tensor(y), torch)
                require(np.allclose(given.detach(), method(link, y)), "the results differ.")

    def check_planted_effect(self) -> None:
        link, y = self._sample
        smoother = Smoother(Rows.of(link, y[:, 0], np.ones(len(y)), 1), [Feature("x")], self.plugin)
        smoother.fit([(0,)])
        require(
            np.corrcoef(smoother.functions()[0](link)[:, 0], link[:, 0])[0, 1] > 0.5,
            "A spline fit doesn't follow the target. The loss must fall towards the target.",
        )
