"""`sian-plug predict`."""

import atexit
import gc
from pathlib import Path
from typing import Annotated

import typer

from sian_plug.cli import parameters as p
from sian_plug.cli.output import printing, working
from sian_plug.contract.errors import SianError
from sian_plug.files.outputs import require_writable
from sian_plug.plugging.registry import installed


@p.taking(p.READING)
def predict(
    context: typer.Context,
    model_file: Annotated[Path, typer.Argument(help="A saved model.", metavar="MODEL")],
    data: Annotated[Path, typer.Option(help="The rows to predict.", metavar="FILE")],
    out: Annotated[
        Path | None,
        typer.Option(
            help="A .csv, .tsv, .csv.gz, .xlsx or .parquet to write. Default: stdout.",
            metavar="FILE",
        ),
    ] = None,
    keep: Annotated[
        p.Many, typer.Option(help="Columns to copy to the output, such as an id.", metavar="A,B")
    ] = None,
    contributions: Annotated[
        bool, typer.Option("--contributions", help="Add the intercept and each term's value.")
    ] = False,
    reasons: Annotated[
        int | None,
        typer.Option(help="Add each row's N largest terms, with their values.", metavar="N"),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(
            help="Of two classes, predict the second above this probability. Default: 0.5.",
            metavar="P",
        ),
    ] = None,
    interval: Annotated[
        float | None,
        typer.Option(help="Add limits that hold this share of new targets.", metavar="LEVEL"),
    ] = None,
    times: Annotated[
        str | None, typer.Option(help="Add a survival model's curve at these times.", metavar="X,Y")
    ] = None,
    strict: Annotated[
        bool,
        typer.Option("--strict", help="Refuse gaps, labels and numbers unlike any in training."),
    ] = False,
) -> None:
    """Predict each row of a table with a saved model."""
    from sian_plug.api import keywords
    from sian_plug.cli.scoring import Scoring
    from sian_plug.model.storage.format import load_model
    from sian_plug.tables.files.writing import write_csv, write_table, writer_for

    # Python's last search for garbage takes a tenth of a short run; all files are closed by then.
    atexit.register(gc.freeze)
    with working():
        if reasons is not None and reasons < 1:
            raise SianError(f"--reasons must be at least 1, not {reasons}.")
        if out:
            require_writable(out, model_file, data)
            writer_for(out)
        model, reading = load_model(model_file, installed()), keywords.reading(p.keywords(context))
        model.require_threshold(threshold)
        moments = [] if times is None else [each.strip() for each in times.split(",")]
        extras = contributions, reasons, threshold, interval, moments
        scoring = Scoring(model, data, reading, keep or (), *extras)
        if out:
            write_table(scoring.parts(strict), out)
    if not out:
        with printing() as stdout, working():
            write_csv(scoring.parts(strict), stdout)  # UTF-8, as with --out, whatever the locale
