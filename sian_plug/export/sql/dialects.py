"""What the databases do differently, beyond the syntax that sqlglot takes care of.

A table of the model is one constant that is indexed by its cell. That needs no join, of which
SQLite allows 64, and a lookup takes the same time however large the table is.
"""

from collections.abc import Sequence

from sqlglot import exp

from sian_plug.export.sql.nodes import Node, among, binary, call, cast, joined, node

Corners = Sequence[tuple[Node, Node]]  # the cells around a row, from 1, each with its weight


class Dialect:
    """PostgreSQL's ways. The others override what they do differently."""

    name = "postgres"
    least, greatest, character = "LEAST", "GREATEST", "CHR"
    type_of = "PG_TYPEOF"
    # It keeps the planner from pasting a step's expressions into each of their uses.
    fence = " OFFSET 0"

    def matches(self, text: Node, pattern: str) -> Node:
        """Whether a text fits a pattern in which [0-9] is a digit and * is any text."""
        return binary(exp.SimilarTo, text, pattern.replace("*", "%"))

    def among(self, text: Node, options: Sequence[str]) -> Node:
        return among(text, options)

    def is_number(self, cell: Node) -> Node | None:
        """A test for a cell that a cast would misread, where that is no error."""
        return None

    def is_text(self, cell: Node) -> Node:
        kind = call("LOWER", cast(call(self.type_of, cell), "TEXT"))
        return among(kind, ["text", "varchar", "character varying", "character"])

    def whole(self, number: Node) -> Node:
        """The whole part of a number that is not negative."""
        return cast(call("FLOOR", number), "INT")

    def part(self, name: str, moment: Node) -> Node:
        """The year, month, day, dow (0 for Sunday), hour, minute or second of an ISO text."""
        return cast(call("DATE_PART", name, cast(moment, "TIMESTAMP")), "INT")

    def value(self, values: Sequence[float], cell: Node) -> Node:
        return _element(exp.Paren(this=self._array(values)), cell)

    def weighted(self, values: Sequence[float], corners: Corners) -> Node:
        """The weighted sum of some cells, with the table written only once."""
        parts = [binary(exp.Mul, weight, _element(exp.column("v"), at)) for at, weight in corners]
        grid = exp.select(exp.Alias(this=self._array(values), alias=exp.to_identifier("v")))
        return exp.Subquery(this=exp.select(joined(exp.Add, parts)).from_(grid.subquery("grid")))

    def _array(self, values: Sequence[float]) -> Node:
        return cast("{" + ",".join(map(repr, values)) + "}", "ARRAY<DOUBLE>")


class DuckDB(Dialect):
    name = "duckdb"
    fence, type_of = "", "TYPEOF"

    def matches(self, text: Node, pattern: str) -> Node:
        return binary(exp.Glob, text, pattern)

    def among(self, text: Node, options: Sequence[str]) -> Node:
        """DuckDB makes a join of a long IN, and is very slow to plan a hundred of them."""
        position = call("LIST_POSITION", exp.Array(expressions=list(map(node, options))), text)
        return binary(exp.GT, call("COALESCE", position, 0), 0)

    def value(self, values: Sequence[float], cell: Node) -> Node:
        return call("LIST_EXTRACT", self._array(values), cell)

    def weighted(self, values: Sequence[float], corners: Corners) -> Node:
        cells, weights = (exp.Array(expressions=list(each)) for each in zip(*corners, strict=True))
        return call("LIST_DOT_PRODUCT", call("LIST_SELECT", self._array(values), cells), weights)

    def _array(self, values: Sequence[float]) -> Node:
        return cast("[" + ",".join(map(repr, values)) + "]", "ARRAY<DOUBLE>")


class SQLite(Dialect):
    name = "sqlite"
    least, greatest, character = "MIN", "MAX", "CHAR"
    fence, type_of = " LIMIT -1 OFFSET 0", "TYPEOF"

    def matches(self, text: Node, pattern: str) -> Node:
        return binary(exp.Glob, text, pattern)

    def is_number(self, cell: Node) -> Node | None:
        # The cast reads 1,234 as 1. The comparison converts a text only if all of it is a number.
        return binary(exp.EQ, cast(cell, "DOUBLE"), cell)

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


BY_NAME = {each.name: each for each in (SQLite(), DuckDB(), Dialect())}
