"""How the scores of a comparison are written."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from sian_plug.comparison.records import Estimate, Row
from sian_plug.contract.scoring import Measure
from sian_plug.report.sheets import Styled

MARKS = {"best": "*", "tied": "≈", "undecided": "?", None: " "}
STORED = "‡"

Style = Callable[[float], str]


def style_of(measure: Measure, rows: Iterable[Row]) -> tuple[str, Style]:
    """A unit and a format for the rows' scores, which suit the smallest of them."""
    means = [abs(row.of(measure).mean) for row in rows if row.has(measure)]
    if not (measure.is_loss or measure.name.startswith("metrics.")) and max(means, default=0) <= 1:
        return "", three_places
    size = math.floor(math.log10(min(filter(None, means), default=1)))
    power = 0 if -5 <= size <= 4 else size // 3 * 3
    decimals = int(np.clip((2 if size - power < -1 else 3) - size + power, 0, 6))
    return f" / 1e{power}" * bool(power), lambda value: f"{value / 10.0**power:.{decimals}f}"


def three_places(value: float) -> str:
    return f"{value:.3f}"


def marked(score: Estimate | None, style: Style, spread: bool = True) -> Styled:
    if score is None:
        return Styled("-")
    error = f" ± {style(score.error)}" if spread and score.error is not None else ""
    text = f"{MARKS[score.mark]} {style(score.mean)}{error}"
    return Styled(text, "bold" if score.mark == "best" else "")


def mean(score: Estimate | None, spec: str) -> str:
    return figure(score.mean if score else None, spec)


def figure(value: float | None, spec: str) -> str:
    return "-" if value is None else format(value, spec)


def duration(seconds: float | None, is_stored: bool) -> str:
    if seconds is None:
        return "-"
    text = f"{seconds:.1f}s" if seconds < 100 else f"{seconds:.0f}s"
    return f"{STORED} {text}" if is_stored else text


def status(row: Row) -> Styled:
    return Styled(row.status, "red" if row.status == "failed" else "dim")


def in_short(row: Row, measure: Measure, style: Style) -> Styled:
    """A score with its mark, or why the row has none."""
    return marked(row.scores.get(measure.name), style, False) if row.status == "ok" else status(row)
