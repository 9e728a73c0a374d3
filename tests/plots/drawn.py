"""Reads the marks of a chart back from its axes."""

from collections import namedtuple

import numpy as np
from matplotlib.colors import to_hex, to_rgba

Curve = namedtuple("Curve", ["x", "y", "colour"])


def curves(ax):
    """The whole curves, under the solid parts that are drawn on them."""
    faint = (line for line in ax.lines if to_rgba(line.get_color())[3] < 1)
    return [
        Curve(*line.get_xydata()[~np.isnan(line.get_ydata())].T, to_hex(line.get_color()))
        for line in faint
    ]


def marks(ax, kind):
    """The points of each series of dots, rings or dashes."""
    return [each.get_offsets().data for each in ax.collections if each.get_gid() == kind]


def strip(ax):
    """The heights of the bars that show where the rows lie."""
    return np.array(ax.containers[-1].datavalues)
