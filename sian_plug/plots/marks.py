"""Draws one panel of a term: curves, bars or points, or a heat map."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_rgba

from sian_plug.contract.rows import Array
from sian_plug.plots import bands
from sian_plug.plots.canvas import COLOURS, GREY
from sian_plug.plots.rulers import Ruler
from sian_plug.plots.ticks import mark

FAINT = 0.18  # the opacity where there are no rows
NO_ROWS = "#d5d7db"  # what a heat map fades to; white stands for zero
STRIP = 0.14  # the height of the rows' histogram, as a share of the axes'


def effects(ax: Axes, x: Ruler, values: Array, solidity: Array, band: Array | None) -> list[Artist]:
    """A curve, or a set of bars, for each column of `values`, with any band around it."""
    positions, count = x.positions, values.shape[1]
    solidity = np.broadcast_to(solidity, values.shape)
    handles: list[Artist] = []
    for index, (y, solid) in enumerate(zip(values.T, solidity.T, strict=True)):
        colour, opacities = COLOURS[index], FAINT + (1 - FAINT) * solid
        ends = None if band is None else band.reshape(2, *values.shape)[:, :, index]
        if x.is_labelled:
            at = positions + _shift(index, count)
            bars = ax.bar(at, y, 0.8 / count, color=[to_rgba(colour, a) for a in opacities])
            handles.append(bars[int(np.argmax(solid))])
            if ends is not None:
                bands.whiskers(ax, at, ends)
            continue
        at, known, marker = positions[: x.known], y[: x.known], "o" if x.is_discrete else ""
        ax.plot(at, known, color=colour, alpha=FAINT + 0.07, marker=marker, markersize=2.5)
        dense = np.where(solid[: x.known] >= 0.5, known, np.nan)
        handles += ax.plot(at, dense, color=colour, marker=marker, markersize=2.5)
        if x.is_spike.any():
            ax.scatter(positions[x.is_spike], y[x.is_spike], 24, colour, clip_on=False)
        if ends is not None:
            bands.ribbon(ax, at, ends[:, : x.known], colour)
        if len(x) > x.known:
            gap = positions[-1:] + _shift(index, count) * np.diff(x.cells()[0])[-1]
            ax.plot(gap, y[-1:], "D", color=colour, alpha=max(FAINT, solid[-1]), markersize=5)
            if ends is not None:
                bands.whiskers(ax, gap, ends[:, -1:], colour)
    ax.axhline(0, color=GREY, linewidth=0.6, zorder=1)
    _foot(ax, x)
    return handles


def means(ax: Axes, x: Ruler, observed: Array, predicted: Array) -> list[Artist]:
    """Dots for each column of `observed`, and a line, or dashes, for that of `predicted`."""
    handles: list[Artist] = []
    for index, (seen, said) in enumerate(zip(observed.T, predicted.T, strict=True)):
        colour = COLOURS[index]
        at = x.positions + x.is_labelled * _shift(index, observed.shape[1])
        curve = np.where(np.isnan(x.values) | x.is_labelled, np.nan, said)
        ax.plot(at, curve, color=colour, linewidth=1.3)
        before, here, after = (np.isnan(np.roll(np.r_[curve, np.nan], k))[:-1] for k in (1, 0, -1))
        is_alone = here | before & after
        ax.plot(at[is_alone], said[is_alone], "_", color=colour, markersize=12)
        handles += ax.plot(at, seen, "o", color=colour, markersize=3.5)
    _foot(ax, x)
    return handles


def heat_map(
    ax: Axes, x: Ruler, y: Ruler, values: Array, solidity: Array, colours: ScalarMappable
) -> None:
    (across, columns), (up, rows) = x.cells(), y.cells()
    cells = np.ix_(columns, rows)
    shown = np.ma.masked_where((columns < 0)[:, None] | (rows < 0), values[cells])
    ax.set_facecolor(NO_ROWS)
    ax.pcolormesh(
        across,
        up,
        shown.T,
        cmap=colours.cmap,
        vmin=colours.get_clim()[0],
        vmax=colours.get_clim()[1],
        linewidth=0,
        rasterized=True,
        alpha=FAINT / 2 + (1 - FAINT / 2) * solidity[cells].T,
    )
    for axis, ruler in ((ax.xaxis, x), (ax.yaxis, y)):
        mark(axis, ruler, is_small=bool(ax.get_title()))


def _shift(index: int, count: int) -> float:
    """Several series stand side by side in a slot."""
    return (index - (count - 1) / 2) * 0.8 / count


def _foot(ax: Axes, x: Ruler) -> None:
    """The ticks, and a histogram of the rows."""
    (edges, shown), top, along = x.cells(), STRIP * 0.85, ax.get_xaxis_transform()
    heights = top * np.where(shown < 0, 0, x.heights[shown])
    ax.stairs(heights, edges, fill=True, color=GREY, alpha=0.3, lw=0, transform=along)
    for at, text in x.spikes:
        ax.plot([at, at], [0, top], color=GREY, lw=4, transform=along, clip_on=False)
        side = "left" if x.warp(np.array(at)) < x.warp(edges[[0, -1]]).mean() else "right"
        ax.text(at, top, f"  {text}  ", fontsize=8, ha=side, va="center", transform=along)
    ax.set_xlim(edges[0], edges[-1])
    mark(ax.xaxis, x, is_small=bool(ax.get_title()))
