"""Draws a term: bars or curves, a heat map, or small multiples of either."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array
from sian_plug.plots import bands
from sian_plug.plots.canvas import COLOURS, GREY, canvas, short, shortened, wrapped
from sian_plug.plots.rulers import Ruler
from sian_plug.plots.ticks import LONGEST_TICK, mark
from sian_plug.plots.views import View

FAINT = 0.18  # the opacity where there are no rows
NO_ROWS = "#d5d7db"  # what a heat map fades to; white stands for zero
STRIP = 0.14  # the height of the rows' histogram, as a share of the axes'
WIDEST_BAND = 2  # the scale makes room for up to this many times the band's median width


def height_of(view: View) -> float:
    """The height in inches of a figure that suits the view."""
    x, *others = view.rulers
    rows = math.ceil(len(others[1]) / 2) if len(others) == 2 else 1
    labels = len(others[0]) if others and others[0].is_labelled else 0  # up the side of a heat map
    foot = 0.06 * min(max(map(len, x.texts)), LONGEST_TICK) if x.is_labelled and len(x) > 3 else 0
    return 0.9 + foot + rows * max(2.5 if rows == 1 else 1.7, 0.12 * labels)


def draw_term(view: View, ax: Axes | None) -> Axes:
    texts = [view.title, view.quantity, *view.classes, *(t for r in view.rulers for t in r.texts)]
    with canvas(ax, texts, height_of(view)) as ax:
        x, *others = view.rulers
        panels = _panels(ax, others[1]) if len(others) == 2 else [ax]
        shape = (len(x), -1, len(panels))
        values, solidity = view.values.reshape(shape), view.solidity.reshape(shape)
        effect = wrapped(f"effect on {view.quantity}", 28)

        if others and not others[0].is_few:
            largest = np.abs(_limits(view, None)).max()
            colours = ScalarMappable(Normalize(-largest, largest), "RdBu_r")
            for index, panel in enumerate(panels):
                _heat_map(panel, x, others[0], values[:, :, index], solidity[:, :, index], colours)
            bar = ax.figure.colorbar(colours, ax=panels, label=effect, pad=0.02, aspect=25)
            bar.ax.tick_params(labelsize=9)
            if view.margin is not None:
                bands.hatch(ax, x, others[0], np.abs(view.values) <= view.margin)
            up, key = short(others[0].scale.name), bands.HATCHED
        else:
            low, high = _limits(view, view.margin)
            for index, panel in enumerate(panels):
                handles = _series(panel, x, values[:, :, index], solidity[:, :, index], view.margin)
                padding = (high - low) * np.array([-0.08 - STRIP, 0.08])
                panel.set_ylim(*np.array([low, high]) + padding)
            if names := (others[0].texts if others else view.classes):
                _legend(panels[:2][-1], handles, names, others[0].scale.name if others else "class")
            up, key = effect, bands.WHISKERS if x.is_labelled else bands.SHADED

        _label(ax, panels, view, up, [] if view.margin is None else [key])
    return ax


def _limits(view: View, margin: Array | None) -> tuple[float, float]:
    """The range of the effect's scale. For a single feature, it covers all the values."""
    counts = view.counts
    shown = counts if len(view.rulers) > 1 else np.ones_like(counts)
    # Where rows are few, a band may be so wide that showing all of it would flatten the rest.
    room = 0 if margin is None else np.minimum(margin, WIDEST_BAND * np.median(margin[counts]))
    low, high = min((view.values - room)[shown].min(), 0), max((view.values + room)[shown].max(), 0)
    return (low, high) if high > low else (-1, 1)


def _panels(host: Axes, ruler: Ruler) -> list[Axes]:
    """Small multiples in the place of `host`, which shrinks to a strip for the title."""
    columns = min(len(ruler), 2)
    if (place := host.get_subplotspec()) is None:
        raise SianError("A term of three features needs an `ax` that is a subplot.")
    rows = math.ceil(len(ruler) / columns)
    places = place.subgridspec(1 + rows, columns, height_ratios=[0.001] + [1] * rows, hspace=0)
    host.set_subplotspec(places[0, :])
    host.set_axis_off()
    panels = [host.figure.add_subplot(places[columns + index]) for index in range(len(ruler))]
    name = short(ruler.scale.name, 20)
    for panel, value in zip(panels, shortened(ruler.texts, 20), strict=True):
        space = " " if len(name + value) < 20 else "\n"
        panel.set_title(f"{name} ={space}{value}", fontsize=9, pad=3, y=1)
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=8)
    return panels


def _label(ax: Axes, panels: Sequence[Axes], view: View, up: str, keys: Sequence[str]) -> None:
    across = short(view.rulers[0].scale.name)
    columns = min(len(panels), 2)
    for index, panel in enumerate(panels):
        is_left, is_bottom = index % columns == 0, index >= len(panels) - columns
        panel.tick_params(labelleft=is_left, labelbottom=is_bottom)
        if is_bottom:
            panel.set_xlabel(across, fontsize=10)
        if is_left:
            panel.set_ylabel(wrapped(up, 20) if len(panels) > 2 else up, fontsize=10)
    ax.set_title(wrapped(view.title), fontsize=11, pad=0 if len(panels) > 1 else 6, y=1)
    cuts = [f"{short(r.scale.name, 16)}: {r.left_out}" for r in view.rulers if r.left_out]
    # Below the label of the last panel, where the layout makes room for it.
    if notes := [*keys, *cuts]:
        panels[-1].annotate(
            "\n".join(wrapped(note, 56 if len(panels) == 1 else 28) for note in notes),
            xy=(1, 0),
            xycoords=("axes fraction", panels[-1].xaxis.label),
            xytext=(0, -2),
            textcoords="offset points",
            ha="right",
            va="top",
            fontsize=8,
            color="#555",
        )


def _legend(ax: Axes, handles: Sequence[Artist], names: Sequence[str], title: str) -> None:
    ax.legend(
        handles,
        shortened(names, 16),
        title=short(title, 16),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize=9,
        title_fontsize=9,
        handlelength=1.2,
    )


def _series(
    ax: Axes, x: Ruler, values: Array, solidity: Array, margin: Array | None
) -> list[Artist]:
    """A curve, or a set of bars, for each column of `values`, with any band around it."""
    positions, count = x.positions, values.shape[1]
    solidity = np.broadcast_to(solidity, values.shape)
    handles: list[Artist] = []
    for index, (y, solid) in enumerate(zip(values.T, solidity.T, strict=True)):
        colour, opacities = COLOURS[index], FAINT + (1 - FAINT) * solid
        reach = None if margin is None else margin.reshape(values.shape)[:, index]
        shift = (index - (count - 1) / 2) * 0.8 / count  # the series stand side by side in a slot
        if x.is_labelled:
            at = positions + shift
            bars = ax.bar(at, y, 0.8 / count, color=[to_rgba(colour, a) for a in opacities])
            handles.append(bars[int(np.argmax(solid))])
            if reach is not None:
                bands.whiskers(ax, at, y, reach)
            continue
        at, known, marker = positions[: x.known], y[: x.known], "o" if x.is_discrete else ""
        ax.plot(at, known, color=colour, alpha=FAINT + 0.07, marker=marker, markersize=2.5)
        dense = np.where(solid[: x.known] >= 0.5, known, np.nan)
        handles += ax.plot(at, dense, color=colour, marker=marker, markersize=2.5)
        if reach is not None:
            bands.ribbon(ax, at, known, reach[: x.known], colour)
        if len(x) > x.known:
            gap = positions[-1:] + shift * np.diff(x.cells()[0])[-1]
            ax.plot(gap, y[-1:], "D", color=colour, alpha=max(FAINT, solid[-1]), markersize=5)
            if reach is not None:
                bands.whiskers(ax, gap, y[-1:], reach[-1:], colour)
    ax.axhline(0, color=GREY, linewidth=0.6, zorder=1)
    _strip(ax, x)
    mark(ax.xaxis, x, is_small=bool(ax.get_title()))
    return handles


def _strip(ax: Axes, x: Ruler) -> None:
    """A histogram of the rows along the foot of the axes."""
    edges, shown = x.cells()
    density = np.where(shown < 0, 0, x.weight[shown]) / (1 if x.is_discrete else np.diff(edges))
    heights = STRIP * 0.85 * density / density.max()
    ax.stairs(
        heights, edges, fill=True, color=GREY, alpha=0.3, lw=0, transform=ax.get_xaxis_transform()
    )
    ax.set_xlim(edges[0], edges[-1])


def _heat_map(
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
