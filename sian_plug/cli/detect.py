"""`sian-plug detect`."""

import typer

from sian_plug.cli import parameters as p
from sian_plug.cli.output import show, watched_stages, working
from sian_plug.method import DETECTOR, HEREDITY, REFERENCE, Choices
from sian_plug.report.terminal import show_detection


def detect(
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
    reference: p.Reference = REFERENCE,
    K: p.Order = Choices.K,
    theta: p.Theta = None,
    max_terms: p.MaxTerms = None,
    beam: p.Beam = Choices.beam,
    max_candidates: p.MaxCandidates = Choices.max_candidates,
    seed: p.Seed = Choices.seed,
    device: p.Device = Choices.device,
    options: p.Set = None,
    as_json: p.Json = False,
) -> None:
    """Rank the terms of each order, and fit no additive model."""
    with working(), watched_stages() as stages:
        record = p.experiment(context, stages).detect()
    show(record, as_json, show_detection)
