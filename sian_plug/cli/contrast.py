"""`sian-plug contrast`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sian_plug.cli import parameters as p
from sian_plug.cli.output import show, working
from sian_plug.contract.errors import SianError
from sian_plug.files.outputs import require_writable
from sian_plug.plugging.registry import installed

if TYPE_CHECKING:
    from sian_plug.model.additive import Model


@p.taking(p.READING)
def contrast(
    context: typer.Context,
    model_file: Annotated[Path, typer.Argument(help="A saved model.", metavar="MODEL")],
    data: Annotated[Path, typer.Option(help="The rows to average over.", metavar="FILE")],
    change: Annotated[str, typer.Option(help="A feature and two values.", metavar="A=FROM:TO")],
    by: Annotated[
        str | None, typer.Option(help="Give each level or range its own effect.", metavar="COLUMN")
    ] = None,
    cuts: Annotated[
        str | None, typer.Option(help="Where the ranges begin. Default: quartiles.", metavar="X,Y")
    ] = None,
    weights: Annotated[
        str | None, typer.Option(help="Weights or counts for the average.", metavar="COLUMN")
    ] = None,
    level: Annotated[float, typer.Option(help="That of the intervals.", metavar="P")] = 0.95,
    plot: Annotated[
        Path | None, typer.Option(help="Draw a forest plot: .png, .pdf or .svg.", metavar="FILE")
    ] = None,
    as_json: p.Json = False,
) -> None:
    """Give the effect of changing one feature, overall or by subgroup."""
    from matplotlib.figure import Figure

    from sian_plug.api import keywords
    from sian_plug.model.contrasts import contrast_of
    from sian_plug.model.storage.format import load_model
    from sian_plug.plots.forest import draw_forest, size_of
    from sian_plug.plots.saving import require_figure_name, write_figure
    from sian_plug.plots.views.effects import Effects
    from sian_plug.report.sheets import show_sheet
    from sian_plug.report.terminal.contrasts import contrast_record, contrast_sheet
    from sian_plug.tables.names import column_of
    from sian_plug.tables.new_rows import read_new, without_empty_rows
    from sian_plug.tables.rows.design import sizes_of

    with working():
        if plot:
            require_figure_name(plot)
            require_writable(plot, model_file, data)
        model, reading = load_model(model_file, installed()), keywords.reading(p.keywords(context))
        feature, ends = _change(model, change)
        frame = without_empty_rows(read_new(data, reading, model.schema, model.target))
        parser, effects = model.parser(frame, reading), Effects.of(model)
        sizes = (
            None if weights is None else sizes_of(parser, column_of(data, weights, parser.frame))
        )
        borders = None if cuts is None else cuts.split(",")
        found = contrast_of(model, parser, feature, ends, by, borders, level, sizes)
        if plot:
            figure = Figure(size_of(found), layout="constrained")
            draw_forest(found, effects, figure.add_subplot())
            write_figure(figure, plot)
    sheet = contrast_sheet(found, effects)
    show(found, as_json, lambda console, _: show_sheet(console, sheet), contrast_record)


def _change(model: "Model", text: str) -> tuple[str, tuple[str, str]]:
    """A name may hold an equals sign, and a label a colon, so the model's own ones settle it."""
    features = {
        feature.name: column for column in model.schema.columns for feature in column.features
    }
    name = next((each for each in features if text.startswith(f"{each}=")), text.partition("=")[0])
    values = text[len(name) + 1 :]
    ways = [(values[:i].strip(), values[i + 1 :].strip()) for i, c in enumerate(values) if c == ":"]
    if not ways:
        raise SianError(f"--change takes FEATURE=FROM:TO, such as treated=no:yes, not {text!r}.")
    known = {*features[name].labels} if name in features else set()
    return name.strip(), next(filter(known.issuperset, ways), ways[0])
