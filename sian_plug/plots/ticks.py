"""The ticks of a feature's axis, in the user's own units and labels."""

import numpy as np
from matplotlib import dates
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import MaxNLocator

from sian_plug.contract.rows import Array
from sian_plug.plots.canvas import set_ticks, shortened
from sian_plug.plots.rulers import Ruler

LONGEST_TICK = 24
STEPS = (1, 2, 4, 5, 10)  # between ticks


def mark(axis: Axis, ruler: Ruler, is_small: bool) -> None:
    """Set the ticks of a feature's axis. `is_small` is for a panel, which has half the room."""
    if ruler.is_labelled or ruler.is_few or (ruler.scale.names and not is_small):
        positions, labels = ruler.positions, shortened(ruler.texts, LONGEST_TICK)
    else:
        ticks = _round_ticks(ruler, is_small)
        positions = np.append(ticks, ruler.positions[ruler.known :])
        labels = [*map(ruler.scale.text, ticks), *ruler.texts[ruler.known :]]
    set_ticks(axis, positions, labels)
    if ruler.is_labelled and len(labels) > 14:
        axis.set_tick_params(labelsize=6 if is_small else 7)
    characters = len(labels) * (max(map(len, labels)) + 1)
    if isinstance(axis, XAxis) and characters > (24 if is_small else 50):
        upright = len(labels) > (6 if is_small else 14)
        for label in axis.get_ticklabels():
            label.set(rotation=90 if upright else 40, ha="right", rotation_mode="anchor")
            label.set_verticalalignment("center" if upright else "top")


def _round_ticks(ruler: Ruler, is_small: bool) -> Array:
    known = ruler.values[: ruler.known]
    low, high = known[0], known[-1]
    if ruler.scale.is_time:
        locator = dates.AutoDateLocator(minticks=2, maxticks=6)
        ticks = np.asarray(locator.tick_values(*dates.num2date([low, high])))
    else:
        is_long = max(len(f"{end:.0f}") for end in (low, high)) > 4
        count = (3 if is_small else 4) if is_long else (5 if is_small else 8)
        is_whole = bool((known == known.round()).all())
        ticks = np.asarray(MaxNLocator(count, steps=STEPS, integer=is_whole).tick_values(low, high))
        ticks[np.abs(ticks) < 1e-9 * (high - low)] = 0  # show zero instead of its rounding error
    inside = ticks[(low <= ticks) & (ticks <= high)]
    return np.asarray(inside if len(inside) else [low, high])
