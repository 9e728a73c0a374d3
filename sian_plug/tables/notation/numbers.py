"""Numbers as people write them: `1.234,5`, `$1,234.50`, `(12)`, `7 %`, `3 kg`, `<5`."""

import re
import unicodedata
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_complex_dtype, is_numeric_dtype, is_timedelta64_dtype

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array
from sian_plug.tables.cells import TEXT, as_arrow, matching, refusal, unmarked
from sian_plug.tables.notation.units import BOUND, CURRENCY

MARKS = {"point": (".", ","), "comma": (",", ".")}  # the decimal mark, and that of thousands
BARE = r"[-+]?[.,0-9]+(?:[eE][-+]?[0-9]+)?"
WRITTEN = re.compile(
    rf"(?P<flag>{BOUND})? ?(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{CURRENCY})? ?(?P<inner>-)?"
    r"(?P<digits>(?:\d+(?:[.,' ]\d{2,3})*(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
    r"|(?i:inf(?:inity)?\b))"
    # Words or signs follow, but no second number, except as in m2 or L/100km. 5-star is a label.
    rf"(?P<last>-(?![^\W\d_]))? ?(?P<after>(?:{CURRENCY}|[^\W\d_]|[%‰°*†‡+/(\[\"'])"
    r"(?:\D|(?<=/)100|(?<=[^\W\d_])[23]){0,24})?(?(open)\))"
)
TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")


def _grammar(mark: str, thousands: str) -> str:
    # Thousands come in threes, or in twos before the last three as in India.
    grouped = f"[1-9][0-9]{{0,2}}(?:[{thousands}' ][0-9]{{3}})+"
    grouped += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" * (thousands == ",")
    size = f"(?:[0-9]+|{grouped})(?:[{mark}][0-9]*)?|[{mark}][0-9]+"
    return f"[-+]?(?:(?:{size})(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))"


GRAMMARS = {notation: _grammar(*marks) for notation, marks in MARKS.items()}


class Numerals:
    """A column's texts, read as numbers.

    Arrow converts digits to floats. Whatever it can't take is removed first, and only then: padding
    and marks for missing values, units, and marks for thousands.
    """

    def __init__(self, cells: pd.Series) -> None:
        self.texts = cells if isinstance(cells.dtype, pd.StringDtype) else unmarked(cells)
        self._floats = _to_floats(self.texts)
        if self._floats is None or np.isnan(self._floats).any():
            self.texts = unmarked(self.texts)
            self._floats = _to_floats(self.texts)
        self.are_plain = self._floats is not None  # whether all are like -12.5 or 1e3
        self._units: pd.Series | None
        self.digits, self._units = (self.texts, None) if self.are_plain else _split(self.texts)
        self._values: dict[str, pd.Series] = {}

    @cached_property
    def units(self) -> pd.Series:
        """Each number's unit, which may be empty. It is missing where a text is no number."""
        return _no_units(self.texts) if self._units is None else self._units

    @property
    def have_units(self) -> bool:
        return self._units is not None and bool((self._units != "").any())

    @cached_property
    def marks(self) -> str:
        """Which of the point and the comma occur among the digits."""
        digits = as_arrow(self.digits)
        return "".join(
            mark
            for mark in ("." if self.are_plain else ".,")
            if any(pc.any(pc.match_substring(chunk, mark)).as_py() for chunk in digits.chunks)
        )

    def values(self, notation: str) -> pd.Series:
        """The numbers under one decimal mark. They are missing where a text doesn't fit it."""
        if notation not in self._values:
            values, thousands = self._floats, MARKS[notation][1]
            if values is None or thousands in self.marks:
                is_fitting = matching(self.digits, GRAMMARS[notation])
                digits = pc.if_else(is_fitting, as_arrow(self.digits), None)
                for old, new in ((thousands, ""), ("'", ""), (" ", ""), (",", ".")):
                    digits = pc.replace_substring(digits, old, new)
                values = digits.cast(pa.float64()).to_numpy()
            if self.have_units:
                values = np.where(are_percent(self.units), values / 100, values)
            self._values[notation] = pd.Series(values, self.texts.index, copy=False)
        return self._values[notation]

    def notations(self) -> list[str]:
        """The decimal marks under which every text is a number."""
        # One of the first cells mostly rules a notation out, which saves reading all under it.
        first, count = [*filter(None, as_arrow(self.digits)[:20].to_pylist())], self.texts.count()
        return [
            notation
            for notation, grammar in GRAMMARS.items()
            if all(re.fullmatch(grammar, each) for each in first)
            and self.values(notation).count() == count
        ]


def match_number(text: str) -> re.Match[str] | None:
    """The parts of a text that looks like a number."""
    return WRITTEN.fullmatch(unicodedata.normalize("NFKC", text).translate(TYPOGRAPHY))


def are_percent(units: pd.Series) -> Array:
    return np.asarray(units.str.contains("%", regex=False).to_numpy(bool, na_value=False))


def _to_floats(texts: pd.Series) -> Array | None:
    try:
        return np.asarray(as_arrow(texts).cast(pa.float64()).to_numpy())
    except pa.ArrowInvalid:
        return None


def _no_units(texts: pd.Series) -> pd.Series:
    return texts.astype(TEXT).mask(texts.notna(), "")


def _split(texts: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The signed digits and the unit of each text. Both are missing where it is no number."""
    digits, units = texts.copy(), _no_units(texts)
    if (odd := texts.notna().to_numpy() & ~matching(texts, BARE)).any():
        codes, distinct = pd.factorize(texts[odd])
        digits[odd], units[odd] = np.array([*map(_parts, distinct)], dtype=object)[codes].T
    return digits, units


def _parts(text: str) -> tuple[str | None, str | None]:
    if not (found := match_number(text)):
        return None, None
    is_negative = found["open"] or found["sign"] == "-" or found["inner"] or found["last"]
    unit = "".join(found[part] or "" for part in ("flag", "before", "after"))
    return "-" * bool(is_negative) + found["digits"], unit


def has_number_dtype(cells: pd.Series) -> bool:
    return bool(is_numeric_dtype(cells) or is_timedelta64_dtype(cells))


def floats(cells: pd.Series) -> Array:
    """Cells that are numbers already, as finite floats or NaN. A duration is seconds."""
    if is_complex_dtype(cells):
        raise SianError(f"Column {cells.name!r} holds complex numbers, which are not supported.")
    numbers = cells.dt.total_seconds() if is_timedelta64_dtype(cells) else cells
    values: Array = numbers.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(values).any():
        raise refusal(
            cells, np.isinf(values), "an infinite value. Make it a number or a missing value."
        )
    return values


def plain_numbers(cells: pd.Series) -> Array | None:
    """The cells as floats, if each is missing or is written as Python would write a number."""
    if has_number_dtype(cells):
        return floats(cells)
    numerals = Numerals(cells)
    return floats(numerals.values("point").rename(cells.name)) if numerals.are_plain else None
