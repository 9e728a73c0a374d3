"""The ticks of a feature's axis, in the user's own units and labels, and those of ratios."""

import numpy as np
from matplotlib import dates
from matplotlib.ticker import LogLocator, MaxNLocator

from sian_plug.contract.rows import Array
from sian_plug.plots.text import LARGEST_LOG
from sian_plug.plots.views.axis_values import Ruler

STEPS = (1, 2, 4, 5, 10)  # between ticks


def ticks_of(ruler: Ruler, is_small: bool) -> tuple[Array, list[str]]:
    """The ticks' positions and labels. `is_small` is for a panel, which has half the room."""
    is_named = ruler.is_few or (ruler.scale.names and not is_small)
    if ruler.borders is None or (ruler.is_discrete and is_named):
        return ruler.positions, ruler.texts.tolist()
    ticks = _along(ruler, ruler.borders[0], ruler.borders[-1], is_small)
    labels = [*map(ruler.scale.text, ticks), *ruler.texts[ruler.known :]]
    return np.append(ticks, ruler.positions[ruler.known :]), labels


def round_ticks(low: float, high: float, most: int, is_whole: bool = False) -> Array:
    ticks = np.asarray(MaxNLocator(most, steps=STEPS, integer=is_whole).tick_values(low, high))
    slack = 1e-9 * (high - low)
    ticks[np.abs(ticks) < slack] = 0  # show zero instead of its rounding error
    return np.asarray(ticks[(low - slack <= ticks) & (ticks <= high + slack)])


def ratio_ticks(low: float, high: float) -> tuple[Array, list[str]]:
    """Ticks between two logarithms at round ratios, with labels such as ×1.5."""
    ends = np.exp(np.clip([low, high], -LARGEST_LOG, LARGEST_LOG))
    if ends[1] < 4 * ends[0]:
        ratios = np.asarray(MaxNLocator(7, steps=(1, 2, 5, 10)).tick_values(*ends))  # 1 is one
    else:
        within = (1, 2, 5) if ends[1] < 300 * ends[0] else (1,)
        ratios = np.asarray(LogLocator(subs=within, numticks=9).tick_values(*ends))
    ratios = ratios[(ends[0] <= ratios) & (ratios <= ends[1])]
    return np.log(ratios), [f"×{ratio:,.7g}" for ratio in ratios]


def _along(ruler: Ruler, low: float, high: float, is_small: bool) -> Array:
    known = ruler.values[: ruler.known]
    if ruler.scale.is_time:
        locator = dates.AutoDateLocator(minticks=2, maxticks=6)
        ticks = np.asarray(locator.tick_values(*dates.num2date([low, high])))
    elif smallest := ruler.warp.constant:
        decades = np.arange(np.ceil(np.log10(smallest) + 0.3), np.log10(max(-low, high)) + 1)
        powers = 10.0 ** decades[:: int(np.ceil(len(decades) / (3 if is_small else 6)))]
        ticks = np.r_[-powers[::-1], 0, powers]
    else:
        is_long = max(len(f"{end:.0f}") for end in (low, high)) > 4
        count = (3 if is_small else 4) if is_long else (5 if is_small else 8)
        is_whole = bool((known == known.round()).all())
        ticks = round_ticks(low, high, count, is_whole)
    inside = ticks[(low <= ticks) & (ticks <= high)]
    return np.asarray(inside if len(inside) else known[[0, -1]])
