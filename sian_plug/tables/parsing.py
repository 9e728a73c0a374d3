"""From a column's cells to numbers or times, in the notation that the table uses.

`1,234` and `03/04/2024` can each be read in two ways. The user's option settles it; else the rest
of the column; else the other columns; else how a model's training table was written. Or we ask.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype

from sian_plug.errors import SianError
from sian_plug.tables import dates
from sian_plug.tables.cells import plain, refusal, unmarked, without
from sian_plug.tables.kinds import kind_of
from sian_plug.tables.names import columns_of
from sian_plug.tables.numbers import MARKS, Undressed, floats, has_number_dtype, plain_numbers
from sian_plug.tables.reading import Kind, Origin, Reading

Readings = Mapping[str, pd.Series]  # a column's values under each notation

OPTIONS = {"number": "decimal", "date": "dates"}
ADVICE = "If it means a gap, name it in --missing; if the column holds labels, say so in --kind."


@dataclass(frozen=True)
class Spelling:
    """How a column of numbers or dates was written as text."""

    notation: str = ""  # the decimal mark or the order of a date, where the cells depend on it
    marks: str = ""  # which of point and comma occur in its numbers
    unit: str = ""


UNKNOWN = Spelling()


class Parser:
    """Reads the columns of one table."""

    def __init__(self, frame: pd.DataFrame, reading: Reading) -> None:
        self.frame, self.reading = frame, reading
        self.origin: Origin = frame.attrs.get("origin", Origin())
        self._shown = cache(partial(_notations_shown, frame))

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """Those that the user gave, by column."""
        return {
            name: kind
            for given, kind in self.reading.kinds.items()
            for name in columns_of(self.origin.name, given, self.frame.columns)
        }

    def cells(self, name: str) -> pd.Series:
        return without(self.reading.missing, plain(self.frame[name]))

    def read(self, name: str, kind: Kind, learnt: Spelling = UNKNOWN) -> tuple[pd.Series, Spelling]:
        """Floats for a number and datetimes for a date. Labels stay as they are."""
        if kind not in OPTIONS:
            return self.cells(name), UNKNOWN
        return (self._numbers if kind == "number" else self._dates)(self.cells(name), learnt)

    def _numbers(self, cells: pd.Series, learnt: Spelling) -> tuple[pd.Series, Spelling]:
        if has_number_dtype(cells):
            return pd.Series(floats(cells), cells.index, name=cells.name), UNKNOWN
        texts, natives = _apart(cells)
        numbers = Undressed.of(texts)
        marks = "".join(m for m in ".," if numbers.digits.str.contains(m, regex=False).any())
        values, notation = self._settle(
            texts,
            "number",
            _number_readings(numbers),
            self._decimal_hints(marks, numbers.unit(), learnt),
        )
        if (unit := numbers.unit()) is None:
            usual = numbers.units.mode()[0]
            odd = (numbers.units != usual).fillna(False)
            raise refusal(texts, odd, f"unlike its other numbers, which have {_unit(usual)}.")
        if unit and learnt.unit and unit != learnt.unit:
            raise refusal(texts, texts.notna(), f"but training's numbers had {_unit(learnt.unit)}.")
        values = values.fillna(natives).rename(cells.name)
        floats(values)  # refuses what is infinite
        return values, Spelling(notation, marks, unit)

    def _decimal_hints(self, marks: str, unit: str | None, learnt: Spelling) -> Iterator[str]:
        yield from self._others("number")
        if marks in learnt.marks:
            yield learnt.notation
        # 1.234 is a plain number, except where decimal commas are at home.
        at_home = self.origin.delimiter == ";" or learnt.notation == "comma" or unit == "€"
        if marks == "." and not at_home:
            yield "point"

    def _dates(self, cells: pd.Series, learnt: Spelling) -> tuple[pd.Series, Spelling]:
        if is_datetime64_any_dtype(cells):
            return dates.on_own_clock(cells), UNKNOWN
        texts = unmarked(cells)

        def hints() -> Iterator[str]:
            yield from self._others("date")
            yield learnt.notation

        readings = _date_readings(texts, keep_all=self.reading.dates is not None)
        times, notation = self._settle(texts, "date", readings, hints())
        return times.rename(cells.name), Spelling(notation)

    def _settle(
        self, texts: pd.Series, kind: str, readings: Readings, hints: Iterator[str]
    ) -> tuple[pd.Series, str]:
        option = OPTIONS[kind]
        given = getattr(self.reading, option)
        tried = {given: readings[given]} if given else readings
        if not (whole := _whole(texts, tried)):
            notation = max(tried, key=lambda each: tried[each].count())
            bad = texts.notna() & tried[notation].isna()
            if any(each[bad].notna().all() for each in readings.values()):
                why = f"--{option} {notation}" if given else "how the rest of it is written"
                raise refusal(texts, bad, f"which doesn't fit {why}.")
            raise refusal(texts, bad, f"which can't be read as a {kind}. {ADVICE}")
        first, *others = whole.values()
        if all(first.equals(other) for other in others):
            return first, "" if others else next(iter(whole))
        if notation := next((hint for hint in hints if hint in whole), ""):
            return whole[notation], notation
        doubt = np.any([first.notna() & (first != other) for other in others], axis=0)
        choices = " or ".join(
            f"--{option} {name} ({_shown(values[doubt].iloc[0])})" for name, values in whole.items()
        )
        raise refusal(texts, doubt, f"which is ambiguous. Settle it with {choices}.")

    def _others(self, kind: str) -> list[str]:
        """The notation that the table's columns show, if they agree on one."""
        shown = self._shown(kind)
        return list(shown) if len(shown) == 1 else []


def _notations_shown(frame: pd.DataFrame, kind: str) -> set[str]:
    shown = set()
    for _, column in frame.items():
        cells = plain(column)
        if has_number_dtype(cells) or is_datetime64_any_dtype(cells) or kind_of(cells) != kind:
            continue
        if kind == "number":
            texts = _apart(cells)[0]
            whole = _whole(texts, _number_readings(Undressed.of(texts)))
        else:
            whole = _whole(texts := unmarked(cells), _date_readings(texts))
        shown |= set(whole) if len(whole) == 1 else set()
    return shown


def _apart(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The texts, and the cells that are numbers already, on which no notation has a bearing."""
    if isinstance(cells.dtype, pd.StringDtype):
        return unmarked(cells), pd.Series(np.nan, cells.index)
    cells = cells.astype(object)
    is_native = cells.map(lambda cell: not isinstance(cell, str) and hasattr(cell, "__float__"))
    is_native = is_native.astype(bool)
    try:
        return unmarked(cells.mask(is_native)), cells.where(is_native).astype(float)
    except (TypeError, ValueError, OverflowError) as error:
        raise SianError(f"Column {cells.name!r} can't be read as numbers: {error}.") from None


def _number_readings(numbers: Undressed) -> Readings:
    return {notation: numbers.values(notation) for notation in MARKS}


def _date_readings(texts: pd.Series, keep_all: bool = False) -> Readings:
    if (numbers := plain_numbers(texts.str.replace(",", "."))) is not None and texts.count():
        return dict.fromkeys(dates.BY_ORDER, dates.from_numbers(pd.Series(numbers, texts.index)))
    readings = dates.readings(texts)
    whole = _whole(texts, readings)
    if not keep_all and any(dates.is_far_fetched(readings["ymd"], each) for each in whole.values()):
        del readings["ymd"]
    return readings


def _whole(texts: pd.Series, readings: Readings) -> Readings:
    """The readings that leave no text unread."""
    return {name: values for name, values in readings.items() if values.count() == texts.count()}


def _shown(value: float | pd.Timestamp) -> str:
    return f"{value:.15g}" if isinstance(value, float) else f"{value.day} {value:%B %Y}"


def _unit(unit: str) -> str:
    return f"the unit {unit!r}" if unit else "no unit"
