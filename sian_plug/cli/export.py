"""`sian-plug export`."""

from pathlib import Path
from typing import Annotated

import typer

from sian_plug.cli import parameters as p
from sian_plug.cli.output import working
from sian_plug.export.writing import DIALECT, DIALECTS, TABLE, export_model, require_exportable
from sian_plug.files.outputs import require_writable
from sian_plug.plugging.registry import installed


def export(
    model_file: Annotated[Path, typer.Argument(help="A saved spline model.", metavar="MODEL")],
    out: Annotated[Path, typer.Option(help="The .xlsx, .sql or .json to write.", metavar="FILE")],
    dialect: Annotated[
        str | None,
        typer.Option(
            help=f"The kind of SQL: {', '.join(DIALECTS)}. Default: {DIALECT}.", metavar="NAME"
        ),
    ] = None,
    table: Annotated[
        str | None,
        typer.Option(help=f"The table that the SQL reads. Default: {TABLE}.", metavar="NAME"),
    ] = None,
    keep: Annotated[
        p.Many, typer.Option(help="Columns for the SQL to copy, such as an id.", metavar="A,B")
    ] = None,
    base: Annotated[
        p.Many, typer.Option(help="A feature's base level. Repeatable.", metavar="A=VALUE")
    ] = None,
) -> None:
    """Write a saved model as rating tables, as a SQL query or as JSON."""
    from sian_plug.model.storage.format import load_model

    kept = [name.strip() for names in keep or () for name in names.split(",")]
    with working():
        require_exportable(out, dialect, table, kept)
        require_writable(out, model_file)
        bases = p.assignments(base, "--base", "FEATURE=VALUE")
        export_model(load_model(model_file, installed()), out, dialect, table, kept, bases)
