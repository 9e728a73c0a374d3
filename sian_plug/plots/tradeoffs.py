"""Accuracy against what it costs, for the methods of a comparison."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from sian_plug.plots.canvas import canvas, look_of, short

WIDE = 10  # an axis is logarithmic if its largest value is over this many times its smallest


@dataclass(frozen=True)
class Point:
    label: str
    cost: float | None  # None for a method that has no such cost, which is drawn as a line
    score: float
    error: float


def height_for(points: Sequence[Point]) -> float:
    return 3.2 + 0.18 * math.ceil(len(points) / 2)


def draw_tradeoff(points: Sequence[Point], cost: str, score: str, ax: Axes) -> Axes:
    with canvas(ax, [point.label for point in points]) as ax:
        handles = []
        for index, point in enumerate(points):
            colour, marker = look_of(index)
            if point.cost is None:
                handles.append(ax.axhline(point.score, color=colour, linestyle="--", linewidth=1))
            else:
                bars = ax.errorbar(point.cost, point.score, point.error, fmt=marker, color=colour)
                handles.append(bars.lines[0])
        for axis, set_scale, values in (
            (ax.xaxis, ax.set_xscale, [p.cost for p in points if p.cost is not None]),
            (ax.yaxis, ax.set_yscale, [p.score for p in points]),
        ):
            if values and 0 < WIDE * min(values) < max(values):
                set_scale("log")
                axis.set_major_locator(LogLocator(subs=(1, 3)))
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter(NullFormatter())
        ax.set(xlabel=cost, ylabel=score)
        ax.set_title(f"{score} against {cost}", fontsize=11)
        labels = [short(point.label, 36) for point in points]
        ax.figure.legend(
            handles, labels, loc="outside lower center", ncols=2, frameon=False, fontsize=8
        )
    return ax
