"""Draws a term's band: a ribbon along a curve, whiskers on points, or hatching on a heat map."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from sian_plug.contract.rows import Array
from sian_plug.plots.effects import LEVEL
from sian_plug.plots.rulers import Ruler

BAND = f"pointwise {LEVEL:.0%} band"
SHADED, WHISKERS = f"shaded: {BAND}", f"whiskers: {BAND}"
HATCHED = f"hatched: the {BAND} includes zero"
INK, HATCH_INK = "#222222", "#00000038"


def ribbon(ax: Axes, at: Array, ends: Array, colour: str) -> None:
    ax.fill_between(at, ends[0], ends[1], color=colour, alpha=0.16, linewidth=0)


def whiskers(ax: Axes, at: Array, ends: Array, colour: str = INK) -> None:
    ax.vlines(at, ends[0], ends[1], color=colour, linewidth=1)


def hatch(ax: Axes, x: Ruler, y: Ruler, is_hatched: Array) -> None:
    """Hatch the cells of a heat map where `is_hatched` (x, y) holds."""
    (across, columns), (up, rows) = x.cells(), y.cells()
    cells = is_hatched[np.ix_(columns, rows)] & (columns >= 0)[:, None] & (rows >= 0)
    # One rectangle for each run of cells in a column keeps a vector file small.
    steps = np.diff(cells.astype(int), prepend=0, append=0)
    (column, first), (_, last) = np.nonzero(steps > 0), np.nonzero(steps < 0)
    left, right, bottom, top = across[column], across[column + 1], up[first], up[last]
    corners = np.array([[left, bottom], [right, bottom], [right, top], [left, top]])
    outline = Path.make_compound_path_from_polys(corners.transpose(2, 0, 1))
    ax.add_artist(PathPatch(outline, hatch="////", fill=False, edgecolor=HATCH_INK, linewidth=0))
