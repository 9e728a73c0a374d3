"""`sian-plug plugins` and `sian-plug plugins check`."""

from typing import Annotated

import typer

from sian_plug.cli import options
from sian_plug.cli.options import Json
from sian_plug.cli.output import PLUGIN_FAILED, show, watched_timer, working
from sian_plug.contract.plugin import KINDS
from sian_plug.plugging.maker import PluginMaker
from sian_plug.plugging.options import options_of, storable
from sian_plug.plugging.registry import installed
from sian_plug.report.terminal.plugins import Listing, Verdicts, show_plugins, show_verdicts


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


@options.taking(options.PLUGIN_OPTIONS)
def check(
    context: typer.Context,
    address: Annotated[str, typer.Argument(help="An installed plugin.", metavar="[KIND.]NAME")],
    as_json: Json = False,
) -> None:
    """Run the conformance suite on a plugin, and say what to change. A failure exits with 1."""
    from sian_plug.testing import checks_of

    with working(), watched_timer() as timer:
        installed().note_broken()
        kind = installed().find(address)
        plugins = PluginMaker(installed(), options.keywords(context)["options"])
        checks = checks_of(plugins.make(kind.kind, kind.name))
        plugins.note_unused()
        verdicts = []
        with timer.stage("check") as job:
            for each in checks:
                verdicts.append(each.verdict())
                job.progress(len(verdicts) / len(checks))
    record: Verdicts = {
        "kind": kind.kind,
        "name": kind.name,
        "checks": [{"check": v.check, "status": v.status, "message": v.message} for v in verdicts],
    }
    show(record, as_json, show_verdicts)
    if any(verdict.status == "failed" for verdict in verdicts):
        raise typer.Exit(PLUGIN_FAILED)
