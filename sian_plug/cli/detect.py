"""`sian-plug detect`."""

import typer

from sian_plug.cli import parameters as p
from sian_plug.cli.output import show, watched_timer, working


@p.taking(p.TABLE, p.COLUMNS, p.STUDY, p.JUDGING, p.SEARCH, p.SETTINGS, p.READING)
def detect(context: typer.Context, as_json: p.Json = False) -> None:
    """Rank the terms of each order on all rows, and fit no additive model."""
    from sian_plug.api.searches import search
    from sian_plug.report.terminal.runs import show_detection

    with working(), watched_timer() as timer:
        record = search(p.keywords(context), timer)
    show(record, as_json, show_detection)
