"""A column of dates: the order of their parts, and whether they state what the model needs."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import combinations, tee

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype

from sian_plug.contract.errors import SianError, option
from sian_plug.tables.cells import refusal, unmarked
from sian_plug.tables.notation import dates
from sian_plug.tables.notation.kinds import NEARLY_ALL
from sian_plug.tables.notation.numbers import plain_numbers
from sian_plug.tables.notation.partial_dates import (
    COARSENESS,
    DOTTED_TIME,
    MOMENT,
    TIME,
    periods,
    times_of_day,
    units_of,
)
from sian_plug.tables.notation.spelling import (
    UNKNOWN,
    Readings,
    Spelling,
    advice_for_strays,
    settled,
    whole,
)
from sian_plug.tables.reading import Origin, ReadOptions

SERIAL = "serial"
WITH_CLOCK = r"(?i)\d:\d|\dT\d|\d\s?[ap]m|\d[-/.]\d+,? +\d\d?(?:\.\d\d)*$"


def read_dates(
    cells: pd.Series,
    reading: ReadOptions,
    origin: Origin,
    learnt: Spelling | None,
    hints: Iterable[str],
) -> tuple[pd.Series, Spelling]:
    """The cells as times. `learnt` is the column's spelling in training, if these are new rows."""
    hints, same_hints = tee(hints)
    if isinstance(cells.dtype, pd.StringDtype):
        # Dates repeat, so each is read once. Only a choice between a date and a time such as
        # 08.15.00, and the choice of a cell to blame, go by how often each occurs.
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        once = pd.Series(distinct, name=cells.name)
        if len(once) < len(cells) and not unmarked(once).str.fullmatch(DOTTED_TIME).any():
            with suppress(SianError):
                times, spelling = _read(once, reading, origin, learnt, same_hints)
                return times.take(codes).set_axis(cells.index), spelling
    return _read(cells, reading, origin, learnt, hints)


def _read(
    cells: pd.Series,
    reading: ReadOptions,
    origin: Origin,
    learnt: Spelling | None,
    hints: Iterable[str],
) -> tuple[pd.Series, Spelling]:
    if is_datetime64_any_dtype(cells):
        times = dates.on_own_clock(cells)
        return times, Spelling(unit=MOMENT * _has_hours(times))
    texts, trained = unmarked(cells), learnt or UNKNOWN
    numbers = plain_numbers(texts.str.replace(",", ".")) if texts.count() else None
    units = units_of(texts)
    is_serial = SERIAL in (reading.dates, trained.notation)
    if numbers is not None and (is_serial or (texts.notna() & (units == "")).any()):
        values = pd.Series(numbers, texts.index)
        times = _from_numbers(texts, values, origin, trained, is_serial)
        return times.rename(cells.name), Spelling(SERIAL if is_serial else "")

    given = reading.dates if reading.dates in dates.BY_ORDER else None
    order = trained.notation if trained.notation in dates.BY_ORDER else ""
    readings = dict(_readings(texts, units, keep_all=bool(given or order)))
    is_dotted = texts.str.fullmatch(DOTTED_TIME).to_numpy(bool, na_value=False)
    if is_dotted.any() and (units == TIME)[texts.notna() & ~is_dotted].all():
        clock = times_of_day(texts).where(texts.notna()).astype(dates.UNIT)
        is_no_date = max(map(pd.Series.count, readings.values())) < NEARLY_ALL * texts.count()
        if trained.unit == TIME if learnt else is_no_date or reading.dates == TIME:
            readings, given = {TIME: clock}, None
        elif not learnt and texts.dropna().str.endswith(".00").all():
            readings[TIME], hints = clock, ()  # whole minutes, or days of the year 2000

    times, notation = settled(texts, "date", readings, given, order, hints)
    units = units.mask(is_dotted & (notation == TIME), TIME).where(texts.notna())
    if learnt or _has_hours(times):
        units = units.mask((units == "") & texts.str.contains(WITH_CLOCK), MOMENT)
    if learnt:
        _require_as_full(texts, units, learnt.unit)
    unit = learnt.unit if learnt else _coarsest(texts, units)
    return times.rename(cells.name), Spelling(notation * (unit != TIME), unit=unit)


def orders_of(cells: pd.Series) -> list[str]:
    """The orders of day, month and year under which every cell can be read."""
    texts = unmarked(cells)
    return list(whole(texts, _readings(texts, units_of(texts))))


def date_traits(cells: pd.Series) -> tuple[list[pd.Series], list[pd.Series]]:
    """What lets one new cell affect how another is read: its traits, and its times."""
    if is_datetime64_any_dtype(cells) or cells.empty:
        return [], []
    texts = unmarked(cells.drop_duplicates())
    units = units_of(texts)
    times = list(_readings(texts, units, keep_all=True).values())
    traits = [
        *(texts.isna(), units, texts.str.fullmatch(DOTTED_TIME), texts.str.contains(WITH_CLOCK)),
        pd.to_numeric(texts.str.replace(",", "."), errors="coerce").isna(),
        *(each.isna() for each in times),
        *(one == other for one, other in combinations(times, 2)),
    ]
    return traits, times


def _readings(texts: pd.Series, units: pd.Series, keep_all: bool = False) -> Readings:
    is_whole, is_time = (units == "").to_numpy(bool), (units == TIME).to_numpy(bool)
    readings = dates.readings(texts.where(is_whole))
    for chosen, read in ((is_time, times_of_day), (~is_whole & ~is_time, periods)):
        if chosen.any():
            partial = read(texts.where(chosen)).astype(dates.UNIT)
            readings = {order: times.mask(chosen, partial) for order, times in readings.items()}
    fitting = whole(texts, readings).values()
    if not keep_all and any(dates.is_far_fetched(readings["ymd"], each) for each in fitting):
        del readings["ymd"]
    return readings


def _from_numbers(
    texts: pd.Series, values: pd.Series, origin: Origin, trained: Spelling, is_serial: bool
) -> pd.Series:
    """Dates such as 20241231, or serial numbers.

    Unless the user says so, a serial number has five digits, as from 1927 to 2173, and stands
    where training had neither an order of day and month nor times of day. So 2023 and 031123 are
    not taken for one.
    """
    may_be_serial = texts.str.fullmatch(r"[1-9]\d{4}(?:[.,]\d*)?").fillna(False)
    may_be_serial &= not trained.notation and trained.unit != TIME
    times = dates.from_serials(values.where(may_be_serial | is_serial), origin.from_1904)
    if trained.unit not in (TIME, MOMENT):
        times = times.fillna(dates.from_compact(values))
    if (bad := texts.notna() & times.isna()).any():
        advice = f"{_serial_advice()} {advice_for_strays(texts[bad])}"
        raise refusal(texts, bad, f"which can't be read as a date. {advice}")
    return times


def _has_hours(times: pd.Series) -> bool:
    return bool((times - times.dt.normalize()).nunique() > 1)


def _coarsest(texts: pd.Series, units: pd.Series) -> str:
    """The unit of a training column, whose cells are times of day or else dates."""
    is_time = (units == TIME).dropna()
    if is_time.nunique() > 1:
        odd = ((units == TIME) != is_time.mode()[0]).fillna(False)
        complaint = "but a column holds either dates or times of day."
        raise refusal(texts, odd, f"{complaint} {advice_for_strays(texts[odd])}")
    stated = set(units.dropna().unique())
    return TIME if is_time.any() else max(stated, key=COARSENESS.index, default="")


def _require_as_full(texts: pd.Series, units: pd.Series, trained: str) -> None:
    """A new date must state all that those of training did. What it lacks would be made up."""
    enough = (TIME, MOMENT) if trained == TIME else COARSENESS[: COARSENESS.index(trained) + 1]
    wanted = "the " + {TIME: "time of day", MOMENT: "day and time", "": "day"}.get(trained, trained)
    if (bad := texts.notna() & ~units.isin(enough)).any():
        advice = f" {_serial_advice()}" * bool((units[bad] == "year").all())
        raise refusal(
            texts, bad, f"but training's dates stated {wanted}. Write it in full.{advice}"
        )


def _serial_advice() -> str:
    return f"If the column holds a spreadsheet's serial numbers, give {option('dates', SERIAL)}."
