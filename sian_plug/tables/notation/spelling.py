"""How a column was written, and the choice among the ways in which its cells can be read.

`1,234` and `03/04/2024` can each be read in two ways. The user's option settles it. Without one,
new rows are read as training was, and else the rest of the column decides. A training table's other
columns come last. If nothing settles it, that is an error.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from shlex import quote

import numpy as np
import pandas as pd

from sian_plug.contract.errors import option, worded
from sian_plug.tables.cells import refusal, shown

Readings = Mapping[str, pd.Series]  # a column's values under each notation

MOST_NAMED = 4  # odd cells in a message, after the first
OPTIONS = {"number": "decimal", "date": "dates"}
NOTATIONS = {
    "point": "decimal point",
    "comma": "decimal comma",
    "dmy": "day first",
    "mdy": "month first",
    "ymd": "year first",
}


@dataclass(frozen=True)
class Spelling:
    """How a column's cells were written."""

    notation: str = ""  # the decimal mark or the order of a date, where the cells depend on it
    marks: str = ""  # which of point and comma occur in its numbers
    unit: str = ""  # of its numbers; for dates, the least that one states, such as "month"
    largest: float = 0.0  # the size of its largest number, which tells 0.12 from 12 beside 12%
    gaps: tuple[str, ...] = ()  # marks such as NA that were missing values among its labels
    units: tuple[str, ...] = ()  # all those of its numbers, if they had several


UNKNOWN = Spelling()


def settled(
    texts: pd.Series,
    kind: str,
    readings: Readings,
    given: str | None,
    trained: str = "",
    hints: Iterable[str] = (),
) -> tuple[pd.Series, str]:
    """The values, and the notation that they depend on, if any.

    Only the user's notation is tried, or else the `trained` one. `hints` break a tie.
    """
    parameter, required = OPTIONS[kind], given or trained
    tried = {required: readings[required]} if required else readings
    if not (fitting := whole(texts, tried)):
        bad = texts.notna() & max(tried.values(), key=pd.Series.count).isna()
        if (unread := bad & np.all([each.isna() for each in readings.values()], axis=0)).any():
            advice = advice_for_strays(texts[unread])
            raise refusal(texts, unread, f"which can't be read as a {kind}. {advice}")
        if given:
            raise refusal(texts, bad, f"which doesn't fit {option(parameter, given)}.")
        why = f"training ({NOTATIONS[trained]})" if trained else "how the rest of it is written"
        other = next(name for name, each in readings.items() if each[bad].notna().iloc[0])
        remedy = (
            f"Correct it or, if the whole column is written so, give {option(parameter, other)}."
        )
        raise refusal(texts, bad, f"which doesn't fit {why}. {remedy}")
    values, *rivals = fitting.values()
    if all(values.equals(each) for each in rivals):
        return values, "" if rivals else next(iter(fitting))
    if notation := next((hint for hint in hints if hint in fitting), ""):
        return fitting[notation], notation
    doubt = np.any([values.notna() & (values != each) for each in rivals], axis=0)
    choices = " or ".join(
        f"{option(parameter, name)} ({_shown(each[doubt].iloc[0], name)})"
        for name, each in fitting.items()
    )
    raise refusal(texts, doubt, f"which is ambiguous. Settle it with {choices}.")


def advice_for_strays(strays: pd.Series) -> str:
    first, *others = map(shown, strays.unique())
    more = f", and {len(others) - MOST_NAMED:,} more" * (len(others) > MOST_NAMED)
    return (
        f"Other such cells are {', '.join(others[:MOST_NAMED])}{more}. "
        * bool(others)
        + f"If {first} means a missing value, name it in {option('missing')}; "
        "if the column holds labels, "
        f"give {kind_option(strays, 'category')}; if identifiers, the kind ignored."
    )


def kind_option(cells: pd.Series, kind: str) -> str:
    return worded(f"--kind {quote(f'{cells.name}={kind}')}", f"kinds={ ({cells.name: kind})!r}")


def whole(texts: pd.Series, readings: Readings) -> Readings:
    """The readings that leave no text unread."""
    return {name: values for name, values in readings.items() if values.count() == texts.count()}


def _shown(value: float | pd.Timestamp, notation: str) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    return f"{value:%H:%M:%S}" if notation == "time" else f"{value.day} {value:%B %Y}"
