"""Plots of a whole model: its importances, one row's sum, the search and the pruning."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array
from sian_plug.contract.selection import PruningStep, RankedTerms
from sian_plug.contract.terms import Term, order_label
from sian_plug.plots.canvas import BLUE, COLOURS, GREY, RED, canvas, set_ticks, shortened, wrapped
from sian_plug.plots.effects import Effects
from sian_plug.plots.histories import FATES, NAMED, STRENGTH, branches, fates_of, relative_strengths
from sian_plug.plugging.options import checked


def height_for(bars: int) -> float:
    return 1.1 + 0.22 * bars


def draw_importances(effects: Effects, most: int, ax: Axes | None) -> Axes:
    shown = effects.components[: checked("most", most, int, ge=1)]
    labels = [effects.label(each.term) for each in shown]
    with canvas(ax, labels, height_for(len(shown))) as ax:
        shares, orders = [each.importance for each in shown], [len(each.term) for each in shown]
        bars = ax.barh(range(len(shown)), shares, color=[_colour(order) for order in orders])
        ax.bar_label(bars, [f"{share:.1%}" for share in shares], padding=3, fontsize=8)
        _rows(ax, labels)
        ax.margins(x=0.15)
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.set_xlabel("importance: share of the variance")
        ax.set_title(f"The {len(shown)} largest of {len(effects.components)} terms", fontsize=11)
        handles = [Patch(color=_colour(k), label=order_label(k)) for k in sorted(set(orders))]
        ax.legend(handles=handles, loc="lower right", frameon=False, fontsize=9)
    return ax


def draw_waterfall(
    effects: Effects, row: Array, most: int, output: int | None, ax: Axes | None
) -> Axes:
    """Draw one row's terms. With several classes, `output` defaults to the predicted one."""
    terms = [each.term for each in effects.components]
    parts = np.concatenate([effects.evaluate(term, row) for term in terms])  # (terms, outputs)
    link = effects.intercept + parts.sum(axis=0)
    output = int(np.argmax(link)) if output is None else output
    start, parts = effects.intercept[output], parts[:, output]
    largest, rest = np.split(np.argsort(-np.abs(parts)), [checked("most", most, int, ge=1)])

    def label(term: Term) -> str:
        scales = [(effects.scales[j], row[0, j]) for j in term]
        return ", ".join(f"{scale.name} = {scale.text(value, digits=4)}" for scale, value in scales)

    labels = [label(terms[index]) for index in largest] + [f"{len(rest)} more"] * bool(len(rest))
    steps = np.append(parts[largest], parts[rest].sum())[: len(labels)]
    quantity, end = effects.quantities[output], start + parts.sum()
    outcome = effects.outcome(link, output) if effects.outcome else ()
    labels += outcome[:1]
    with canvas(ax, [*labels, quantity], height_for(len(labels)) + 0.4) as ax:
        lefts = start + steps.cumsum() - steps
        ax.barh(range(len(steps)), steps, left=lefts, color=np.where(steps < 0, BLUE, RED))
        for index, (left, step) in enumerate(zip(lefts, steps, strict=True)):
            ax.text(left + max(step, 0), index, f" {signed(step)}", va="center", fontsize=8)
        ax.axvline(start, color=GREY, linewidth=0.8, linestyle=":", zorder=0)
        ax.axvline(end, color=GREY, linewidth=0.8, zorder=0)
        if outcome:
            ax.plot(end, len(steps), "kD", markersize=5)
            ax.text(end, len(steps), f"  {outcome[1]}", va="center", fontsize=9, weight="bold")
        _rows(ax, labels, 40)
        low, high = min(lefts.min(), end), max(lefts.max(), end)
        span = (high - low) or 1
        ax.set_xlim(low - 0.05 * span, high + 0.3 * span)
        ax.set_xlabel(wrapped(quantity, 30))
        places = 3 - math.floor(math.log10(span))  # enough to show the steps
        ax.set_title(f"From {round(start, places):.12g} to {round(end, places):.12g}", fontsize=11)
    return ax


def draw_search(effects: Effects, levels: Sequence[RankedTerms], ax: Axes | None) -> Axes:
    """Draw a band for each order, with its strongest few terms named and a tick for each term."""
    named = [[effects.label(term) for term in ranked.terms[:NAMED]] for ranked in levels]
    labels = [
        label
        for ranked, names in zip(levels, named, strict=True)
        for label in (*names, f"all {len(ranked.terms):,} {order_label(ranked.order)}")
    ]
    palette = np.array([BLUE, COLOURS[4], GREY])
    with canvas(ax, labels, height_for(len(labels)) + 0.4) as ax:
        row = 0
        for ranked, names in zip(levels, named, strict=True):
            strengths, colours = relative_strengths(ranked), palette[fates_of(ranked, effects)]
            count = len(names)
            bars = ax.barh(row + np.arange(count), strengths[:count], color=colours[:count])
            ax.bar_label(bars, [f"{s:.0%}" for s in strengths[:count]], padding=3, fontsize=8)
            row += count + 1
            ax.vlines(strengths[::-1], row - 1.35, row - 0.65, list(colours[::-1]), linewidth=1)
            ax.axhline(row - 0.5, color=GREY, linewidth=0.5)
        _rows(ax, labels)
        ax.margins(x=0.15)
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.set_xlabel(STRENGTH)
        ax.set_title("The search", fontsize=11)
        kinds = zip(palette, FATES, strict=True)
        _legend_below(ax, [Patch(color=colour, label=fate) for colour, fate in kinds])
    return ax


def draw_pruning(path: Sequence[PruningStep], ax: Axes | None) -> Axes:
    """Draw the losses against the number of terms, coloured by each model's highest order."""
    if not path:
        raise SianError("This model was not pruned: its table had too few rows.")
    with canvas(ax, []) as ax:
        for order, steps in branches(path).items():
            sizes = [sum(step.counts) for step in steps]
            style: dict[str, Any] = {"color": _colour(order), "marker": "o", "markersize": 4}
            ax.plot(sizes, [s.validation_loss for s in steps], label=order_label(order), **style)
            ax.plot(sizes, [s.train_loss for s in steps], ":", markerfacecolor="white", **style)
        chosen = [(sum(step.counts), step.validation_loss) for step in path if step.chosen]
        ax.plot(
            *np.reshape(chosen, (-1, 2)).T,
            "ko",
            markersize=11,
            markerfacecolor="none",
            label="chosen",
        )
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.set(xlabel="terms", ylabel="loss, over a constant's")
        ax.set_title("Validation (solid) and training (dotted) loss", fontsize=11)
        ax.legend(frameon=False, fontsize=9)
    return ax


def _rows(ax: Axes, labels: Sequence[str], most: int = 32) -> None:
    set_ticks(ax.yaxis, range(len(labels)), shortened(labels, most))
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def _legend_below(ax: Axes, handles: Sequence[Patch]) -> None:
    inches = ax.figure.bbox.height / ax.figure.dpi * ax.get_position().height
    anchor = 1, -0.5 / inches  # clear of the axis's label
    style = {"frameon": False, "fontsize": 8, "handlelength": 1, "columnspacing": 1}
    ax.legend(handles=handles, loc="upper right", bbox_to_anchor=anchor, ncols=3, **style)


def _colour(order: int) -> str:
    return COLOURS[(order - 1) % len(COLOURS)]


def signed(value: float) -> str:
    text = f"{value:+,.0f}" if 999.5 <= abs(value) < 1e12 else f"{value:+.3g}"
    return text.replace("-", "−")
