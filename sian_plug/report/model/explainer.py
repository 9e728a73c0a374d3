"""What scripts/explainer.js needs to explain the prediction of a row that the reader sets."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term
from sian_plug.model.additive import Model
from sian_plug.model.components import histogram_of
from sian_plug.model.tables import tables_of
from sian_plug.plots.charts import round_ticks
from sian_plug.plots.text import DIGITS, amount
from sian_plug.plots.views.axis_values import commonest, label_order
from sian_plug.plots.views.effects import Effects
from sian_plug.tables.cells import MISSING

LEVEL = 0.9  # of the interval for a row
MOST_SUBGROUPS, QUANTILES = 8, (0.1, 0.3, 0.5, 0.7, 0.9)
VARIED = 2  # the features that the examples of a model without tables vary
SPARSE = 0.05  # a row lies among few others where the density is this share of an even one
STORED_DIGITS = 6  # of the scale of the link

Option = tuple[str, str]  # the value of a control, which is encoded or empty, and its text


@dataclass(frozen=True)
class Control:
    """The input with which the reader sets one feature."""

    feature: int
    name: str
    value: str
    options: list[Option]  # of labels; a number has none
    subgroups: list[Option]  # its commonest labels, or a few of its quantiles
    span: tuple[float, float]  # of a number in training
    fill: float | None  # what a missing value becomes, if training had none
    partners: list[int]  # the features that it is in a term with


def controls_of(model: Model, effects: Effects, features: Sequence[int]) -> list[Control]:
    columns = model.schema.columns
    fills = [fill for each in columns for fill in each.fills or [None] * len(each.features)]

    def control(j: int) -> Control:
        scale, histogram = effects.scales[j], histogram_of(model.histograms, (j,))
        knots, mass = histogram.grid.axes[0].knots, histogram.values[:-1]
        missing = [("", MISSING)] if histogram.values[-1] else []
        usual = knots[commonest(mass, MOST_SUBGROUPS)]
        if scale.levels:
            usual = usual[label_order(scale, usual)]
        elif not scale.names and len(knots) > MOST_SUBGROUPS:
            usual = knots[np.searchsorted(mass.cumsum(), np.multiply(QUANTILES, mass.sum()))]

        def written(values: Array) -> list[Option]:
            texts = scale.texts(values.astype(float), usual)
            codes = [f"{each:.0f}" for each in values] if scale.levels or scale.names else texts
            return [*dict.fromkeys(zip(codes, texts, strict=True))]

        labels = label_order(scale, np.arange(len(scale.levels))) if scale.levels else knots
        options = written(labels) + missing if scale.levels or scale.names else []
        median = np.searchsorted(mass.cumsum(), mass.sum() / 2)
        ((value, _),) = written(knots[[mass.argmax() if scale.levels else median]])
        together = (k for each in effects.components if j in each.term for k in each.term)
        partners = [k for k in dict.fromkeys(together) if k != j]
        span = float(knots[0]), float(knots[-1])
        return Control(j, scale.name, value, options, written(usual), span, fills[j], partners)

    return list(map(control, features))


def explainer_of(model: Model, effects: Effects, controls: Sequence[Control]) -> dict[str, Any]:
    """Return the steps of the waterfall with their tables, or else a few worked examples."""
    steps: dict[Term, list[Term]] = {}
    for each in effects.components:
        steps.setdefault(each.group or each.term, []).append(each.term)
    typical = {each.feature: each.value for each in controls}
    order = {each.term: index for index, each in enumerate(model.components)}

    def parts(values: dict[int, str]) -> Array:
        """Return what each step adds to a row, and last what the negligible terms add."""
        row = model.base_row
        row[0, list(values)] = list(map(float, values.values()))
        every = model.contributions(row).to_numpy().reshape(len(order), -1)
        own = np.array([every[[order[t] for t in terms]].sum(axis=0) for terms in steps.values()])
        return np.vstack([own, every.sum(axis=0) - own.sum(axis=0)])

    size = math.floor(math.log10(model.units.scale or 1))
    offset = math.floor(math.log10(np.abs(model.intercept).max() or 1)) - size - 1
    more_digits = 0 if effects.ratio else max(offset, 0)  # for large amounts that differ little
    data: dict[str, Any] = {
        "steps": [{"features": each, **_density(model, each)} for each in steps],
        "controls": [replace(each, options=[]) for each in controls],
        "intercept": model.intercept,
        "rest": parts(typical)[-1],
        "link": model.objective.link,
        "step": _written_as("ratio" if effects.ratio else "effect"),
        "effect": _written_as("effect" if model.objective.link == "identity" else "ratio"),
        "outcome": _written_as(effects.unit_of_means, 0 if effects.has_shares else more_digits),
        "spread": _spread(model),
    }
    try:
        tables = {each.component.term: each.tables for each in tables_of(model, 0)}
    except SianError:
        rows = {"a typical row": typical} | {
            f"the same, but {each.name} = {text}": typical | {each.feature: value}
            for each in controls[:VARIED]
            for value, text in (each.subgroups[0], each.subgroups[-1])
            if value != each.value
        }
        examples = [
            {"name": name, "values": [*rows[name].values()], "parts": parts(rows[name])}
            for name in rows
        ]
        return data | {"examples": examples}
    for step, terms in zip(data["steps"], steps.values(), strict=True):
        own = (table for term in terms for table in tables[term])
        step["tables"] = [replace(t, values=t.values.round(STORED_DIGITS - 1 - size)) for t in own]
    return data


def survival_times(model: Model) -> list[tuple[str, float]]:
    """Return a few round times within the follow-up, each with the cumulative baseline hazard."""
    if not (baseline := model.baseline):
        return []
    times = round_ticks(0, baseline.times[-1], 4)[1:]
    return [(amount(t), float(np.interp(t, baseline.times, baseline.cumulative))) for t in times]


def _written_as(unit: str, more_digits: int = 0) -> dict[str, Any]:
    return {"unit": unit, "digits": DIGITS[unit] + more_digits}


def _density(model: Model, term: Term) -> dict[str, Any]:
    """Return the density of an interaction's rows, scaled so that under 1 counts as sparse."""
    found = (each for each in model.histograms if each.grid.term == term)
    if len(term) == 1 or not (own := next(found, None)):
        return {}
    cells = math.prod(len(axis.knots) for axis in own.grid.axes)
    return {"density": replace(own, values=(own.values.astype(float) * cells / SPARSE).round(1))}


def _spread(model: Model) -> dict[str, Any] | None:
    if (spread := model.spread) and model.target.task == "regression":
        with suppress(SianError):  # its rows may be too few for this level
            ends = [each[:, 0] for each in spread.at_knots(LEVEL)]
            kinds = {"is_ratio": spread.is_ratio, "is_positive": spread.is_positive}
            return {"predictions": spread.predictions, "ends": ends, **kinds}
    return None
