"""The commands that start from a table: `run`, `detect` and `inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from sian_plug.cli.options import (
    BUDGET,
    COLUMNS,
    CONSTRAINTS,
    FIT,
    READING,
    SEARCH,
    SETTINGS,
    STUDY,
    TABLE,
    TRUTH,
    Json,
    described,
    keywords,
    taking,
)
from sian_plug.cli.output import show, watched_timer, working
from sian_plug.cli.saved import require_model_files, write_report
from sian_plug.plugging.registry import installed


@taking(TABLE, COLUMNS, STUDY, SEARCH, FIT, CONSTRAINTS, SETTINGS, READING)
def run(
    context: typer.Context,
    save: Annotated[Path | None, described("FILE", "Save the model to this file.")] = None,
    report: Annotated[Path | None, described("FILE", "Write an HTML report to this file.")] = None,
    as_json: Json = False,
) -> None:
    """Find the interactions, fit an additive model on them, and test it."""
    from sian_plug.api.running import fit_and_test
    from sian_plug.model.storage.format import save_model
    from sian_plug.report.terminal.runs import show_run

    with working(), watched_timer() as timer:
        require_model_files(save, report, context.params["data"], context.params["test"])
        model, record = fit_and_test(keywords(context), timer)
    try:
        with working(), watched_timer() as timer:
            if save:
                save_model(model, save, installed())
            if report:
                write_report(model, report, timer)
                seconds, taken = record["seconds"], timer.each["report"]
                seconds |= {"report": taken, "total": seconds.pop("total") + taken}
    finally:
        show(record, as_json, show_run)  # the results are shown even if the files can't be written


@taking(TABLE, COLUMNS, STUDY, TRUTH, BUDGET, SEARCH, SETTINGS, READING)
def detect(context: typer.Context, as_json: Json = False) -> None:
    """Rank the terms of each order, and fit no additive model.

    It searches all rows, so `--test` has no effect. It fits a reference only to probe it.
    """
    from sian_plug.api.running import search
    from sian_plug.report.terminal.runs import show_detection

    with working(), watched_timer() as timer:
        record = search(keywords(context), timer)
    show(record, as_json, show_detection)


@taking(TABLE, COLUMNS, READING)
def inspect(context: typer.Context, as_json: Json = False) -> None:
    """Show how each column of a table is read."""
    from sian_plug.api.keywords import data_options
    from sian_plug.report.terminal.inspection import inspection, show_inspection

    with working():
        record = inspection(data_options(keywords(context)))
    show(record, as_json, show_inspection)
