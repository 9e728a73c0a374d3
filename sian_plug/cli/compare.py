"""`sian-plug compare`."""

import shlex
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import typer

from sian_plug.cli import options
from sian_plug.cli.options import COLUMNS, CONSTRAINTS, READING, SETTINGS, STUDY, Many, Option
from sian_plug.cli.output import PLUGIN_FAILED, show, watched_tasks, working

TABLES = {"data": options.TABLE["data"].as_list(), **options.TRUTH}
SINGLE = options.SEARCH | options.FIT | options.BUDGET
GRID = {
    **{name: SINGLE[name].as_list() for name in ("detector", "heredity", "selector")},
    "backend": SINGLE["backend"].as_list(" none runs the search alone."),
    **{name: SINGLE[name].as_list() for name in ("reference", "K")},
    "baseline": Option("Model", "A,B", "Other models to score, such as lasso or xgboost.", Many),
    "budget": SINGLE["budget"].as_list(),
}
_own = partial(Option, "Comparison")
COMPARISON = {
    "suite": _own("NAME", "Run a frozen benchmark, such as quick-1, beside its stored methods."),
    "scorer": _own("A,B", "More scorers. Outside a suite, the first ranks the methods.", Many),
    "rank_by": _own("MEASURE", "The measure that ranks the methods, such as selection.fdr."),
    "sweep": _own("NAME.OPTION=A,B", "Try each value of a plugin's option. Repeatable.", Many),
    "folds": _own("N", "The number of folds. 1 gives the split of `run`. Default: 3.", int | None),
    "repeats": _own("N", "How often to draw each generated table. Default: 1.", int | None),
    "jobs": _own("N", "How many stages run at once. Default: the cores, up to 8.", int | None),
    "scheduler": _own("ADDRESS", "Run the stages on this Dask cluster."),
    "timeout": _own("SECONDS", "Fail any stage that takes longer than this.", float | None),
    "out": _own("DIR", "Write the results and figures here, and keep the stages.", Path | None),
}


@options.taking(TABLES, COLUMNS, STUDY, GRID, CONSTRAINTS, SETTINGS, READING, COMPARISON)
def compare(context: typer.Context, as_json: options.Json = False) -> None:
    """Benchmark every combination of some plugins on the same folds.

    An option that shows `A,B` takes several values, with commas between them or by repetition.
    """
    from sian_plug.api.results import Results
    from sian_plug.api.study import NO_EFFECT_ON_RESULTS, Study
    from sian_plug.comparison import results
    from sian_plug.report.comparison.all_sheets import show_comparison

    with working():
        swept = options.assignments(context.params["sweep"], "--sweep", "[KIND.]NAME.OPTION=A,B")
        study = Study(options.keywords(context) | {"sweep": swept})
        command = _command(context, study.given, (*NO_EFFECT_ON_RESULTS, "as_json"))
        with watched_tasks() as watch:
            record = study.run(command, watch)
    show(record, as_json, show_comparison, results.as_json)
    if study.out:
        with working():
            Results(record).save(study.out)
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
