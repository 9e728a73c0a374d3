"""`sian-plug compare`."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from sian_plug.cli import parameters as p
from sian_plug.cli.output import PLUGIN_FAILED, show, watched_tasks, working


def _running(help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Comparison")


Sweep = Annotated[
    p.Many, _running("An option's values, as [KIND.]NAME.OPTION=A,B. Repeatable.", "TEXT")
]
SuiteName = Annotated[
    str | None, _running("Join a frozen benchmark: quick-1, detect-1, select-1, shapes-1.", "NAME")
]
Scorers = Annotated[p.Many, _running("More scorers. Outside a suite, the first ranks.", "A,B")]
RankBy = Annotated[str | None, _running("The measure to rank by, such as selection.fdr.", "NAME")]
Folds = Annotated[
    int | None, _running("Of cross-validation; 1 is the split of `run`. Default: 3.", "N")
]
Repeats = Annotated[int | None, _running("Draw each generated table this often.", "N")]
Jobs = Annotated[int | None, _running("Stages at once. Default: the cores, up to 8.", "N")]
Scheduler = Annotated[str | None, _running("Run on this Dask cluster.", "ADDRESS")]
Timeout = Annotated[float | None, _running("Fail a stage that takes longer.", "SECONDS")]
Out = Annotated[Path | None, _running("Write tables and figures; keep the stages.", "DIR")]


@p.taking(p.TABLES, p.COLUMNS, p.STUDY, p.GRID, p.CONSTRAINTS, p.SETTINGS, p.READING)
def compare(
    context: typer.Context,
    suite: SuiteName = None,
    scorer: Scorers = None,
    rank_by: RankBy = None,
    sweep: Sweep = None,
    folds: Folds = None,
    repeats: Repeats = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    timeout: Timeout = None,
    out: Out = None,
    as_json: p.Json = False,
) -> None:
    """Benchmark every combination of some plugins on the same folds."""
    from sian_plug.api.results import Results
    from sian_plug.api.study import NO_EFFECT_ON_RESULTS, Study
    from sian_plug.comparison import results
    from sian_plug.report.comparison.all_sheets import show_comparison

    with working():
        swept = p.assignments(sweep, "--sweep", "[KIND.]NAME.OPTION=A,B")
        study = Study(p.keywords(context) | {"sweep": swept})
        command = _command(context, study.given, (*NO_EFFECT_ON_RESULTS, "as_json"))
        with watched_tasks() as watch:
            record = study.run(command, watch)
    show(record, as_json, show_comparison, results.as_json)
    if out:
        with working():
            Results(record).save(out)
    if any(cell.status == "failed" and not cell.stored for cell in record.cells):
        raise typer.Exit(PLUGIN_FAILED)


def _command(context: typer.Context, given: Mapping[str, Any], unshown: tuple[str, ...]) -> str:
    """The command that repeats this run, with its defaults spelt out."""
    words = ["sian-plug", "compare"]
    for option in context.command.params:
        if option.name in given and option.name not in unshown:
            value = given[option.name]
            if isinstance(value, dict):
                value = [f"{name}={each}" for name, each in value.items()]
            if isinstance(value, bool):
                words += [option.opts[0]] * value
                continue
            for each in value if isinstance(value, list | tuple) else [value]:
                words += [option.opts[0], str(each)]
    return shlex.join(words)
