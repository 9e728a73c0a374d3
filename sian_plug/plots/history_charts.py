"""Describes a model's search, and the sizes that its selector tried."""

from collections.abc import Iterator, Sequence
from operator import le

import numpy as np

from sian_plug.contract.errors import SianError
from sian_plug.contract.selection import PruningStep, RankedTerms
from sian_plug.contract.terms import order_label
from sian_plug.plots.charts import GREY, INK, PALE, Axis, Chart, Entry, Line, Series
from sian_plug.plots.text import amount, counted
from sian_plug.plots.views.effects import Effects

NAMED = 5  # how many of each order's strongest terms are named
FATES = {"in the model": INK, "kept by the search": GREY, "dropped": PALE}
VALIDATION, TRAINING = "validation rows", "training rows"


def search_chart(effects: Effects, levels: Sequence[RankedTerms]) -> Chart:
    """Chart each order's strongest terms, above a row with a dash for every term of the order."""
    chosen, (kept, *others) = {each.term for each in effects.components}, FATES
    names: list[str] = []
    series, ends = [], [0.0, 1.15]  # with room for the texts
    for ranked in levels:
        # Orders may differ in scale, so each is drawn against its own strongest.
        strengths = np.array(ranked.strengths) / (np.abs(ranked.strengths).max() or 1)
        fates = [
            kept if t in chosen else others[i >= ranked.kept] for i, t in enumerate(ranked.terms)
        ]
        colours = [FATES[fate] for fate in fates]
        labels = [effects.label(term) for term in ranked.terms[:NAMED]]
        at, top = len(names) + np.arange(len(labels)), strengths[:NAMED]
        shares, every = [f"{s:.0%}" for s in top], f"{len(fates):,} {order_label(ranked.order)}"
        readout: list[Line] = [[labels], [shares, f" of the strongest of {every}"], [fates[:NAMED]]]
        series += [
            Series("bars", at - 0.4, top, 0, at + 0.4, colours[:NAMED], readout=readout),
            Series("text", at, top, nudge=4, texts=shares),
            Series("dashes", [at[-1] + 1] * len(fates), strengths[::-1], colour=colours[::-1]),
        ]
        names += [*labels, f"all {every}"]
        ends.append(strengths.min())
    return Chart(
        Axis.named("", names),
        Axis.over("strength, as a share of its order's strongest", ends, "share"),
        f"The strongest terms of each order in the search. The first is {names[0]}.",
        series,
        title="The strongest terms of the search",
        key=[Entry(fate, "bars", colour) for fate, colour in FATES.items()],
        in_rows=True,
    )


def path_chart(path: Sequence[PruningStep], terms: int) -> Chart:
    """Chart the losses against the number of terms. The model has `terms` in all."""
    if not path:
        raise SianError("This model was not pruned: its table had too few rows.")
    # Older releases also marked the best of each order, and may have left implied terms uncounted.
    chosen = max((step for step in path if step.chosen), key=lambda s: sum(s.counts), default=None)
    exact = [step for step in path if step.chosen and sum(step.counts) == terms]
    chosen = exact[-1] if exact else chosen

    def readout(steps: Sequence[PruningStep], name: str, losses: Sequence[float]) -> list[Line]:
        sizes = [
            counted(sum(s.counts), "term") + ", the chosen size" * (s is chosen) for s in steps
        ]
        orders = [
            ", ".join(f"{n} {order_label(k)}" for k, n in enumerate(step.counts, 1) if n)
            for step in steps
        ]
        shares = [amount(loss, "share") for loss in losses]
        return [[sizes], [orders], [f"{name}: ", shares, " of a constant's loss"]]

    series, losses = [], []
    for steps in _branches(path):
        sizes = [sum(step.counts) for step in steps]
        held_out, fitted = [s.validation_loss for s in steps], [s.train_loss for s in steps]
        series += [
            Series("line", sizes, held_out),
            Series("dots", sizes, held_out, size=0.6, readout=readout(steps, VALIDATION, held_out)),
            Series("dashed", sizes, fitted, readout=readout(steps, TRAINING, fitted)),
        ]
        losses += held_out + fitted
    if chosen:
        series.append(Series("rings", [sum(chosen.counts)], chosen.validation_loss, size=4))
    title = "terms" if exact or not chosen else "terms, before the implied ones were added"
    return Chart(
        Axis.over(title, (sum(step.counts) for step in path), "count"),
        Axis.over("loss, over a constant's", losses, "share"),
        f"The loss against the number of terms. This model has {terms}.",
        series,
        title="The error against the number of terms",
        key=[Entry(VALIDATION, "line"), Entry(TRAINING, "dashed"), Entry("chosen", "rings")],
        caption=["Where the two lines part, further terms fit only the training rows."],
    )


def _branches(path: Sequence[PruningStep]) -> Iterator[list[PruningStep]]:
    """Yield the steps by their highest order, from the smallest model to the largest."""
    ordered = sorted(path, key=lambda step: sum(step.counts))
    for order in sorted({len(step.counts) for step in path}):
        steps = [step for step in ordered if len(step.counts) == order]
        # An order's line starts at the largest model of a lower order that fits into its first.
        lower = [step for step in ordered if len(step.counts) < order]
        yield [step for step in lower if all(map(le, step.counts, steps[0].counts))][-1:] + steps
