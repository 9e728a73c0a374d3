"""How the scores of a comparison are named and written."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from sian_plug.comparison.ranking import RECOVERY, Measure
from sian_plug.fitting.records import Record
from sian_plug.report.sheets import Styled
from sian_plug.report.terminal import METRICS

MARKS = {"best": "*", "tied": "≈", "undecided": "?", None: " "}

Style = Callable[[float], str]


def measure_name(measure: Measure) -> str:
    return "pair AUROC" if measure.name == RECOVERY else METRICS[measure.score]


def style_of(measure: Measure, rows: Iterable[Record]) -> tuple[str, Style]:
    """A unit and a format for the rows' scores, which suit the smallest of them."""
    if measure.name == RECOVERY:
        return "", three_places
    means = [score["mean"] for score in map(measure.of, rows) if score]
    size = math.floor(math.log10(min(filter(None, means), default=1)))
    power = 0 if -5 <= size <= 4 else size // 3 * 3
    decimals = int(np.clip((2 if size - power < -1 else 3) - size + power, 0, 6))
    return f" / 1e{power}" * bool(power), lambda value: f"{value / 10.0**power:.{decimals}f}"


def three_places(value: float) -> str:
    return f"{value:.3f}"


def marked(score: Record | None, style: Style, spread: bool = True) -> Styled:
    if score is None:
        return Styled("-")
    error = f" ± {style(score['error'])}" if spread and score["error"] is not None else ""
    text = f"{MARKS[score['mark']]} {style(score['mean'])}{error}"
    return Styled(text, "bold" if score["mark"] == "best" else "")


def mean(score: Record | None, spec: str) -> str:
    return figure(score["mean"] if score else None, spec)


def figure(value: float | None, spec: str) -> str:
    return "-" if value is None else format(value, spec)


def duration(seconds: float) -> str:
    return f"{seconds:.{int(seconds < 100)}f}s"


def status(row: Record) -> Styled:
    return Styled(row["status"], "red" if row["status"] == "failed" else "dim")
