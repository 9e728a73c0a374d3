"""The charts that only a model's page has: the features that act together, and the deciles."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np

from sian_plug.contract.terms import Term
from sian_plug.model.history import Check, Decile
from sian_plug.plots.charts import Axis, Cells, Chart, Line, Series, ramp_of, rule
from sian_plug.plots.text import amount, counted
from sian_plug.plots.views.effects import Effects
from sian_plug.report.terminal.runs import percent

MOST_MAPPED = 14  # features
MOST_NAMED = 4  # terms, for a cell of the map


def map_chart(effects: Effects, shares: Mapping[Term, float], anchors: Mapping[Term, str]) -> Chart:
    """For each two features, the share of all the terms that hold both."""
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
        said = [names[up]]
        if terms := together.get((features[across], features[up])):
            values[across, up] = max(sum(shares[term] for term in terms), 0)
            links[across, up] = f"#{anchors[terms[0]]}"
            said = [f"{effects.label(t)}: {percent(shares[t])}" for t in terms[:MOST_NAMED]]
            said += [f"and {len(terms) - MOST_NAMED} more"] * (len(terms) > MOST_NAMED)
        elif across != up:
            said = [f"{names[up]} and {names[across]}", "are in no term together"]
        lines[: len(said), across, up] = said
    ends, axis = [(k - 0.46, k + 0.46) for k in range(count)], Axis.named("", names)
    first = effects.label(next(iter(together.values()))[0])
    return Chart(
        axis,
        axis,
        f"A map of the features that act together. The largest interaction is {first}.",
        cells=[Cells(ends, ends, values, readout=[[each] for each in lines], links=links)],
        colour=Axis.over("share of the terms with both", [0, np.nanmax(values)], "share", 0),
        ramp=ramp_of("Greys", 0.25 + 0.7 * np.linspace(0, 1, 21) ** 0.5),  # small shares show too
        background="#f5f6f8",
        title="Which features act together",
        caption=[f"The {MOST_MAPPED} features that interact most, of {len(weights)}."]
        * (len(weights) > MOST_MAPPED),
    )


def decile_charts(check: Check, effects: Effects, held_out: str) -> list[Chart]:
    unit = "share" if effects.has_shares else "mean"
    title = "Calibration" if effects.has_shares else "Predicted against observed"

    def chart(deciles: Sequence[Decile], measure: str) -> Chart:
        said, seen = [each.predicted for each in deciles], [each.observed for each in deciles]
        x = Axis.over(f"predicted {measure}", said + seen, unit)
        worst = max(deciles, key=lambda each: abs(each.observed - each.predicted))
        gap = (
            f"The largest gap is where the model predicts {amount(worst.predicted, unit)}, and "
            f"{amount(worst.observed, unit)} is observed."
        )
        readout: list[Line] = [
            ["predicted: ", [amount(each, unit) for each in said]],
            ["observed: ", [amount(each, unit) for each in seen]],
            [[counted(each.rows, f"{held_out} row") for each in deciles]],
        ]
        groups = f"The {held_out} rows in {counted(len(deciles), 'group')}, by their prediction."
        return Chart(
            x,
            Axis.over("observed", said + seen, unit),
            f"Observed against predicted {measure}. {gap}",
            [rule(x.domain, x.domain), Series("dots", said, seen, readout=readout)],
            title=f"{title}, by decile",
            caption=[groups, "A dot on the line is right on average.", gap],
        )

    return [chart(*each) for each in zip(check.deciles, effects.measures, strict=True)]
