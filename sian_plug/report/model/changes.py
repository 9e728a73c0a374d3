"""What a refit has changed, as tables and as a page."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.grids.functions import points_at
from sian_plug.model.additive import Model
from sian_plug.model.changes import Difference, TermChange
from sian_plug.model.components import MOST_DRAWN_FEATURES, histogram_of
from sian_plug.model.values import translated
from sian_plug.plots.charts import Axis, Chart, Entry, Line, Mark, Series, look_of, within_reach
from sian_plug.plots.text import amount, counted, listed, number, p_text
from sian_plug.plots.views.effects import LEVEL, Effects
from sian_plug.report.pages.rendering import page
from sian_plug.report.sheets import Sheet, Styled

MOST_LABELS, MOST_CHARTS = 30, 300
LOOKS = {"old": 1, "new": 0}
PANELS = {2: (0.15, 0.5, 0.85), 3: (0.25, 0.75)}  # the quantiles of the other features


def change_record(difference: Difference) -> dict[str, Any]:
    names = difference.new.schema.names
    return {
        "rows": difference.new.history.rows,
        "terms": [
            {"features": names(c.term), "size": c.size, "p_value": c.p_value, "changed": c.is_clear}
            for c in difference.terms
        ],
        "predictions": difference.moves,
        "new_interactions": [{"features": names(t), "p_value": p} for t, p in difference.additions],
    }


def verdicts(difference: Difference) -> list[str]:
    label, terms = Effects.of(difference.new).label, difference.terms
    clear = [label(each.term) for each in terms if each.is_clear]
    if all(each.p_value is None for each in terms):
        first = "No change could be tested: that needs two spline models of this release."
    elif clear:
        first = f"Changed by more than chance: {listed(clear)}."
    else:
        first = "No term has changed by more than chance."
    added = [f"{label(term)} ({p_text(p)})" for term, p in difference.additions]
    return [first, f"The new rows would add {listed(added) if added else 'no interaction'}."]


def change_sheets(difference: Difference) -> list[Sheet]:
    new, effects = difference.new, Effects.of(difference.new)
    rows: list[list[str | Styled]] = [
        [
            Styled(effects.label(each.term), "bold" if each.is_clear else ""),
            number(each.size),
            "" if each.p_value is None else p_text(each.p_value),
        ]
        for each in difference.terms
    ]
    quantity = "the logits" if effects.classes else effects.quantities[0]
    remark = (
        f"A change is the standard deviation of new less old over the new rows, in {quantity}. The "
        "p-values are adjusted, and take the two sets of rows as independent."
    )
    if len(new.target.classes) > 2:
        unit, what = "share", "the largest change in a probability"
    elif new.target.classes:
        unit, what = "share", "the new probability less the old"
    else:
        is_ratio = new.objective.link == "log"
        unit, what = ("ratio", "new over old") if is_ratio else ("effect", "new less old")
    moves = [amount(np.log(m) if unit == "ratio" else m, unit) for m in difference.moves.values()]
    title = f"The same terms on {counted(new.history.rows or 0, 'new row')}"
    columns = [f"{name}>" for name in difference.moves]
    return [
        Sheet(title, ["term", "change>", "evidence"], rows, [remark]),
        Sheet(f"How the predictions move: {what}", columns, [moves]),
    ]


def changes_page(difference: Difference) -> str:
    effects, drawn, terms = Effects.of(difference.new), list[list[Chart]](), []
    for each in difference.terms:
        if len(drawn) > MOST_CHARTS or len(each.term) > MOST_DRAWN_FEATURES:
            continue
        own = _term_charts(difference, each, effects)
        evidence = "not tested" if each.p_value is None else p_text(each.p_value)
        said = f"{'Changed' if each.is_clear else 'No clear change'}: {evidence}."
        numbers = range(len(drawn), len(drawn) + len(own))
        terms.append({"name": effects.label(each.term), "said": said, "charts": numbers})
        drawn += ([chart] for chart in own)
    return page(
        "changes.html",
        {"charts": drawn},
        target=difference.new.target.name,
        verdicts=verdicts(difference),
        sheets=change_sheets(difference),
        terms=terms,
    )


def _term_charts(difference: Difference, change: TermChange, effects: Effects) -> list[Chart]:
    """Chart one feature on one scale, for a few values of the others and for each class."""
    new, scales, unit = difference.new, effects.scales, "ratio" if effects.ratio else "effect"
    along, *others = sorted(
        change.term, key=lambda j: (bool(scales[j].levels), -len(_values(new, j)))
    )
    values, own = _values(new, along), scales[along]
    texts = [own.text(each, 4) for each in values]
    is_labelled = bool(own.levels or own.names) or len(values) < 3
    x = Axis.named(own.name, texts) if is_labelled else Axis.over(own.name, values, margin=0)
    mark: Mark = "dots" if is_labelled else "line"

    def series(side: str, curve: Array) -> list[Series]:
        at = np.arange(len(values)) + (side == "new") / 4 - 1 / 8 if is_labelled else values
        (estimate, *band), look = curve, look_of(LOOKS[side])
        said = [[amount(value, unit) for value in each] for each in curve]
        readout: list[Line] = [[f"{own.name} = ", texts], [f"{side}: ", said[0]]]
        drawn = [Series(mark, at, estimate, readout=readout, **look)]
        if band:
            readout.append([said[1], " to ", said[2]])
            drawn.append(Series("whiskers" if is_labelled else "band", at, *band, **look))
        return drawn

    key = [Entry(side, mark, **look_of(k)) for side, k in LOOKS.items()]
    panels, seen = [], [0.0]
    for fixed in product(*(_values(new, j, PANELS[len(change.term)]) for j in others)):
        X = points_at([along, *others], [values, *np.array(fixed)[:, None]], len(scales))
        curves = _curves(difference, change, X)
        seen += [end for each in curves.values() for end in each[~np.isnan(each)]]
        where = [
            f"{scales[j].name} = {scales[j].text(v, 4)}" for j, v in zip(others, fixed, strict=True)
        ]
        for output, name in enumerate(effects.classes or [""]):
            title = ", ".join(filter(None, [*where, name and f"class {name}"]))
            summary = f"The old and the new {effects.label(change.term)}. {title}"
            drawn = [each for side in curves for each in series(side, curves[side][:, :, output])]
            panels.append(Chart(x, x, summary, drawn, title=title, key=key))
    return [replace(each, y=Axis.over("against the base levels", seen, unit)) for each in panels]


def _curves(difference: Difference, change: TermChange, X: Array) -> dict[str, Array]:
    """Give each model's term against the base levels, and any band, as (1 or 3, rows, outputs)."""
    old, new = difference.old, difference.new

    def curve(model: Model, term: tuple[int, ...]) -> Array:
        own, base = (translated(each, new.schema, model.schema) for each in (X, new.base_row))
        if model.has_band(term):
            ends = within_reach(np.array(model.estimate(term, own, LEVEL, base)))
        else:
            ends = (model.component(term, own) - model.component(term, base))[None]
        is_new_label = np.isnan(own[:, term]).any(axis=1, keepdims=True)
        return np.where(is_new_label, np.nan, ends)

    return {"old": curve(old, change.old_term), "new": curve(new, change.term)}


def _values(model: Model, j: int, quantiles: tuple[float, ...] = ()) -> Array:
    """Return a feature's knots or commonest labels, or only one for each of some quantiles."""
    histogram = histogram_of(model.histograms, (j,))
    (axis,), mass = histogram.grid.axes, histogram.values[:-1].cumsum()
    if axis.is_category:
        return axis.knots[: len(quantiles) or MOST_LABELS]
    if not quantiles or len(axis.knots) <= len(quantiles):
        return axis.knots
    return np.unique(axis.knots[np.searchsorted(mass, np.multiply(quantiles, mass[-1]))])
