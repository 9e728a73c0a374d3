"""The charts that only a model's page has: the features that act together, and the deciles."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np

from sian_plug.contract.terms import Term
from sian_plug.model.history import Check, Decile
from sian_plug.plots.charts import Axis, Cells, Chart, Line, Series, ramp_of, rule
from sian_plug.plots.text import amount, counted, percent
from sian_plug.plots.views.effects import Effects

MOST_MAPPED = 14  # features
MOST_NAMED = 4  # terms, for a cell of the map


def interaction_map(
    effects: Effects, shares: Mapping[Term, float], anchors: Mapping[Term, str]
) -> Chart:
    """Chart, for each two features, the share of all the terms that hold both."""
    together: dict[tuple[int, ...], list[Term]] = {}
    weights: Counter[int] = Counter()
    for term in sorted(shares, key=lambda each: -shares[each]):
        for pair in permutations(term, 2):
            together.setdefault(pair, []).append(term)
            weights[pair[0]] += shares[term]  # type: ignore[assignment]
    features = [j for j, _ in weights.most_common(MOST_MAPPED)]
    names, count = [effects.scales[j].name for j in features], len(features)
    values, links = np.full((count, count), np.nan), np.full((count, count), "", object)
    lines = np.full((MOST_NAMED + 1, count, count), "", object)
    for across, up in np.ndindex(count, count):
        texts = [names[up]]
        if terms := together.get((features[across], features[up])):
            values[across, up] = max(sum(shares[term] for term in terms), 0)
            links[across, up] = f"#{anchors[terms[0]]}"
            texts = [f"{effects.label(t)}: {percent(shares[t])}" for t in terms[:MOST_NAMED]]
            texts += [f"and {len(terms) - MOST_NAMED} more"] * (len(terms) > MOST_NAMED)
        elif across != up:
            texts = [f"{names[up]} and {names[across]}", "are in no term together"]
        lines[: len(texts), across, up] = texts
    ends, axis = [(k - 0.46, k + 0.46) for k in range(count)], Axis.named("", names)
    first = effects.label(next(iter(together.values()))[0])
    left_out = f"The {MOST_MAPPED} features that interact most, of {len(weights)}."
    return Chart(
        axis,
        axis,
        f"A map of the features that act together. The largest interaction is {first}.",
        cells=[Cells(ends, ends, values, readout=[[each] for each in lines], links=links)],
        colour=Axis.over("share of the terms with both", [0, np.nanmax(values)], "share", 0),
        ramp=ramp_of("Greys", 0.25 + 0.7 * np.linspace(0, 1, 21) ** 0.5),  # small shares show too
        background="#f5f6f8",
        title="Which features act together",
        caption=[left_out] if len(weights) > MOST_MAPPED else [],
    )


def decile_charts(check: Check, effects: Effects, held_out: str) -> list[Chart]:
    unit = effects.unit_of_means
    title = "Calibration" if effects.has_shares else "Predicted against observed"

    def chart(deciles: Sequence[Decile], measure: str) -> Chart:
        predicted, observed = [d.predicted for d in deciles], [d.observed for d in deciles]
        x = Axis.over(f"predicted {measure}", predicted + observed, unit)
        worst = max(deciles, key=lambda each: abs(each.observed - each.predicted))
        miss = (
            f"The largest miss is where the model predicts {amount(worst.predicted, unit)}, and "
            f"{amount(worst.observed, unit)} is observed."
        )
        readout: list[Line] = [
            ["predicted: ", [amount(each, unit) for each in predicted]],
            ["observed: ", [amount(each, unit) for each in observed]],
            [[counted(each.rows, f"{held_out} row") for each in deciles]],
        ]
        groups = f"The {held_out} rows in {counted(len(deciles), 'group')}, by their prediction."
        return Chart(
            x,
            Axis.over("observed", predicted + observed, unit),
            f"Observed against predicted {measure}. {miss}",
            [rule(x.domain, x.domain), Series("dots", predicted, observed, readout=readout)],
            title=f"{title}, by decile",
            caption=[groups, "A dot on the line is right on average.", miss],
        )

    return [chart(*each) for each in zip(check.deciles, effects.measures, strict=True)]
