"""A score against something that was varied: a line for each method, a panel for each table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, NullLocator

from sian_plug.plots.canvas import canvas, look_of, set_ticks, short, shortened

MOST_COLUMNS, MOST_TICKS = 3, 8
WIDE = 10  # an axis is logarithmic if its largest value is this many times its smallest


@dataclass(frozen=True)
class Line:
    """One without `positions` doesn't depend on what was varied, and is drawn flat."""

    label: str
    positions: Sequence[float | str]
    means: Sequence[float]
    errors: Sequence[float]


@dataclass(frozen=True)
class Panel:
    title: str
    score: str
    lines: Sequence[Line]


def draw_curves(panels: Sequence[Panel], varied: str) -> Figure:
    labels = list(dict.fromkeys(line.label for panel in panels for line in panel.lines))
    columns = min(len(panels), MOST_COLUMNS)
    rows, legend_columns = math.ceil(len(panels) / columns), columns + 1
    size = 2.2 + 3 * columns, 0.4 + 2.8 * rows + 0.2 * math.ceil(len(labels) / legend_columns)
    figure, handles = Figure(size, layout="constrained"), dict[str, Artist]()
    for index, panel in enumerate(panels, start=1):
        with canvas(figure.add_subplot(rows, columns, index), [*labels, panel.title]) as ax:
            handles |= _draw_panel(ax, panel, labels)
            ax.set(xlabel=varied, ylabel=panel.score)
            ax.set_title(short(panel.title, 40), fontsize=11)
            if index == len(panels):
                figure.legend(
                    [handles[label] for label in labels],
                    shortened(labels, 40),
                    loc="outside lower center",
                    ncols=legend_columns,
                    frameon=False,
                    fontsize=8,
                )
    return figure


def _draw_panel(ax: Axes, panel: Panel, labels: list[str]) -> dict[str, Artist]:
    values = list(dict.fromkeys(x for line in panel.lines for x in line.positions))
    numbers = [value for value in values if not isinstance(value, str)]
    is_numeric = len(numbers) == len(values)
    place = dict(zip(values, numbers if is_numeric else range(len(values)), strict=True))
    handles: dict[str, Artist] = {}
    for line in panel.lines:
        colour, marker = look_of(labels.index(line.label))
        if not line.positions:
            flat = ax.axhline(line.means[0], color=colour, linestyle="--", linewidth=1)
            flat.set(marker=marker, markerfacecolor="white", clip_on=False)
            handles[line.label] = flat
            continue
        points = zip(map(place.get, line.positions), line.means, line.errors, strict=True)
        x, mean, error = np.array(sorted(points), dtype=float).T
        is_curve = is_numeric and len(x) > 1
        if is_curve:
            ax.fill_between(x, mean - error, mean + error, color=colour, alpha=0.15, linewidth=0)
        else:
            ax.errorbar(x, mean, error, fmt="none", color=colour, linewidth=1)
        style = "-" if is_curve else ""
        (handles[line.label],) = ax.plot(x, mean, linestyle=style, marker=marker, color=colour)
    if numbers and is_numeric and 0 < WIDE * min(numbers) <= max(numbers):
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        ax.xaxis.set_major_formatter("{x:,.10g}")
        ax.xaxis.set_minor_formatter(NullFormatter())
    if not is_numeric:
        set_ticks(ax.xaxis, place.values(), shortened(list(map(str, values)), 14))
    elif len(values) <= MOST_TICKS and all(list(e.positions) in ([], values) for e in panel.lines):
        set_ticks(ax.xaxis, numbers, (f"{x:,.0f}" if x >= 1000 else f"{x:g}" for x in numbers))
        ax.xaxis.set_minor_locator(NullLocator())
    return handles
