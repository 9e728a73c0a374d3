"""The SQL that all three databases share. A user's text enters only by `literal` and `quoted`."""

from collections.abc import Iterable, Sequence

from sian_plug.contract.errors import SianError

Sql = str  # an expression, as opposed to a text of the user's


def literal(value: str | float) -> Sql:
    if isinstance(value, str):
        return _enclosed(value, "'")
    if isinstance(value, bool):
        return str(value).upper()
    digits = str(value)
    if isinstance(value, float) and "e" not in digits:
        digits += "e0"  # without an exponent, DuckDB would read it as a decimal
    return f"({digits})" if digits.startswith("-") else digits


def literals(values: Iterable[str | float]) -> Sql:
    return ", ".join(map(literal, values))


def quoted(name: str) -> Sql:
    return _enclosed(name, '"')


def double(value: Sql) -> Sql:
    return f"CAST({value} AS DOUBLE PRECISION)"


def joined(operator: str, operands: Sequence[Sql]) -> Sql:
    """Join the operands in a balanced tree, since databases limit the depth of an expression."""
    if len(operands) == 1:
        return operands[0]
    half = len(operands) // 2
    return f"({joined(operator, operands[:half])} {operator} {joined(operator, operands[half:])})"


def case(branches: Iterable[tuple[Sql, Sql | int]], otherwise: Sql = "NULL", of: Sql = "") -> Sql:
    """Write a CASE. Each branch has a condition, or a value that `of` may equal, and its result."""
    whens = " ".join(f"WHEN {test} THEN {result}" for test, result in branches)
    return f"{f'CASE {of}'.strip()} {whens} ELSE {otherwise} END" if whens else otherwise


def _enclosed(text: str, quote: str) -> Sql:
    if "\0" in text:
        raise SianError(f"SQL can't hold the NUL character in {text!r}. Export as JSON.")
    return quote + text.replace(quote, 2 * quote) + quote
