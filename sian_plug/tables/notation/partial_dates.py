"""Dates that state only some parts: a year, a quarter, a month, a week, or a time of day."""

import pandas as pd

from sian_plug.tables.cells import TEXT

# The unit of a date is the finest part that it states. That of a plain whole date is empty.
TIME, MOMENT = "time", "moment"  # a time of day alone, and a whole date with one
PERIODS = ("week", "month", "quarter", "year")
COARSENESS = (MOMENT, "", *PERIODS)
PLURALS = {TIME: "times of day", **{unit: f"{unit}s" for unit in PERIODS}}

YEAR, MONTH = r"(?:1[5-9]|2[01])\d\d", r"(?:0?[1-9]|1[0-2])"
NAMES = (
    *("jan(?:uary)?", "feb(?:ruary)?", "mar(?:ch)?", "apr(?:il)?", "may", "june?", "july?"),
    *("aug(?:ust)?", "sep(?:t|tember)?", "oct(?:ober)?", "nov(?:ember)?", "dec(?:ember)?"),
)
NAME = rf"(?:{'|'.join(NAMES)})\.?"
APART = "[-/,]? ?"
HOUR, SIXTY = r"(?:[01]?\d|2[0-3])", r"[0-5]\d"
SECONDS = rf"{SIXTY}(?:[.,]\d+)?"
DOTTED_MONTH = rf"(?:0[1-9]|1[0-2])\.{YEAR}"  # which may be a number as well
PATTERNS = {
    "month": rf"{YEAR}[-/m]{MONTH}|{MONTH}[-/]{YEAR}|{YEAR}{APART}{NAME}|{NAME}{APART}{YEAR}"
    rf"|{NAME}(?:-| ?')\d\d|{DOTTED_MONTH}",
    "week": rf"{YEAR}-?w(?:0[1-9]|[1-4]\d|5[0-3])",
    "quarter": rf"{YEAR}{APART}q[1-4]|q[1-4]{APART}{YEAR}",
    TIME: rf"(?:{HOUR}[:h]{SIXTY}(?::{SECONDS})?|24:00(?::00)?)(?:z| ?[-+]\d\d:?00| utc)?"
    rf"|{MONTH}(?:[:.]{SIXTY}){{0,2}}\s?[ap]\.?m\.?",
}
PARTIAL_LIKE = f"(?i)(?:{'|'.join(PATTERNS.values())})"  # a bare year looks like any number
DOTTED_TIME = rf"{HOUR}\.{SIXTY}\.{SECONDS}"  # which may be a date as well
DAY_OF_TIMES = pd.Timestamp("1970-01-01")
MONTHS = {name[:3]: number for number, name in enumerate(NAMES, 1)}
CENTURY_TURNS = 69  # a year of two digits lies from 1969 to 2068, as in a whole date


def units_of(texts: pd.Series) -> pd.Series:
    """What each text states: `year`, `quarter`, `month`, `week` or `time`; else nothing."""
    units = pd.Series("", texts.index, TEXT)
    for unit, pattern in {"year": r"[12]\d{3}", **PATTERNS}.items():
        is_one = texts.str.fullmatch(f"(?i)(?:{pattern})").to_numpy(bool, na_value=False)
        units = units.mask(is_one, unit)
    return units


def periods(texts: pd.Series) -> pd.Series:
    """The first day of each year, quarter, month or ISO week."""
    texts = texts.str.lower()
    year, short, quarter, name = (
        texts.str.extract(pattern, expand=False)
        for pattern in (r"(\d{4})", r"(\d\d)$", r"q(\d)", "([a-z]{3})")
    )
    month = texts.str.replace(r"\d{4}", "", regex=True).str.extract(r"(\d+)", expand=False)
    years = year.astype(float).fillna((short.astype(float) - CENTURY_TURNS) % 100 + 1969)
    months = name.map(MONTHS).astype(float).fillna(3 * quarter.astype(float) - 2)
    months = months.fillna(month.astype(float)).fillna(1)
    parts = pd.DataFrame({"year": years, "month": months, "day": 1})
    mondays = pd.to_datetime(texts.str.replace("-", "") + "1", format="%Gw%V%u", errors="coerce")
    is_week = texts.str.contains("w").fillna(False)
    return pd.to_datetime(parts, errors="coerce").mask(is_week, mondays)


def times_of_day(texts: pd.Series) -> pd.Series:
    """The times, all on one day."""
    parts = texts.str.extract(
        r"(?i)^(?P<hour>\d+)(?:[:.h](?P<minute>\d\d)(?:[:.](?P<rest>\d\d(?:[.,]\d+)?))?)?"
        r"\s?(?P<half>[ap])?"
    )
    return DAY_OF_TIMES + clock(parts) % pd.Timedelta(days=1)


def clock(parts: pd.DataFrame) -> pd.Series:
    """The time since midnight, from the texts `hour`, `minute`, `rest` and `half` (am or pm)."""
    hour, minute, seconds = (
        parts[name].str.replace(",", ".").astype(float).fillna(0)
        for name in ("hour", "minute", "rest")
    )
    is_pm = parts["half"].str.lower().str.startswith("p").fillna(False).astype(bool)
    hour = hour.where(parts["half"].isna(), hour % 12 + 12 * is_pm)
    total = (3600 * hour + 60 * minute + seconds).where((hour <= 24) & (minute < 60))
    return pd.to_timedelta(total, unit="s")
