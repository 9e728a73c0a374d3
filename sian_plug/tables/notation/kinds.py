"""What kind of thing a column holds, judged by its cells and its name."""

import re
from collections.abc import Collection
from string import ascii_lowercase

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype, is_scalar

from sian_plug.contract.rows import Array
from sian_plug.tables.cells import PUNCTUATION, label_counts, labels, unmarked
from sian_plug.tables.notation.dates import DATE_LIKE, from_compact, from_serials
from sian_plug.tables.notation.decimals import Decimals
from sian_plug.tables.notation.numbers import Undressed, has_number_dtype
from sian_plug.tables.notation.partial_dates import DOTTED_MONTH, PARTIAL_LIKE
from sian_plug.tables.notation.units import CURRENCY
from sian_plug.tables.reading import Kind

FEW_LEVELS = 20
NEARLY_ALL = 0.9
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


def kind_of(cells: pd.Series, plain: Decimals | None = None) -> Kind:
    """Number, date or category, by how the cells are written. `plain` saves finding it again.

    Many different cells are numbers if most of them are, and reading them then refuses the rest.
    A few are numbers only if all are, since 3+ beside 1 and 2 is a label. Dates are judged alike.
    """
    if is_datetime64_any_dtype(cells):
        return "date"
    if is_bool_dtype(cells) or isinstance(cells.dtype, pd.CategoricalDtype):
        return "category"
    if has_number_dtype(cells):
        return "number"
    step = len(cells) // SAMPLE + 1
    if (plain := plain or Decimals.of(cells)) and _are_surely_numbers(plain, step):
        return "number"
    texts = unmarked(cells.iloc[::step]).dropna().drop_duplicates()
    if len(texts) <= FEW_LEVELS:
        texts = unmarked(cells).dropna().drop_duplicates()
    if texts.empty:
        return "category"
    are_many = len(texts) > FEW_LEVELS

    def are(pattern: str, among: pd.Series = texts) -> Array:
        return np.array(among.str.fullmatch(f"(?:{pattern})").fillna(False), bool)

    def prevail(fits: Array, is_code: Array) -> bool:
        """Beside many codes, the cells that fit are codes too, as 3101 is beside PC 17599."""
        return bool(
            fits.mean() > 0.5 and (~is_code).mean() >= NEARLY_ALL if are_many else all(fits)
        )

    is_date = are(DATE_LIKE) | are(PARTIAL_LIKE)
    # One 45:30 among them shows that the likes of 12:10 are no times of day.
    if prevail(is_date, ~is_date & are(r".*\d.*")) and not any(~is_date & are(r"\d+(?::\d\d)+")):
        return "date"
    numbers = Undressed.of(texts)
    fits = numbers.is_number()
    is_code = (are(CODE) & ~fits) | are(ORDINAL)
    if are_many:
        # Codes have no fractions, and one small word after a space is a unit or a flag.
        is_whole = pd.Series(are(r"\d+ ?[A-Za-z].*") & ~are(r"\d+ [a-z]+"), texts.index)
        endings = is_whole.groupby(numbers.units).all().loc[lambda each: each].index
        is_code |= numbers.units.isin(endings).to_numpy(bool) & _are_no_units(endings)
    else:  # 9 kg, 2- and (3) are labels, and so is a lone 0 beside * and **
        marks = sum(not each.strip(PUNCTUATION) for each in label_counts(cells))
        fits = fits & are(f"%?|{CURRENCY}", numbers.units) & ~are(r"[0-9]+-|\([0-9]+\)")
        fits &= marks <= len(texts)
    return "number" if prevail(fits, is_code) else "category"


def _are_no_units(endings: Collection[str]) -> bool:
    """Whether they are too many, the names of several streets, or letters that count seats."""
    names = {each.split()[0] for each in endings if " " in each and not each.islower()}
    letters = "".join(sorted({each.lower() for each in endings if len(each) == 1}))
    runs = "ab", *(ascii_lowercase[start : start + 3] for start in range(24))
    return len(endings) > FEW_LEVELS or len(names) > 1 or any(run in letters for run in runs)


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
