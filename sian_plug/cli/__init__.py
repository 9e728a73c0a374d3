"""The `sian-plug` command. A command imports what it needs when it runs, so `--help` is quick."""

from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from sian_plug.cli.compare import compare
from sian_plug.cli.plugins import check, listing
from sian_plug.cli.predict import predict
from sian_plug.cli.run import detect, inspect, run
from sian_plug.cli.saved import contrast, export, refit, report


class _BareFlags:
    """Shows no value after a flag in the help, where Typer would print `--json <bool>`."""

    def get_params(self, context: Any) -> Any:
        parameters = super().get_params(context)  # type: ignore[misc]
        for parameter in parameters:
            if getattr(parameter, "is_flag", False):
                parameter.metavar = ""
        return parameters


class _Command(_BareFlags, TyperCommand):
    pass


class _Group(_BareFlags, TyperGroup):
    pass


app = typer.Typer(
    help="Find feature interactions and fit readable additive models on them.",
    cls=_Group,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
for command in (run, detect, compare, predict, contrast, refit, report, export, inspect):
    app.command(cls=_Command)(command)
_plugins = typer.Typer(cls=_Group, callback=listing, invoke_without_command=True)
_plugins.command(cls=_Command)(check)
app.add_typer(_plugins, name="plugins")
