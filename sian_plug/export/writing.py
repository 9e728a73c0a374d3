"""Exporting a model in the format that a file's name says."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sian_plug.contract.errors import SianError, option, unknown
from sian_plug.files.outputs import require_writable, write_text, writing
from sian_plug.plugging.options import checked

if TYPE_CHECKING:
    from sian_plug.model.additive import Model

SUFFIXES = (".xlsx", ".sql", ".json")
DIALECTS = ("sqlite", "duckdb", "postgres")
DIALECT, TABLE = "sqlite", "data"  # the defaults


def export_model(
    model: Model,
    path: str | PathLike[str],
    dialect: str | None = None,
    table: str | None = None,
    keep: str | Sequence[str] = (),
    base: Mapping[str, Any] | None = None,
) -> None:
    """Write the model's terms as tables. `dialect`, `table` and `keep` are for SQL only."""
    path, keep = Path(path), [keep] if isinstance(keep, str) else list(keep)
    require_exportable(path, dialect, table, keep)
    model = _with_bases(model, checked(option("base"), base, dict[Any, Any] | None) or {})
    if path.suffix.lower() == ".sql":
        from sian_plug.export.sql.query import query_of

        write_text(path, query_of(model, dialect or DIALECT, table or TABLE, keep))
    elif path.suffix.lower() == ".json":
        from sian_plug.export.document import document_of

        write_text(path, document_of(model))
    else:
        from sian_plug.export.workbook import workbook_of

        content = workbook_of(model)
        with writing(path) as file:
            file.write(content)


def _with_bases(model: Model, given: Mapping[str, Any]) -> Model:
    from sian_plug.model.values import encoded_value, position_of  # here, as it loads pandas

    values = {position_of(model, name): value for name, value in given.items()}
    bases = {j: encoded_value(model, j, value) for j, value in values.items()}
    return replace(model, bases=model.bases | bases)


def require_exportable(
    path: Path, dialect: str | None, table: str | None, keep: Sequence[str]
) -> None:
    """Refuse a file or options that no model could be exported with."""
    if path.suffix.lower() not in SUFFIXES:
        raise SianError(f"Can't export to {path}: end its name in .xlsx, .sql or .json.")
    for name, value in {"dialect": dialect, "table": table, "keep": keep or None}.items():
        if value is not None and path.suffix.lower() != ".sql":
            raise SianError(f"{option(name)} is for SQL, and {path} doesn't end in .sql.")
    if dialect is not None and dialect not in DIALECTS:
        raise unknown("dialect", str(dialect), DIALECTS)
    if table is not None and not (
        isinstance(table, str) and all(parts := table.split(".")) and len(parts) <= 3
    ):
        raise SianError(
            f"{option('table')} must be a name such as policies or sales.policies, not {table!r}."
        )
    if not all(isinstance(name, str) and name for name in keep):
        raise SianError(f"{option('keep')} must name columns, and it has {list(keep)!r}.")
    require_writable(path)
