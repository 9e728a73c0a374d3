"""Draws a chart with matplotlib."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import XAxis, YAxis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.transforms import ScaledTranslation

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array
from sian_plug.plots.charts import SHAPES, Axis, Cells, Chart, Entry, Series
from sian_plug.plots.text import LONGEST_LABEL, short, shortened, wrapped
from sian_plug.plots.views.spacing import SymLog

MARKERS = dict(zip(SHAPES, "osD^vP", strict=True))
WIDTH = 5.2  # inches, at which the text can still be read on a phone
PIXEL = 1 / 96  # inches
MOST_COLUMNS = 3  # of charts in one figure


def paint(chart: Chart, ax: Axes | None = None) -> Axes:
    """Draw into `ax`, or into a new figure of pyplot."""
    with canvas(ax, _texts(chart), _height(chart)) as ax:
        _paint(chart, ax)
        if chart.key:
            host = ax.figure.axes[-len(chart.panels) :][:2][-1] if chart.panels else ax
            title, where = short(chart.key_title, 16), {"bbox_to_anchor": (1, 1)}
            _legend(host, chart.key, 18, title=title, loc="upper left", **where)
    return ax


def figure_of(charts: Sequence[Chart]) -> Figure:
    """Draw several charts side by side, with one key under them."""
    key = [*dict.fromkeys(entry for chart in charts for entry in chart.key)]
    columns = min(len(charts), MOST_COLUMNS)
    rows, key_rows = math.ceil(len(charts) / columns), math.ceil(len(key) / (columns + 1))
    size = WIDTH + 3.2 * (columns - 1), rows * max(map(_height, charts)) + 0.2 * key_rows
    figure = Figure(size, layout="constrained")
    texts = [text for chart in charts for text in _texts(chart)]
    for index, chart in enumerate(charts, start=1):
        with canvas(figure.add_subplot(rows, columns, index), texts) as ax:
            _paint(chart, ax)
            if key and index == len(charts):
                _legend(figure, key, 40, loc="outside lower center", ncols=columns + 1)
    return figure


@contextmanager
def canvas(ax: Axes | None, texts: Iterable[str], height: float = 3.4) -> Iterator[Axes]:
    """Give axes to draw on, on which `texts` show as they were typed."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(WIDTH, height), layout="constrained").add_subplot()
    fonts = [*mpl.rcParams["font.family"], *_fonts_for(frozenset("".join(texts)))]
    # Dollar signs in a user's name are not mathematics.
    with mpl.rc_context({"text.parse_math": False, "text.usetex": False, "font.family": fonts}):
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize=9, labelfontfamily=fonts)
        for text in (ax.title, ax.xaxis.label, ax.yaxis.label):
            text.set(parse_math=False, usetex=False, fontfamily=fonts)
        yield ax


def set_ticks(axis: XAxis | YAxis, positions: Iterable[float], labels: Iterable[str]) -> None:
    axis.set_ticks(list(positions), list(labels), parse_math=False, usetex=False)


@cache
def _fonts_for(characters: frozenset[str]) -> list[str]:
    """Find installed fonts for the characters that matplotlib's own font lacks, such as Chinese."""
    own = font_manager.findfont("DejaVu Sans")
    lacking = {ord(c) for c in characters if c.isprintable()} - _covered(own)
    names = []
    for font in font_manager.fontManager.ttflist:
        if not lacking:
            break
        is_text_face = font.style == "normal" and "Last Resort" not in font.name
        if is_text_face and (found := lacking & _covered(font.fname)):
            names.append(font.name)
            lacking -= found
    return names


def _covered(file: str) -> set[int]:
    return set(font_manager.get_font(file).get_charmap())


def _texts(chart: Chart) -> list[str]:
    axes = filter(None, (chart.x, chart.y, chart.colour))
    own = [chart.title, chart.key_title, *chart.panels, *(entry.name for entry in chart.key)]
    return own + [text for axis in axes for text in (axis.title, *axis.labels)]


def _height(chart: Chart) -> float:
    """Return the height in inches."""
    if chart.in_rows:
        return 1.3 + 0.22 * len(chart.x.labels)
    x, y, rows = chart.x, chart.y, math.ceil(len(chart.panels) / 2) or 1
    foot = 0.06 * max(map(len, x.labels)) if x.is_labelled and len(x.labels) > 3 else 0
    return 0.9 + foot + rows * max(2.5 if rows == 1 else 1.7, 0.12 * len(y.labels) * y.is_labelled)


def _paint(chart: Chart, ax: Axes) -> None:
    panels = _panels(ax, chart.panels) if chart.panels else [ax]
    colours = ScalarMappable()
    if chart.colour:
        ramp = LinearSegmentedColormap.from_list("", list(chart.ramp))
        colours = ScalarMappable(Normalize(*chart.colour.domain), ramp)
        bar = ax.figure.colorbar(colours, ax=panels, pad=0.02, aspect=25)
        bar.set_label(wrapped(chart.colour.title, 28))
        bar.ax.tick_params(labelsize=9)
        set_ticks(bar.ax.yaxis, chart.colour.ticks, chart.colour.labels)
    columns, is_small = min(len(panels), 2), len(panels) > 1
    across, up = (chart.y, chart.x) if chart.in_rows else (chart.x, chart.y)
    for index, panel in enumerate(panels):
        for cells in chart.cells:
            panel.set_facecolor(chart.background)
            _cells(panel, cells, index, colours, chart.background)
        for series in chart.series:
            _series(panel, series, index, chart.in_rows)
        _axis(panel.xaxis, across, is_small)
        _axis(panel.yaxis, up, is_small)
        is_left, is_bottom = index % columns == 0, index >= len(panels) - columns
        panel.tick_params(labelleft=is_left, labelbottom=is_bottom)
        panel.set_xlabel(wrapped(across.title, 24 if is_small else 36) * is_bottom, fontsize=10)
        panel.set_ylabel(wrapped(up.title, 20 if len(panels) > 2 else 28) * is_left, fontsize=10)
    ax.set_title(wrapped(chart.title, 40), fontsize=11, pad=0 if chart.panels else 6, y=1)
    if chart.caption:
        _caption(panels[-1], [wrapped(each, 28 if is_small else 56) for each in chart.caption])


def _caption(ax: Axes, lines: Sequence[str]) -> None:
    """Write below the label of the x axis, where the layout makes room for it."""
    ax.annotate(
        "\n".join(lines),
        xy=(1, 0),
        xycoords=("axes fraction", ax.xaxis.label),
        xytext=(0, -2),
        textcoords="offset points",
        ha="right",
        va="top",
        fontsize=8,
        color="#555",
    )


def _panels(host: Axes, titles: Sequence[str]) -> list[Axes]:
    """Make small multiples in the place of `host`, which shrinks to a strip for the title."""
    if (place := host.get_subplotspec()) is None:
        raise SianError("A term of three features needs an `ax` that is a subplot.")
    rows = math.ceil(len(titles) / (columns := min(len(titles), 2)))
    places = place.subgridspec(1 + rows, columns, height_ratios=[0.001] + [1] * rows, hspace=0)
    host.set_subplotspec(places[0, :])
    host.set_axis_off()
    panels = [host.figure.add_subplot(places[columns + index]) for index in range(len(titles))]
    for panel, title in zip(panels, shortened(titles, 44), strict=True):
        title = title if len(title) < 24 else title.replace(" = ", " =\n", 1)
        panel.set_title(title, fontsize=9, pad=3, y=1)
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=8)
    return panels


def _axis(drawn: XAxis | YAxis, axis: Axis, is_small: bool) -> None:
    name, symlog = "x" if isinstance(drawn, XAxis) else "y", SymLog(axis.symlog)
    if axis.symlog:
        getattr(drawn.axes, f"set_{name}scale")("function", functions=(symlog, symlog.inverse))
    elif axis.is_log:
        drawn.axes.set(**{f"{name}scale": "log"})
        drawn.axes.minorticks_off()
    set_ticks(drawn, axis.ticks, labels := shortened(axis.labels, LONGEST_LABEL))
    drawn.axes.set(**{f"{name}lim": axis.domain[:: -1 if name == "y" and axis.is_labelled else 1]})
    if axis.is_labelled and len(labels) > 14:
        drawn.set_tick_params(labelsize=6 if is_small else 7)
    characters = len(labels) * (max(map(len, labels), default=0) + 1)
    if name == "x" and characters > (24 if is_small else 50):
        upright = len(labels) > (6 if is_small else 14)
        for label in drawn.get_ticklabels():
            label.set(rotation=90 if upright else 40, ha="right", rotation_mode="anchor")
            label.set_verticalalignment("center" if upright else "top")


def _in_panel(values: Any, shape: tuple[int, ...], panel: int) -> Array:
    values = np.asarray(values)
    values = values[(..., *[None] * (len(shape) + 1 - values.ndim))]
    return np.broadcast_to(values[..., min(panel, values.shape[-1] - 1)], shape)


def _series(ax: Axes, series: Series, panel: int, in_rows: bool) -> None:
    def own(values: Any) -> Array:
        return _in_panel(values, np.shape(series.x), panel)

    x, y, mark, size = own(series.x), own(series.y), series.mark, own(series.size)
    if not mark or np.isnan(y).all():
        return
    colours: Any = to_rgba_array(own(series.colour).tolist(), own(series.opacity))
    shift = ScaledTranslation(series.nudge * PIXEL, 0, ax.figure.dpi_scale_trans)
    shared: Any = {"transform": ax.transData + shift, "gid": mark}
    across, up = (y, x) if in_rows else (x, y)
    if mark in ("line", "dashed"):
        dashes = "-" if mark == "line" else "--"
        ax.plot(across, up, dashes, color=colours[0], linewidth=1.5 * size[0], **shared)
        return
    if mark == "band":
        ax.fill_between(x, y, own(series.y_end), color=colours[0], alpha=0.18, lw=0, **shared)
        return
    on = ~np.isnan(y)
    x, y, across, up, colours, size = (each[on] for each in (x, y, across, up, colours, size))
    if mark == "bars":
        base, width = own(series.y_end)[on], own(series.x_end)[on] - x
        (ax.barh if in_rows else ax.bar)(x, y - base, width, base, align="edge", color=colours)
    elif mark == "whiskers":
        lines = ax.hlines if in_rows else ax.vlines
        lines(x, y, own(series.y_end)[on], colors=colours, linewidth=size, **shared)
    elif mark == "text":
        side = "left" if series.nudge > 0 else "right"
        for each in zip(across, up, own(series.texts)[on], strict=True):
            ax.text(*each, ha=side, va="center", fontsize=8, **shared)
    elif mark == "rings":
        ax.scatter(across, up, 28 * size, "white", edgecolors=colours, zorder=1.9, **shared)
    else:
        marker = MARKERS[series.shape] if mark == "dots" else "|" if in_rows else "_"
        area, edge = (22 * size, 0) if mark == "dots" else (100, 1.5)
        ax.scatter(across, up, area, colours, marker=marker, lw=edge, zorder=3, **shared)


def _cells(ax: Axes, cells: Cells, panel: int, colours: ScalarMappable, background: str) -> None:
    x, y = np.array(cells.x), np.array(cells.y)
    across, up = np.unique(x), np.unique(y)
    filled = np.ix_(np.searchsorted(across, x[:, 0]), np.searchsorted(up, y[:, 0]))

    def mesh(values: Any, between: float) -> Array:
        whole = np.full((len(across) - 1, len(up) - 1), between, float)
        whole[filled] = _in_panel(values, (len(x), len(y)), panel)
        return whole.T

    veil = ScalarMappable(cmap=LinearSegmentedColormap.from_list("", [background] * 2))
    values, scale = (0, veil) if cells.values is None else (cells.values, colours)
    look: Any = {"cmap": scale.cmap, "norm": scale.norm, "alpha": mesh(cells.opacity, 0)}
    ax.pcolormesh(across, up, mesh(values, np.nan), linewidth=0, rasterized=True, **look)
    # One rectangle for each run of hatched cells in a column keeps a vector file small.
    steps = np.diff(mesh(cells.is_hatched, 0).T, prepend=0, append=0)
    (column, first), (_, last) = np.nonzero(steps > 0), np.nonzero(steps < 0)
    if len(column):
        left, right, bottom, top = across[column], across[column + 1], up[first], up[last]
        corners = np.array([[left, bottom], [right, bottom], [right, top], [left, top]])
        outline = Path.make_compound_path_from_polys(corners.transpose(2, 0, 1))
        ax.add_artist(PathPatch(outline, hatch="////", fill=False, edgecolor="#00000038", lw=0))


def _legend(host: Axes | Figure, key: Sequence[Entry], longest: int, **place: Any) -> None:
    def sample(entry: Entry) -> Artist:
        if entry.mark == "bars":
            return Patch(color=entry.colour)
        line = {"line": "-", "dashed": "--"}.get(entry.mark, "")
        fill, marker = "white" if entry.mark == "rings" else entry.colour, MARKERS[entry.shape]
        return Line2D([], [], color=entry.colour, ls=line, marker=marker * (not line), mfc=fill)

    names = shortened([entry.name for entry in key], longest)
    look: Any = {"frameon": False, "fontsize": 9, "title_fontsize": 9, "handlelength": 1.4}
    host.legend([*map(sample, key)], names, **look, **place)
