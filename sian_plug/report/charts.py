"""Charts as plain data, which the scripts draw. The keys are named as in JavaScript.

A chart has the axes `x` and `y`, a `summary` for those who can't see it, and perhaps a `title`, a
`key` and a `caption`. It then has `series`, with any straight `rules`, or the `cells` of a heat map
with their `colour`. A point or a cell with lines of `text` can be read by pointing at it.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from sian_plug.plots.ticks import ratio_ticks, round_ticks
from sian_plug.report.wording import amount

Chart = dict[str, Any]
Mark = Literal["line", "dashed", "band", "dots", "whiskers", "bars", "rings"]

MOST_TICKS = 7


def scale(
    title: str, values: Iterable[float], unit: str = "mean", margin: float = 0.0, **options: Any
) -> Chart:
    """An axis that reaches past the `values` by a share `margin` of their range.

    `unit` is one of a `View`, or "count".
    """
    low, high = float(min(values := list(values), default=0)), float(max(values, default=0))
    room = margin * (high - low) if high > low else abs(high) / 10 or 1
    low, high = low - room, high + room
    if unit == "ratio":
        ticks, texts = ratio_ticks(low, high)
    else:
        ticks = round_ticks(low, high, MOST_TICKS, is_whole=unit == "count")
        texts = [amount(tick, "share" if unit == "share" else "mean", 12) for tick in ticks]
    axis = {"title": title, "domain": [low, high], "ticks": ticks.tolist(), "labels": texts}
    return axis | options


def labels(title: str, names: Sequence[str]) -> Chart:
    """An axis on which the names stand at 0, 1 and so on."""
    ticks, domain = list(range(len(names))), [-0.5, len(names) - 0.5]
    return {"title": title, "domain": domain, "ticks": ticks, "labels": names, "isLabelled": True}


def series(marks: Sequence[Mark], points: Iterable[Chart], look: int | None = 0) -> Chart:
    """Points with `x` and `y`, and perhaps `low` and `high`. A `look` of None is grey."""
    return {"marks": marks, "points": list(points), "look": look}


def key(*entries: tuple[str, Mark, int | None]) -> Chart:
    return {"entries": [{"name": name, "mark": mark, "look": look} for name, mark, look in entries]}
