"""The commands' options as Python keywords, checked and sorted into the objects that they set."""

from collections.abc import Collection, Mapping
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

OF_A_TABLE = [each.name for each in (*fields(DataOptions), *fields(ReadOptions))]
OF_A_TABLE.remove("reading")
OF_A_METHOD = [each.name for each in fields(Choices)]


def require_known(given: Keywords, known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise unknown("keyword", name, known)


def listed(given: Any) -> list[Any]:
    """A keyword that takes one value or a list of them, as a list."""
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple | range) else [given]


def source(data: Any) -> Any:
    """What `DataOptions` takes as its `data`: a name, a DataFrame or a dataset."""
    if isinstance(data, PathLike):
        return fspath(data)
    return frame_of(data) if holds_rows(data) else data


def holds_rows(value: Any) -> bool:
    """A dataset may have an option named `columns` or `shape`."""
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
    options = checked(option("options"), given.get("options") or {}, dict[str, Any])
    return _filled(Choices, given, options=options)


def reading(given: Keywords) -> ReadOptions:
    def setting(name: str, hint: Any, **bounds: int) -> Any:
        return checked(option(name), given.get(name), hint | None, **bounds)

    if given.get("decimal") in (".", ","):
        given = {**given, "decimal": "point" if given["decimal"] == "." else "comma"}
    delimiter = "\t" if given.get("delimiter") in ("tab", r"\t") else given.get("delimiter")
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise SianError(
            f"{option('delimiter')} takes one character or the word tab, not {delimiter!r}."
        )
    kinds = checked("kinds", given.get("kinds") or {}, dict[Any, Any]).items()
    return _filled(
        ReadOptions,
        given,
        kinds={str(name): checked(f"The kind of {name!r}", kind, Kind) for name, kind in kinds},
        decimal=setting("decimal", DecimalMark),
        dates=setting("dates", DateOrder),
        percent=setting("percent", Percent),
        missing=tuple(map(str, listed(given.get("missing")))),
        cap=caps_of(given.get("cap")),
        merge=merges_of(given.get("merge")),
        header=setting("header", int, ge=0),
        delimiter=delimiter,
    )


def _filled(kind: type[Fields], given: Keywords, **converted: Any) -> Fields:
    """Build a dataclass from the keywords that have the same names as its fields."""
    values = {**given, **converted}
    return kind(**{each.name: values[each.name] for each in fields(kind) if each.name in values})
