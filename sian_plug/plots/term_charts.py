"""Describes a term's view: bars or curves, a heat map, or panels of either."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.model.means import FEWEST_ROWS
from sian_plug.plots import charts
from sian_plug.plots.charts import Axis, Cells, Chart, Entry, Line, Mark, Numbers, Series
from sian_plug.plots.text import shortened
from sian_plug.plots.ticks import ticks_of
from sian_plug.plots.views.axis_values import Ruler
from sian_plug.plots.views.effects import LEVEL
from sian_plug.plots.views.opacity import SOLID
from sian_plug.plots.views.term_views import View

BAND = f"{LEVEL:.0%} band"
FAINT = 0.2  # the opacity of a curve or a bar where there are no rows
STRIP = 0.14  # the height of the rows' histogram, as a share of the scale
LONGEST_TICK = 20  # what fits beside a plot on a phone


def term_chart(view: View, is_small: bool = False, effect: View | None = None) -> Chart:
    """`is_small` is for panels of half the width. A map of means fades where an `effect` does."""
    x, *others = view.rulers
    names = " and ".join(each.scale.name for each in view.rulers[:2])
    chart = Chart(
        _axis(x, is_small),
        Axis.over(view.quantities[0], view.limits(), view.unit),
        summary=f"The {view.quantities[0]}, by {names}.",
        title=view.title,
        panels=others[1].stated.tolist() if len(others) == 2 else (),
    )
    chart = _map(chart, view, is_small, effect) if view.is_map else _curves(chart, view)
    cuts = [f"{each.scale.name}: {each.note}." for each in view.rulers if each.note]
    return replace(chart, caption=[*chart.caption, *cuts])


def _axis(ruler: Ruler, is_small: bool) -> Axis:
    (edges, _), (ticks, labels) = ruler.cells(), ticks_of(ruler, is_small)
    ends, texts = (edges[0], edges[-1]), shortened(labels, LONGEST_TICK)
    return Axis(
        ruler.scale.name, ends, ticks.tolist(), texts, ruler.is_labelled, ruler.warp.constant
    )


def _mesh(view: View, values: Any) -> Array:
    """An array of a view as (x, y, panels). Several classes take the place of y."""
    values = values[..., 0] if values.ndim > len(view.rulers) and not view.classes else values
    return np.asarray(values[(..., *[None] * (3 - values.ndim))])


def _opacity(solidity: Array, least: float) -> Array:
    return np.asarray((least + (1 - least) * solidity.round(1)).round(2))


def _readout(view: View) -> list[Line]:
    def numbers(values: Any) -> Numbers:
        return Numbers(_mesh(view, values), view.unit, view.digits)

    def stated(axis: int, texts: Array, lead: str) -> Line:
        shape = [-1 if k == axis else 1 for k in range(3)]
        return f"{lead}{view.rulers[axis].scale.name} = ", texts.reshape(shape)

    def joined(texts: dict[int, Array], lead: str = "") -> Line:
        each = (stated(k, own, ", " if k > min(texts) else lead) for k, own in texts.items())
        return [part for own in each for part in own]

    lines = [joined({k: each.texts for k, each in enumerate(view.rulers)})]
    if not view.is_effect:
        lines += [["observed: ", numbers(view.values)], ["predicted: ", numbers(view.predicted)]]
    else:
        lines.append(["multiplies by " if view.unit == "ratio" else "adds ", numbers(view.values)])
    if view.band is not None:
        lines.append([f"{BAND}: ", numbers(view.low), " to ", numbers(view.high)])
    if view.rows is None:
        is_sparse = _mesh(view, view.solidity < SOLID)
        return [*lines, [np.where(is_sparse, "few rows lie here, or none", "")]]
    rows = _mesh(view, np.where(view.rows > 0, view.rows, np.nan))
    wider = {k: each.ranges for k, each in enumerate(view.rulers) if each.ranges is not None}
    count = Numbers(rows, otherwise=f"fewer than {FEWEST_ROWS} rows")
    return [*lines, [count, " rows", *joined(wider, " with ")]]


def _map(chart: Chart, view: View, is_small: bool, effect: View | None) -> Chart:
    x, y = view.rulers[:2]
    solidity, caption = _mesh(view, view.solidity), ["Grey: few rows or none."]
    opacity = _opacity(solidity, FAINT / 2)
    cells = [Cells(x.ends, y.ends, _mesh(view, view.values), opacity, readout=_readout(view))]
    if view.band is not None:
        is_unsure = _mesh(view, view.band.prod(axis=0) <= 0) & (solidity >= SOLID)
        cells = [replace(cells[0], is_hatched=is_unsure)]
        caption.append(f"Hatched: the pointwise {BAND} includes {view.nothing}.")
    # An outer range is wide, and its rows may lie in a corner of the cell.
    has_ranges = not (x.is_labelled or y.is_labelled or (x.is_discrete and y.is_discrete))
    if effect and effect.is_map and has_ranges:
        faded = 1 - _opacity(_mesh(effect, effect.solidity), FAINT / 2)
        cells.append(Cells(effect.rulers[0].ends, effect.rulers[1].ends, None, faded.round(2)))
    return replace(
        chart,
        y=_axis(y, is_small),
        cells=cells,
        colour=Axis.over(view.quantities[0], view.colour_limits(), view.unit, margin=0),
        ramp=charts.ramp_of("RdBu_r" if view.is_effect else "viridis"),
        caption=caption,
    )


def _curves(chart: Chart, view: View) -> Chart:
    x, by = view.rulers[0], view.rulers[1] if len(view.rulers) > 1 else None
    names = by.texts.tolist() if by else view.classes
    looks = [charts.look_of(k) for k in (by.looks if by else range(len(names) or 1))]
    series = [charts.rule(chart.x.domain, (0, 0))] * view.is_effect
    for index, look in enumerate(looks):
        series += (replace(each, **look | own) for each, own in _series(view, index, len(looks)))
    mark: Mark = "dots" if not view.is_effect else "bars" if x.is_labelled else "line"
    caption = [f"{'Whiskers' if x.is_labelled else 'Shaded'}: the pointwise {BAND}."]
    if not view.is_effect:
        caption = ["Dots: observed, larger for more rows.", "Lines: the whole model."]
    low, high = chart.y.domain
    foot = low - STRIP * (high - low)
    return replace(
        chart,
        y=replace(chart.y, domain=(foot, high)),
        series=[*series, *_histogram(x, foot, low - 0.1 * (low - foot))],
        key=[Entry(name, mark, **look) for name, look in zip(names, looks, strict=False)],
        key_title=by.scale.name if by else "class",
        caption=caption * (not view.is_effect or view.band is not None),
        abreast=len(looks),
    )


def _series(view: View, index: int, count: int) -> Iterator[tuple[Series, dict[str, Any]]]:
    """The marks of one curve, each with whatever overrules the curve's look."""

    def own(values: Any) -> Array:
        return _column(_mesh(view, values), index)

    x, y, solidity = view.rulers[0], own(view.values), own(view.solidity)
    is_apart = np.isnan(x.values) | x.is_labelled
    half = 0.4 / count * np.ptp(x.ends, axis=1) * is_apart  # such points stand side by side
    at = x.positions + (2 * index + 1 - count) * half
    readout = [[_column(part, index) for part in line] for line in _readout(view)]
    if view.rows is not None and not view.is_effect:
        said = own(view.predicted)
        joined = np.where(is_apart[:, None], np.nan, said)
        size = (0.3 + 1.2 * np.sqrt(own(view.rows) / view.rows.max())).round(2)
        yield Series("line", at, joined), {}
        yield Series("dashes", at, np.where(_is_alone(joined), said, np.nan)), {}
        yield Series("dots", at, y, size=size, readout=readout), {}
        return
    yield Series(None, at, y, readout=readout), {}
    opacity, is_marked = _opacity(solidity, FAINT), (is_apart | x.is_spike)[:, None]
    if x.is_labelled:
        yield Series("bars", at - half, y, 0, at + half, opacity=opacity), {}
    else:
        whole = np.where(is_apart[:, None], np.nan, y)
        solid = np.where(solidity >= SOLID, whole, np.nan)
        is_dashed = is_marked | (solidity >= SOLID) & _is_alone(solid)
        yield Series("line", at, whole, opacity=FAINT + 0.1), {}
        yield Series("line", at, solid), {}
        yield Series("dashes", at, np.where(is_dashed, y, np.nan), opacity=opacity), {}
    if view.band is not None:
        low, high = own(view.low), own(view.high)
        ink = {"colour": charts.INK} if x.is_labelled else {}
        yield Series("band", at, np.where(is_apart[:, None], np.nan, low), high), {}
        yield Series("whiskers", at, np.where(is_marked, low, np.nan), high), ink


def _column(part: Any, index: int) -> Any:
    """What a mesh, or a part of a readout, holds at one value of y."""
    if isinstance(part, Numbers):
        return replace(part, values=_column(part.values, index))
    return part if isinstance(part, str) else part[:, min(index, part.shape[1] - 1)]


def _is_alone(curve: Array) -> Array:
    """Where a line would show nothing."""
    is_gap = np.pad(np.isnan(curve), ((1, 1), (0, 0)), constant_values=True)
    return np.asarray(is_gap[1:-1] | is_gap[:-2] & is_gap[2:])


def _histogram(x: Ruler, foot: float, top: float) -> Iterator[Series]:
    """Where the rows lie. A value that holds many has a dark bar with its share."""
    starts, stops = np.transpose(x.ends)
    heights = foot + (top - foot) * x.heights.round(3)
    yield Series("bars", starts, heights, foot, stops, colour=charts.PALE)
    middle = x.warp(np.array([starts[0], stops[-1]])).mean()
    for at, text in x.spikes:
        side = 7 if x.warp(np.array(at)) < middle else -7
        yield Series("whiskers", [at], foot, top, colour=charts.GREY, size=4)
        yield Series("text", [at], top, nudge=side, texts=text)
