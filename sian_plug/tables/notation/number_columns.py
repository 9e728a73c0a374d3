"""A column of numbers: its decimal mark, and its unit beside that of training."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from sian_plug.contract.errors import SianError, notes, option
from sian_plug.contract.limits import REACH
from sian_plug.tables.cells import TEXT, Percentage, matching, refusal, shown
from sian_plug.tables.notation.numbers import MARKS, Numerals, are_percent, floats, has_number_dtype
from sian_plug.tables.notation.spelling import (
    UNKNOWN,
    Spelling,
    advice_for_strays,
    kind_option,
    settled,
)
from sian_plug.tables.notation.units import (
    FLAG,
    VAGUE,
    are_akin,
    are_multiplied,
    leave_no_doubt,
    scales,
    size_of,
    without_size,
)
from sian_plug.tables.reading import Origin, ReadOptions


def read_numbers(
    cells: pd.Series,
    reading: ReadOptions,
    origin: Origin,
    learnt: Spelling | None,
    hints: Iterable[str],
    is_trusted: bool = False,
) -> tuple[pd.Series, Spelling]:
    """The cells as floats, and how they were written.

    `learnt` is the column's spelling in training, if these are new rows. A column `is_trusted` if
    the user says that it holds numbers.
    """
    spelling, notation, marks = learnt or UNKNOWN, "", ""
    if has_number_dtype(cells):
        values = pd.Series(floats(cells), cells.index)
        if scales(spelling.unit):
            units = pd.Series(None, cells.index, TEXT)
            values = _in_trained_unit(cells, values, units, spelling, reading.percent)
    else:
        numerals, natives = _texts_and_numbers(cells)
        marks = numerals.marks
        hints = _decimal_hints(hints, numerals, origin, spelling)
        values, notation = _in_one_notation(numerals, reading.decimal, spelling, hints)
        values = values if natives is None else values.fillna(natives)
        if numerals.have_units or natives is not None or scales(spelling.unit):
            units = numerals.units
            if cells.dtype == object:
                units = units.mask([isinstance(cell, Percentage) for cell in cells], "%")
            units = units.mask((units == "").fillna(False) & (values == 0))  # zero needs no unit
            if learnt:
                values = _in_trained_unit(cells, values, units, learnt, reading.percent)
            else:
                values, spelling = _in_one_unit(cells, values, units, is_trusted)
    values = values.rename(cells.name)
    largest = np.nanmax(np.abs(floats(values)), initial=0)  # `floats` refuses what is infinite
    return values, replace(spelling, notation=notation, marks=marks, largest=float(largest))


def notations_of(cells: pd.Series) -> list[str]:
    """The decimal marks under which every cell can be read."""
    return _texts_and_numbers(cells)[0].notations()


def number_traits(cells: pd.Series) -> tuple[list[pd.Series], list[pd.Series]]:
    """What lets one new cell affect how another is read: its traits, and any percentages."""
    if has_number_dtype(cells):
        return [], []
    numerals = _texts_and_numbers(cells)[0]
    point, comma = map(numerals.values, MARKS)
    traits = [numerals.texts.isna(), point.isna(), comma.isna(), point == comma, point == 0]
    traits += [numerals.digits.str.contains(mark, regex=False) for mark in numerals.marks]
    if not numerals.have_units:
        return traits, []
    is_percent = are_percent(numerals.units)
    return [*traits, numerals.units], [point[is_percent], comma[is_percent]]


def _in_one_notation(
    numerals: Numerals, given: str | None, learnt: Spelling, hints: Iterable[str]
) -> tuple[pd.Series, str]:
    fitting = numerals.notations()
    trained = learnt.notation if _training_decides(numerals, fitting, learnt) else ""
    # A notation that doesn't fit is read only to word the error.
    is_fine = bool(fitting) and (given or trained) in ("", *fitting)
    readings = {each: numerals.values(each) for each in (fitting if is_fine else MARKS)}
    return settled(numerals.texts, "number", readings, given, trained, hints)


def _training_decides(numerals: Numerals, fitting: list[str], learnt: Spelling) -> bool:
    """Whether new cells must be read in the notation of training.

    A cell such as 2.5 shows its own notation. The column may be read in that one, unless this
    changes the value of a cell that has only marks which training used.
    """
    if not learnt.notation or not fitting:
        return bool(learnt.notation)
    others = [numerals.values(each) for each in fitting if each != learnt.notation]
    if not others:
        return False
    trained = numerals.values(learnt.notation)
    unseen = "".join(mark for mark in ".," if learnt.marks and mark not in learnt.marks)
    if unseen and unseen in numerals.marks:
        trained = trained.mask(matching(numerals.digits, f".*[{unseen}].*"))
    return any((trained.notna() & (each != trained)).any() for each in others)


def _decimal_hints(
    hints: Iterable[str], numerals: Numerals, origin: Origin, learnt: Spelling
) -> Iterator[str]:
    yield from hints
    # 1.234 is a plain number, except where decimal commas are usual.
    are_commas_usual = origin.delimiter == ";" or learnt.notation == "comma"
    if numerals.marks == "." and not are_commas_usual and not (numerals.units == "€").any():
        yield "point"


def _in_one_unit(
    cells: pd.Series, values: pd.Series, units: pd.Series, is_trusted: bool
) -> tuple[pd.Series, Spelling]:
    """A training column's values. `units` is missing where a cell was a number."""
    is_percent = units.str.contains("%", regex=False).dropna()
    if not is_percent.any():  # a spreadsheet stores 12% as 0.12, but 12k as 12000
        units = units.mask(units.isna() & values.notna() & (values != 0), "")
    every = units.value_counts().index.tolist()
    usual = next(filter(None, every), "")
    is_clear = leave_no_doubt(every, {*units[values % 1 > 0].dropna().unique()})
    if are_multiplied(every):
        values, usual = _multiplied(values, units), without_size(usual)
    if not is_clear:
        odd = (units != every[0]).fillna(False).to_numpy(bool)
        vague = units.isin(VAGUE).to_numpy(bool) & are_multiplied(every)
        telling = vague if vague.any() else odd
        reads = f"{shown(cells[telling].tolist()[0])} as {values[telling].iloc[0]:.15g}"
        if is_percent.nunique() > 1 or not is_trusted:
            unlike = f"unlike its other numbers, which have {_named(every[0])}."
            trust = f" To read {reads}, give {kind_option(cells, 'number')}."
            advice = f"{advice_for_strays(cells[odd])}{trust * (is_percent.nunique() < 2)}"
            raise refusal(cells, odd, f"{unlike} {advice}")
        found = f"Column {cells.name!r} has several units or flags."
        notes.warning(f"{found} It reads {reads}.", extra={"kept": found})
        usual = usual if are_multiplied(every) else every[0]
    return values, Spelling(unit=usual, units=tuple(sorted(every)) * (len(every) > 1))


def _multiplied(values: pd.Series, units: pd.Series) -> pd.Series:
    sizes = {unit: size_of(unit) for unit in units.dropna().unique()}
    return values * units.map(sizes).to_numpy(float, na_value=1)


def _in_trained_unit(
    cells: pd.Series, values: pd.Series, units: pd.Series, learnt: Spelling, percent: str | None
) -> pd.Series:
    """New values on the scale of training. `units` is missing where a cell was a number.

    A unit such as kg may be left off or added. One that scales, such as % or k, may not.
    """
    is_bare = (units == "").to_numpy(bool, na_value=False)
    is_percent = are_percent(units)
    is_native = (units.isna() & values.notna()).to_numpy()
    if percent and "%" in learnt.unit:
        values = values.mask(is_bare | is_native, values / (100 if percent == "points" else 1))
    elif scales(learnt.unit):
        # A spreadsheet stores 12% as 0.12, so a number that is no text counts as it stands.
        is_vast = is_native & (values.abs() > (1 + REACH) * learnt.largest)
        _refuse_unit(cells, is_bare | is_vast, learnt, "%" in learnt.unit)
    trained = {*learnt.units} or {learnt.unit}
    new, is_multiplied = {*units.dropna().unique()}, are_multiplied(trained)

    def fits(unit: str) -> bool:
        if trained == {""}:
            return leave_no_doubt(new) and size_of(unit) == 1 and not FLAG.search(unit)
        return are_akin({unit, *trained}) and (
            is_multiplied or size_of(unit) == size_of(learnt.unit)
        )

    clashing = [unit for unit in new - {"", *trained} if not fits(unit)]
    _refuse_unit(cells, units.isin(clashing), learnt, False)
    if trained == {""} and is_percent.any():
        were_fractions = learnt.largest <= 1 < 100 * values[is_percent].abs().max()
        _refuse_unit(cells, is_percent & (not percent and not were_fractions), learnt, True)
        return values.mask(is_percent, values * 100) if percent == "points" else values
    return _multiplied(values, units) if is_multiplied else values


def _refuse_unit(cells: pd.Series, bad: pd.Series, learnt: Spelling, is_percent: bool) -> None:
    if bad.any():
        advice = "Write it as they were."
        if is_percent:
            advice = (
                f"Give {option('percent', 'points')} if 12 means 12% there, or "
                f"{option('percent', 'fraction')} if 0.12 means 12%."
            )
        raise refusal(cells, bad, f"but training's numbers had {_named(learnt.unit)}. {advice}")


def _named(unit: str) -> str:
    return f"the unit {unit!r}" if unit else "no unit"


def _texts_and_numbers(cells: pd.Series) -> tuple[Numerals, pd.Series | None]:
    """The texts, and any cells that are numbers already and so need no notation."""
    if isinstance(cells.dtype, pd.StringDtype):
        return Numerals(cells), None
    cells = cells.astype(object)
    is_native = cells.map(lambda cell: not isinstance(cell, str) and hasattr(cell, "__float__"))
    is_native = is_native.astype(bool)
    try:
        return Numerals(cells.mask(is_native)), cells.where(is_native).astype(float)
    except (TypeError, ValueError, OverflowError) as error:
        raise SianError(f"Column {cells.name!r} can't be read as numbers: {error}.") from None
