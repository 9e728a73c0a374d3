"""The options that several commands share."""

from dataclasses import fields
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from sian_plug.errors import SianError
from sian_plug.method import Choices
from sian_plug.stages import Stages

if TYPE_CHECKING:
    from sian_plug.experiment import Experiment
    from sian_plug.tables.sources import Source

Fields = TypeVar("Fields", "Source", Choices)


class TaskName(StrEnum):
    regression = "regression"
    classification = "classification"


def _data(help: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Data")


def _model(help: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Model")


Data = Annotated[
    str | None, _data("A CSV or TSV file, or a dataset's name. Default: planted.", "FILE|NAME")
]
Target = Annotated[str | None, _data("The column to predict.", "COLUMN", "--target")]
Test = Annotated[Path | None, _data("Test rows. Default: a random fifth of the data.", "FILE")]
Drop = Annotated[list[str] | None, _data("Columns to leave out.", "A,B")]
Task = Annotated[
    TaskName | None, _data("regression or classification. Default: by the target.", "NAME")
]
Weights = Annotated[str | None, _data("A column of sample weights.", "COLUMN")]

Detector = Annotated[str, _model("archipelago, shap, hessian, …", "NAME")]
Heredity = Annotated[str, _model("fraction, strong, weak, none, …", "NAME")]
Backend = Annotated[str, _model("mlp, node, trees, …", "NAME")]
Reference = Annotated[str, _model("The black box to probe: auto, mlp, xgboost, …", "NAME")]
Order = Annotated[int, _model("The most features in a term.", "N", "--K")]
Tau = Annotated[float | None, _model("The fraction rule's threshold. Default: 0.5.", "X")]
Theta = Annotated[float | None, _model("Keep terms over this strength, not a beam.", "X")]
MaxTerms = Annotated[int | None, _model("The most interactions to select.", "N")]
Beam = Annotated[int, _model("How many terms of each order the search keeps.", "N")]
MaxCandidates = Annotated[int, _model("The most terms to score for each order.", "N")]
Seed = Annotated[int, _model("Seeds the splits and every fit.", "N")]
Device = Annotated[str, _model("auto, cpu, cuda or mps.", "NAME")]
Set = Annotated[
    list[str] | None,
    _model("A plugin's option, as [KIND.]NAME.OPTION=VALUE. Repeatable.", "TEXT", "--set"),
]

# What `compare` takes lists of. Each can be repeated, and have commas.
Many = list[str] | None
Tables = Annotated[Many, _data("Files and datasets' names. Default: planted.", "A,B", "--data")]
Detectors = Annotated[Many, _model("archipelago, shap, random, …", "A,B", "--detector")]
Heredities = Annotated[Many, _model("fraction (default), strong, weak, …", "A,B", "--heredity")]
Backends = Annotated[Many, _model("mlp, node, trees, …", "A,B", "--backend")]
References = Annotated[Many, _model("auto (default), mlp, xgboost, node, …", "A,B", "--reference")]
Orders = Annotated[Many, _model("The most features in a term. Default: 3.", "N,M", "--K")]
Baselines = Annotated[Many, _model("Rivals: lasso, xgboost, dnn, …", "A,B", "--baseline")]

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of tables.")]


def experiment(context: typer.Context, stages: Stages) -> "Experiment":
    """The experiment that a command's options describe."""
    from sian_plug.experiment import Experiment
    from sian_plug.tables.sources import Source

    return Experiment(from_options(Source, context), from_options(Choices, context), stages)


def from_options(kind: type[Fields], context: typer.Context) -> Fields:
    """A dataclass, filled with those of a command's options that are named as its fields."""
    given = {
        **context.params,
        "drop": context.params["drop"] or (),
        "test": context.params["test"] and Path(context.params["test"]),
        "options": plugin_options(context.params["options"]),
    }
    return kind(**{each.name: given[each.name] for each in fields(kind) if each.name in given})


def plugin_options(settings: list[str] | None) -> dict[str, str]:
    options = {}
    for setting in settings or []:
        address, equals, value = setting.partition("=")
        if not equals:
            raise SianError(f"--set takes [KIND.]NAME.OPTION=VALUE, not {setting!r}.")
        options[address] = value
    return options
