"""`sian-plug report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sian_plug.cli.output import watched_timer, working
from sian_plug.contract.errors import SianError
from sian_plug.files.outputs import require_page_name, require_writable, write_text
from sian_plug.fitting.timing import StageTimer
from sian_plug.plugging.registry import installed

if TYPE_CHECKING:
    from sian_plug.model.additive import Model


def report(
    model_file: Annotated[Path, typer.Argument(help="A saved model.", metavar="MODEL")],
    out: Annotated[Path, typer.Option(help="The HTML file to write.", metavar="FILE")],
) -> None:
    """Write one page that shows a saved model. It needs no data, and opens offline."""
    from sian_plug.model.storage.format import load_model

    with working(), watched_timer() as timer:
        require_model_files(None, out, model_file)
        write_report(load_model(model_file, installed()), out, timer)


def require_model_files(save: Path | None, report: Path | None, *inputs: Path | str | None) -> None:
    for path in filter(None, (save, report)):
        require_writable(path, *inputs)
    if save and report and save.resolve() == report.resolve():
        raise SianError("--save and --report name the same file.")
    if report:
        require_page_name(report)


def write_report(model: "Model", path: Path, timer: StageTimer) -> None:
    from sian_plug.report.model.page import model_page

    with timer.stage("report") as job:
        write_text(path, model_page(model, job.progress))
