"""The cells of a column as labels, numbers or dates, whatever their dtype."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_complex_dtype, is_datetime64_any_dtype, is_numeric_dtype

from sian_plug.errors import SianError
from sian_plug.problem import Array

GAP_MARKS = ("?", "-", "na", "n/a", "#n/a", "nan", "none", "null")  # among numbers and dates only


def labels(cells: pd.Series) -> pd.Series:
    """Each cell as text, or as a gap. A value reads the same from a file as from any dtype."""
    codes, values = pd.factorize(cells.to_numpy(dtype=object))
    texts = np.array([*map(label, values), None], dtype=object)  # a gap's code is −1
    return pd.Series(texts[codes], name=cells.name, dtype=object)


def label(value: Any) -> str | None:
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    text = unicodedata.normalize("NFC", str(value)).strip()
    if text.casefold() in ("true", "false"):
        return text.capitalize()
    return text or None


def unmarked(cells: pd.Series) -> pd.Series:
    """The labels, with marks such as `?` and `n/a` as gaps."""
    texts = labels(cells)
    return texts.mask(texts.isin(text for text in texts.dropna().unique() if _is_mark(text)))


def _is_mark(text: str) -> bool:
    return text.casefold() in GAP_MARKS


def numbers(cells: pd.Series) -> Array:
    """The cells as finite floats, with NaN for gaps."""
    if is_complex_dtype(cells):
        raise SianError(f"Column {cells.name!r} holds complex numbers, which are not supported.")
    if is_numeric_dtype(cells):
        values = cells.to_numpy(dtype=float, na_value=np.nan)
    else:
        texts = unmarked(cells)
        advice = "Write numbers as 1234.5, and leave gaps empty."
        _refuse(texts, pd.to_numeric(texts, errors="coerce").isna(), "a number", advice)
        values = texts.to_numpy(dtype=float, na_value=np.nan)  # to_numeric may round the last digit
    if np.isinf(values).any():
        raise SianError(
            f"Column {cells.name!r} holds an infinite value. Make it a number or a gap."
        )
    return np.asarray(values)


def dates(cells: pd.Series) -> pd.Series:
    """The cells as times on the clock that they were written by, with NaT for gaps."""
    if is_datetime64_any_dtype(cells):
        return cells
    texts = unmarked(cells)
    local = texts.astype("string").str.replace(
        r"(:\d\d(?:\.\d+)?) ?(Z|[+-][\d:]+)$", r"\1", regex=True
    )
    times = pd.to_datetime(local, format="ISO8601", errors="coerce")
    _refuse(texts, times.isna(), "a date", "Write dates as 2024-12-31 or 2024-12-31 23:59.")
    return times


def _refuse(texts: pd.Series, unread: pd.Series, what: str, advice: str) -> None:
    if len(bad := texts[unread & texts.notna()]):
        raise SianError(
            f"Column {texts.name!r} holds {bad.iloc[0]!r}, which can't be read as {what}. {advice}"
        )
