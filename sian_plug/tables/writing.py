"""Tables as CSV in which no text can become a spreadsheet formula."""

import re
from typing import Any

import pandas as pd

FORMULA = re.compile(r"\s*[-+=@\uff0b\uff0d\uff1d\uff20]|[\t\r\n]")  # full-width forms count too
SIGNED_NUMBER = re.compile(r"[-+](?:\d+\.?\d*|\.\d+)")


def as_csv(frame: pd.DataFrame) -> str:
    texts = frame.select_dtypes(exclude=["number", "bool"]).columns
    safe = frame.copy()
    for name in texts:
        safe[name] = frame[name].map(_inert)
    return str(safe.rename(columns=_inert).to_csv(index=False, lineterminator="\n"))


def _inert(value: Any) -> Any:
    is_live = isinstance(value, str) and FORMULA.match(value) and not SIGNED_NUMBER.fullmatch(value)
    return f"'{value}" if is_live else value
