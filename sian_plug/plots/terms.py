"""Draws a term: bars or curves, a heat map, or small multiples of either."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.ticker import PercentFormatter

from sian_plug.contract.errors import SianError
from sian_plug.plots import bands, marks
from sian_plug.plots.canvas import canvas, set_ticks, short, shortened, wrapped
from sian_plug.plots.rulers import Ruler
from sian_plug.plots.ticks import LONGEST_TICK, ratio_ticks
from sian_plug.plots.views import View

DOTS = "dots: observed; lines: the whole model"


def height_of(view: View) -> float:
    """The height in inches of a figure that suits the view."""
    x, *others = view.rulers
    rows = math.ceil(len(others[1]) / 2) if len(others) == 2 else 1
    labels = len(others[0]) if others and others[0].is_labelled else 0  # up the side of a heat map
    foot = 0.06 * min(max(map(len, x.texts)), LONGEST_TICK) if x.is_labelled and len(x) > 3 else 0
    return 0.9 + foot + rows * max(2.5 if rows == 1 else 1.7, 0.12 * labels)


def draw_term(view: View, ax: Axes | None) -> Axes:
    texts = [
        view.title,
        *view.quantities,
        *view.classes,
        *(t for r in view.rulers for t in r.texts),
    ]
    with canvas(ax, texts, height_of(view)) as ax:
        panels = _panels(ax, view.rulers[2]) if len(view.rulers) == 3 else [ax]
        quantity = wrapped(view.quantities[0], 28)
        if view.is_map:
            up, keys = short(view.rulers[1].scale.name), _draw_maps(view, panels, quantity)
        else:
            up, keys = quantity, _draw_series(view, panels)
        _label(ax, panels, view, up, keys)
    return ax


def _draw_maps(view: View, panels: Sequence[Axes], quantity: str) -> list[str]:
    """Draw a heat map in each panel, and return what the plot's key must say."""
    (x, y, *_), (low, high) = view.rulers, view.colour_limits()
    colours = ScalarMappable(Normalize(low, high), "RdBu_r" if view.is_effect else "viridis")
    values, solidity = (each.reshape(len(x), len(y), -1) for each in (view.values, view.solidity))
    for index, panel in enumerate(panels):
        marks.heat_map(panel, x, y, values[..., index], solidity[..., index], colours)
    bar = panels[0].figure.colorbar(colours, ax=panels, label=quantity, pad=0.02, aspect=25)
    bar.ax.tick_params(labelsize=9)
    _mark_scale(bar.ax.yaxis, view, low, high)
    if view.band is None:
        return []
    bands.hatch(panels[0], x, y, (view.band.prod(axis=0) <= 0)[..., 0])
    return [bands.HATCHED.replace("zero", "×1") if view.unit == "ratio" else bands.HATCHED]


def _draw_series(view: View, panels: Sequence[Axes]) -> list[str]:
    """Draw curves, bars or points in each panel, and return what the plot's key must say."""
    (x, *others), (low, high) = view.rulers, view.limits()
    bottom, top = np.array([low, high]) + (high - low) * np.array([-0.08 - marks.STRIP, 0.08])
    shape = (len(x), -1, len(panels))
    values, solidity = view.values.reshape(shape), view.solidity.reshape(shape)
    for index, panel in enumerate(panels):
        if view.predicted is None:
            handles = marks.effects(panel, x, values[..., index], solidity[..., index], view.band)
        else:
            predicted = view.predicted.reshape(shape)[..., index]
            handles = marks.means(panel, x, values[..., index], predicted)
        panel.set_ylim(bottom, top)
        _mark_scale(panel.yaxis, view, low - 0.08 * (high - low), top)  # not beside the histogram
    if names := (_names(others[0], 16) if others else shortened(view.classes, 16)):
        _legend(panels[:2][-1], handles, names, others[0].scale.name if others else "class")
    if not view.is_effect:
        return [DOTS]
    return [] if view.band is None else [bands.WHISKERS if x.is_labelled else bands.SHADED]


def _names(ruler: Ruler, most: int) -> list[str]:
    """Labels are shortened, and numbers never."""
    return shortened(ruler.texts.tolist(), most) if ruler.scale.levels else ruler.texts.tolist()


def _mark_scale(axis: Axis, view: View, low: float, high: float) -> None:
    if view.unit == "ratio":
        set_ticks(axis, *ratio_ticks(low, high))
        return
    axis.set_ticks([tick for tick in axis.get_majorticklocs() if low <= tick <= high])
    if view.unit == "share":
        axis.set_major_formatter(PercentFormatter(1))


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
    for panel, value in zip(panels, _names(ruler, 20), strict=True):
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
    cuts = [f"{short(r.scale.name, 16)}: {r.note}" for r in view.rulers if r.note]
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
        names,
        title=short(title, 16),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize=9,
        title_fontsize=9,
        handlelength=1.2,
    )
