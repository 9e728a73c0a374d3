"""Describes a term's view as a chart: bars or curves, a heat map, or panels of either."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib import dates

from sian_plug.contract.rows import Array
from sian_plug.model.means import FEWEST_ROWS
from sian_plug.plots import charts
from sian_plug.plots.charts import Axis, Cells, Chart, Entry, Line, Mark, Numbers, Series
from sian_plug.plots.text import shortened
from sian_plug.plots.views.axis_values import AxisValues
from sian_plug.plots.views.effects import LEVEL
from sian_plug.plots.views.opacity import SOLID
from sian_plug.plots.views.term_views import View

BAND = f"{LEVEL:.0%} band"
FAINT = 0.2  # the opacity of a curve or a bar where there are no rows
HISTOGRAM_HEIGHT = 0.14  # as a share of the scale
LONGEST_TICK = 20  # the characters that fit beside a plot on a phone


def term_chart(view: View, is_small: bool = False, effect: View | None = None) -> Chart:
    """`is_small` is for panels of half the width. A map of means fades where its `effect` does."""
    names = " and ".join(each.scale.name for each in view.axes[:2])
    chart = Chart(
        _axis(view.axes[0], is_small),
        Axis.over(view.quantities[0], view.limits(), view.unit),
        summary=f"The {view.quantities[0]}, by {names}.",
        title=view.title,
        panels=view.axes[2].named_texts.tolist() if len(view.axes) == 3 else (),
    )
    chart = _heat_map(chart, view, is_small, effect) if view.is_map else _curves(chart, view)
    caption = list(chart.caption)
    for axis in view.axes:
        notes = ["log scale" if axis.symlog.constant else "", axis.left_out]
        if any(notes):
            caption.append(f"{axis.scale.name}: {'; '.join(filter(None, notes))}.")
    return replace(chart, caption=caption)


def _axis(axis: AxisValues, is_small: bool) -> Axis:
    has_tick_each = axis.is_discrete and (axis.is_few or (axis.scale.names and not is_small))
    ticks, labels = axis.positions.tolist(), axis.texts.tolist()
    if axis.edges is not None and not has_tick_each:  # a missing value keeps its own
        along = _ticks(axis, axis.edges[0], axis.edges[-1], is_small).tolist()
        ticks[: axis.present], labels[: axis.present] = along, map(axis.scale.text, along)
    domain, labels = (axis.cells[0, 0], axis.cells[-1, 1]), shortened(labels, LONGEST_TICK)
    return Axis(axis.scale.name, domain, ticks, labels, axis.is_labelled, axis.symlog.constant)


def _ticks(axis: AxisValues, low: float, high: float, is_small: bool) -> Array:
    """Choose round dates, powers of ten or round numbers for a number line."""
    values = axis.values[: axis.present]
    if axis.scale.is_time:
        locator = dates.AutoDateLocator(minticks=2, maxticks=6)
        ticks = np.asarray(locator.tick_values(*dates.num2date([low, high])))
    elif smallest := axis.symlog.constant:
        decades = np.arange(np.ceil(np.log10(smallest) + 0.3), np.log10(max(-low, high)) + 1)
        powers = 10.0 ** decades[:: int(np.ceil(len(decades) / (3 if is_small else 6)))]
        ticks = np.r_[-powers[::-1], 0, powers]
    else:
        is_long = max(len(f"{end:.0f}") for end in (low, high)) > 4
        count = (3 if is_small else 4) if is_long else (5 if is_small else 8)
        ticks = charts.round_ticks(low, high, count, bool((values == values.round()).all()))
    inside = ticks[(low <= ticks) & (ticks <= high)]
    return inside if len(inside) else values[[0, -1]]


def _mesh(view: View, values: Any) -> Array:
    """Reshape an array of a view to (x, y, panels). Several classes take the place of y."""
    values = values[..., 0] if values.ndim > len(view.axes) and not view.classes else values
    return values[(..., *[None] * (3 - values.ndim))]


def _at_least(least: float, opacity: Array) -> Array:
    """Rescale an opacity so that nothing vanishes, in few steps so that a page stays small."""
    return (least + (1 - least) * opacity.round(1)).round(2)


def _readout(view: View) -> list[Line]:
    """Return the lines that a page shows for the point under the pointer."""

    def numbers(values: Any) -> Numbers:
        return Numbers(_mesh(view, values), view.unit, view.digits)

    def place(texts_by_axis: dict[int, Array], lead: str = "") -> Line:
        parts: list[Any] = []
        for k, texts in texts_by_axis.items():
            name = f"{', ' if parts else lead}{view.axes[k].scale.name} = "
            parts += [name, texts.reshape([-1 if each == k else 1 for each in range(3)])]
        return parts

    lines = [place({k: each.texts for k, each in enumerate(view.axes)})]
    if view.is_effect:
        lines.append(["multiplies by " if view.unit == "ratio" else "adds ", numbers(view.values)])
    else:
        lines += [["observed: ", numbers(view.values)], ["predicted: ", numbers(view.predicted)]]
    if view.band is not None:
        lines.append([f"{BAND}: ", numbers(view.low), " to ", numbers(view.high)])
    if view.rows is None:
        is_sparse = _mesh(view, view.opacity < SOLID)
        return [*lines, [np.where(is_sparse, "few rows lie here, or none", "")]]
    rows = _mesh(view, np.where(view.rows > 0, view.rows, np.nan))
    ranges = {k: each.ranges for k, each in enumerate(view.axes) if each.ranges is not None}
    count = Numbers(rows, otherwise=f"fewer than {FEWEST_ROWS} rows")
    return [*lines, [count, " rows", *place(ranges, " with ")]]


def _heat_map(chart: Chart, view: View, is_small: bool, effect: View | None) -> Chart:
    def cells_of(view: View) -> Cells:
        x, y = (axis.cells.tolist() for axis in view.axes[:2])
        opacity = _at_least(FAINT / 2, _mesh(view, view.opacity))
        return Cells(x, y, _mesh(view, view.values), opacity)

    cells, caption = [replace(cells_of(view), readout=_readout(view))], ["Grey: few rows or none."]
    if view.band is not None:
        is_unsure = (view.band.prod(axis=0)[..., 0] <= 0) & (view.opacity >= SOLID)
        cells[0] = replace(cells[0], is_hatched=_mesh(view, is_unsure))
        caption.append(f"Hatched: the pointwise {BAND} includes {view.zero_text}.")
    # An outer range of means is wide, and its rows may lie in a corner of the cell.
    x, y = view.axes[:2]
    has_ranges = not (x.is_labelled or y.is_labelled or (x.is_discrete and y.is_discrete))
    if effect and effect.is_map and has_ranges:
        veil = cells_of(effect)
        cells.append(replace(veil, values=None, opacity=np.subtract(1, veil.opacity).round(2)))
    low, high = view.limits(with_band=False)
    limits = (-max(-low, high), max(-low, high)) if view.is_effect else (low, high)
    return replace(
        chart,
        y=_axis(y, is_small),
        cells=cells,
        colour=Axis.over(view.quantities[0], limits, view.unit, margin=0),
        ramp=charts.ramp_of("RdBu_r" if view.is_effect else "viridis"),
        caption=caption,
    )


def _curves(chart: Chart, view: View) -> Chart:
    """Draw a curve or a set of bars for each value of the second feature, or for each class."""
    x, by = view.axes[0], view.axes[1] if len(view.axes) > 1 else None
    names = by.texts.tolist() if by else list(view.classes)
    # A label has the same colour in both views of a term, also where the means leave one out.
    coloured = [*dict.fromkeys([*(by.unbinned if by else ()), *names])]
    looks = [charts.look_of(coloured.index(name)) for name in names] or [charts.look_of(0)]
    series = [charts.rule(chart.x.domain, (0, 0))] if view.is_effect else []
    readout = _readout(view)
    for index, look in enumerate(looks):
        series += _curve(view, index, len(looks), look, readout)
    mark: Mark = "dots" if not view.is_effect else "bars" if x.is_labelled else "line"
    caption = []
    if not view.is_effect:
        caption = ["Dots: observed, larger for more rows.", "Lines: the whole model."]
    elif view.band is not None:
        caption = [f"{'Whiskers' if x.is_labelled else 'Shaded'}: the pointwise {BAND}."]
    low, high = chart.y.domain
    foot = low - HISTOGRAM_HEIGHT * (high - low)
    return replace(
        chart,
        y=replace(chart.y, domain=(foot, high)),
        series=[*series, *_histogram(x, foot, low - 0.1 * (low - foot))],
        key=[Entry(name, mark, **look) for name, look in zip(names, looks, strict=False)],
        key_title=by.scale.name if by else "class",
        caption=caption,
        abreast=len(looks),
    )


def _curve(
    view: View, index: int, count: int, look: dict[str, Any], readout: list[Line]
) -> Iterator[Series]:
    """Yield the marks of one of `count` curves."""

    def own(values: Any) -> Array:
        return _column(_mesh(view, values), index)

    series = partial(Series, colour=look["colour"], shape=look["shape"])
    x, y, opacity = view.axes[0], own(view.values), own(view.opacity)
    is_apart = np.isnan(x.values) | x.is_labelled  # the curves' points stand side by side there
    half = 0.4 / count * np.ptp(x.cells, axis=1) * is_apart
    at = x.positions + (2 * index + 1 - count) * half
    readout = [[_column(part, index) for part in line] for line in readout]
    if view.rows is not None and not view.is_effect:
        predicted = own(view.predicted)
        line = _only(~is_apart[:, None], predicted)
        size = (0.3 + 1.2 * np.sqrt(own(view.rows) / view.rows.max())).round(2)
        yield series("line", at, line)
        yield series("dashes", at, _only(_is_isolated(line), predicted))
        yield series("dots", at, y, size=size, readout=readout)
        return
    yield series(None, at, y, readout=readout)
    faded, is_marked = _at_least(FAINT, opacity), (is_apart | x.is_spike)[:, None]
    if x.is_labelled:
        yield series("bars", at - half, y, 0, at + half, opacity=faded)
    else:
        line, is_solid = _only(~is_apart[:, None], y), opacity >= SOLID
        is_dashed = is_marked | is_solid & _is_isolated(_only(is_solid, line))
        yield series("line", at, line, opacity=FAINT + 0.1)
        yield series("line", at, _only(is_solid, line))
        yield series("dashes", at, _only(is_dashed, y), opacity=faded)
    if view.band is not None:
        low, high = own(view.low), own(view.high)
        colour = charts.INK if x.is_labelled else look["colour"]
        yield series("band", at, _only(~is_apart[:, None], low), high)
        yield series("whiskers", at, _only(is_marked, low), high, colour=colour)


def _only(is_shown: Array, values: Array) -> Array:
    return np.where(is_shown, values, np.nan)


def _column(part: Any, index: int) -> Any:
    """Take what a mesh, or a part of a readout, holds at one value of y."""
    if isinstance(part, Numbers):
        return replace(part, values=_column(part.values, index))
    return part if isinstance(part, str) else part[:, min(index, part.shape[1] - 1)]


def _is_isolated(curve: Array) -> Array:
    """Mark the points at which a line would show nothing, since they have no neighbour on it."""
    is_left_out = np.pad(np.isnan(curve), ((1, 1), (0, 0)), constant_values=True)
    return is_left_out[1:-1] | is_left_out[:-2] & is_left_out[2:]


def _histogram(x: AxisValues, foot: float, top: float) -> Iterator[Series]:
    """Show where the rows lie. A spike has a dark bar with its share, and flattens no other bar."""
    starts, stops = x.cells.T
    density = x.weight / (1 if x.is_discrete else x.symlog(stops) - x.symlog(starts))
    heights = (density / (density[~x.is_spike].max(initial=0) or 1)).clip(max=1).round(3)
    yield Series("bars", starts, foot + (top - foot) * heights, foot, stops, colour=charts.PALE)
    middle = x.symlog(np.array([starts[0], stops[-1]])).mean()
    for at, share in zip(x.positions[x.is_spike], x.weight[x.is_spike], strict=True):
        side = 7 if x.symlog(at) < middle else -7
        yield Series("whiskers", [at], foot, top, colour=charts.GREY, size=4)
        yield Series("text", [at], top, nudge=side, texts=f"{share:.0%}")
