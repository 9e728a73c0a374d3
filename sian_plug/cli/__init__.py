"""The `sian-plug` command. A command imports what it needs when it runs, so `--help` is quick."""

import typer

from sian_plug.cli.compare import compare
from sian_plug.cli.contrast import contrast
from sian_plug.cli.detect import detect
from sian_plug.cli.export import export
from sian_plug.cli.help import Command, Group
from sian_plug.cli.inspect import inspect
from sian_plug.cli.plugins import plugins
from sian_plug.cli.predict import predict
from sian_plug.cli.refit import refit
from sian_plug.cli.report import report
from sian_plug.cli.run import run

app = typer.Typer(
    help="Find feature interactions and fit readable additive models on them.",
    cls=Group,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
for command in (run, detect, compare, predict, contrast, refit, report, export, inspect):
    app.command(cls=Command)(command)
app.add_typer(plugins, name="plugins")
