"""SQL that reads a table's columns as `predict` does, and encodes them as features."""

import string
import unicodedata
from collections.abc import Iterable

from sian_plug.export.inputs import Input, numbers_among
from sian_plug.export.sql.steps import Steps
from sian_plug.export.sql.syntax import Sql, case, double, joined, literal, literals
from sian_plug.tables.cells import MISSING_MARKS, PADDING, PUNCTUATION, folded
from sian_plug.tables.notation.levels import spellings_of, value_of
from sian_plug.tables.notation.spelling import Spelling

TWO = "[0-9][0-9]"
YEAR, MONTH, DAY, CLOCK = TWO * 2, f"{TWO * 2}-{TWO}", f"{TWO * 2}-{TWO}-{TWO}", f"{TWO}:{TWO}"
ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
MISSING_CODE = -1  # of a mark for a missing value; NULL would let the looser matches be tried


class Reader:
    def __init__(self, steps: Steps) -> None:
        self._add, self._source, self._dialect = steps.add, steps.source, steps.dialect
        # A query can't refuse a row as `predict` does, so a row that fails one of these gets NULL.
        self.checks: list[Sql] = []

    def feature(self, key: str, feature: Input) -> Sql:
        """Return the encoded feature's column. A missing value is NULL, unless it has a fill."""
        column, fill = feature.column, feature.fill
        if column.levels:
            value = self._code(key, feature)
        elif feature.part:
            value = self._date_part(key, feature, feature.part)
        else:
            value = self.number(key, column.name, feature.missing_marks, column.spelling)
        if fill is not None:
            value = f"COALESCE({value}, {literal(int(fill) if column.levels else float(fill))})"
        return self._add("features", f"x_{key}", value)

    def number(self, key: str, name: str, marks: Iterable[str], spelling: Spelling | None) -> Sql:
        add, dialect = self._add, self._dialect
        cell, text = add("cells", f"cell_{key}", self._source(name)), self._text(key, name)
        is_missing = self._is_missing(text, marks)
        number = case([(is_missing, "NULL")], dialect.number(cell, text))
        number = add("forms", f"number_{key}", number)
        if dialect.casts_anything:
            is_read = case([(dialect.is_number(cell), "TRUE")], is_missing)
            self.checks.append(add("forms", f"is_read_{key}", is_read))
        if spelling and spelling.notation == "comma":  # a cast would misread the text 7.804
            has_point = f"{dialect.is_text(cell)} AND {dialect.matches(text, '*.*')}"
            is_plain = case([(has_point, is_missing)], "TRUE")
            self.checks.append(add("forms", f"is_plain_{key}", is_plain))
        numbers = literals(numbers_among(marks))
        return case([(f"{number} IN ({numbers})", "NULL")], number) if numbers else number

    def _text(self, key: str, name: str) -> Sql:
        padded = self._add("cells", f"padded_{key}", self._dialect.text(self._source(name)))
        trimmed = self._dialect.trimmed(padded, PADDING.replace("\0", ""))
        return self._add("texts", f"text_{key}", trimmed)

    def _is_missing(self, text: Sql, marks: Iterable[str]) -> Sql:
        every = {*MISSING_MARKS, "-nan", *(form for each in marks for form in _lowered(each))}
        is_mark = self._dialect.is_among(f"LOWER(COALESCE({text}, ''))", sorted(every))
        return f"({is_mark} OR {self._dialect.trimmed(text, PUNCTUATION)} = '')"

    def _code(self, key: str, feature: Input) -> Sql:
        """Match a label exactly, or else without its case, spaces and final stop, or by value."""
        dialect, known = self._dialect, feature.column.labels
        text, labels = self._text(key, feature.column.name), [*known]
        stem = case([(dialect.matches(text, "*."), f"SUBSTR({text}, 1, LENGTH({text}) - 1)")], text)
        form = self._add("forms", f"form_{key}", dialect.single_spaced(f"LOWER({stem})"))
        words: dict[str, int] = {}
        numbers: dict[float, int] = {}
        for spelling, index in spellings_of(labels).items():
            code = known[labels[index]]
            if (value := value_of(spelling)) is None:
                words |= dict.fromkeys(_variants(spelling, labels[index]), code)
            else:  # SQLite's text of a float has 15 digits
                numbers = {float(f"{value:.15g}"): code} | numbers | {value: code}
        dotted = f"REPLACE({form}, ',', '.')"
        may_be_thousands = dialect.matches(form, "*[1-9]*,[0-9][0-9][0-9]")
        number = case([(may_be_thousands, "NULL"), (dialect.is_number(dotted), double(dotted))])
        exact = known | dict.fromkeys(feature.missing_marks, MISSING_CODE)
        codes = dialect.code(text, exact), dialect.code(form, words), dialect.code(number, numbers)
        return f"NULLIF(COALESCE({', '.join(codes)}), {MISSING_CODE})"

    def _date_part(self, key: str, feature: Input, part: str) -> Sql:
        text, take = self._text(key, feature.column.name), self._dialect.date_part
        is_missing = self._is_missing(text, feature.missing_marks)
        forms = case([(is_missing, "NULL"), *self._moments(text, part)])
        moment = self._add("forms", f"moment_{key}", forms)
        is_read = case([(f"{take('year', moment)} IS NULL", is_missing)], "TRUE")
        self.checks.append(self._add("features", f"is_read_{key}", is_read))
        if part == "weekday":
            return double(f"({take('dow', moment)} + 6) % 7")
        if part not in ("hour", "time"):
            return double(take(part, moment))
        units = {"hour": 1, "minute": 60} | ({"second": 3600} if part == "time" else {})
        return joined("+", [f"{double(take(unit, moment))} / {n}" for unit, n in units.items()])

    def _moments(self, text: Sql, part: str) -> list[tuple[Sql, Sql]]:
        """For each form of text that states the part, return its test and its ISO moment.

        Cutting the text short drops its time zone, as `predict` does.
        """
        matches = self._dialect.matches

        def on_24_hours(start: str) -> Sql:
            return f"NOT {matches(text, '*[AaPp][Mm]*')} AND {matches(text, f'{start}*')}"

        if part == "time":
            return [
                (on_24_hours(day + clock), f"'2000-01-01 ' || SUBSTR({text}, {start}, {length})")
                for day, start in ((f"{DAY}[ T]", 12), ("", 1))
                for clock, length in ((f"{CLOCK}:{TWO}", 8), (CLOCK, 5))
            ]
        forms = [
            (on_24_hours(f"{DAY}[ T]{CLOCK}"), f"SUBSTR({text}, 1, 16)"),
            (matches(text, DAY), text),
            (matches(text, MONTH), f"{text} || '-01'"),
            (matches(text, YEAR), f"{text} || '-01-01'"),
        ]
        return forms[: {"hour": 1, "day": 2, "weekday": 2, "month": 3, "year": 4}[part]]


def _lowered(text: str) -> set[str]:
    """Return what LOWER may make of a text. Only in DuckDB does it change more than A to Z."""
    return {text.lower(), text.translate(ASCII_LOWER)}


def _variants(spelling: str, level: str) -> list[str]:
    """Return the forms that a label takes in its usual letter cases."""
    stem = " ".join(level.split()).removesuffix(".")
    cases = str, str.upper, str.title, str.capitalize
    cased = {change(text) for text in (spelling, stem) for change in cases}
    texts = {unicodedata.normalize(form, text) for text in cased for form in ("NFC", "NFD")}
    lowered = {each for text in texts for each in _lowered(text)}
    return sorted(each for each in lowered if folded(each) == spelling)
