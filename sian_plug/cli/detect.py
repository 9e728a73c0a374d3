"""`sian-plug detect`."""

import typer

from sian_plug.cli import parameters as p
from sian_plug.cli.output import show, watched_stages, working
from sian_plug.report.terminal import show_detection


@p.taking(p.TABLE, p.COLUMNS, p.STUDY, p.SEARCH, p.SETTINGS, p.READING)
def detect(context: typer.Context, as_json: p.Json = False) -> None:
    """Rank the terms of each order, and fit no additive model."""
    with working(), watched_stages() as stages:
        record = p.experiment(context, stages).detect()
    show(record, as_json, show_detection)
