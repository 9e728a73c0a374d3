"""The diagram of mean ranks (Demšar, 2006)."""

from collections.abc import Collection, Mapping

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sian_plug.plots.canvas import canvas, shortened, wrapped


def draw_ranks(
    ranks: Mapping[str, float], joined: Collection[str], title: str, remark: str
) -> Figure:
    """Draw each method at its mean rank, with a bar through those in `joined`."""
    from scikit_posthocs import critical_difference_diagram  # here, since it loads pyplot

    labels = shortened(list(ranks), 40)
    is_joined = [method in joined for method in ranks]
    # The library joins methods whose p-value against each other is large.
    p_values = [[float(one and other) for other in is_joined] for one in is_joined]
    figure = Figure((7.5, 1.7 + 0.14 * len(ranks)), layout="constrained")
    with canvas(figure.add_subplot(), labels) as ax:
        ax.spines["top"].set_visible(True)
        critical_difference_diagram(
            pd.Series(list(ranks.values()), labels),
            pd.DataFrame(p_values, labels, labels),
            ax=ax,
            label_fmt_left="{label} ({rank:.2f}) ",
            label_fmt_right=" ({rank:.2f}) {label}",
            label_props={"fontsize": 9},
            crossbar_props={"marker": "o", "markersize": 4},
            color_palette=["#333333"] * len(labels),
        )
        ax.xaxis.set_major_locator(MaxNLocator(steps=[1, 2, 5, 10]))
        figure.suptitle(title, fontsize=11)
        figure.supxlabel(wrapped(remark, 110), fontsize=8)
    return figure
