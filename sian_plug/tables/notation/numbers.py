"""Numbers as people write them: `1.234,5`, `$1,234.50`, `(12)`, `7 %`, `3 kg`, `<5`."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_complex_dtype, is_numeric_dtype, is_timedelta64_dtype

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array
from sian_plug.tables.cells import TEXT, refusal, unmarked
from sian_plug.tables.notation.units import BOUND, CURRENCY

MARKS = {"point": (".", ","), "comma": (",", ".")}  # the decimal mark, and that of thousands
BARE = r"[-+]?[.,0-9]+(?:[eE][-+]?[0-9]+)?"
DRESSED = re.compile(
    rf"(?P<flag>{BOUND})? ?(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{CURRENCY})? ?(?P<inner>-)?"
    r"(?P<digits>(?:\d+(?:[.,' ]\d{2,3})*(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
    r"|(?i:inf(?:inity)?\b))"
    # Words or signs follow, but no second number, except as in m2 or L/100km. 5-star is a label.
    rf"(?P<last>-(?![^\W\d_]))? ?(?P<after>(?:{CURRENCY}|[^\W\d_]|[%‰°*†‡+/(\[\"'])"
    r"(?:\D|(?<=/)100|(?<=[^\W\d_])[23]){0,24})?(?(open)\))"
)
TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")


@dataclass(frozen=True)
class Undressed:
    """Texts split into signed digits and a unit. Both are gaps where a text is no number."""

    digits: pd.Series
    units: pd.Series  # empty for a number without one

    @classmethod
    def of(cls, texts: pd.Series) -> "Undressed":
        digits, units = texts.copy(), pd.Series("", texts.index, TEXT).mask(texts.isna())
        if (odd := ~texts.str.fullmatch(BARE).to_numpy(bool, na_value=True)).any():
            codes, distinct = pd.factorize(texts[odd])
            digits[odd], units[odd] = np.array([*map(_parts, distinct)], dtype=object)[codes].T
        return cls(digits, units)

    def values(self, notation: str) -> pd.Series:
        """The numbers under one decimal mark, with gaps where a text doesn't fit it."""
        mark, thousands = MARKS[notation]
        gap = f"[{thousands}' ]"
        # Thousands come in threes, or in twos before the last three as in India.
        grouped = f"[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+"
        grouped += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" * (thousands == ",")
        size = f"(?:[0-9]+|{grouped})(?:[{mark}][0-9]*)?|[{mark}][0-9]+"
        number = f"[-+]?(?:(?:{size})(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))"
        digits = self.digits.where(self.digits.str.fullmatch(number))
        for old, new in ((thousands, ""), ("'", ""), (" ", ""), (",", ".")):
            digits = digits.str.replace(old, new, regex=False)
        values = digits.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
        return pd.Series(np.where(self.is_percent(), values / 100, values), digits.index)

    def is_percent(self) -> Array:
        return self.units.str.contains("%", regex=False).to_numpy(bool, na_value=False)

    def is_number(self) -> Array:
        return np.asarray(self.values("point").notna() | self.values("comma").notna())


def dressed(text: str) -> re.Match[str] | None:
    """The parts of a text that looks like a number."""
    return DRESSED.fullmatch(unicodedata.normalize("NFKC", text).translate(TYPOGRAPHY))


def _parts(text: str) -> tuple[str | None, str | None]:
    if not (found := dressed(text)):
        return None, None
    is_negative = found["open"] or found["sign"] == "-" or found["inner"] or found["last"]
    unit = "".join(found[part] or "" for part in ("flag", "before", "after"))
    return "-" * bool(is_negative) + found["digits"], unit


def has_number_dtype(cells: pd.Series) -> bool:
    return bool(is_numeric_dtype(cells) or is_timedelta64_dtype(cells))


def floats(cells: pd.Series) -> Array:
    """Cells that are numbers already, as finite floats with NaN for gaps. A duration is seconds."""
    if is_complex_dtype(cells):
        raise SianError(f"Column {cells.name!r} holds complex numbers, which are not supported.")
    numbers = cells.dt.total_seconds() if is_timedelta64_dtype(cells) else cells
    values: Array = numbers.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(values).any():
        raise refusal(cells, np.isinf(values), "an infinite value. Make it a number or a gap.")
    return values


def plain_numbers(cells: pd.Series) -> Array | None:
    """The cells as floats, if each is a gap or is written as Python would write a number."""
    if has_number_dtype(cells):
        return floats(cells)
    try:
        values = unmarked(cells).astype("float64[pyarrow]")
    except ValueError:
        return None
    return floats(values)
