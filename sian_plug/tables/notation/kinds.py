"""What kind of thing a column holds, judged by its cells and its name."""

import re
from collections.abc import Collection
from string import ascii_lowercase

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype, is_scalar

from sian_plug.contract.rows import Array
from sian_plug.tables.cells import (
    PUNCTUATION,
    as_arrow,
    every_nth,
    label,
    label_counts,
    labels,
    matching,
    without_marks,
)
from sian_plug.tables.notation.dates import DATE_LIKE, from_compact, from_serials
from sian_plug.tables.notation.numbers import Numerals, has_number_dtype
from sian_plug.tables.notation.partial_dates import DOTTED_MONTH, PARTIAL_LIKE
from sian_plug.tables.notation.units import CURRENCY
from sian_plug.tables.reading import Kind

FEW_LEVELS = 20
NEARLY_ALL = 0.9
ANY_DATE = f"(?:{DATE_LIKE})|(?:{PARTIAL_LIKE})"
CODE = r"[A-Za-z].*\d.*"  # E11, store 12
ORDINAL = r"\d+(?:(?i:st|nd|rd|th)\b|\. [A-Z]).*"  # 1st, 1. Bezirk
SAMPLE = 5000  # cells
FEWEST_NUMBERED = 5  # rows, for counting up to mean a row number
NUMBERS_ROWS = "it only numbers the rows"

# Words in a column's name.
IDENTIFIER = {"id", "uid", "uuid", "guid", "rowid", "unnamed"}
SOMEONE = {"subject", "patient", "person", "participant", "respondent", "household", "customer"}
DATE = {"date", "datetime", "datum", "fecha", "timestamp"}
TIME = {"t", "time", "year", "quarter", "month", "week", "day", "hour", "minute", "second", "age"}
LIKELY_YEARS = 1970, 2100  # a count of days since 1970 or 1960 would come out earlier
RECENT_SERIALS = 32_874, 54_789  # from 1990 to 2050


def kind_of(cells: pd.Series) -> Kind:
    """Whether a column holds numbers, dates or categories, judged by how its cells are written."""
    if is_datetime64_any_dtype(cells):
        return "date"
    if is_bool_dtype(cells) or isinstance(cells.dtype, pd.CategoricalDtype):
        return "category"
    if has_number_dtype(cells):
        return "number"
    step = len(cells) // SAMPLE + 1
    texts, punctuation = _distinct(every_nth(cells, step))
    if len(texts) <= FEW_LEVELS and step > 1:
        texts, punctuation = _distinct(cells)
    if texts.empty:
        return "category"
    numerals = Numerals(texts)
    if _are_dates(numerals):
        return "date"
    # A lone 0 beside * and ** is a label.
    is_grade = len(texts) <= FEW_LEVELS and punctuation > len(texts)
    return "number" if not is_grade and _are_numbers(numerals) else "category"


def _distinct(cells: pd.Series) -> tuple[pd.Series, int]:
    """The different texts that are no missing values, and how many others are only punctuation."""
    every = as_arrow(cells).unique().drop_null()
    texts = without_marks(every)
    marks = set(filter(None, map(label, every.filter(texts.is_null()).to_pylist())))
    distinct = pd.Series(pd.arrays.ArrowStringArray(texts.drop_null().unique()))
    return distinct, sum(not each.strip(PUNCTUATION) for each in marks)


def _prevail(fits: Array, is_code: Array) -> bool:
    """Whether the texts that fit a kind make it the column's.

    Of a few texts all must fit, since 3+ beside 1 and 2 is a label. Of many, most must, and reading
    then refuses the rest. But beside many codes they are codes too, as 3101 is beside PC 17599.
    """
    if len(fits) <= FEW_LEVELS:
        return bool(fits.all())
    return bool(fits.mean() > 0.5 and (~is_code).mean() >= NEARLY_ALL)


def _are_dates(numerals: Numerals) -> bool:
    texts = numerals.texts
    # Among plain numbers, only the likes of 10.2020 may be dates.
    is_date = matching(texts, DOTTED_MONTH if numerals.are_plain else ANY_DATE)
    if not is_date.any():
        return False
    # One 45:30 among them shows that the likes of 12:10 are no times of day.
    is_duration = ~is_date & matching(texts, r"\d+(?::\d\d)+")
    return _prevail(is_date, ~is_date & matching(texts, r".*\d.*")) and not is_duration.any()


def _are_numbers(numerals: Numerals) -> bool:
    if numerals.are_plain:
        return True
    texts, units = numerals.texts, numerals.units
    fits = np.asarray(numerals.values("point").notna() | numerals.values("comma").notna())
    is_code = (matching(texts, CODE) & ~fits) | matching(texts, ORDINAL)
    if len(texts) > FEW_LEVELS:
        # Codes have no fractions, and one small word after a space is a unit or a flag.
        is_whole = matching(texts, r"\d+ ?[A-Za-z].*") & ~matching(texts, r"\d+ [a-z]+")
        is_ending = pd.Series(is_whole, texts.index).groupby(units).all()
        if _are_no_units(endings := is_ending.index[is_ending]):
            is_code |= units.isin(endings).to_numpy(bool)
    else:  # among a few, 9 kg, 2- and (3) are labels
        fits = fits & matching(units, f"%?|{CURRENCY}") & ~matching(texts, r"[0-9]+-|\([0-9]+\)")
    return _prevail(fits, is_code)


def _are_no_units(endings: Collection[str]) -> bool:
    """Whether they are too many, the names of several streets, or letters that count seats."""
    names = {each.split()[0] for each in endings if " " in each and not each.islower()}
    letters = "".join(sorted({each.lower() for each in endings if len(each) == 1}))
    runs = "ab", *(ascii_lowercase[start : start + 3] for start in range(24))
    return len(endings) > FEW_LEVELS or len(names) > 1 or any(run in letters for run in runs)


def is_serial_date(numbers: pd.Series) -> bool:
    """Whether a column of numbers holds dates that lost their format, unlike `sales_to_date`."""
    words = words_of(numbers)
    if not DATE & words or "to" in words or (values := numbers.dropna()).empty:
        return False
    years = from_serials(values).fillna(from_compact(values)).dt.year
    return bool(years.between(*LIKELY_YEARS).all())


def may_be_serial_date(numbers: pd.Series) -> bool:
    """Whether they all lie in the narrow range of recent dates, as few other quantities do."""
    first, last = RECENT_SERIALS
    return bool(first <= numbers.min() < numbers.max() <= last)


def why_numbers_say_nothing(numbers: pd.Series) -> str | None:
    values, words = numbers.to_numpy(), words_of(numbers)
    values = values[~np.isnan(values)]
    if len(values) < FEWEST_NUMBERED or (values != np.floor(values)).any():
        return None
    if counts_up(values, words):
        return NUMBERS_ROWS
    if IDENTIFIER & words and len(np.unique(values)) > _most_labels(len(values), len(values) - 1):
        return "it is an identifier"
    return None


def names_someone(cells: pd.Series) -> bool:
    """Whether a column's name is that of an identifier, such as `shop_id` or `Patient`."""
    words = words_of(cells) - {"no", "number", "code"}
    return bool(IDENTIFIER & words or (words and words <= SOMEONE))


def counts_up(values: Array, words: set[str]) -> bool:
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all() and not TIME & words)


def why_labels_say_nothing(cells: pd.Series, counts: Array | None = None) -> str | None:
    """`counts` says how many rows each cell stands for."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return None
    if cells.dtype == object and not cells.map(_is_single).all():
        return "its cells hold lists or other collections"
    found = label_counts(cells if counts is None else cells[counts > 0])
    rows = found.total() if counts is None else counts[labels(cells).notna()].sum()
    if len(found) > _most_labels(rows):
        return "most of its values differ, as identifiers and free text do"
    return None


def _most_labels(cells: int, few: int = FEW_LEVELS) -> float:
    return max(min(few, FEW_LEVELS), cells / 2)


def _is_single(value: object) -> bool:
    return bool(is_scalar(value) or not isinstance(value, list | dict | set | np.ndarray))


def words_of(cells: pd.Series) -> set[str]:
    """The words of a column's name, such as `order_date`, `Order Date` or `OrderDate`."""
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(cells.name))}
