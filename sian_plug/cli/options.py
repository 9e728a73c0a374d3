"""The options that several commands share, in groups that a command takes whole.

The manual's reference is generated from the help, so an option is described nowhere else.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from sian_plug.contract.errors import SianError
from sian_plug.plugging.choices import OBJECTIVE, Choices

Command = Callable[..., None]
Many = list[str] | None  # the type of a repeatable option
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of tables.")]
ModelFile = Annotated[Path, typer.Argument(help="The file of a saved model.", metavar="MODEL")]


def described(metavar: str, help: str, panel: str | None = None) -> Any:
    """The annotation of an option that belongs to one command."""
    return typer.Option(help=help, metavar=metavar, rich_help_panel=panel)


@dataclass(frozen=True)
class Option:
    panel: str  # its heading in the help
    metavar: str
    help: str
    kind: Any = str | None
    default: Any = None
    flag: str = ""  # if it differs from the option's name in Python

    def parameter(self, name: str) -> Parameter:
        flag = self.flag or "--" + name.replace("_", "-")
        info = typer.Option(flag, help=self.help, metavar=self.metavar, rich_help_panel=self.panel)
        kind = self.kind
        return Parameter(
            name, Parameter.KEYWORD_ONLY, default=self.default, annotation=Annotated[kind, info]
        )

    def as_list(self, more: str = "") -> "Option":
        """The option as `compare` takes it, which fills in the default itself."""
        default = f" Default: {self.default}." if self.default else ""
        text = f"{self.help}{more}{default}"
        return replace(self, metavar="A,B", help=text, kind=Many, default=None)


_data, _reading, _model = (partial(Option, panel) for panel in ("Data", "Reading", "Model"))

TABLE = {"data": _data("FILE|NAME", "A table's file, or a dataset's name. Default: planted.")}
ROLES = {
    "weights": _data("COLUMN", "The rows' weights, for fitting and scoring. Zero drops a row."),
    "counts": _data("COLUMN", "How many identical rows each row stands for."),
    "trials": _data(
        "COLUMN", "Each row's number of trials, of which the target counts the events."
    ),
    "event": _data("COLUMN", "1 if the target is the time of an event, and 0 if it is censored."),
    "groups": _data("COLUMN", "Keep the rows of each group on one side of every split."),
    "time": _data("COLUMN", "Dates or numbers. The latest rows are the test and validation rows."),
    "exposure": _data("COLUMN", "What the target is proportional to. It implies a log link."),
}
COLUMNS = {
    "target": _data("COLUMN", "The column to predict."),
    "drop": _data("A,B", "Columns to leave out. Repeatable.", Many),
    **ROLES,
    "kinds": _reading(
        "A,B=KIND",
        "Read columns as number, category, date or ignored. They are then never taken for "
        "identifiers, and their labels stay as typed. The target's kind sets the task. Repeatable.",
        Many,
        flag="--kind",
    ),
    "cap": _reading("A=LOW:HIGH", "Clip a number. One limit may be left open. Repeatable.", Many),
    "merge": _reading("A=LABEL+LABEL", "Count some labels as one. Repeatable.", Many),
}
STUDY = {
    "test": _data(
        "FILE",
        "Test rows, which are never fitted. Default: a dataset's own, or else a fifth of the rows.",
        Path | None,
    ),
    "task": _data(
        "NAME",
        "regression or classification. By default, labels or two numbers mean classification.",
    ),
    "independent": _data("", "Don't check whether rows depend on each other.", bool, False),
    "objective": _data(
        "NAME",
        "A regression's link and loss, such as squared_error, poisson, gamma or tweedie. auto "
        "chooses by the rows.",
        default=OBJECTIVE,
    ),
}
TRUTH = {
    "truth": _data(
        "A:B,C:D:E",
        "The true terms, to score their recovery. A generated dataset knows its own. Repeatable.",
        Many,
    )
}
BUDGET = {
    "budget": _model(
        "N", "The most rows that a detector may have its reference predict.", int | None
    )
}
READING = {
    "decimal": _reading("point|comma", "The decimal mark, if cells such as 1,234 leave it open."),
    "dates": _reading(
        "FORM",
        "dmy, mdy or ymd, if cells such as 03/04/2024 leave the order open. serial reads a "
        "spreadsheet's counts of days, and time reads 08.15.00 as a time of day.",
    ),
    "percent": _reading(
        "points|fraction",
        "Whether 12 or 0.12 means 12%, if only the training rows or only the new rows write %.",
    ),
    "missing": _reading(
        "TEXT", "A mark for a missing value, such as -999. The model keeps it. Repeatable.", Many
    ),
    "header": _reading(
        "ROW", "The row that names the columns, from 1; 0 if none does.", int | None
    ),
    "sheet": _reading("NAME", "A workbook's sheet. Default: the first."),
    "delimiter": _reading("CHAR", "The character between cells, or the word tab."),
    "encoding": _reading("NAME", "The text's encoding, if it is not UTF-8, UTF-16 or cp1252."),
}
SEARCH = {
    "detector": _model(
        "NAME", "What scores the terms, such as archipelago or fast.", default=Choices.detector
    ),
    "heredity": _model(
        "NAME",
        "Which larger terms are scored: fraction, strong, weak or none.",
        default=Choices.heredity,
    ),
    "reference": _model(
        "NAME",
        "The black box that the detector probes, such as xgboost or mlp. auto fits one if needed.",
        default=Choices.reference,
    ),
    "K": _model("N", "The most features in a term, up to 12.", int, Choices.K),
}
FIT = {
    "selector": _model(
        "NAME", "What chooses the model's terms: confirm, loss or rank.", default=Choices.selector
    ),
    "backend": _model(
        "NAME", "What fits the terms, such as spline, trees or mlp.", default=Choices.backend
    ),
}
CONSTRAINTS = {
    "monotone": _model("A=up,B=down", "Keep the prediction monotone in these. Repeatable.", Many),
    "include": _model("A:B", "A term that the model must have. Repeatable.", Many),
    "exclude": _model("A:B", "Bar a term, and every term that contains it. Repeatable.", Many),
}
PLUGIN_OPTIONS = {
    "options": _model(
        "NAME.OPTION=VALUE",
        "Set a plugin's option. If two plugins share the name, put the kind in front, as in "
        "backend.mlp.hidden=64,32. Repeatable.",
        Many,
        flag="--set",
    ),
}
SETTINGS = {
    "tau": _model("X", "The threshold of the heredity rule fraction. Default: 0.5.", float | None),
    "theta": _model("X", "Keep the terms that are stronger than this, not a beam.", float | None),
    "max_terms": _model("N", "The most interactions to select, without implied ones.", int | None),
    "beam": _model("N", "How many terms of each order the search keeps.", int, Choices.beam),
    "max_candidates": _model(
        "N", "The most terms to score for each order above the first.", int, Choices.max_candidates
    ),
    "seed": _model("N", "The seed of the splits and of every fit.", int, Choices.seed),
    "device": _model(
        "NAME",
        "Where torch plugins train: cpu, cuda or mps. auto takes CUDA if there is any.",
        default=Choices.device,
    ),
    **PLUGIN_OPTIONS,
}


def taking(*groups: dict[str, Option]) -> Callable[[Command], Command]:
    """Add groups of options to a command, before its own. `keywords` returns their values."""
    shared = [option.parameter(name) for group in groups for name, option in group.items()]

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
    """A command's shared options, in the form that the Python functions take."""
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
    # In Python a list of bare names is refused, since it looks like one term. So they are joined.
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
