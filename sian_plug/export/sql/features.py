"""SQL that reads a table's columns as `predict` does, and encodes them as features."""

import string
import unicodedata
from collections.abc import Iterable
from functools import reduce

from sqlglot import exp

from sian_plug.export.inputs import Input, numbers_among
from sian_plug.export.sql.dialects import Dialect
from sian_plug.export.sql.nodes import Node, among, binary, call, case, cast, is_null, joined
from sian_plug.export.sql.steps import Steps
from sian_plug.tables.cells import GAP_MARKS, PADDING, folded
from sian_plug.tables.spelling import Spelling

TWO = "[0-9][0-9]"
YEAR, MONTH, DAY, CLOCK = TWO * 2, f"{TWO * 2}-{TWO}", f"{TWO * 2}-{TWO}-{TWO}", f"{TWO}:{TWO}"
ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
HALVINGS = 4  # of runs of spaces, which leaves one of up to 16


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
        is_gap = self._is_gap(self._text(key, name), gaps)
        number = add("forms", f"number_{key}", case([(is_gap, None)], cast(cell, "DOUBLE")))
        if is_number := self._dialect.is_number(cell):
            self.checks.append(add("forms", f"is_read_{key}", case([(is_number, True)], is_gap)))
        if spelling and spelling.notation == "comma":  # a cast would misread the text 7.804
            has_point = self._dialect.matches(self._text(key, name), "*.*")
            is_misread = joined(exp.And, [self._dialect.is_text(cell), has_point])
            self.checks.append(add("forms", f"is_plain_{key}", case([(is_misread, is_gap)], True)))
        marks = list(numbers_among(gaps))
        return case([(among(number, marks), None)], number) if marks else number

    def _text(self, key: str, name: str) -> Node:
        spaces = (call(self._dialect.character, ord(each)) for each in PADDING if each != "\0")
        padding = reduce(lambda left, right: exp.DPipe(this=left, expression=right), spaces)
        text = call("TRIM", cast(self._steps.source(name), "TEXT"), padding)
        return self._steps.add("cells", f"text_{key}", text)

    def _is_gap(self, text: Node, gaps: Iterable[str]) -> Node:
        marks = sorted({*GAP_MARKS, "-nan", *(each.lower() for each in gaps)})
        return self._dialect.among(call("LOWER", call("COALESCE", text, "")), marks)

    def _code(self, key: str, feature: Input) -> Node:
        """As `codes_of`: the level of that very label, or else the only one of its loose form."""
        text = self._text(key, feature.column.name)
        form = call("LOWER", text)
        for space in "\t\r\n\N{NO-BREAK SPACE}":
            form = call("REPLACE", form, call(self._dialect.character, ord(space)), " ")
        for _ in range(HALVINGS):
            form = call("REPLACE", form, "  ", " ")
        form = self._steps.add("forms", f"form_{key}", form)
        levels = feature.column.levels
        forms = {
            variant: code
            for spelling, code in feature.spellings().items()
            for variant in _variants(spelling, levels[code])
        }
        exact = {level: code for code, level in enumerate(levels)} | dict.fromkeys(feature.gaps)
        return case(
            exact.items(), case(forms.items(), of=_without_ending(form, self._dialect)), of=text
        )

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


def _without_ending(form: Node, dialect: Dialect) -> Node:
    """As `loose`: without a final full stop, or the .0 of a code."""

    def last(text: Node, back: int = 0) -> Node:
        return call("SUBSTR", text, binary(exp.Sub, call("LENGTH", text), back), 1)

    def shortened(text: Node) -> Node:
        return call("SUBSTR", text, 1, binary(exp.Sub, call("LENGTH", text), 1))

    stem = call("RTRIM", form, "0")
    is_code = [
        binary(exp.NEQ, stem, form),
        among(last(stem), ".,"),
        dialect.matches(last(stem, 1), "[0-9]"),
    ]
    endings = [
        (among(last(form), "."), shortened(form)),
        (joined(exp.And, is_code), shortened(stem)),
    ]
    return case(endings, form)


def _variants(spelling: str, level: str) -> list[str]:
    """What LOWER may make of a label. SQLite's, and some of PostgreSQL's, know only A to Z."""
    stem = " ".join(level.split()).removesuffix(".")
    cased = {
        f(text) for text in (spelling, stem) for f in (str, str.upper, str.title, str.capitalize)
    }
    texts = {unicodedata.normalize(form, text) for text in cased for form in ("NFC", "NFD")}
    lowered = {each for text in texts for each in (text.lower(), text.translate(ASCII_LOWER))}
    return sorted(each for each in lowered if folded(each) == spelling)
