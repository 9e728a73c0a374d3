"""`sian-plug inspect`."""

import typer

from sian_plug.cli import parameters as p
from sian_plug.cli.output import show, working


@p.taking(p.TABLE, p.COLUMNS, p.READING)
def inspect(context: typer.Context, as_json: p.Json = False) -> None:
    """Show how each column of a table is read."""
    from sian_plug.api import keywords
    from sian_plug.report.terminal.inspection import inspection, show_inspection

    with working():
        record = inspection(keywords.data_options(p.keywords(context)))
    show(record, as_json, show_inspection)
