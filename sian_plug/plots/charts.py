"""The description of a chart, with its numbers, words and colours.

`painter.py` draws one with matplotlib, and the scripts of `report/` draw it in a browser.

The arrays of a `Series` are (points, panels), and those of `Cells` are (x, y, panels). Where the
values are the same along an axis, it may have the length 1, or be left off the end. NaN is not
drawn. A readout is the text that a page shows for the point under the pointer.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.ticker import LogLocator, MaxNLocator
from numpy.typing import ArrayLike

from sian_plug.contract.rows import Array
from sian_plug.plots.text import LARGEST_LOG, amount

# These tell labels or methods apart. The first six suit any colour vision (Okabe and Ito).
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#6a3d9a", "#8c6d31", "#a50f15", "#999933"),
)
BLUE, RED = COLOURS[:2]
INK, GREY, PALE = "#30363d", "#8a8f98", "#d5d7db"
SHAPES = "circle", "square", "diamond", "triangle-up", "triangle-down", "cross"
MOST_TICKS = 7

Mark = Literal["bars", "band", "line", "dashed", "whiskers", "dashes", "dots", "rings", "text"]


@dataclass(frozen=True)
class Numbers:
    """Numbers in a readout, written as by `amount`. At a NaN, the line reads `otherwise`."""

    values: ArrayLike
    unit: str = "mean"
    digits: int = 4
    otherwise: str = ""


Line = Sequence[ArrayLike | Numbers]  # a line of a readout, which joins texts and numbers


@dataclass(frozen=True)
class Axis:
    title: str
    domain: tuple[float, float]
    ticks: Sequence[float]
    labels: Sequence[str]
    is_labelled: bool = False  # whether names stand at 0, 1 and so on
    symlog: float | None = None  # the constant of a `SymLog` scale
    is_log: bool = False

    @classmethod
    def over(
        cls, title: str, values: Iterable[float], unit: str = "mean", margin: float = 0.06
    ) -> Axis:
        """Make an axis that reaches a little past the values. `unit` may also be "count"."""
        low, high = float(min(values := list(values), default=0)), float(max(values, default=0))
        room = margin * (high - low) if high > low else abs(high) / 10 or 1
        low, high = low - room, high + room
        if unit == "ratio":
            ticks, texts = ratio_ticks(low, high)
        else:
            ticks = round_ticks(low, high, MOST_TICKS, is_whole=unit == "count")
            texts = [amount(tick, "share" if unit == "share" else "mean", 12) for tick in ticks]
        return cls(title, (low, high), ticks.tolist(), texts)

    @classmethod
    def named(cls, title: str, names: Sequence[str]) -> Axis:
        return cls(title, (-0.5, len(names) - 0.5), [*range(len(names))], names, is_labelled=True)


@dataclass(frozen=True)
class Series:
    """Points with one kind of mark. Without a mark, they are invisible but have their readout."""

    mark: Mark | None
    x: ArrayLike  # the same in all panels
    y: ArrayLike
    y_end: ArrayLike | None = None  # the other end of a bar, a band or a whisker
    x_end: ArrayLike | None = None  # the other side of a bar
    colour: ArrayLike = INK
    shape: str = SHAPES[0]
    opacity: ArrayLike = 1
    size: ArrayLike = 1  # a factor on the mark's usual width, or on the area of a dot
    nudge: float = 0  # pixels along x. A text starts there, or ends there if they are negative.
    texts: ArrayLike | None = None
    readout: Sequence[Line] = ()


@dataclass(frozen=True)
class Cells:
    """A heat map. Without values, it is a veil in the colour of the background."""

    x: Sequence[Sequence[float]]  # the two ends of each cell
    y: Sequence[Sequence[float]]
    values: ArrayLike | None
    opacity: ArrayLike = 1
    is_hatched: ArrayLike = False
    readout: Sequence[Line] = ()
    links: ArrayLike | None = None


@dataclass(frozen=True)
class Entry:
    """An entry of a chart's key, or legend."""

    name: str
    mark: Mark
    colour: str = INK
    shape: str = SHAPES[0]


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    summary: str  # for screen readers
    series: Sequence[Series] = ()
    cells: Sequence[Cells] = ()
    colour: Axis | None = None  # of the cells' values
    ramp: Sequence[str] = ()  # the colours at even steps along that axis
    background: str = PALE  # of the cells
    title: str = ""
    panels: Sequence[str] = ()  # their titles
    key: Sequence[Entry] = ()
    key_title: str = ""
    caption: Sequence[str] = ()  # sentences
    in_rows: bool = False  # whether x runs down the side
    abreast: int = 1  # how many series stand side by side at a label


def round_ticks(low: float, high: float, most: int, is_whole: bool = False) -> Array:
    locator = MaxNLocator(most, steps=(1, 2, 4, 5, 10), integer=is_whole)
    ticks = np.asarray(locator.tick_values(low, high))
    slack = 1e-9 * (high - low)
    ticks[np.abs(ticks) < slack] = 0  # show zero instead of its rounding error
    return ticks[(low - slack <= ticks) & (ticks <= high + slack)]


def ratio_ticks(low: float, high: float) -> tuple[Array, list[str]]:
    """Return ticks between two logarithms at round ratios, with labels such as ×1.5."""
    ends = np.exp(np.clip([low, high], -LARGEST_LOG, LARGEST_LOG))
    if ends[1] < 4 * ends[0]:
        ratios = np.asarray(MaxNLocator(7, steps=(1, 2, 5, 10)).tick_values(*ends))
    else:
        within = (1, 2, 5) if ends[1] < 300 * ends[0] else (1,)
        ratios = np.asarray(LogLocator(subs=within, numticks=9).tick_values(*ends))
    ratios = ratios[(ends[0] <= ratios) & (ratios <= ends[1])]
    return np.log(ratios), [f"×{ratio:,.7g}" for ratio in ratios]


def look_of(index: int) -> dict[str, Any]:
    """Return the colour and shape of a label or a method. No two of the first 30 look alike."""
    return {"colour": COLOURS[index % len(COLOURS)], "shape": SHAPES[index % len(SHAPES)]}


def ramp_of(name: str, places: ArrayLike | None = None) -> list[str]:
    """Return the colours of one of matplotlib's maps, by default at even steps."""
    at = np.linspace(0, 1, 11) if places is None else np.asarray(places)
    return [to_hex(each) for each in colormaps[name](at)]


def rule(x: Sequence[float], y: Sequence[float]) -> Series:
    """Make a thin line to read other marks against."""
    return Series("line", x, y, colour=GREY, size=0.4)


def bars(y: Sequence[float], **others: Any) -> Series:
    """Make a bar from zero for each name of an axis."""
    places = np.arange(len(y))
    return Series("bars", places - 0.4, y, 0, places + 0.4, **others)


def within_reach(values: Array) -> Array:
    """Put any infinite end of an interval well beyond all other values, so that it can be drawn."""
    far = 1.5 * np.abs(values[np.isfinite(values)]).max(initial=0)
    return values.clip(-far, far)
