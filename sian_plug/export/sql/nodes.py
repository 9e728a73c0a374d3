"""Short ways to build sqlglot's trees. Its own operators copy their operands, which is slow."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlglot import exp

from sian_plug.contract.errors import SianError

Node = Any  # one of sqlglot's expressions
Operand = Node | str | float | None


def node(value: Operand) -> Node:
    """A literal for a value of Python's. So a text is always quoted, and is never read as SQL."""
    if value is None or isinstance(value, bool):
        return exp.convert(value)
    if isinstance(value, str):
        return exp.Literal.string(_checked(value))
    if not isinstance(value, int | float):
        return value
    digits = str(abs(value))
    # Without an exponent, DuckDB would read it as a decimal.
    digits += "e0" * (isinstance(value, float) and "e" not in digits)
    size = exp.Literal(this=digits, is_string=False)
    return exp.Paren(this=exp.Neg(this=size)) if value < 0 else size


def quoted(name: str) -> Node:
    return exp.Identifier(this=_checked(name), quoted=True)


def call(function: str, *arguments: Operand) -> Node:
    """A function of the dialect at hand, which sqlglot leaves as it is."""
    return exp.Anonymous(this=function, expressions=list(map(node, arguments)))


def binary(operator: type[Node], left: Operand, right: Operand) -> Node:
    def operand(value: Operand) -> Node:
        is_compound = isinstance(value, exp.Binary | exp.Predicate)
        return exp.Paren(this=value) if is_compound else node(value)

    # Every quotient is one of floats, so it needs no cast.
    options = {"typed": True} if operator is exp.Div else {}
    return operator(this=operand(left), expression=operand(right), **options)


def joined(operator: type[Node], operands: Sequence[Operand]) -> Node:
    """A balanced tree, since databases limit how deep an expression may be."""
    if len(operands) == 1:
        return node(operands[0])
    half = len(operands) // 2
    return binary(operator, joined(operator, operands[:half]), joined(operator, operands[half:]))


def case(
    branches: Iterable[tuple[Operand, Operand]], otherwise: Operand = None, of: Node = None
) -> Node:
    ifs = [exp.If(this=node(test), true=node(result)) for test, result in branches]
    default = None if otherwise is None else node(otherwise)
    return exp.Case(this=of, ifs=ifs, default=default) if ifs else node(otherwise)


def among(value: Node, options: Iterable[Operand]) -> Node:
    return exp.In(this=value, expressions=list(map(node, options)))


def is_null(value: Node) -> Node:
    return exp.Is(this=value, expression=exp.Null())


def cast(value: Operand, kind: str) -> Node:
    return exp.Cast(this=node(value), to=exp.DataType.build(kind))


def _checked(text: str) -> str:
    if "\0" in text:
        raise SianError(f"SQL can't hold the NUL character in {text!r}. Export as JSON.")
    return text
