"""The commands that start from a saved model: `contrast`, `refit`, `report` and `export`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sian_plug.cli import options
from sian_plug.cli.options import Json, Many, ModelFile, described
from sian_plug.cli.output import show, watched_timer, working
from sian_plug.contract.errors import SianError
from sian_plug.export.writing import DIALECT, DIALECTS, TABLE, export_model, require_exportable
from sian_plug.files.outputs import require_page_name, require_writable, write_text
from sian_plug.fitting.timing import StageTimer
from sian_plug.plugging.registry import installed

if TYPE_CHECKING:
    from sian_plug.model.additive import Model

ROWS = "The rows to average over. They need only the features that interact with the changed one."
CHANGE = "A feature and two of its values. For a date, name one part, as in sold.month=1:7."
BY = "Give each label or range of this column its own effect."
CUTS = "Where the ranges of `--by` begin. Default: the quartiles, if it has over eight values."
PLOT = "Draw a forest plot as .png, .pdf or .svg."
DATABASE = f"For SQL, the database: {', '.join(DIALECTS)}. Default: {DIALECT}."
SOURCE = f"For SQL, the table or view to read, after any schema and a dot. Default: {TABLE}."
KEEP = "For SQL, columns to copy to the result, such as a key to join on. Repeatable."
BASE = "A feature's base level, against which the workbook's ratios are taken. Repeatable."


@options.taking(options.READING)
def contrast(
    context: typer.Context,
    model_file: ModelFile,
    data: Annotated[Path, described("FILE", ROWS)],
    change: Annotated[str, described("A=FROM:TO", CHANGE)],
    by: Annotated[str | None, described("COLUMN", BY)] = None,
    cuts: Annotated[str | None, described("X,Y", CUTS)] = None,
    weights: Annotated[str | None, described("COLUMN", "The rows' weights or counts.")] = None,
    level: Annotated[float, described("P", "The confidence level of the intervals.")] = 0.95,
    plot: Annotated[Path | None, described("FILE", PLOT)] = None,
    as_json: Json = False,
) -> None:
    """Give the effect of changing one feature, overall or by subgroup."""
    from matplotlib.figure import Figure

    from sian_plug.api import keywords
    from sian_plug.model.contrasts import contrast_of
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
        model, reading = _loaded(model_file), keywords.reading(options.keywords(context))
        feature, ends = _change(model, change)
        frame = without_empty_rows(read_new(data, reading, model.schema, model.target))
        parser, effects = model.parser(frame, reading), Effects.of(model)
        sizes = sizes_of(parser, column_of(data, weights, parser.frame)) if weights else None
        borders = None if cuts is None else cuts.split(",")
        found = contrast_of(model, parser, feature, ends, by, borders, level, sizes)
        if plot:
            figure = Figure(size_of(found), layout="constrained")
            draw_forest(found, effects, figure.add_subplot())
            write_figure(figure, plot)
    sheet = contrast_sheet(found, effects)
    show(found, as_json, lambda console, _: show_sheet(console, sheet), contrast_record)


@options.taking(
    {"target": options.COLUMNS["target"], **options.ROLES},
    {"independent": options.STUDY["independent"]},
    options.READING,
)
def refit(
    context: typer.Context,
    model_file: ModelFile,
    data: Annotated[Path, described("FILE", "The new rows, with their target.")],
    save: Annotated[Path | None, described("FILE", "Save the new model to this file.")] = None,
    report: Annotated[Path | None, described("FILE", "Write an HTML page of the changes.")] = None,
    as_json: Json = False,
) -> None:
    """Fit a saved model's terms to new rows, and show what has changed.

    The target and the other columns have the roles that they had, unless you name others.
    """
    from sian_plug.api import keywords
    from sian_plug.estimators.loading import load
    from sian_plug.tables.cells import labels
    from sian_plug.tables.encoding.parsing import Parser
    from sian_plug.tables.names import column_of
    from sian_plug.tables.new_rows import read_new, without_empty_rows
    from sian_plug.tables.rows.target import TargetCells

    with working():
        require_model_files(save, report, model_file, data)
        old, given = load(model_file), options.keywords(context)
        schema, target, reading = old.model_.schema, old.model_.target, keywords.reading(given)
        missing = [*schema.missing, *reading.missing]
        old.set_params(independent=given["independent"], missing=missing)
        old.set_params(decimal=reading.decimal, dates=reading.dates, percent=reading.percent)
        frame = without_empty_rows(read_new(data, reading, schema, target))
        name = column_of(data, given["target"] or target.name, frame.columns)
        has_labels = bool(target.classes) and target.trials is None
        task = "classification" if has_labels else "regression"
        # The target is parsed here, where the file's other columns can settle its notation.
        cells = TargetCells.read(Parser(frame, replace(reading, missing=missing)), name, task)
        y = cells.texts if cells.numbers is None else cells.numbers
        roles = {
            role: column_of(data, given[role], frame.columns)
            for role in options.ROLES
            if given[role]
        }
        new = old.refit(frame, labels(y) if has_labels else y, roles.pop("weights", None), **roles)
    try:
        with working():
            if save:
                new.save(save)
            if report:
                new.changes_.report(report)
    finally:
        show(new.changes_, as_json, lambda console, own: own.show(console), lambda own: own.record)


def report(
    model_file: ModelFile, out: Annotated[Path, described("FILE", "The HTML file to write.")]
) -> None:
    """Write one page that shows a saved model. It needs no data, and opens offline."""
    with working(), watched_timer() as timer:
        require_model_files(None, out, model_file)
        write_report(_loaded(model_file), out, timer)


def export(
    model_file: ModelFile,
    out: Annotated[Path, described("FILE", "The .xlsx, .sql or .json file to write.")],
    dialect: Annotated[str | None, described("NAME", DATABASE)] = None,
    table: Annotated[str | None, described("NAME", SOURCE)] = None,
    keep: Annotated[Many, described("A,B", KEEP)] = None,
    base: Annotated[Many, described("A=VALUE", BASE)] = None,
) -> None:
    """Write a saved `spline` model as rating tables, as a SQL query or as JSON."""
    kept = [name.strip() for names in keep or () for name in names.split(",")]
    with working():
        require_exportable(out, dialect, table, kept)
        require_writable(out, model_file)
        bases = options.assignments(base, "--base", "FEATURE=VALUE")
        export_model(_loaded(model_file), out, dialect, table, kept, bases)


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


def _loaded(path: Path) -> "Model":
    from sian_plug.model.storage.format import load_model

    return load_model(path, installed())


def _change(model: "Model", text: str) -> tuple[str, tuple[str, str]]:
    """Split A=FROM:TO. A name may hold "=" and a label ":", so the model's own decide where."""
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
