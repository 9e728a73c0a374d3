"""A learned piecewise-linear embedding of each feature, shared by all terms.

A feature has a row of slots in a table (features, channels, slots): one for each knot or level,
and the table's last one for missing values. A value is a position along that row.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from sian_plug import Array, Problem, knot_rank, knots_of
from sian_plug_builtin.neural.lookups import look_up
from sian_plug_builtin.neural.options import TermNetOptions
from sian_plug_builtin.neural.training import uniform

ROWS_PER_KNOT = 40
FEWEST_KNOTS = 6

Waves = Callable[[int, int], Tensor]  # how a number's embedding starts, as (channels, knots)


@dataclass(frozen=True)
class Slots:
    """Turns some features of `X` into positions. A category's knots are its codes."""

    features: list[int]
    knots: list[Array]

    @classmethod
    def of(cls, problem: Problem, features: Sequence[int], most_knots: int) -> "Slots":
        most = min(most_knots, max(FEWEST_KNOTS, len(problem.train) // ROWS_PER_KNOT))
        knots = [
            np.arange(levels, dtype=float)
            if (levels := problem.features[j].levels)
            else knots_of(problem.train.X[:, j], most)
            for j in features
        ]
        return cls(list(features), knots)

    @property
    def missing(self) -> int:
        """The slot of a missing value."""
        return max(len(knots) for knots in self.knots)

    def positions(self, X: Array) -> Array:
        """Each value's position along its row of the table, as (rows, features)."""
        columns = zip(self.features, self.knots, strict=True)
        ranks = np.stack([knot_rank(X[:, j], knots) for j, knots in columns], axis=1)
        return np.nan_to_num(ranks, nan=self.missing)


def embed(table: Tensor, positions: Tensor) -> Tensor:
    """Interpolate the table at `positions` (rows, features), giving (features, channels, rows)."""
    position = positions.T.contiguous()[:, None, :]
    below = position.long()
    slots = below.expand(-1, table.shape[1], -1)
    rises = table.diff(dim=2, append=table[:, :, -1:])
    return torch.addcmul(look_up(table, slots), look_up(rises, slots), position - below)


class TableMaker:
    """Builds the embedding table from a fixed start and trainable offsets.

    A number's offsets are the steps between its knots, so that neighbouring knots learn together
    and weight decay pulls towards a straight line. Each level has an offset of its own, and so does
    a missing value.
    """

    def __init__(
        self,
        problem: Problem,
        slots: Slots,
        waves: Waves,
        options: TermNetOptions,
        generator: torch.Generator,
        device: torch.device,
    ) -> None:
        self.shape = (len(slots.features), options.channels, slots.missing + 1)
        start = uniform(generator, 1.0, *self.shape)
        start[:, :, -1] = 0
        step_size = torch.zeros(len(slots.features), 1, slots.missing + 1)
        is_knot = torch.zeros_like(step_size)
        for row, (j, knots) in enumerate(zip(slots.features, slots.knots, strict=True)):
            if problem.features[j].is_category:
                continue
            count = len(knots)
            is_knot[row, :, :count] = 1
            if options.numbers == "learned":
                start[row, :, :count] = waves(options.channels, count)
                step_size[row, :, :count] = 2 / count**0.5
            else:
                start[row] = 0
                start[row, 0, :count] = _standardized(knots, problem.train.X[:, j])
        self._start, self._step_size = start.to(device), step_size.to(device)
        self._is_knot, self._is_level = is_knot.to(device), (1 - is_knot).to(device)

    def __call__(self, offsets: Tensor) -> Tensor:
        walk = (offsets * self._step_size).cumsum(dim=2) * self._is_knot
        centre = walk.sum(dim=2, keepdim=True) / self._is_knot.sum(dim=2, keepdim=True).clamp(1)
        return self._start + (walk - centre) * self._is_knot + offsets * self._is_level


def fading_waves(channels: int, count: int) -> Tensor:
    """A ramp, then cosines of rising frequency and falling size, as (channels, count)."""
    along = torch.linspace(0, 1, count)
    frequency = torch.arange(1, channels + 1)[:, None]
    waves = torch.cos(torch.pi * frequency * along) / frequency
    waves[0] = 3 * (along - 0.5)
    return waves


def even_waves(channels: int, count: int, size: float) -> Tensor:
    """Cosines of rising frequency and one size, from which a net learns fine detail quickly."""
    frequency = torch.arange(1, channels + 1)[:, None]
    return size * torch.cos(torch.pi * frequency * torch.linspace(0, 1, count))


def _standardized(knots: Array, x: Array) -> Tensor:
    x = x[~np.isnan(x)]
    return torch.tensor((knots - x.mean()) / x.std() if len(knots) > 1 else [0.0])
