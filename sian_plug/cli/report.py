"""`sian-plug report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sian_plug.cli.output import watched_stages, working
from sian_plug.outputs import require_writable, write_text
from sian_plug.registry import installed
from sian_plug.stages import Stages

if TYPE_CHECKING:
    from sian_plug.model import Model


def report(
    model_file: Annotated[Path, typer.Argument(help="A saved model.", metavar="MODEL")],
    out: Annotated[Path, typer.Option(help="The HTML file to write.", metavar="FILE")],
) -> None:
    """Write one page that shows a saved model. It needs no data, and opens offline."""
    from sian_plug.storage import load_model

    with working(), watched_stages() as stages:
        require_writable(out, model_file)
        write_report(load_model(model_file, installed()), out, stages)


def write_report(model: "Model", path: Path, stages: Stages) -> None:
    from sian_plug.report.model_page import model_page

    with stages.stage("report") as job:
        write_text(path, model_page(model, job.progress))
