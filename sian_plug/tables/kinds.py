"""What kind of thing a column holds, judged by its cells and its name."""

import re

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype, is_scalar

from sian_plug.contract.rows import Array
from sian_plug.tables.cells import TEXT, label_counts, labels, unmarked
from sian_plug.tables.dates import DATE_LIKE, from_compact, from_serials
from sian_plug.tables.decimals import Decimals
from sian_plug.tables.numbers import Undressed, has_number_dtype, is_currency
from sian_plug.tables.partial_dates import DOTTED_MONTH, PARTIAL_LIKE
from sian_plug.tables.reading import Kind

FEW_LEVELS = 20
NEARLY_ALL = 0.9
FEW_STRAYS = 3  # different words among numbers
MANY_CODES = 200  # more different numbers than this are no codes, however many gaps they have
SAMPLE = 5000  # cells
FEWEST_NUMBERED = 5  # rows, for counting up to mean a row number
NUMBERS_ROWS = "it only numbers the rows"

# Words in a column's name.
IDENTIFIER = {"id", "uid", "uuid", "guid", "rowid", "unnamed"}
SOMEONE = {"subject", "patient", "person", "participant", "respondent", "household", "customer"}
DATE = {"date", "datetime", "datum", "fecha", "timestamp"}
TIME = {"t", "time", "year", "quarter", "month", "week", "day", "hour", "minute", "second", "age"}
LIKELY_YEARS = 1970, 2100  # a count of days since 1970 or 1960 would come out earlier


def kind_of(cells: pd.Series, plain: Decimals | None = None) -> Kind:
    """Number, date or category, by how the cells are written. `plain` saves finding it again."""
    if is_datetime64_any_dtype(cells):
        return "date"
    if is_bool_dtype(cells) or isinstance(cells.dtype, pd.CategoricalDtype):
        return "category"
    if has_number_dtype(cells):
        return "number"
    step = len(cells) // SAMPLE + 1
    if (plain := plain or Decimals.of(cells)) and _are_surely_numbers(plain, step):
        return "number"
    counts = unmarked(cells.iloc[::step]).value_counts()
    if len(counts) <= FEW_LEVELS:
        counts = unmarked(cells).value_counts()
    if counts.empty:
        return "category"
    texts, are_many = pd.Series(counts.index, dtype=TEXT), len(counts) > FEW_LEVELS

    def nearly_all(fits: Array) -> bool:
        # A word among many different numbers is a typing error, but 3+ beside 1 and 2 is a label.
        share = np.average(fits, weights=counts.to_numpy(float))
        has_few_strays = sum(~fits) <= FEW_STRAYS and (share >= 0.5 or len(counts) > MANY_CODES)
        return bool(fits.all() or (are_many and (share >= NEARLY_ALL or has_few_strays)))

    is_date = (texts.str.fullmatch(DATE_LIKE) | texts.str.fullmatch(PARTIAL_LIKE)).to_numpy(bool)
    # One 45:30 among them shows that the likes of 12:10 are no times of day.
    if nearly_all(is_date) and not texts[~is_date].str.fullmatch(r"\d+(?::\d\d)+").any():
        return "date"
    numbers = Undressed.of(texts)
    units = set(numbers.units.dropna().unique())
    signs = {unit for unit in units if unit in ("", "%") or is_currency(unit)}
    # Among few values, 9th, 2- and (3) are labels. So are 1A and 1B among any number.
    taken = units if are_many and len(units) == 1 else signs
    fits = numbers.is_number() & numbers.units.isin(taken).to_numpy(bool)
    if not are_many:
        fits &= ~texts.str.fullmatch(r"[0-9]+-|\([0-9]+\)").to_numpy(bool)
    return "number" if nearly_all(fits) else "category"


def _are_surely_numbers(plain: Decimals, step: int) -> bool:
    """Whether there are any, and none that `kind_of` looks at may be a month, as 10.2020 may."""
    values = plain.values
    if np.count_nonzero(~np.isnan(pd.unique(values[::step]))) <= FEW_LEVELS:
        step = 1
    if np.isnan(values[::step]).all():
        return False
    suspects = np.zeros(len(values), bool)
    suspects[::step] = plain.has_point and (values[::step] > 1) & (values[::step] < 13)
    return not (suspects.any() and plain.has(DOTTED_MONTH, suspects))


def is_serial_date(numbers: pd.Series) -> bool:
    """Whether a column of numbers holds dates that lost their format, unlike `sales_to_date`."""
    words = words_of(numbers)
    if not DATE & words or "to" in words or (values := numbers.dropna()).empty:
        return False
    years = from_serials(values).fillna(from_compact(values)).dt.year
    return bool(years.between(*LIKELY_YEARS).all())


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
