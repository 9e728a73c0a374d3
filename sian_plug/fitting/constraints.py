"""What the user knows in advance: checked as it was given, and then against the table."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from sian_plug.contract.errors import SianError, option, unknown, worded
from sian_plug.contract.limits import MOST_ORDER
from sian_plug.contract.problem import Monotone
from sian_plug.contract.terms import Term, term_label
from sian_plug.plugging.choices import Choices
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.rows.target import Target

Names = tuple[str, ...]
SIGNS = {"up": 1, "down": -1}


@dataclass(frozen=True)
class Constraints:
    """The options `monotone`, `include` and `exclude`, by the names of their features."""

    monotone: tuple[tuple[str, str], ...] = ()  # each feature with its direction
    include: tuple[Names, ...] = ()
    exclude: tuple[Names, ...] = ()

    @classmethod
    def of(cls, choices: Choices) -> Constraints:
        include, exclude = (_terms(getattr(choices, name), name) for name in ("include", "exclude"))
        for forced in include:
            if len(forced) > MOST_ORDER:
                raise SianError(f"{option('include')} takes terms of up to {MOST_ORDER} features.")
        _require_consistent(include, exclude)
        return cls(_directions(choices.monotone), include, exclude)

    @property
    def parameters(self) -> dict[str, Any]:
        """The options in the form that the estimators document."""
        return {
            "monotone": dict(self.monotone) or None,
            "include": list(self.include) or None,
            "exclude": list(self.exclude) or None,
        }

    def located(self, schema: Schema, target: Target) -> dict[str, Any]:
        """The options by the positions of their features, as `build_model` takes them."""
        if self.monotone and len(target.classes) > 2:
            raise SianError(
                f"{option('monotone')} needs a numeric target or two classes, and {target.name!r} "
                f"has {len(target.classes)}. Their probabilities can't all move in one direction."
            )
        include = [term for names in self.include for term in _located(names, schema, "include")]
        exclude = [term for names in self.exclude for term in _located(names, schema, "exclude")]
        # Again, since an excluded date stands for its parts.
        _require_consistent(map(schema.names, include), map(schema.names, exclude))
        monotone = [
            _monotone(j, SIGNS[direction], schema)
            for name, direction in self.monotone
            for j in _positions(name, schema, "monotone")
        ]
        return {
            "monotone": tuple(monotone),
            "include": tuple(dict.fromkeys(include)),
            "exclude": tuple(exclude),
        }


def named_terms(given: Iterable[Any], name: str) -> tuple[Names, ...]:
    """The terms of the option `name`. Text has the command's form, such as "a:b,c:d:e"."""
    terms: list[Names] = []
    for each in given:
        if isinstance(each, str):
            terms += [tuple(map(str.strip, term.split(":"))) for term in each.split(",")]
        else:
            terms.append(tuple(map(str, each if isinstance(each, Iterable) else [each])))
    for term in terms:
        if not term or not all(term) or len(set(term)) < len(term):
            form = worded("A:B,C:D:E", '[("a", "b"), ("c", "d", "e")]')
            raise SianError(
                f"{option(name)} takes terms of different columns, such as {form}, and "
                f"{':'.join(term)!r} is not one."
            )
    return tuple(terms)


def _terms(given: Any, name: str) -> tuple[Names, ...]:
    terms = named_terms(_items(given), name)
    # ("a", "b") looks like one pair, and would be read as two main effects.
    if (
        isinstance(given, tuple | list)
        and len(given) > 1
        and terms == tuple((each,) for each in given)
    ):
        raise SianError(
            f"{name} takes a list of terms. For one term, write [{tuple(given)!r}], and for "
            f"single features {list(terms)!r}."
        )
    return terms


def _items(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _directions(given: Any) -> tuple[tuple[str, str], ...]:
    """Each feature with its direction, from a dict or from texts such as "a=up,b=down"."""
    if isinstance(given, Mapping):
        pairs = [(str(name), direction) for name, direction in given.items()]
    else:
        # A column's name may hold a comma, so only one after a direction divides the text.
        parts = (re.split(r"(?:(?<==up)|(?<==down))\s*,", str(text)) for text in _items(given))
        split = (part.rpartition("=") for own in parts for part in own)
        pairs = [(name.strip(), direction.strip()) for name, _, direction in split]
    directions: dict[str, str] = {}
    for name, direction in pairs:
        if not name or not isinstance(direction, str) or direction not in SIGNS:
            form = worded("age=up,dose=down", '{"age": "up", "dose": "down"}')
            raise SianError(
                f"{option('monotone')} takes columns with up or down, such as {form}, not "
                f"{direction!r}{f' for {name!r}' * bool(name)}."
            )
        if directions.setdefault(name, direction) != direction:
            raise SianError(f"{option('monotone')} has {name!r} both up and down.")
    return tuple(directions.items())


def _require_consistent(include: Iterable[Names], exclude: Iterable[Names]) -> None:
    for forced, barred in product(include, exclude):
        if set(barred) <= set(forced):
            raise SianError(
                f"{option('include')} asks for {term_label(forced)}, but {option('exclude')} bars "
                f"{term_label(barred)} and every term that contains it."
            )


def _located(names: Sequence[str], schema: Schema, setting: str) -> list[Term]:
    """The terms that some names stand for: several with a date, none with a column set aside."""
    every = product(*(_positions(name, schema, setting) for name in names))
    return [tuple(sorted(term)) for term in every if len(set(term)) == len(term)]


def _positions(name: str, schema: Schema, setting: str) -> list[int]:
    features = [feature.name for feature in schema.features]
    if name in features:
        return [features.index(name)]
    column = next((each for each in schema.columns if each.name == name), None)
    if column is None:
        known = dict.fromkeys([*features, *(each.name for each in schema.columns)])
        raise SianError(f"In {option(setting)}: {unknown('feature', name, known)}")
    if column.kind == "ignored" and setting == "include":
        raise SianError(f"{option(setting)} names {name!r}, which is set aside: {column.reason}.")
    if column.kind == "date" and setting != "exclude":
        parts = ", ".join(feature.name for feature in column.features)
        raise SianError(
            f"{option(setting)} names the date {name!r}, which the model sees as {parts}. Name one "
            "of those, or give the date as a number of days."
        )
    return schema.positions([name])[name]


def _monotone(position: int, sign: int, schema: Schema) -> Monotone:
    column = [each for each in schema.columns for _ in each.features][position]
    if column.kind == "category" and not column.order:
        form = worded("an ordered category of a Parquet file", "an ordered pandas Categorical")
        raise SianError(
            f"{option('monotone')} names {column.name!r}, whose labels have no order. Give it as "
            f"numbers, or as {form}."
        )
    codes = {label: code for code, label in enumerate(column.levels)}
    return Monotone(position, sign, tuple(codes[label] for label in column.order))
