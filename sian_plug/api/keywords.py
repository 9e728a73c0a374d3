"""Checks keywords and sorts them into the objects that they set.

The commands' options, the functions' keywords and the estimators' parameters all pass through here.
"""

from collections.abc import Collection, Mapping, Set
from dataclasses import fields
from numbers import Integral
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeVar

from sian_plug.contract.errors import SianError, option, unknown
from sian_plug.contract.plugin import Plugin
from sian_plug.fitting.constraints import named_terms
from sian_plug.fitting.preparation.data_options import DataOptions
from sian_plug.plugging.choices import Choices
from sian_plug.plugging.options import checked
from sian_plug.tables.arguments import frame_of
from sian_plug.tables.encoding.regrouping import caps_of, merges_of
from sian_plug.tables.reading import DateOrder, DecimalMark, Kind, Percent, ReadOptions
from sian_plug.tables.rows.design import ROLES

Keywords = Mapping[str, Any]
Fields = TypeVar("Fields", DataOptions, Choices, ReadOptions)

NAMES = [each.name for kind in (DataOptions, ReadOptions, Choices) for each in fields(kind)]
NAMES.remove("reading")


def require_known(given: Keywords, known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise unknown("keyword", name, known)


def listed(given: Any) -> list[Any]:
    """A keyword that takes one value or a list of them, as a list."""
    if isinstance(given, list | tuple | range | Set):
        return list(given)
    if getattr(given, "ndim", None) == 1:  # an array or a Series
        return given.tolist()
    return [] if given is None else [given]


def source(data: Any) -> Any:
    """What `DataOptions` takes as its `data`: a name, a DataFrame or a dataset."""
    if isinstance(data, PathLike):
        return fspath(data)
    return frame_of(data) if holds_rows(data) else data


def holds_rows(value: Any) -> bool:
    """Whether this is a table in memory. A dataset is not, though it may have such attributes."""
    return not isinstance(value, Plugin) and (hasattr(value, "columns") or hasattr(value, "shape"))


def data_options(given: Keywords) -> DataOptions:
    def column(name: str) -> str | None:
        if not isinstance(label := given.get(name), str | Integral | None):
            raise SianError(f"{name} must be the name of a column, not a {type(label).__name__}.")
        return None if label is None else str(label)

    if not isinstance(test := given.get("test"), str | PathLike | None):
        raise SianError(f"test must be the path of a file, not a {type(test).__name__}.")
    return _filled(
        DataOptions,
        given,
        data=source(given.get("data")),
        drop=[str(name) for name in listed(given.get("drop"))],
        test=test and Path(test),
        truth=named_terms(listed(given.get("truth")), "truth"),
        reading=reading(given),
        independent=checked("independent", given.get("independent", False), bool),
        **{name: column(name) for name in ("target", *ROLES)},
    )


def choices(given: Keywords) -> Choices:
    return _filled(Choices, given, options=mapping(given, "options"))


def mapping(given: Keywords, name: str, keys: Any = str) -> dict[Any, Any]:
    """A keyword that takes a dict, which is empty if the keyword is not given."""
    return checked(option(name), given[name], dict[keys, Any]) if given.get(name) else {}


def reading(given: Keywords) -> ReadOptions:
    def setting(name: str, hint: Any, **bounds: int) -> Any:
        value = given.get(name)
        return None if value is None else checked(option(name), value, hint, **bounds)

    if given.get("decimal") in (".", ","):
        given = {**given, "decimal": "point" if given["decimal"] == "." else "comma"}
    delimiter = "\t" if given.get("delimiter") in ("tab", r"\t") else given.get("delimiter")
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise SianError(
            f"{option('delimiter')} takes one character or the word tab, not {delimiter!r}."
        )
    kinds = mapping(given, "kinds", Any).items()
    return _filled(
        ReadOptions,
        given,
        kinds={str(name): checked(f"The kind of {name!r}", kind, Kind) for name, kind in kinds},
        decimal=setting("decimal", DecimalMark),
        dates=setting("dates", DateOrder),
        percent=setting("percent", Percent),
        missing=[str(mark) for mark in listed(given.get("missing")) if mark is not None],
        cap=caps_of(given.get("cap")),
        merge=merges_of(given.get("merge")),
        header=setting("header", int, ge=0),
        delimiter=delimiter,
    )


def _filled(kind: type[Fields], given: Keywords, **converted: Any) -> Fields:
    """Build a dataclass from the keywords that have the same names as its fields."""
    values = {**given, **converted}
    return kind(**{each.name: values[each.name] for each in fields(kind) if each.name in values})
