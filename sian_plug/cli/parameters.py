"""The options that several commands share, in groups that a command takes whole."""

from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from sian_plug.contract.errors import SianError
from sian_plug.plugging.choices import (
    BACKEND,
    DETECTOR,
    HEREDITY,
    OBJECTIVE,
    REFERENCE,
    SELECTOR,
    Choices,
)

Command = Callable[..., None]
Group = dict[str, tuple[Any, Any]]  # each option's annotation and default, by its name
Many = list[str] | None  # repeatable
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of tables.")]


class TaskName(StrEnum):
    regression = "regression"
    classification = "classification"


def _in_panel(panel: str) -> Callable[..., tuple[Any, Any]]:
    def option(
        help: str, metavar: str, *flags: str, kind: Any = str | None, default: Any = None
    ) -> tuple[Any, Any]:
        info = typer.Option(*flags, help=help, metavar=metavar, rich_help_panel=panel)
        return Annotated[kind, info], default

    return option


_data, _reading, _model = map(_in_panel, ("Data", "Reading", "Model"))

TABLE: Group = {
    "data": _data("A table's file, or a dataset's name. Default: planted.", "FILE|NAME")
}
COLUMNS: Group = {
    "target": _data("The column to predict.", "COLUMN", "--target"),
    "drop": _data("Columns to leave out.", "A,B", kind=Many),
    "weights": _data("A column of sample weights.", "COLUMN"),
    "counts": _data("How many rows each row stands for.", "COLUMN"),
    "trials": _data("The trials, of which the target counts the events.", "COLUMN"),
    "event": _data("1 if the target is the time of an event, 0 if censored.", "COLUMN"),
    "groups": _data("Keep the rows of a group on one side of every split.", "COLUMN"),
    "time": _data("Test and validate on the latest rows.", "COLUMN"),
    "exposure": _data("What a count is proportional to. Implies a log link.", "COLUMN"),
    "kinds": _reading("number, category, date or ignored.", "A,B=KIND", "--kind", kind=Many),
    "cap": _reading("Count numbers beyond these as the nearer one.", "A=LOW:HIGH", kind=Many),
    "merge": _reading("Count some labels as one. Repeatable.", "A=LABEL+LABEL", kind=Many),
}
STUDY: Group = {
    "test": _data("Test rows. Default: a fifth of the data.", "FILE", kind=Path | None),
    "task": _data(
        "regression or classification. Default: by the target.", "NAME", kind=TaskName | None
    ),
    "independent": _data(
        "Don't check whether rows depend on each other.",
        "",
        "--independent",
        kind=bool,
        default=False,
    ),
    "objective": _data(
        "auto, squared_error, poisson, gamma, tweedie, …", "NAME", default=OBJECTIVE
    ),
}
JUDGING: Group = {
    "truth": _data("The true terms, to score their recovery.", "A:B,C:D:E", kind=Many),
    "budget": _model("The most rows that a detector may have predicted.", "N", kind=int | None),
}
READING: Group = {
    "decimal": _reading("The decimal mark, where 1,234 leaves it open.", "point|comma"),
    "dates": _reading("dmy, mdy or ymd, where 03/04/2024 leaves it open; serial; time.", "FORM"),
    "percent": _reading("points if 12 means 12% in new rows, fraction if 0.12 does.", "FORM"),
    "missing": _reading("A value that means a gap, such as -999.", "TEXT", kind=Many),
    "header": _reading("The row that names the columns; 0 for none.", "ROW", kind=int | None),
    "sheet": _reading("A workbook's sheet. Default: the first.", "NAME"),
    "delimiter": _reading("The character between cells; tab for a tab.", "CHAR"),
    "encoding": _reading("If it is not UTF-8, UTF-16 or cp1252.", "NAME"),
}
SEARCH: Group = {
    "detector": _model("cross-check, archipelago, shap, …", "NAME", default=DETECTOR),
    "heredity": _model("fraction, strong, weak, none, …", "NAME", default=HEREDITY),
    "reference": _model("The black box to probe: auto, mlp, xgboost, …", "NAME", default=REFERENCE),
    "K": _model("The most features in a term.", "N", "--K", kind=int, default=Choices.K),
}
FIT: Group = {
    "selector": _model("Which terms to keep: confirm, loss, rank, …", "NAME", default=SELECTOR),
    "backend": _model("spline, blend, mlp, node, trees, …", "NAME", default=BACKEND),
}
CONSTRAINTS: Group = {
    "monotone": _model("Keep the prediction monotone in these features.", "A=up,B=down", kind=Many),
    "include": _model("A term that the model must have. Repeatable.", "A:B", kind=Many),
    "exclude": _model("Bar a term, and all that contain it. Repeatable.", "A:B", kind=Many),
}
PLUGIN_OPTIONS: Group = {
    "options": _model(
        "A plugin's option, as [KIND.]NAME.OPTION=VALUE. Repeatable.", "TEXT", "--set", kind=Many
    ),
}
SETTINGS: Group = {
    "tau": _model("The fraction rule's threshold. Default: 0.5.", "X", kind=float | None),
    "theta": _model("Keep terms over this strength, not a beam.", "X", kind=float | None),
    "max_terms": _model("The most interactions to select.", "N", kind=int | None),
    "beam": _model(
        "How many terms of each order the search keeps.", "N", kind=int, default=Choices.beam
    ),
    "max_candidates": _model(
        "The most terms to score for each order.", "N", kind=int, default=Choices.max_candidates
    ),
    "seed": _model("Seeds the splits and every fit.", "N", kind=int, default=Choices.seed),
    "device": _model("auto, cpu, cuda or mps.", "NAME", default=Choices.device),
    **PLUGIN_OPTIONS,
}
# The options for which `compare` takes lists. Each can be repeated, or hold commas.
TABLES: Group = {
    "data": _data("Files and datasets' names. Default: planted.", "A,B", kind=Many),
    "truth": JUDGING["truth"],
}
GRID: Group = {
    name: _model(help, "A,B", f"--{name}", kind=Many)
    for name, help in (
        ("detector", "cross-check (default), archipelago, fast, random, …"),
        ("heredity", "fraction (default), strong, weak, …"),
        ("selector", "confirm (default), loss, rank, …"),
        ("backend", "spline, blend, mlp, node, trees, …; none for the search alone."),
        ("reference", "auto (default), mlp, xgboost, node, exact, …"),
        ("K", "The most features in a term. Default: 3."),
        ("baseline", "Rivals: lasso, xgboost, dnn, …"),
        ("budget", "The most rows that a detector may have predicted."),
    )
}


def taking(*groups: Group) -> Callable[[Command], Command]:
    """Add groups of options to a command, before its own. Their values are in `context.params`."""
    shared = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        for group in groups
        for name, (annotation, default) in group.items()
    ]

    def decorate(command: Command) -> Command:
        own = signature(command).parameters

        @wraps(command)
        def with_options(**given: Any) -> None:
            command(**{name: given[name] for name in own})

        every = [*shared, *(each.replace(kind=Parameter.KEYWORD_ONLY) for each in own.values())]
        with_options.__signature__ = Signature(every)  # type: ignore[attr-defined]
        with_options.__annotations__ = {each.name: each.annotation for each in every}
        return with_options

    return decorate


def keywords(context: typer.Context) -> dict[str, Any]:
    """A command's shared options, as the Python functions take them."""
    given = dict(context.params)
    if "options" in given:
        given["options"] = assignments(given["options"], "--set", "[KIND.]NAME.OPTION=VALUE")
    if "kinds" in given:
        given["kinds"] = assignments(given["kinds"], "--kind", "COLUMN=KIND", last=True)
    if "cap" in given:
        given["cap"] = assignments(given["cap"], "--cap", "COLUMN=LOW:HIGH", last=True)
        merges: dict[str, list[list[str]]] = {}
        for text in given["merge"] or ():
            ((name, labels),) = assignments([text], "--merge", "COLUMN=LABEL+LABEL").items()
            merges.setdefault(name, []).append([labels])
        given["merge"] = merges
    # A list of bare names is refused, since in Python it looks like one term.
    given |= {name: ",".join(given[name]) for name in CONSTRAINTS if given.get(name)}
    return given


def assignments(texts: Many, flag: str, form: str, last: bool = False) -> dict[str, str]:
    """The values of a repeatable option, by the names before their first or `last` equals sign."""
    values: dict[str, str] = {}
    for text in texts or ():
        name, equals, value = text.rpartition("=") if last else text.partition("=")
        if not equals:
            raise SianError(f"{flag} takes {form}, not {text!r}.")
        if name in values:
            hint = " To compare several values, use `compare --sweep`." * (flag == "--set")
            raise SianError(f"{flag} is given twice for {name}.{hint}")
        values[name] = value
    return values
