"""`sian-plug run`."""

from pathlib import Path
from typing import Annotated

import typer

from sian_plug.cli import parameters as p
from sian_plug.cli.output import show, watched_timer, working
from sian_plug.cli.report import require_model_files, write_report
from sian_plug.plugging.registry import installed


@p.taking(p.TABLE, p.COLUMNS, p.STUDY, p.SEARCH, p.FIT, p.CONSTRAINTS, p.SETTINGS, p.READING)
def run(
    context: typer.Context,
    save: Annotated[Path | None, typer.Option(help="Save the model.", metavar="FILE")] = None,
    report: Annotated[
        Path | None, typer.Option(help="Write an HTML report.", metavar="FILE")
    ] = None,
    as_json: p.Json = False,
) -> None:
    """Find the interactions, fit an additive model on them, and test it."""
    from sian_plug.cli.experiment import experiment
    from sian_plug.model.storage.format import save_model
    from sian_plug.report.terminal.runs import show_run

    with working(), watched_timer() as timer:
        require_model_files(save, report, context.params["data"], context.params["test"])
        model, record = experiment(p.keywords(context), timer)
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
