"""A term's views as plain data, from which scripts/terms.js cuts the charts that are asked for."""

import math

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.model.components import MOST_DRAWN_FEATURES, Component
from sian_plug.plots.canvas import shortened
from sian_plug.plots.effects import Effects
from sian_plug.plots.extremes import Extreme, extremes_of_effect, extremes_of_means
from sian_plug.plots.rulers import Ruler
from sian_plug.plots.ticks import ticks_of
from sian_plug.plots.views import View
from sian_plug.report.charts import Chart, scale
from sian_plug.report.wording import DIGITS, amount

STORED_DIGITS = {True: 5, False: 6}  # of the range of effects, and of means, which may be near zero
NOTHING = 1e-12  # an importance below this is rounding error
LONGEST_TICK = 20  # what fits beside a plot on a phone


def term_data(effects: Effects, component: Component) -> Chart:
    """The meshes `effect` and `means`, and the `slots` of the first's values in the second."""
    if len(term := component.term) > MOST_DRAWN_FEATURES:
        return {}
    effect = View.of_effect(effects, term, as_ratio=bool(effects.ratio))
    verb = "multiplies by" if effects.ratio else "adds"
    stored = effects.means.get(term)
    subject = "Where rows lie, this term"
    data: Chart = {
        "effect": _mesh(effect, subject, extremes_of_effect(effect, effects, term)) | {"verb": verb}
    }
    if component.importance < NOTHING:
        for output in data["effect"]["outputs"]:
            output["extremes"] = "This term makes no difference to any row."
    if not stored or not stored.rows.any():
        return data
    means = View.of_means(effects, term)
    bins = dict(zip(term, stored.bins, strict=True))
    slots = [
        _slots(bins[fine.feature].locate(fine.values), bins[fine.feature].locate(coarse.values))
        for fine, coarse in zip(effect.rulers, means.rulers, strict=True)
    ]
    return data | {
        "means": _mesh(means, "The observed mean", extremes_of_means(means))
        | {"mostRows": int(stored.rows.max())},
        "slots": slots,
    }


def _slots(wanted: Array, present: Array) -> list[int | None]:
    return list(map({slot: index for index, slot in enumerate(present)}.get, wanted))


def _mesh(view: View, subject: str, extremes: list[list[Extreme]]) -> Chart:
    """The arrays are flat, with the last ruler running fastest."""
    own = {"solidity": view.solidity.round(1)} if view.rows is None else {"rows": view.rows}
    return {
        "rulers": list(map(_ruler, view.rulers)),
        "unit": view.unit,
        **{name: values.ravel().tolist() for name, values in own.items()},
        "outputs": [_output(view.of_output(k), subject, each) for k, each in enumerate(extremes)],
    }


def _output(view: View, subject: str, extremes: list[Extreme]) -> Chart:
    low, high = view.limits()
    size = math.floor(math.log10(high - low))
    # An effect that has shrunk can be far smaller than its band.
    decimals = STORED_DIGITS[view.is_effect] - size + (view.band is not None)
    arrays = {
        "values": view.values,
        "low": view.low,
        "high": view.high,
        "predicted": view.predicted,
    }
    # Large numbers that differ little need more digits.
    digits = DIGITS[view.unit] + max(0, math.floor(math.log10(max(-low, high))) - size - 1)
    places = [
        f"{each.place} ({amount(each.value, view.unit, digits)}"
        + (f", from {each.rows:,} rows)" if each.rows else ")")
        for each in extremes
    ]
    return {
        **{
            name: _listed(values.round(decimals))
            for name, values in arrays.items()
            if values is not None
        },
        "digits": digits,
        "scale": scale(view.quantities[0], (low, high), view.unit),
        "colour": scale(view.quantities[0], view.colour_limits(), view.unit),
        "extremes": "{} is lowest at {}, and highest at {}.".format(subject, *places)
        if places
        else "",
        "strongest": [int(view.strengths(axis).argmax()) for axis in range(len(view.rulers))],
    }


def _listed(values: Array) -> list[float | None]:
    return list(np.where(np.isnan(values), None, values).ravel())  # type: ignore[call-overload]


def _ruler(ruler: Ruler) -> Chart:
    """Its places are already warped, so the page draws every axis as a linear one."""
    (edges, shown), (ticks, labels) = ruler.cells(), ticks_of(ruler, is_small=False)
    axis = {
        "title": ruler.scale.name,
        "ticks": ruler.warp(ticks).tolist(),
        "labels": shortened(labels, LONGEST_TICK),
    }
    return {
        "axis": axis | {"isLabelled": ruler.is_labelled},
        "texts": ruler.texts.tolist(),
        "positions": ruler.warp(ruler.positions).tolist(),
        "cells": ruler.warp(np.column_stack([edges[:-1], edges[1:]]))[shown >= 0].tolist(),
        "known": ruler.known,
        "isDiscrete": ruler.is_discrete,
        "isFew": ruler.is_few,
        "heights": ruler.heights.round(2).tolist(),
        "spikes": [(float(ruler.warp(np.array(at))), text) for at, text in ruler.spikes],
        "note": ruler.note,
    }
