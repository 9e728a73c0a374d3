"""What the databases do differently, beyond the syntax that sqlglot takes care of.

A table of the model is one constant that is indexed by its cell. That needs no join, of which
SQLite allows 64, and a lookup takes the same time however large the table is.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from sqlglot import exp

from sian_plug.export.sql.nodes import Node, among, binary, call, case, cast, joined, node
from sian_plug.tables.notation.levels import NUMBER

Corners = Sequence[tuple[Node, Node]]  # the cells around a row, from 1, each with its weight
SPACES = "\t\r\n\N{NO-BREAK SPACE}"
HALVINGS = 4  # of runs of spaces, which leaves one of up to 16


class Dialect(ABC):
    """The ways that two of the three databases share."""

    name: str
    least, greatest, character, type_of = "LEAST", "GREATEST", "CHR", "TYPEOF"
    fence = ""  # keeps the planner from pasting a step's expressions into each of their uses
    longest_name: int | None = None  # in bytes
    casts_anything = False  # whether a text that is no number gives one, in place of an error

    def text(self, cell: Node) -> Node:
        return cast(cell, "TEXT")

    def trimmed(self, text: Node, characters: str) -> Node:
        return call("TRIM", text, self._spelt(characters))

    def _spelt(self, characters: str) -> Node:
        """A text of characters that an editor might not keep."""
        return joined(exp.DPipe, [call(self.character, ord(each)) for each in characters])

    def single_spaced(self, text: Node) -> Node:
        for space in SPACES:
            text = call("REPLACE", text, call(self.character, ord(space)), " ")
        for _ in range(HALVINGS):
            text = call("REPLACE", text, "  ", " ")
        return text

    def matches(self, text: Node, pattern: str) -> Node:
        """Whether a text fits a pattern in which [0-9] is a digit and * is any text."""
        return binary(exp.Glob, text, pattern)

    def among(self, text: Node, options: Sequence[str]) -> Node:
        return among(text, options)

    def code(self, key: Node, codes: Mapping[str, int] | Mapping[float, int]) -> Node:
        """The code of a text or a number, or NULL if it has none."""
        return case(codes.items(), of=key)

    def number(self, cell: Node, text: Node) -> Node:
        """A cell that is no gap, as a number."""
        return cast(cell, "DOUBLE")

    @abstractmethod
    def is_number(self, text: Node) -> Node: ...

    def is_text(self, cell: Node) -> Node:
        kind = call("LOWER", cast(call(self.type_of, cell), "TEXT"))
        return among(kind, ["text", "varchar", "character varying", "character"])

    def whole(self, number: Node) -> Node:
        """The whole part of a number that is not negative."""
        return cast(call("FLOOR", number), "INT")

    def part(self, name: str, moment: Node) -> Node:
        """The year, month, day, dow (0 for Sunday), hour, minute or second of an ISO text."""
        return cast(call("DATE_PART", name, cast(moment, "TIMESTAMP")), "INT")

    def place(self, x: Node, knots: Sequence[float], first: int = 0) -> Node:
        """The position of x among knots that enclose it, with a fraction, by bisection."""
        if len(knots) == 2:
            share = binary(exp.Div, binary(exp.Sub, x, knots[0]), knots[1] - knots[0])
            return binary(exp.Add, first, share)
        middle = (len(knots) - 1) // 2
        below = binary(exp.LT, x, knots[middle]), self.place(x, knots[: middle + 1], first)
        return case([below], self.place(x, knots[middle:], first + middle))

    @abstractmethod
    def value(self, values: Sequence[float], cell: Node) -> Node: ...

    @abstractmethod
    def weighted(self, values: Sequence[float], corners: Corners) -> Node:
        """The weighted sum of some cells, with the table written only once."""


class PostgreSQL(Dialect):
    """Two things set it apart.

    It compiles a long table's query, which takes milliseconds for each operator in it. So knots
    and labels are found in arrays, where a CASE would have an operator for each.

    A database in another encoding than UTF-8 refuses a query with a character that it lacks. So
    texts are compared by their bytes in UTF-8, written in ASCII: Köln is K\\303\\266ln.
    """

    name, type_of, fence, longest_name = "postgres", "PG_TYPEOF", " OFFSET 0", 63

    def text(self, cell: Node) -> Node:
        return call("ENCODE", call("CONVERT_TO", cast(cell, "TEXT"), "UTF8"), "escape")

    def trimmed(self, text: Node, characters: str) -> Node:
        run, plain = _run_of(characters), "".join(filter(str.isascii, characters))
        is_ascii = binary(exp.EQ, call("STRPOS", text, "\\"), 0)  # as most are; this is quicker
        slow = call("REGEXP_REPLACE", text, f"^{run}|{run}$", "", "g")
        return case([(is_ascii, call("BTRIM", text, self._spelt(plain)))], slow)

    def single_spaced(self, text: Node) -> Node:
        return call("REGEXP_REPLACE", text, _run_of(f" {SPACES}"), " ", "g")

    def matches(self, text: Node, pattern: str) -> Node:
        return binary(exp.SimilarTo, text, pattern.replace("*", "%"))

    def among(self, text: Node, options: Sequence[str]) -> Node:
        return among(text, map(_in_ascii, options))

    def code(self, key: Node, codes: Mapping[str, int] | Mapping[float, int]) -> Node:
        if not codes:
            return node(None)
        texts = [node(_in_ascii(each)) for each in codes if isinstance(each, str)]
        keys = exp.Array(expressions=texts) if texts else self._array(list(map(float, codes)))
        return _element(self._array(list(codes.values()), "INT"), call("ARRAY_POSITION", keys, key))

    def number(self, cell: Node, text: Node) -> Node:
        """By way of its text, since a boolean has no cast to a float."""
        return case([("true", 1.0), ("false", 0.0)], cast(text, "DOUBLE"), of=text)

    def is_number(self, text: Node) -> Node:
        return binary(exp.SimilarTo, text, NUMBER)

    def place(self, x: Node, knots: Sequence[float], first: int = 0) -> Node:
        at, all_knots = exp.column("i"), exp.column("k")
        low, high = _element(all_knots, at), _element(all_knots, binary(exp.Add, at, 1))
        share = binary(exp.Div, binary(exp.Sub, x, low), binary(exp.Sub, high, low))
        found = _select(
            _select(None, k=self._array(knots)), k=all_knots, i=call("WIDTH_BUCKET", x, all_knots)
        )
        return _select(found, place=binary(exp.Add, binary(exp.Add, at, first - 1), share))

    def value(self, values: Sequence[float], cell: Node) -> Node:
        return _element(self._array(values), cell)

    def weighted(self, values: Sequence[float], corners: Corners) -> Node:
        parts = [binary(exp.Mul, weight, _element(exp.column("v"), at)) for at, weight in corners]
        return _select(_select(None, v=self._array(values)), total=joined(exp.Add, parts))

    def _array(self, values: Sequence[float], kind: str = "DOUBLE") -> Node:
        return exp.Paren(this=cast("{" + ",".join(map(repr, values)) + "}", f"ARRAY<{kind}>"))


class DuckDB(Dialect):
    name = "duckdb"

    def among(self, text: Node, options: Sequence[str]) -> Node:
        """DuckDB makes a join of a long IN, and is very slow to plan a hundred of them."""
        position = call("LIST_POSITION", exp.Array(expressions=list(map(node, options))), text)
        return binary(exp.GT, call("COALESCE", position, 0), 0)

    def is_number(self, text: Node) -> Node:
        return call("REGEXP_FULL_MATCH", text, NUMBER)

    def value(self, values: Sequence[float], cell: Node) -> Node:
        return call("LIST_EXTRACT", self._array(values), cell)

    def weighted(self, values: Sequence[float], corners: Corners) -> Node:
        cells, weights = (exp.Array(expressions=list(each)) for each in zip(*corners, strict=True))
        return call("LIST_DOT_PRODUCT", call("LIST_SELECT", self._array(values), cells), weights)

    def _array(self, values: Sequence[float]) -> Node:
        return cast("[" + ",".join(map(repr, values)) + "]", "ARRAY<DOUBLE>")


class SQLite(Dialect):
    name = "sqlite"
    least, greatest, character, fence = "MIN", "MAX", "CHAR", " LIMIT -1 OFFSET 0"
    casts_anything = True

    def is_number(self, text: Node) -> Node:
        # The cast reads 1,234 as 1. The comparison converts a text only if all of it is a number.
        return binary(exp.EQ, cast(text, "DOUBLE"), text)

    def whole(self, number: Node) -> Node:
        return cast(number, "INT")

    def part(self, name: str, moment: Node) -> Node:
        codes = {"year": "Y", "month": "m", "day": "d", "dow": "w", "hour": "H", "minute": "M"}
        return cast(call("STRFTIME", f"%{codes.get(name, 'S')}", moment), "INT")

    def value(self, values: Sequence[float], cell: Node) -> Node:
        """SQLite has no arrays, so the table is a text of numbers of one width.

        It is cut as bytes, since finding a character would take a scan.
        """
        texts = list(map(repr, values))
        width = max(map(len, texts)) + 1
        table = cast("".join(text.rjust(width) for text in texts), "BLOB")
        size = call("LENGTH", cast(" " * width, "BLOB"))  # twice the width in a UTF-16 database
        start = binary(exp.Add, binary(exp.Mul, binary(exp.Sub, cell, 1), size), 1)
        return cast(call("SUBSTR", table, start, size), "DOUBLE")

    def weighted(self, values: Sequence[float], corners: Corners) -> Node:
        """The corners are the rows here, since SQLite may copy a column at each use."""
        cell, weight = exp.column("column1"), exp.column("column2")
        total = call("SUM", binary(exp.Mul, weight, self.value(values, cell)))
        rows = exp.Values(
            expressions=[exp.Tuple(expressions=list(corner)) for corner in corners],
            alias=exp.TableAlias(this=exp.to_identifier("corners")),
        )
        return exp.Subquery(this=exp.Select(expressions=[total]).from_(rows, copy=False))


def _element(array: Node, index: Node) -> Node:
    return exp.Bracket(this=array, expressions=[index], offset=1)


def _select(source: Node | None, **columns: Node) -> Node:
    named = [exp.Alias(this=each, alias=exp.to_identifier(name)) for name, each in columns.items()]
    select = exp.Select(expressions=named)
    if source:
        source.set("alias", exp.TableAlias(this=exp.to_identifier("t")))
        select = select.from_(source, copy=False)
    return exp.Subquery(this=select)


def _in_ascii(text: str) -> str:
    """As PostgreSQL's ENCODE escapes its bytes."""
    content = text.replace("\\", "\\\\").encode()
    return "".join(chr(byte) if byte < 128 else f"\\{byte:o}" for byte in content)


def _run_of(characters: str) -> str:
    """A regular expression for one or more of them, in a text that is `_in_ascii`."""
    plain = "".join(f"\\u{ord(each):04x}" for each in characters if each.isascii())
    others = (re.escape(_in_ascii(each)) for each in characters if not each.isascii())
    return f"(?:[{plain}]|{'|'.join(others)})+"


BY_NAME: dict[str, Dialect] = {each.name: each for each in (SQLite(), DuckDB(), PostgreSQL())}
