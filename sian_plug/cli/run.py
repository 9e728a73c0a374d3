"""`sian-plug run`."""

from pathlib import Path
from typing import Annotated

import typer

from sian_plug.cli import parameters as p
from sian_plug.cli.output import require_writable, show, watched_stages, working
from sian_plug.cli.report import write_report
from sian_plug.errors import SianError
from sian_plug.method import BACKEND, DETECTOR, HEREDITY, REFERENCE, Choices
from sian_plug.registry import installed
from sian_plug.report.terminal import show_run


def run(
    context: typer.Context,
    data: p.Data = None,
    target: p.Target = None,
    test: p.Test = None,
    drop: p.Drop = None,
    task: p.Task = None,
    weights: p.Weights = None,
    detector: p.Detector = DETECTOR,
    heredity: p.Heredity = HEREDITY,
    tau: p.Tau = None,
    backend: p.Backend = BACKEND,
    reference: p.Reference = REFERENCE,
    K: p.Order = Choices.K,
    theta: p.Theta = None,
    max_terms: p.MaxTerms = None,
    beam: p.Beam = Choices.beam,
    max_candidates: p.MaxCandidates = Choices.max_candidates,
    seed: p.Seed = Choices.seed,
    device: p.Device = Choices.device,
    options: p.Set = None,
    save: Annotated[Path | None, typer.Option(help="Save the model.", metavar="FILE")] = None,
    report: Annotated[
        Path | None, typer.Option(help="Write an HTML report.", metavar="FILE")
    ] = None,
    as_json: p.Json = False,
) -> None:
    """Find the interactions, fit an additive model on them, and test it."""
    from sian_plug.storage import save_model

    with working(), watched_stages() as stages:
        for path in filter(None, (save, report)):
            require_writable(path, data, test)
        if save and report and save.resolve() == report.resolve():
            raise SianError("--save and --report name the same file.")
        model, record = p.experiment(context, stages).run()
        if save:
            save_model(model, save, installed())
        if report:
            write_report(model, report, stages)
    show(record, as_json, show_run)
