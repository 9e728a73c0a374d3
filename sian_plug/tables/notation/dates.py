"""Dates as people write them: `2024-12-31`, `31.12.2024 23:59`, `Dec 31, 2024 11:59 PM`."""

import re

import numpy as np
import pandas as pd

from sian_plug.tables.cells import TEXT
from sian_plug.tables.notation.partial_dates import clock

WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
PART, APART = r"(?:\d{1,4}(?:st|nd|rd|th)?|[^\W\d_]{3,9})", r"(?:[-/.,] ?|\., | )"
WRITTEN = re.compile(
    rf"{WEEKDAY}(?P<first>{PART}){APART}(?P<second>{PART}){APART}(?P<third>\d{{1,4}})\.?"
    r"(?:(?:,? +|T)(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d)(?:[:.](?P<rest>\d\d(?:[.,]\d+)?))?)?"
    r"\s?(?P<half>[ap]m)? ?(?:Z|[a-z]{3,4})? ?(?:[-+][\d:]+)?)?",
    re.IGNORECASE,
)
# Wider than what is read, so that 31/02/2024 is refused and not taken for a label.
DATE_LIKE = (
    rf"(?i){WEEKDAY}(?:\d{{4}}[-/.] ?(?:\d\d?|[a-z]{{3}})[-/.] ?\d\d?"
    r"|\d\d?[-/.] ?\d\d?[-/.] ?(?:\d\d|\d{4})"
    r"|\d\d?(?:st|nd|rd|th|\.)?[-/. ][^\d\s,./-]{3,9}[.,]?[-/. ](?:\d\d|\d{4})"
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?[-/ ]\d\d?(?:st|nd|rd|th)?"
    r",?[-/ ](?:\d\d|\d{4}))\.?(?:,?[ T]+\d.*)?"
)
ISO_OFFSET = r"(:\d\d(?:\.\d+)?) ?(Z|[+-][\d:]+)$"
# The formats of the three parts. Four digits or a month's name leave no doubt.
CERTAIN = ("%Y %m %d", "%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y")
BY_ORDER = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}
LAST_SERIAL = 2_958_465  # the last day of 9999
COMPACT = 1000_01_01, 2999_12_31
UNIT = "datetime64[us]"


def readings(texts: pd.Series) -> dict[str, pd.Series]:
    """The times under each order of day, month and year, with NaT where a text doesn't fit it."""
    is_iso = texts.str.fullmatch(r"\d{4}(?:[-/.]\d\d?[-/.]\d.*|\d{4}(?:T.*)?)").fillna(False)
    local = texts.where(is_iso).str.replace(ISO_OFFSET, r"\1", regex=True)
    iso = on_own_clock(pd.to_datetime(local, format="ISO8601", errors="coerce", utc=True))
    if (rest := texts.mask(iso.notna())).isna().all():
        return dict.fromkeys(BY_ORDER, iso)

    parts = rest.astype(object).str.extract(f"^{WRITTEN.pattern}$", WRITTEN.flags).astype(TEXT)
    # 1st is 1, and September is Sep.
    first, second = (
        parts[name].str.extract(r"(\d+|\D{3})", expand=False) for name in ("first", "second")
    )
    day, since_midnight = first + " " + second + " " + parts["third"], clock(parts)

    def read(times: pd.Series, formats: tuple[str, ...]) -> pd.Series:
        for each in formats:
            found = pd.to_datetime(day.mask(times.notna()), format=each, errors="coerce")
            times = times.fillna((found + since_midnight).astype(UNIT))
        return times

    certain = read(iso, CERTAIN)
    return {order: read(certain, formats) for order, formats in BY_ORDER.items()}


def is_far_fetched(year_first: pd.Series, other: pd.Series) -> bool:
    """Whether reading 25/05/24 as 2025 scatters a column over decades, and the other does not."""
    first, second = (times.dt.year.max() - times.dt.year.min() for times in (year_first, other))
    return bool(first >= 10 and first > second)


def from_serials(values: pd.Series, from_1904: bool = False) -> pd.Series:
    """A spreadsheet's counts of days. A number that can't be one is a missing value."""
    seconds = (86_400 * values.where(values.between(0, LAST_SERIAL))).round().to_numpy()
    epoch = np.datetime64("1904-01-01" if from_1904 else "1899-12-30")
    return pd.Series(epoch + seconds.astype("timedelta64[s]"), values.index).astype(UNIT)


def from_compact(values: pd.Series) -> pd.Series:
    """Dates such as 20241231. Any other number is a missing value."""
    digits = values.where(values.between(*COMPACT) & (values % 1 == 0)).astype("Int64").astype(TEXT)
    return pd.to_datetime(digits, format="%Y%m%d", errors="coerce").astype(UNIT)


def on_own_clock(times: pd.Series) -> pd.Series:
    """Times as they were written, less any zone."""
    return times.dt.tz_localize(None).astype(UNIT)


def offsets(cells: pd.Series) -> pd.Series:
    """How far ahead of UTC each cell says that its clock is."""
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        return on_own_clock(cells) - cells.dt.tz_convert(None)
    zones = cells.astype(str).str.extract(
        r":\d\d(?:\.\d+)? ?(?:UTC|GMT)?([-+])(\d\d?):?(\d\d)?\s*$"
    )
    minutes = 60 * zones[1].astype(float).fillna(0) + zones[2].astype(float).fillna(0)
    return pd.to_timedelta(minutes.mask(zones[0] == "-", -minutes), unit="min")


def calendar(times: pd.Series) -> pd.DataFrame:
    at = times.dt
    parts = {"year": at.year, "month": at.month, "day": at.day, "weekday": at.day_of_week}
    return pd.DataFrame({**parts, "hour": at.hour + at.minute / 60}).astype(float)
