"""Numbers and lists as they stand in the pages' sentences."""

import math
import re
from collections.abc import Sequence

from sian_plug.plots.ticks import LARGEST_LOG

DIGITS = {"mean": 4, "effect": 4, "ratio": 3, "share": 3}


def amount(value: float, unit: str = "mean", digits: int | None = None) -> str:
    """A value in one of the units of a `View`. Whole digits are never rounded off."""
    digits = digits or DIGITS[unit]
    if unit == "ratio":
        return "×" + amount(math.exp(min(value, LARGEST_LOG)), digits=digits)
    if unit == "share":
        return amount(100 * value, digits=digits) + "%"
    sign = "+" * (unit == "effect" and value > 0)
    text = (
        f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value + 0:,.{digits}g}"
    )
    return sign + re.sub("^-", "−", text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[str]) -> str:
    """Names that hold a comma are separated by semicolons."""
    *first, last = names
    mark = "; " if any("," in name for name in names) else ", "
    return f"{mark.join(first)}{';' * (mark == '; ')} and {last}" if first else last
