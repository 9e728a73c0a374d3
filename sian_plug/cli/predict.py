"""`sian-plug predict`."""

from pathlib import Path
from typing import Annotated

import typer

from sian_plug.cli import parameters as p
from sian_plug.cli.output import require_writable, working
from sian_plug.registry import installed


@p.taking(p.READING)
def predict(
    context: typer.Context,
    model_file: Annotated[Path, typer.Argument(help="A saved model.", metavar="MODEL")],
    data: Annotated[Path, typer.Option(help="The rows to predict.", metavar="FILE")],
    out: Annotated[
        Path | None, typer.Option(help="The CSV to write. Default: stdout.", metavar="FILE")
    ] = None,
    contributions: Annotated[
        bool, typer.Option("--contributions", help="Add the intercept and each term's value.")
    ] = False,
) -> None:
    """Predict each row of a table with a saved model."""
    from sian_plug.archive import write_text
    from sian_plug.storage import load_model
    from sian_plug.tables.new_rows import read_new
    from sian_plug.tables.writing import as_csv

    with working():
        if out:
            require_writable(out, model_file, data)
        model = load_model(model_file, installed())
        table = model.explained_predictions if contributions else model.predictions
        parser = read_new(data, p.reading(context), model.schema, model.target)
        text = as_csv(table(model.encode(parser), model.exposure(parser)))
        if out:
            write_text(out, text)
    if not out:
        typer.echo(text.encode(), nl=False)  # UTF-8, as with --out, whatever the locale
