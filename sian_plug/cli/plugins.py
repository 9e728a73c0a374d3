"""`sian-plug plugins`."""

import typer

from sian_plug.cli.check import check
from sian_plug.cli.help import Command, Group
from sian_plug.cli.output import show, working
from sian_plug.cli.parameters import Json
from sian_plug.contract.plugin import KINDS
from sian_plug.plugging.options import options_of, storable
from sian_plug.plugging.registry import installed
from sian_plug.report.terminal.plugins import Listing, show_plugins

plugins = typer.Typer(cls=Group)
plugins.command(cls=Command)(check)


@plugins.callback(invoke_without_command=True)
def listing(context: typer.Context, as_json: Json = False) -> None:
    """List the installed plugins, and any that failed to load."""
    if context.invoked_subcommand:
        return
    with working():
        registry = installed()
    record: Listing = {
        "plugins": [
            {
                "name": name,
                "kind": kind,
                "package": entry.package,
                "summary": entry.summary,
                "options": storable(options_of(entry.plugin())),
            }
            for kind in KINDS
            for (its_kind, name), entry in registry.entries.items()
            if its_kind == kind
        ],
        "broken": [{"entry_point": e.entry_point, "error": e.error} for e in registry.broken],
    }
    show(record, as_json, show_plugins)
