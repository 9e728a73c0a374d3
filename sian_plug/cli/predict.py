"""`sian-plug predict`."""

import atexit
import gc
from pathlib import Path
from typing import Annotated

import typer

from sian_plug.cli import options
from sian_plug.cli.options import Many, ModelFile, described
from sian_plug.cli.output import printing, working
from sian_plug.contract.errors import SianError
from sian_plug.files.outputs import require_writable
from sian_plug.plugging.registry import installed

OUT = (
    "Write here instead of to stdout: .xlsx, .parquet, .tsv or .csv. The last two may also end in "
    ".gz, .bz2, .xz or .zip. An unknown ending gets CSV."
)
KEEP = "Copy these columns to the front of the output, as they were written. Repeatable."
REASONS = "Add each row's N largest terms, with their features' values and their contributions."
THRESHOLD = "Of two classes, predict the second if its probability is above P. Default: 0.5."
INTERVAL = "Add the limits low and high, which hold this share of new targets, such as 0.9."
TIMES = "Add a survival model's chance of no event by each of these times."
STRICT = "Refuse missing values, labels and numbers unlike any in training, instead of noting them."


@options.taking(options.READING)
def predict(
    context: typer.Context,
    model_file: ModelFile,
    data: Annotated[Path, described("FILE", "The rows to predict.")],
    out: Annotated[Path | None, described("FILE", OUT)] = None,
    keep: Annotated[Many, described("A,B", KEEP)] = None,
    contributions: Annotated[
        bool, typer.Option("--contributions", help="Add the intercept and each term's value.")
    ] = False,
    reasons: Annotated[int | None, described("N", REASONS)] = None,
    threshold: Annotated[float | None, described("P", THRESHOLD)] = None,
    interval: Annotated[float | None, described("LEVEL", INTERVAL)] = None,
    times: Annotated[str | None, described("X,Y", TIMES)] = None,
    strict: Annotated[bool, typer.Option("--strict", help=STRICT)] = False,
) -> None:
    """Predict each row of a table with a saved model."""
    from sian_plug.api import keywords
    from sian_plug.api.predictions import FilePredictions
    from sian_plug.model.storage.format import load_model
    from sian_plug.tables.files.writing import write_csv, write_table, writer_for

    # The garbage collection at exit takes a tenth of a short run, and has no file left to close.
    atexit.register(gc.freeze)
    with working():
        if reasons is not None and reasons < 1:
            raise SianError(f"--reasons must be at least 1, not {reasons}.")
        if out:
            require_writable(out, model_file, data)
            writer_for(out)
        model, reading = (
            load_model(model_file, installed()),
            keywords.reading(options.keywords(context)),
        )
        model.require_threshold(threshold)
        moments = [] if times is None else [each.strip() for each in times.split(",")]
        extras = contributions, reasons, threshold, interval, moments
        output = FilePredictions(model, data, reading, keep or (), *extras)
        if out:
            write_table(output.parts(strict), out)
    if not out:
        with printing() as stdout, working():
            write_csv(output.parts(strict), stdout)  # UTF-8, as with --out, whatever the locale
