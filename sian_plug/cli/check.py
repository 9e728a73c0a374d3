"""`sian-plug plugins check`."""

from typing import Annotated

import typer

from sian_plug.cli import parameters as p
from sian_plug.cli.output import PLUGIN_FAILED, show, watched_timer, working
from sian_plug.plugging.maker import PluginMaker
from sian_plug.plugging.registry import installed
from sian_plug.report.terminal.plugins import Verdicts, show_verdicts


@p.taking(p.PLUGIN_OPTIONS)
def check(
    context: typer.Context,
    address: Annotated[str, typer.Argument(help="An installed plugin.", metavar="[KIND.]NAME")],
    as_json: p.Json = False,
) -> None:
    """Run the conformance suite on a plugin, and say what to change."""
    from sian_plug.testing import checks_of

    with working(), watched_timer() as timer:
        installed().note_broken()
        kind, plugins = (
            installed().find(address),
            PluginMaker(installed(), p.keywords(context)["options"]),
        )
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
