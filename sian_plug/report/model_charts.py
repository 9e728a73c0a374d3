"""The charts of a model's page that concern the whole model."""

from collections import Counter
from collections.abc import Sequence
from itertools import permutations

from sian_plug.contract.selection import PruningStep, RankedTerms
from sian_plug.contract.terms import order_label
from sian_plug.model.history import Check, Decile
from sian_plug.plots.effects import Effects
from sian_plug.plots.histories import FATES, NAMED, STRENGTH, branches, fates_of, relative_strengths
from sian_plug.report import charts
from sian_plug.report.charts import Chart
from sian_plug.report.terminal import percent
from sian_plug.report.wording import amount, counted

MOST_MAPPED = 14  # features
MOST_NAMED = 4  # terms, for a cell of the map
FATE_LOOKS = 0, 4, None


def map_chart(effects: Effects) -> Chart:
    """For each two features, the importance of all the terms that hold both."""
    together: dict[tuple[int, ...], list[int]] = {}
    weights: Counter[int] = Counter()
    for rank, each in enumerate(effects.components):
        for pair in permutations(each.term, 2):
            together.setdefault(pair, []).append(rank)
            weights[pair[0]] += each.importance  # type: ignore[assignment]
    features = [j for j, _ in weights.most_common(MOST_MAPPED)]
    names = [effects.scales[j].name for j in features]

    def cell(across: int, up: int) -> Chart:
        box = {"x": [across - 0.46, across + 0.46], "y": [up - 0.46, up + 0.46]}
        if not (ranks := together.get((features[across], features[up]))):
            both = f"{names[up]} and {names[across]}"
            return box | {
                "text": [names[up]] if across == up else [both, "are in no term together"]
            }
        terms = [effects.components[rank] for rank in ranks]
        lines = [f"{effects.label(t.term)}: {percent(t.importance)}" for t in terms[:MOST_NAMED]]
        lines += [f"and {len(terms) - MOST_NAMED} more"] * (len(terms) > MOST_NAMED)
        value = sum(each.importance for each in terms)
        return box | {"value": value, "text": lines, "link": f"#term-{ranks[0] + 1}"}

    cells = [[cell(across, up) for across in range(len(names))] for up in range(len(names))]
    values = [0, *(each.get("value", 0) for row in cells for each in row)]
    colours = {"type": "sqrt", "range": ["#c6dbef", "#08306b"]}
    first = effects.label(next(each.term for each in effects.components if len(each.term) > 1))
    return {
        **dict.fromkeys("xy", charts.labels("", names)),
        "cells": cells,
        "colour": charts.scale("importance of the terms with both", values, "share", scale=colours),
        "background": "#f5f6f8",
        "summary": f"A map of the features that act together. The largest interaction is {first}.",
        "caption": f"The {MOST_MAPPED} features that interact most, of {len(weights)}."
        * (len(weights) > MOST_MAPPED),
    }


def decile_charts(check: Check, effects: Effects, held_out: str) -> list[Chart]:
    unit = "share" if effects.has_shares else "mean"

    def point(decile: Decile) -> Chart:
        means = {"predicted": decile.predicted, "observed": decile.observed}
        lines = [f"{name}: {amount(value, unit)}" for name, value in means.items()]
        lines.append(counted(decile.rows, f"{held_out} row"))
        return {"x": decile.predicted, "y": decile.observed, "text": lines}

    def chart(deciles: Sequence[Decile], measure: str) -> Chart:
        values = [value for each in deciles for value in (each.predicted, each.observed)]
        x = charts.scale(f"predicted {measure}", values, unit, 0.06)
        worst = max(deciles, key=lambda each: abs(each.observed - each.predicted))
        gap = (
            f"The largest gap is where the model predicts {amount(worst.predicted, unit)}, and "
            f"{amount(worst.observed, unit)} is observed."
        )
        return {
            "x": x,
            "y": charts.scale("observed", values, unit),
            "series": [charts.series(["dots"], map(point, deciles))],
            "rules": [[x["domain"][0]] * 2 + [x["domain"][1]] * 2],
            "summary": f"Observed against predicted {measure}. {gap}",
            "caption": f"The {held_out} rows in {counted(len(deciles), 'group')}, from the lowest "
            f"prediction to the highest. A dot on the line is right on average. {gap}",
        }

    return [chart(*each) for each in zip(check.deciles, effects.measures, strict=True)]


def path_chart(path: Sequence[PruningStep], terms: int) -> Chart:
    """The losses against the number of terms. The model has `terms` in all."""
    # Older releases also marked the best of each order, and may have left implied terms uncounted.
    chosen = max((step for step in path if step.chosen), key=lambda s: sum(s.counts), default=None)
    exact = [step for step in path if step.chosen and sum(step.counts) == terms]
    chosen = exact[-1] if exact else chosen

    def point(step: PruningStep, name: str, loss: float) -> Chart:
        size = counted(sum(step.counts), "term") + ", the chosen size" * (step is chosen)
        orders = ", ".join(f"{n} {order_label(k)}" for k, n in enumerate(step.counts, 1) if n)
        lines = [size, orders, f"{name}: {amount(loss, 'share')} of a constant's loss"]
        return {"x": sum(step.counts), "y": loss, "text": lines}

    series = []
    for steps in branches(path).values():
        tuning = (point(step, "tuning rows", step.validation_loss) for step in steps)
        training = (point(step, "training rows", step.train_loss) for step in steps)
        series += [charts.series(["line", "dots"], tuning), charts.series(["dashed"], training, 1)]
    rings = [{"x": sum(chosen.counts), "y": chosen.validation_loss}] if chosen else []
    points = [point for each in series for point in each["points"]]
    title = "terms" if exact or not chosen else "terms, before the implied ones were added"
    return {
        "x": charts.scale(title, (point["x"] for point in points), "count", 0.05),
        "y": charts.scale("loss, over a constant's", (point["y"] for point in points), "share"),
        "series": [*series, charts.series(["rings"], rings)],
        "key": charts.key(
            ("tuning rows", "line", 0), ("training rows", "dashed", 1), ("chosen", "rings", 0)
        ),
        "summary": f"The loss against the number of terms. This model has {terms}.",
        "caption": "Where the two lines part, further terms fit only the training rows.",
    }


def search_chart(effects: Effects, levels: Sequence[RankedTerms]) -> Chart:
    """The strongest few terms of each order."""
    names: list[str] = []
    points: list[Chart] = []
    for ranked in levels:
        rivals = f"{len(ranked.terms):,} {order_label(ranked.order)}"
        named = ranked.terms[:NAMED], relative_strengths(ranked), fates_of(ranked, effects)
        for term, strength, fate in zip(*named, strict=False):
            of = f"{strength:.0%} of the strongest of {rivals}"
            bar = {"x": len(names), "y": float(strength), "half": 0.4, "look": FATE_LOOKS[fate]}
            points.append(bar | {"text": [effects.label(term), of, FATES[fate]]})
            names.append(effects.label(term))
    fates = zip(FATES, FATE_LOOKS, strict=True)
    return {
        "x": charts.labels("", names),
        "y": charts.scale(STRENGTH, [0, 1, *(point["y"] for point in points)], "share"),
        "series": [charts.series(["bars"], points)],
        "inRows": True,
        "key": charts.key(*((fate, "bars", look) for fate, look in fates)),
        "summary": f"The strongest terms of each order in the search. The first is {names[0]}.",
    }
