"""`sian-plug predict`."""

from pathlib import Path
from typing import Annotated

import typer

from sian_plug.cli import parameters as p
from sian_plug.cli.output import print_whole, working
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
    strict: Annotated[
        bool,
        typer.Option("--strict", help="Refuse gaps, labels and numbers unlike any in training."),
    ] = False,
) -> None:
    """Predict each row of a table with a saved model."""
    from sian_plug.api import keywords
    from sian_plug.model.storage import load_model
    from sian_plug.tables.names import columns_of
    from sian_plug.tables.new_rows import lined_up, read_new, without_empty_rows
    from sian_plug.tables.writing import as_csv, write_table, writer_for

    with working():
        if out:
            require_writable(out, model_file, data)
            writer_for(out)
        model, reading = load_model(model_file, installed()), keywords.reading(p.keywords(context))
        frame = read_new(data, reading, model.schema, model.target, is_predicted=True)
        kept = [name for names in keep or () for name in columns_of(data, names, frame.columns)]
        parser = model.parser(without_empty_rows(frame), reading)
        predicted = model.explained_predictions if contributions else model.predictions
        predictions = predicted(model.encode(parser, strict), model.exposure(parser))
        table = lined_up(predictions, parser.frame.index, frame[kept])
        if out:
            write_table(table, out)
    if not out:
        print_whole(as_csv(table).encode())  # UTF-8, as with --out, whatever the locale
