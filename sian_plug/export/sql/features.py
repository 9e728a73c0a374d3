"""SQL that reads a table's columns as `predict` does, and encodes them as features."""

import string
import unicodedata
from collections.abc import Iterable

from sqlglot import exp

from sian_plug.export.inputs import Input, numbers_among
from sian_plug.export.sql.dialects import Dialect
from sian_plug.export.sql.nodes import Node, among, binary, call, case, cast, is_null, joined
from sian_plug.export.sql.steps import Steps
from sian_plug.tables.cells import MISSING_MARKS, PADDING, PUNCTUATION, folded
from sian_plug.tables.notation.levels import spellings_of, value_of
from sian_plug.tables.notation.spelling import Spelling

TWO = "[0-9][0-9]"
YEAR, MONTH, DAY, CLOCK = TWO * 2, f"{TWO * 2}-{TWO}", f"{TWO * 2}-{TWO}-{TWO}", f"{TWO}:{TWO}"
ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
GAP = -1  # the code of a mark for a gap, until no other reading can be tried


class Reader:
    def __init__(self, steps: Steps) -> None:
        self._steps, self._dialect = steps, steps.dialect
        # A query can't refuse a row as `predict` does, so a row that fails one of these gets NULL.
        self.checks: list[Node] = []

    def feature(self, key: str, feature: Input) -> Node:
        """The column with the encoded feature. A gap is NULL, unless it has a fill."""
        if feature.column.levels:
            value = self._code(key, feature)
        elif feature.part:
            value = self._date_part(key, feature)
        else:
            value = self.number(key, feature.column.name, feature.gaps, feature.column.spelling)
        if feature.fill is not None:
            fill = int(feature.fill) if feature.column.levels else float(feature.fill)
            value = call("COALESCE", value, fill)
        return self._steps.add("features", f"x_{key}", value)

    def number(self, key: str, name: str, gaps: Iterable[str], spelling: Spelling | None) -> Node:
        add = self._steps.add
        cell = add("cells", f"cell_{key}", self._steps.source(name))
        text = self._text(key, name)
        is_gap = self._is_gap(text, gaps)
        number = case([(is_gap, None)], self._dialect.number(cell, text))
        number = add("forms", f"number_{key}", number)
        if self._dialect.casts_anything:
            is_number = self._dialect.is_number(cell)
            self.checks.append(add("forms", f"is_read_{key}", case([(is_number, True)], is_gap)))
        if spelling and spelling.notation == "comma":  # a cast would misread the text 7.804
            has_point = self._dialect.matches(text, "*.*")
            is_misread = joined(exp.And, [self._dialect.is_text(cell), has_point])
            self.checks.append(add("forms", f"is_plain_{key}", case([(is_misread, is_gap)], True)))
        marks = list(numbers_among(gaps))
        return case([(among(number, marks), None)], number) if marks else number

    def _text(self, key: str, name: str) -> Node:
        add, dialect = self._steps.add, self._dialect
        text = add("cells", f"padded_{key}", dialect.text(self._steps.source(name)))
        return add("texts", f"text_{key}", dialect.trimmed(text, PADDING.replace("\0", "")))

    def _is_gap(self, text: Node, gaps: Iterable[str]) -> Node:
        marks = sorted(
            {*MISSING_MARKS, "-nan", *(form for each in gaps for form in _lowered(each))}
        )
        is_mark = self._dialect.among(call("LOWER", call("COALESCE", text, "")), marks)
        is_punctuation = binary(exp.EQ, self._dialect.trimmed(text, PUNCTUATION), "")
        return joined(exp.Or, [is_mark, is_punctuation])

    def _code(self, key: str, feature: Input) -> Node:
        """As `codes_of`: the level of that very label, or else the only one of its loose form."""
        dialect, known = self._dialect, feature.column.labels
        text = self._text(key, feature.column.name)
        form = dialect.single_spaced(call("LOWER", _without_full_stop(text, dialect)))
        form = self._steps.add("forms", f"form_{key}", form)
        exact, labels = known | dict.fromkeys(feature.gaps, GAP), [*known]
        words: dict[str, int] = {}
        numbers: dict[float, int] = {}
        for spelling, index in spellings_of(labels).items():
            code = known[labels[index]]
            if (value := value_of(spelling)) is None:
                words |= dict.fromkeys(_variants(spelling, labels[index]), code)
            else:  # SQLite's text of a float has 15 digits
                numbers = {float(f"{value:.15g}"): code} | numbers | {value: code}
        codes = dialect.code(text, exact), dialect.code(form, words)
        by_value = dialect.code(_value_of(form, dialect), numbers)
        return call("NULLIF", call("COALESCE", *codes, by_value), GAP)

    def _date_part(self, key: str, feature: Input) -> Node:
        add, matches = self._steps.add, self._dialect.matches
        text = self._text(key, feature.column.name)
        is_gap = self._is_gap(text, feature.gaps)
        # Cutting the text short drops its time zone, as `predict` does.
        forms = [(is_gap, None)]
        if feature.part == "time":
            for before, start in ((f"{DAY}[ T]", 12), ("", 1)):
                for clock, length in ((f"{CLOCK}:{TWO}", 8), (CLOCK, 5)):
                    moment = binary(exp.DPipe, "2000-01-01 ", call("SUBSTR", text, start, length))
                    forms.append((self._has_clock(text, before + clock), moment))
        else:
            forms.append((self._has_clock(text, f"{DAY}[ T]{CLOCK}"), call("SUBSTR", text, 1, 16)))
            endings = {DAY: "", MONTH: "-01", YEAR: "-01-01"}
            enough = {"hour": 0, "day": 1, "weekday": 1, "month": 2, "year": 3}[str(feature.part)]
            for pattern, ending in list(endings.items())[:enough]:
                forms.append((matches(text, pattern), binary(exp.DPipe, text, ending)))
        moment = add("forms", f"moment_{key}", case(forms))
        value = self._part(str(feature.part), moment)
        is_read = case([(is_null(self._dialect.part("year", moment)), is_gap)], True)
        self.checks.append(add("features", f"is_read_{key}", is_read))
        return cast(value, "DOUBLE")

    def _has_clock(self, text: Node, pattern: str) -> Node:
        """Whether the text starts so, and is on the 24-hour clock."""
        is_am_or_pm = self._dialect.matches(text, "*[AaPp][Mm]*")
        return case([(is_am_or_pm, False)], self._dialect.matches(text, f"{pattern}*"))

    def _part(self, part: str, moment: Node) -> Node:
        of = self._dialect.part
        if part == "weekday":
            return binary(exp.Mod, binary(exp.Add, of("dow", moment), 6), 7)
        if part not in ("hour", "time"):
            return of(part, moment)
        units = {"hour": 1.0, "minute": 60.0} | ({"second": 3600.0} if part == "time" else {})
        shares = [binary(exp.Div, cast(of(u, moment), "DOUBLE"), n) for u, n in units.items()]
        return joined(exp.Add, shares)


def _without_full_stop(text: Node, dialect: Dialect) -> Node:
    shortened = call("SUBSTR", text, 1, binary(exp.Sub, call("LENGTH", text), 1))
    return case([(dialect.matches(text, "*."), shortened)], text)


def _value_of(form: Node, dialect: Dialect) -> Node:
    """As `value_of`."""
    dotted = call("REPLACE", form, ",", ".")
    is_ambiguous = dialect.matches(form, "*[1-9]*,[0-9][0-9][0-9]")
    return case([(is_ambiguous, None), (dialect.is_number(dotted), cast(dotted, "DOUBLE"))])


def _lowered(text: str) -> set[str]:
    """What LOWER may make of a text. Only in DuckDB does it change more than A to Z."""
    return {text.lower(), text.translate(ASCII_LOWER)}


def _variants(spelling: str, level: str) -> list[str]:
    """The forms that a label takes in its usual letter cases."""
    stem = " ".join(level.split()).removesuffix(".")
    cased = {
        f(text) for text in (spelling, stem) for f in (str, str.upper, str.title, str.capitalize)
    }
    texts = {unicodedata.normalize(form, text) for text in cased for form in ("NFC", "NFD")}
    lowered = {each for text in texts for each in _lowered(text)}
    return sorted(each for each in lowered if folded(each) == spelling)
