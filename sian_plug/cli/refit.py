"""`sian-plug refit`."""

from pathlib import Path
from typing import Annotated

import typer

from sian_plug.cli import parameters as p
from sian_plug.cli.output import show, working
from sian_plug.cli.report import require_model_files

ROLES = "weights", "counts", "trials", "event", "groups", "time", "exposure"
COLUMNS = {name: p.COLUMNS[name] for name in ("target", *ROLES)}


@p.taking(COLUMNS, {"independent": p.STUDY["independent"]}, p.READING)
def refit(
    context: typer.Context,
    model_file: Annotated[Path, typer.Argument(help="A saved model.", metavar="MODEL")],
    data: Annotated[Path, typer.Option(help="The new rows, with their target.", metavar="FILE")],
    save: Annotated[Path | None, typer.Option(help="Save the new model.", metavar="FILE")] = None,
    report: Annotated[
        Path | None, typer.Option(help="Write an HTML page of the changes.", metavar="FILE")
    ] = None,
    as_json: p.Json = False,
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
        old, given = load(model_file), p.keywords(context)
        schema, target, reading = old.model_.schema, old.model_.target, keywords.reading(given)
        missing = [*schema.missing, *reading.missing]
        old.set_params(independent=given["independent"], missing=missing)
        old.set_params(decimal=reading.decimal, dates=reading.dates, percent=reading.percent)
        frame = without_empty_rows(read_new(data, reading, schema, target))
        name = column_of(data, given["target"] or target.name, frame.columns)
        has_labels = bool(target.classes) and target.trials is None
        task = "classification" if has_labels else "regression"
        cells = TargetCells.read(
            Parser(frame, keywords.reading(given | {"missing": missing})), name, task
        )
        y = cells.texts if cells.numbers is None else cells.numbers
        roles = {role: column_of(data, given[role], frame.columns) for role in ROLES if given[role]}
        new = old.refit(frame, labels(y) if has_labels else y, roles.pop("weights", None), **roles)
    try:
        with working():
            if save:
                new.save(save)
            if report:
                new.changes_.report(report)
    finally:
        show(new.changes_, as_json, lambda console, own: own.show(console), lambda own: own.record)
