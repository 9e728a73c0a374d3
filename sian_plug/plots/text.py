"""Names, numbers and lists as they stand in plots and sentences."""

import math
import re
import textwrap
from collections.abc import Sequence
from os.path import commonprefix

DIGITS = {"mean": 4, "effect": 4, "ratio": 3, "share": 3}
LARGEST_LOG = 100
LONGEST_LABEL = 32
MISSING = "(missing)"


def visible(text: str) -> str:
    """Text as it was typed, but with control characters replaced by their escape sequences."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda m: ascii(m[0])[1:-1], text)


def short(text: str, most: int = LONGEST_LABEL) -> str:
    """A label, with its middle left out if it would crowd out the plot."""
    text = visible(text)
    return text if len(text) <= most else f"{text[: most - 9]}…{text[-8:]}"


def shortened(labels: Sequence[str], most: int) -> list[str]:
    """Shorten labels to `most` characters, or wrap them if that would make any two the same."""
    shared = commonprefix([label for label in labels if len(label) > most])  # noqa: RUF071
    start = max(len(shared) - 4, 0)
    beheaded = [f"…{label[start:]}" if len(label) > most else label for label in labels]
    for attempt in (labels, beheaded):
        if len(set(cut := [short(label, most) for label in attempt])) == len(set(labels)):
            return cut
    return [wrapped(label, 2 * most) for label in labels]


def wrapped(text: str, width: int = 48) -> str:
    joined = visible(text).replace(" = ", "\0=\0")  # no break around an equals sign
    lines = textwrap.fill(joined, width, max_lines=3, placeholder=" …", break_on_hyphens=False)
    return lines.replace("\0", " ")


def amount(value: float, unit: str = "mean", digits: int | None = None) -> str:
    """A value in one of the units of a `View`. Whole digits are never rounded off."""
    digits = digits or DIGITS[unit]
    if unit == "ratio":
        return "×" + amount(math.exp(min(value, LARGEST_LOG)), digits=digits)
    if unit == "share":
        return amount(100 * value, digits=digits) + "%"
    sign = "+" * bool(unit == "effect" and value > 0)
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
