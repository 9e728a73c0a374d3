"""Describes a score against something that was varied, with a line for each method."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sian_plug.contract.scoring import Measure
from sian_plug.plots.charts import Axis, Chart, Entry, Line, Series, look_of
from sian_plug.plots.text import amount

WIDE = 10  # an axis is logarithmic if its largest value is this many times its smallest
MOST_VALUES = 8  # up to this many values get a tick each
APART, ABREAST = 4, 28  # the pixels between two methods at one value, and the most for all of them


@dataclass(frozen=True)
class Curve:
    """One method's scores. Without `positions`, it is drawn flat, as nothing in it was varied."""

    label: str
    positions: Sequence[float | str]
    means: Sequence[float]
    errors: Sequence[float]


@dataclass(frozen=True)
class Sweep:
    table: str
    measure: Measure
    varied: str
    curves: Sequence[Curve]

    @property
    def values(self) -> list[float | str]:
        """The values that were tried, in order if they are numbers."""
        values = [*dict.fromkeys(x for curve in self.curves for x in curve.positions)]
        return values if any(isinstance(each, str) for each in values) else sorted(values)


def value_text(value: float | str) -> str:
    return value if isinstance(value, str) else amount(value)


def with_error(mean: float, error: float | None) -> str:
    return amount(mean) + (f" ± {amount(error, digits=2)}" if error else "")


def sweep_chart(sweep: Sweep, labels: Sequence[str]) -> Chart:
    """`labels` has the methods of all charts that are seen together, so each keeps its look."""
    values, score, count = sweep.values, sweep.measure.label, len(sweep.curves)
    numbers = [value for value in values if not isinstance(value, str)]
    is_numeric = len(numbers) == len(values) > 1
    x = Axis.named(sweep.varied, [*map(value_text, values)])
    if is_numeric:
        x = _number_line(sweep.varied, numbers)
    place = dict(zip(values, numbers if is_numeric else range(len(values)), strict=True))
    counts = Counter(at for curve in sweep.curves for at in curve.positions)
    is_crowded = any(each > 1 for each in counts.values())
    series, key, ends = [], [], list[float]()
    for index, curve in enumerate(sweep.curves):
        look = look_of(labels.index(curve.label))
        key.append(Entry(curve.label, "dots" if curve.positions else "dashed", **look))
        order = np.argsort([place[each] for each in curve.positions]) if curve.positions else [0, 0]
        mean, error = np.take(curve.means, order), np.take(curve.errors, order)
        scores: Line = f"{score}: ", [*map(with_error, mean, error)]
        ends += [*(mean - error), *(mean + error)]
        if not curve.positions:
            series.append(Series("dashed", x.domain, mean, readout=[[curve.label], scores], **look))
            continue
        own = [curve.positions[k] for k in order]
        at, names = [place[each] for each in own], [*map(value_text, own)]
        look["nudge"] = is_crowded * (index - (count - 1) / 2) * min(APART, ABREAST / count)
        readout: list[Line] = [[f"{curve.label}, {sweep.varied} = ", names], scores]
        series += [
            *[Series("line", at, mean, **look)] * is_numeric,
            Series("whiskers", at, mean - error, mean + error, **look),
            Series("dots", at, mean, readout=readout, **look),
        ]
    title = f"{sweep.table}: {score} against {sweep.varied}"
    caption = ["Whiskers: one standard error."] * any(any(each.errors) for each in sweep.curves)
    summary = f"{title}, for each method."
    return Chart(x, Axis.over(score, ends), summary, series, title=title, key=key, caption=caption)


def _number_line(title: str, numbers: Sequence[float]) -> Axis:
    low, high, linear = numbers[0], numbers[-1], Axis.over(title, numbers, margin=0.08)
    domain, rounds = linear.domain, linear.ticks
    if is_log := 0 < WIDE * low <= high:
        room = (high / low) ** 0.08
        powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high))
        domain = low / room, high * room
        rounds = [each for each in np.outer(powers, [1, 3]).ravel() if low <= each <= high]
    ticks = numbers if len(numbers) <= MOST_VALUES else rounds
    return Axis(title, domain, ticks, [*map(amount, ticks)], is_log=is_log)
