"""Plots of a whole model: its importances, and one row's sum."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term, order_label
from sian_plug.plots.charts import BLUE, COLOURS, GREY, RED
from sian_plug.plots.painter import canvas, set_ticks
from sian_plug.plots.text import amount, shortened, wrapped
from sian_plug.plots.views.effects import Effects, Scale
from sian_plug.plugging.options import checked


def _height(bars: int) -> float:
    return 1.1 + 0.22 * bars


def draw_importances(effects: Effects, most: int, ax: Axes | None) -> Axes:
    shown = effects.components[: checked("most", most, int, ge=1)]
    labels = [effects.label(each.term) for each in shown]
    with canvas(ax, labels, _height(len(shown))) as ax:
        shares, orders = [each.importance for each in shown], [len(each.term) for each in shown]
        bars = ax.barh(range(len(shown)), shares, color=[_colour(order) for order in orders])
        ax.bar_label(bars, [f"{share:.1%}" for share in shares], padding=3, fontsize=8)
        _label_rows(ax, labels)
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
    outcome = _outcome(effects, link, output)
    labels += outcome[:1]
    with canvas(ax, [*labels, quantity], _height(len(labels)) + 0.4) as ax:
        lefts = start + steps.cumsum() - steps
        ax.barh(range(len(steps)), steps, left=lefts, color=np.where(steps < 0, BLUE, RED))
        for index, (left, step) in enumerate(zip(lefts, steps, strict=True)):
            ax.text(
                left + max(step, 0), index, f" {amount(step, 'effect', 3)}", va="center", fontsize=8
            )
        ax.axvline(start, color=GREY, linewidth=0.8, linestyle=":", zorder=0)
        ax.axvline(end, color=GREY, linewidth=0.8, zorder=0)
        if outcome:
            ax.plot(end, len(steps), "kD", markersize=5)
            ax.text(end, len(steps), f"  {outcome[1]}", va="center", fontsize=9, weight="bold")
        _label_rows(ax, labels, 40)
        low, high = min(lefts.min(), end), max(lefts.max(), end)
        span = (high - low) or 1
        ax.set_xlim(low - 0.05 * span, high + 0.3 * span)
        ax.set_xlabel(wrapped(quantity, 30))
        places = 3 - math.floor(math.log10(span))  # enough to show the steps
        ax.set_title(f"From {round(start, places):.12g} to {round(end, places):.12g}", fontsize=11)
    return ax


def _outcome(effects: Effects, link: Array, output: int) -> tuple[str, ...]:
    """Return what a model predicts from a row's link, and the text of that prediction."""
    if not effects.inverse_link:
        return ()
    mean, subject = float(effects.inverse_link(link[None])[0, output]), effects.subjects[output]
    if not effects.has_shares:
        name = subject if subject == effects.ratio else f"predicted {subject}"
        return name, Scale(subject).text(mean, digits=4)
    # Rounding must not show as certain what isn't.
    share = "over 99.9%" if mean > 0.999 else "under 0.1%" if mean < 0.001 else f"{mean:.1%}"
    return f"probability of {subject}", share


def _label_rows(ax: Axes, labels: Sequence[str], most: int = 32) -> None:
    set_ticks(ax.yaxis, range(len(labels)), shortened(labels, most))
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def _colour(order: int) -> str:
    return COLOURS[(order - 1) % len(COLOURS)]
