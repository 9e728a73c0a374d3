"""The cells of a column as text, whatever their dtype, and which of them are missing values."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype, is_numeric_dtype

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array

TEXT = pd.StringDtype("pyarrow")
MISSING, OTHER = "(missing)", "(other)"  # the second stands for several rare labels
LONGEST_SHOWN = 80  # characters of a cell, in a message
PADDING = " \t\r\n\0\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\ufeff"
NO_LABEL = ("?", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
# These mark a missing value among numbers and dates, as does punctuation alone, such as `..`.
# Among labels, NA may be a region.
MISSING_MARKS = (
    *(mark.lower() for mark in NO_LABEL),
    *("", "\\n", "<na>", "na", "n/a", "n.a.", "nan", "nat", "none", "null", "missing", "unknown"),
)
PUNCTUATION = " .,:;!?*/_-…·†‡\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}"
# The marks that programs write for a missing value, in every column alike.
EXPORTED_MISSING = ("na", "n/a", "n.a.", "nan", "nat", "none", "null", "<na>", "\\n", ".")


class Percentage(float):
    """A number that its workbook shows with a percent sign, such as 0.12 for 12%."""


def plain(cells: pd.Series) -> pd.Series:
    """The cells without Arrow or sparse dtypes, unless integers would become floats."""
    if isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.kind not in "iub":
        return pa.array(cells).to_pandas().set_axis(cells.index).rename(cells.name)
    if cells.dtype == object and infer_dtype(cells) == "timedelta":
        return pd.to_timedelta(cells)
    return cells.sparse.to_dense() if isinstance(cells.dtype, pd.SparseDtype) else cells


def labels(cells: pd.Series) -> pd.Series:
    """Each cell as text, or missing. A value reads the same from a file as from any dtype."""
    codes, texts = _coded(cells)
    return pd.Series(texts[codes], cells.index, object, cells.name)


def label_counts(cells: pd.Series) -> Counter[str]:
    """How often each of the `labels` occurs, in the order of their first appearance."""
    codes, texts = _coded(cells)
    counts = Counter[str]()
    for text, count in zip(texts, np.bincount(codes[codes >= 0]).tolist(), strict=False):
        if text is not None:
            counts[text] += count
    return counts


def combinations_of(columns: Iterable[pd.Series], rows: int) -> Array:
    """For each row, a code from 0 up that it shares with the rows that have the same cells."""
    combined = np.zeros(rows, np.int64)
    for cells in columns:
        combined = pd.factorize(combined * (rows + 1) + _factorized(cells)[0] + 1)[0]
    return combined


def _coded(cells: pd.Series) -> tuple[Array, Array]:
    codes, values = _factorized(cells)
    return codes, np.array(
        [*_labels_of(values), None], dtype=object
    )  # a missing value's code is −1


def _factorized(cells: pd.Series) -> tuple[Array, pd.Index]:
    try:
        codes, values = pd.factorize(cells)
    except (TypeError, NotImplementedError):  # lists and dicts
        codes, values = pd.factorize(cells.astype(object).map(str, na_action="ignore"))
    return codes, values


def own_order(cells: pd.Series) -> tuple[str, ...]:
    """The labels of an ordered categorical, from first to last. Other cells have no order."""
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.ordered:
        return tuple(dict.fromkeys(filter(None, _labels_of(cells.cat.categories))))
    return ()


def _labels_of(values: pd.Index) -> Iterable[str | None]:
    # An index would hand out a float32 as a float, which makes 0.10000000149011612 of 0.1.
    return map(label, array if (array := np.asarray(values)).dtype.kind == "f" else values)


def label(value: Any) -> str | None:
    if isinstance(value, Decimal) and value.is_finite():
        value = int(value) if value == int(value) else f"{value:f}".rstrip("0")
    elif isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    text = unicodedata.normalize("NFC", str(value)).strip().strip(PADDING)
    if text.casefold() in ("true", "false"):
        return text.capitalize()
    return text or None


def folded(text: str) -> str:
    """A text in a form that ignores letter case and runs of spaces, for comparing."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def as_arrow(cells: pd.Series) -> pa.ChunkedArray:
    """The cells as Arrow's text. Those that are text already are not copied."""
    is_text = isinstance(cells.dtype, pd.StringDtype)
    texts = pa.array(cells.array if is_text else labels(cells), pa.large_string())
    return texts if isinstance(texts, pa.ChunkedArray) else pa.chunked_array([texts])


def unmarked(cells: pd.Series) -> pd.Series:
    """The cells as trimmed text, in which marks such as `?` and `n/a` are missing values."""
    texts = pd.arrays.ArrowStringArray(without_marks(as_arrow(cells)))
    return pd.Series(texts, cells.index, name=cells.name)


def without_marks(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    texts = pc.utf8_trim(texts, PADDING)
    is_mark = pc.is_in(pc.ascii_lower(texts), pa.array(MISSING_MARKS, texts.type))
    is_punctuation = pc.equal(pc.binary_length(pc.utf8_ltrim(texts, PUNCTUATION)), 0)
    return pc.if_else(pc.or_(is_mark, is_punctuation), None, texts)


def every_nth(cells: pd.Series, step: int) -> pd.Series:
    """The values of `cells.iloc[::step]`, for which Arrow would first copy all the text."""
    if step == 1 or not isinstance(cells.dtype, pd.StringDtype):
        return cells.iloc[::step]
    chunks = as_arrow(cells).chunks
    starts = np.cumsum([0, *map(len, chunks)]).tolist()
    taken = [each[-start % step :: step] for each, start in zip(chunks, starts, strict=False)]
    return pd.Series(pd.arrays.ArrowStringArray(pa.chunked_array(taken)))


def matching(texts: pd.Series, pattern: str) -> Array:
    """Which texts match a regular expression in full. A missing value matches none."""
    found = pc.match_substring_regex(as_arrow(texts), f"^(?:{pattern})$")
    return np.array(found.fill_null(False), bool)


def rows_holding(frame: pd.DataFrame, texts: Sequence[str]) -> Array:
    """Which rows have these texts as their cells, padding aside. A missing value is empty."""
    found = np.ones(len(frame), bool)
    for position, text in enumerate(texts):
        if not found.any():
            break
        cells = frame.iloc[:, position] if found.all() else frame.iloc[found, position]
        if is_numeric_dtype(cells) and not text:  # which saves turning numbers into text
            found[found] = plain(cells).isna()
        else:
            own = pc.utf8_trim(as_arrow(plain(cells)).fill_null(""), PADDING)
            found[found] = pc.equal(own, text).to_numpy()
    return found


def marks_missing(text: str) -> bool:
    return text.lower() in MISSING_MARKS or not text.strip(PUNCTUATION)


def without(marks: Sequence[str], cells: pd.Series) -> pd.Series:
    """The cells, with the user's own marks as missing values. The mark −999 also matches −999.0."""
    if not marks:
        return cells
    texts = labels(cells)
    is_missing = texts.isin([label(mark) for mark in marks])
    for mark in marks:
        with suppress(ValueError):
            value = float(mark)
            numbers = cells if is_numeric_dtype(cells) else texts.str.replace(",", ".")
            is_missing |= (pd.to_numeric(numbers, errors="coerce") == value).fillna(False)
    return cells.mask(is_missing)


def refusal(cells: pd.Series, bad: Any, complaint: str) -> SianError:
    """The error for the first of some bad cells. A file's frame is indexed by its row numbers."""
    first = cells[np.asarray(bad, dtype=bool)].iloc[:1]
    is_missing = first.isna().all() or not label(first.item())
    value = "a missing value" if is_missing else shown(first.tolist()[0])
    return SianError(f"Column {cells.name!r} holds {value} in row {first.index[0]}, {complaint}")


def shown(cell: Any) -> str:
    return text if len(text := repr(cell)) <= LONGEST_SHOWN else f"{text[:LONGEST_SHOWN]}…"


def unambiguous(label: str) -> str:
    """Quote a real label that would be taken for a missing value, or for the rare labels."""
    return f'"{label}"' if label.strip('"') in (MISSING, OTHER) else label
