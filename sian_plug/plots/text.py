"""How names, numbers and lists are written in plots, pages and the terminal."""

import math
import re
import textwrap
from collections.abc import Sequence
from os.path import commonprefix

DIGITS = {"mean": 4, "effect": 4, "ratio": 3, "share": 3}
LARGEST_LOG = 100
LONGEST_LABEL = 32
SMALLEST_P = 0.0001  # so far out in the tail, a test's approximations don't hold


def visible(text: str) -> str:
    """Replace control characters by their escape sequences."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda m: ascii(m[0])[1:-1], text)


def short(text: str, most: int) -> str:
    """Leave out the middle of a label that has over `most` characters."""
    text = visible(text)
    return text if len(text) <= most else f"{text[: most - 9]}…{text[-8:]}"


def shortened(labels: Sequence[str], most: int) -> list[str]:
    """Shorten labels to `most` characters, or wrap them if that would make any two the same."""
    shared = commonprefix([label for label in labels if len(label) > most])  # noqa: RUF071
    start = max(len(shared) - 4, 0)
    endings = [f"…{label[start:]}" if len(label) > most else label for label in labels]
    for attempt in (labels, endings):
        if len(set(cut := [short(label, most) for label in attempt])) == len(set(labels)):
            return cut
    return [wrapped(label, 2 * most) for label in labels]


def wrapped(text: str, width: int = 48) -> str:
    joined = visible(text).replace(" = ", "\0=\0")  # no break around an equals sign
    lines = textwrap.fill(joined, width, max_lines=3, placeholder=" …", break_on_hyphens=False)
    return lines.replace("\0", " ")


def amount(value: float, unit: str = "mean", digits: int | None = None) -> str:
    """Write a mean, an effect, a share, or the ratio whose logarithm is `value`.

    Whole digits are never rounded off.
    """
    digits = digits or DIGITS[unit]
    if unit == "ratio":
        return "×" + amount(math.exp(min(value, LARGEST_LOG)), digits=digits)
    if unit == "share":
        return amount(100 * value, digits=digits) + "%"
    is_whole = 10 ** (digits - 1) <= abs(value) < 1e15
    text = f"{value:,.0f}" if is_whole else f"{value + 0:,.{digits}g}"
    return f"+{text}" if unit == "effect" and value > 0 else re.sub("^-", "−", text)


def number(value: float | None) -> str:
    """Write a number for a table's column. Unlike `amount`, it keeps its trailing zeros."""
    if value is None:
        return "undefined"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:#.4g}"


def percent(share: float) -> str:
    return "<0.1%" if 0 < abs(share) < 0.0005 else f"{share:z.1%}".replace("-", "−")


def p_text(value: float) -> str:
    return f"p < {SMALLEST_P:g}" if value < SMALLEST_P else f"p = {value:.2g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[str]) -> str:
    """Join names as in "a, b and c", with semicolons if any of them holds a comma."""
    *first, last = names
    mark, final = ("; ", "; and ") if any("," in name for name in names) else (", ", " and ")
    return mark.join(first) + final + last if first else last
