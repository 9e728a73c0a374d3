"""The forest plot of a contrast."""

import numpy as np
from matplotlib.axes import Axes

from sian_plug.model.contrasts import Contrast
from sian_plug.plots.charts import BLUE, GREY, ratio_ticks, within_reach
from sian_plug.plots.painter import WIDTH, canvas, set_ticks
from sian_plug.plots.text import shortened, wrapped
from sian_plug.plots.views.effects import Effects


def size_of(contrast: Contrast) -> tuple[float, float]:
    return WIDTH, 1.5 + 0.3 * len(contrast.table)


def draw_forest(contrast: Contrast, effects: Effects, ax: Axes | None) -> Axes:
    """Draw a row for each subgroup. Ratios lie on a logarithmic axis."""
    table, names, quantity = contrast.table, contrast.names, effects.contrasted
    places, has_intervals = np.arange(len(table)), table.low.notna().all()
    labels = [f"{name} ({n:,})" for name, n in zip(shortened(names, 24), table.rows, strict=True)]
    with canvas(ax, [contrast.title, quantity, *contrast.keys, *names], size_of(contrast)[1]) as ax:
        ax.axvline(0, color=GREY, linewidth=1, linestyle="--")
        _, *ends = within_reach(table[["estimate", "low", "high"]].to_numpy().T)
        ax.hlines(places, *ends, color=BLUE)
        for name, own, arrow in zip(("low", "high"), ends, "<>", strict=True):
            if (is_open := np.isinf(table[name])).any():
                ax.plot(own[is_open], places[is_open], arrow, color=BLUE)
        sizes = 15 + 55 * table.rows / table.rows.max()
        ax.scatter(table.estimate, places, sizes, BLUE, marker="s", zorder=3)
        ax.set_ylim(len(table) - 0.4, -0.6)
        set_ticks(ax.yaxis, places, labels)
        ax.spines["left"].set_visible(False)
        ax.tick_params(axis="y", length=0)
        if effects.ratio:
            set_ticks(ax.xaxis, *ratio_ticks(*ax.get_xlim()))
        by = f", by {' and '.join(contrast.keys)}" if contrast.keys else ""
        ax.set_title(wrapped(f"{contrast.title}{by} (rows)"), fontsize=11)
        interval = f", with {100 * contrast.level:g}% intervals" if has_intervals else ""
        ax.set_xlabel(wrapped(quantity + interval))
    return ax
