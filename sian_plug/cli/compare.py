"""`sian-plug compare`."""

import shlex
from collections.abc import Sequence
from os.path import isfile
from pathlib import Path
from typing import Annotated, Any

import typer

from sian_plug.cli import parameters as p
from sian_plug.cli.output import PLUGIN_FAILED, show, watched_tasks, working
from sian_plug.contract.errors import SianError, notes
from sian_plug.files.outputs import require_writable
from sian_plug.plugging.choices import BACKEND, DETECTOR, HEREDITY, REFERENCE, SELECTOR, Choices
from sian_plug.plugging.options import checked

# The grid for a command that names no detector, backend or baseline.
SMALL_GRID = {
    "detectors": "archipelago,shap,hessian,random",
    "backends": "mlp,trees",
    "baselines": "lasso,xgboost",
}
DEFAULTS = {
    "detectors": DETECTOR,
    "heredities": HEREDITY,
    "references": REFERENCE,
    "selectors": SELECTOR,
    "backends": BACKEND,
    "orders": str(Choices.K),
}
NO_EFFECT_ON_RESULTS = ("jobs", "scheduler", "timeout", "out", "as_json")


def _running(help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Comparison")


Folds = Annotated[int, _running("Of cross-validation; 1 is the split of `run`.", "N")]
Jobs = Annotated[int | None, _running("Stages at once. Default: the cores, up to 8.", "N")]
Scheduler = Annotated[str | None, _running("Run on this Dask cluster.", "ADDRESS")]
Timeout = Annotated[float | None, _running("Fail a stage that takes longer.", "SECONDS")]
Out = Annotated[Path | None, _running("Write CSV, Markdown and LaTeX; keep the stages.", "DIR")]


@p.taking(p.TABLES, p.COLUMNS, p.STUDY, p.GRID, p.SETTINGS, p.READING)
def compare(
    context: typer.Context,
    folds: Folds = 3,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    timeout: Timeout = None,
    out: Out = None,
    as_json: p.Json = False,
) -> None:
    """Benchmark every combination of some plugins on the same folds."""
    from sian_plug.api import keywords
    from sian_plug.comparison.comparison import Comparison, RunSettings
    from sian_plug.comparison.methods import MethodGrid
    from sian_plug.report.comparison import show_comparison
    from sian_plug.report.result_files import FILES, export, require_own

    with working():
        given = _with_default_grid(context.params)
        plugin_lists = "heredities", "references", "selectors", *SMALL_GRID
        grid = MethodGrid(
            **{name: _items(given[name]) for name in plugin_lists},
            orders=[checked("K", order, int, ge=1) for order in _items(given["orders"])],
            shared=keywords.choices(p.keywords(context)),
        )
        data = _items(given["tables"], may_be_files=True) or (None,)
        data_options, count = (
            keywords.data_options(p.keywords(context)),
            checked("folds", folds, int, ge=1),
        )
        comparison = Comparison(data, data_options, grid, count)
        running = RunSettings(
            checked("jobs", jobs, int | None, ge=1),
            scheduler,
            checked("timeout", timeout, float | None, gt=0, le=1e6),
            out and out / "stages",
        )
        if out:
            require_own(out)
            for name in FILES if out.exists() else ():
                require_writable(out / name, *data, data_options.test)
        with watched_tasks() as watch:
            record = comparison.run(running, watch)
        record["command"] = _command(context, given)
    show(record, as_json, show_comparison)
    if out:
        with working():
            export(record, out)
    if any(cell["status"] == "failed" for cell in record["cells"]):
        raise typer.Exit(PLUGIN_FAILED)


def _with_default_grid(given: dict[str, Any]) -> dict[str, Any]:
    defaults = DEFAULTS
    if not any(given[name] for name in SMALL_GRID):
        notes.warning("No --detector, --backend or --baseline was given, so a small grid is run.")
        # It is about the detectors, and `confirm` would make up for a bad one.
        defaults = DEFAULTS | SMALL_GRID | {"selectors": "rank"}
    return given | {name: [value] for name, value in defaults.items() if not given[name]}


def _items(lists: Sequence[str] | None, may_be_files: bool = False) -> list[str]:
    items = []
    for text in lists or []:
        # A file's own name may hold a comma. Path.is_file would raise on a long list.
        is_one = may_be_files and isfile(text)  # noqa: PTH113
        if not (named := [text] if is_one else [*filter(None, map(str.strip, text.split(",")))]):
            raise SianError(f"The list {text!r} names nothing.")
        items += named
    return list(dict.fromkeys(items))


def _command(context: typer.Context, given: dict[str, Any]) -> str:
    """The command that repeats this run, with its defaults spelt out."""
    words = ["sian-plug", "compare"]
    for option in context.command.params:
        if option.name in given and option.name not in NO_EFFECT_ON_RESULTS:
            value = given[option.name]
            for each in value if isinstance(value, list | tuple) else [value]:
                words += [] if each is None else [option.opts[0], str(each)]
    return shlex.join(words)
