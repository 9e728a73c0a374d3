"""What the databases do differently.

A table of the model is one constant that is indexed by its cell. That needs no join, of which
SQLite allows 64, and a lookup takes the same time however large the table is.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence

from sian_plug.export.sql.syntax import Sql, case, double, joined, literal, literals
from sian_plug.tables.notation.levels import NUMBER

Corners = Sequence[tuple[Sql, Sql]]  # the cells around a row, from 1, each with its weight
Codes = Mapping[str, int] | Mapping[float, int]
SPACES = "\t\r\n\N{NO-BREAK SPACE}"
HALVINGS = 4  # of runs of spaces, so that a run of up to 16 becomes one space


class Dialect(ABC):
    """Each default is the way that two of the three databases share."""

    least, greatest, character, type_of = "LEAST", "GREATEST", "CHR", "TYPEOF"
    fence = ""  # keeps the planner from pasting a step's expressions into each of their uses
    longest_name: int | None = None  # in bytes
    casts_anything = False  # whether a text that is no number gives one, in place of an error

    def text(self, cell: Sql) -> Sql:
        return f"CAST({cell} AS TEXT)"

    def trimmed(self, text: Sql, characters: str) -> Sql:
        # They are given by their codes, since an editor might not keep them.
        codes = [f"{self.character}({ord(each)})" for each in characters]
        return f"TRIM({text}, {' || '.join(codes)})"

    def single_spaced(self, text: Sql) -> Sql:
        for space in SPACES:
            text = f"REPLACE({text}, {self.character}({ord(space)}), ' ')"
        for _ in range(HALVINGS):
            text = f"REPLACE({text}, '  ', ' ')"
        return text

    def matches(self, text: Sql, pattern: str) -> Sql:
        """Test whether a text fits a pattern in which [0-9] is a digit and * is any text."""
        return f"({text} GLOB {literal(pattern)})"

    def is_among(self, text: Sql, options: Sequence[str]) -> Sql:
        return f"{text} IN ({literals(options)})"

    def code(self, key: Sql, codes: Codes) -> Sql:
        """Look up the code of a text or a number, which is NULL if it has none."""
        return case(((literal(each), code) for each, code in codes.items()), of=key)

    def number(self, cell: Sql, text: Sql) -> Sql:
        """Convert a cell that is not missing to a number."""
        return double(cell)

    def is_text(self, cell: Sql) -> Sql:
        kinds = literals(["text", "varchar", "character varying", "character"])
        return f"LOWER(CAST({self.type_of}({cell}) AS TEXT)) IN ({kinds})"

    def floor(self, number: Sql) -> Sql:
        """Round a number that is not negative down to an integer."""
        return f"CAST(FLOOR({number}) AS INT)"

    def date_part(self, name: str, moment: Sql) -> Sql:
        """Take the year, month, day, dow (0 for Sunday), hour, minute or second of an ISO text."""
        return f"CAST(DATE_PART('{name}', CAST({moment} AS TIMESTAMP)) AS INT)"

    def position(self, x: Sql, knots: Sequence[float], first: int = 0) -> Sql:
        """Find x among knots that enclose it by bisection, as an index with a fraction."""
        if len(knots) == 2:
            return f"{first} + ({x} - {literal(knots[0])}) / {literal(knots[1] - knots[0])}"
        middle = (len(knots) - 1) // 2
        below = f"{x} < {literal(knots[middle])}", self.position(x, knots[: middle + 1], first)
        return case([below], self.position(x, knots[middle:], first + middle))

    @abstractmethod
    def is_number(self, text: Sql) -> Sql: ...

    @abstractmethod
    def value(self, table: Sequence[float], cell: Sql) -> Sql: ...

    @abstractmethod
    def weighted(self, table: Sequence[float], corners: Corners) -> Sql:
        """Take the weighted sum of some cells, with the table written only once."""


class PostgreSQL(Dialect):
    """Two things set it apart.

    It compiles a long table's query, which takes milliseconds for each operator in it. So knots
    and labels are found in arrays, where a CASE would have an operator for each.

    A database in another encoding than UTF-8 refuses a query with a character that it lacks. So
    texts are compared by their bytes in UTF-8, written in ASCII: Köln is K\\303\\266ln.
    """

    type_of, fence, longest_name = "PG_TYPEOF", " OFFSET 0", 63

    def text(self, cell: Sql) -> Sql:
        return f"ENCODE(CONVERT_TO(CAST({cell} AS TEXT), 'UTF8'), 'escape')"

    def trimmed(self, text: Sql, characters: str) -> Sql:
        run, is_ascii = _run_of(characters), f"STRPOS({text}, '\\') = 0"
        quick = super().trimmed(text, "".join(filter(str.isascii, characters)))
        slow = f"REGEXP_REPLACE({text}, {literal(f'^{run}|{run}$')}, '', 'g')"
        return case([(is_ascii, quick)], slow)

    def single_spaced(self, text: Sql) -> Sql:
        return f"REGEXP_REPLACE({text}, {literal(_run_of(f' {SPACES}'))}, ' ', 'g')"

    def matches(self, text: Sql, pattern: str) -> Sql:
        return f"({text} SIMILAR TO {literal(pattern.replace('*', '%'))})"

    def is_among(self, text: Sql, options: Sequence[str]) -> Sql:
        return super().is_among(text, list(map(_in_ascii, options)))

    def code(self, key: Sql, codes: Codes) -> Sql:
        if not codes:
            return "NULL"
        texts = [_in_ascii(each) for each in codes if isinstance(each, str)]
        keys = f"ARRAY[{literals(texts)}]" if texts else self._array(map(float, codes))
        return f"{self._array(codes.values(), 'INT')}[ARRAY_POSITION({keys}, {key})]"

    def number(self, cell: Sql, text: Sql) -> Sql:
        # It goes by the cell's text, since a boolean has no cast to a float.
        return case([("'true'", "1e0"), ("'false'", "0e0")], double(text), of=text)

    def is_number(self, text: Sql) -> Sql:
        return f"({text} SIMILAR TO {literal(NUMBER)})"

    def position(self, x: Sql, knots: Sequence[float], first: int = 0) -> Sql:
        found = f"SELECT k, WIDTH_BUCKET({x}, k) AS i FROM (SELECT {self._array(knots)} AS k) AS t"
        return f"(SELECT i - 1 + ({x} - k[i]) / (k[i + 1] - k[i]) FROM ({found}) AS t)"

    def value(self, table: Sequence[float], cell: Sql) -> Sql:
        return f"{self._array(table)}[{cell}]"

    def weighted(self, table: Sequence[float], corners: Corners) -> Sql:
        total = joined("+", [f"{weight} * v[{cell}]" for cell, weight in corners])
        return f"(SELECT {total} FROM (SELECT {self._array(table)} AS v) AS t)"

    def _array(self, values: Iterable[float], kind: str = "DOUBLE PRECISION") -> Sql:
        return f"(CAST('{{{','.join(map(repr, values))}}}' AS {kind}[]))"


class DuckDB(Dialect):
    def is_among(self, text: Sql, options: Sequence[str]) -> Sql:
        # DuckDB makes a join of a long IN, and is very slow to plan a hundred of them.
        return f"COALESCE(LIST_POSITION([{literals(options)}], {text}), 0) > 0"

    def is_number(self, text: Sql) -> Sql:
        return f"REGEXP_FULL_MATCH({text}, {literal(NUMBER)})"

    def value(self, table: Sequence[float], cell: Sql) -> Sql:
        return f"LIST_EXTRACT({self._array(table)}, {cell})"

    def weighted(self, table: Sequence[float], corners: Corners) -> Sql:
        cells, weights = map(", ".join, zip(*corners, strict=True))
        return f"LIST_DOT_PRODUCT(LIST_SELECT({self._array(table)}, [{cells}]), [{weights}])"

    def _array(self, values: Sequence[float]) -> Sql:
        return f"CAST('[{','.join(map(repr, values))}]' AS DOUBLE[])"


class SQLite(Dialect):
    least, greatest, character, fence = "MIN", "MAX", "CHAR", " LIMIT -1 OFFSET 0"
    casts_anything = True

    def is_number(self, text: Sql) -> Sql:
        # The cast reads 1,234 as 1. The comparison converts a text only if all of it is a number.
        return f"{double(text)} = {text}"

    def floor(self, number: Sql) -> Sql:
        return f"CAST({number} AS INT)"

    def date_part(self, name: str, moment: Sql) -> Sql:
        codes = {"year": "Y", "month": "m", "day": "d", "dow": "w", "hour": "H", "minute": "M"}
        # SQLite takes any day up to 31. Arithmetic moves one that doesn't exist to the next month.
        exists = f"DATE({moment}, '+0 days') = SUBSTR({moment}, 1, 10)"
        return case([(exists, f"CAST(STRFTIME('%{codes.get(name, 'S')}', {moment}) AS INT)")])

    def value(self, table: Sequence[float], cell: Sql) -> Sql:
        # SQLite has no arrays, so the table is a text of numbers of one width. It is cut as bytes,
        # since finding a character would take a scan.
        texts = list(map(repr, table))
        width = max(map(len, texts)) + 1
        content = f"CAST('{''.join(text.rjust(width) for text in texts)}' AS BLOB)"
        size = f"LENGTH(CAST('{' ' * width}' AS BLOB))"  # twice the width in a UTF-16 database
        return double(f"SUBSTR({content}, ({cell} - 1) * {size} + 1, {size})")

    def weighted(self, table: Sequence[float], corners: Corners) -> Sql:
        # The corners are the rows here, since SQLite may copy a column at each use.
        rows = ", ".join(f"({cell}, {weight})" for cell, weight in corners)
        return f"(SELECT SUM(column2 * {self.value(table, 'column1')}) FROM (VALUES {rows}))"


def _in_ascii(text: str) -> str:
    """Escape a text's bytes as PostgreSQL's ENCODE does."""
    content = text.replace("\\", "\\\\").encode()
    return "".join(chr(byte) if byte < 128 else f"\\{byte:o}" for byte in content)


def _run_of(characters: str) -> str:
    """Make a regular expression for one or more of them, in a text that is `_in_ascii`."""
    plain = "".join(f"\\u{ord(each):04x}" for each in characters if each.isascii())
    others = (re.escape(_in_ascii(each)) for each in characters if not each.isascii())
    return f"(?:[{plain}]|{'|'.join(others)})+"


BY_NAME = {"sqlite": SQLite(), "duckdb": DuckDB(), "postgres": PostgreSQL()}
