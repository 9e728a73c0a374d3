"""`detect` on a user's own model, which fits nothing and needs no target."""

from dataclasses import replace
from typing import Any

import numpy as np

from sian_plug.contract.datasets import Table
from sian_plug.contract.detection import Evidence
from sian_plug.contract.errors import SianError, notes
from sian_plug.contract.rows import Array, Rows
from sian_plug.fitting.detection import search_by
from sian_plug.fitting.folds import true_positions
from sian_plug.fitting.method import Method
from sian_plug.fitting.preparation.data_options import DataOptions
from sian_plug.fitting.records import DetectRecord, TableRecord, search_record
from sian_plug.fitting.stage import require_truth
from sian_plug.fitting.timing import StageTimer
from sian_plug.own_models.black_box import OwnModel, input_columns
from sian_plug.own_models.encoding import EncodedTable
from sian_plug.own_models.outputs import Outputs
from sian_plug.plugging.guards import NoReference
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.names import column_of
from sian_plug.tables.rows.counts import expanded
from sian_plug.tables.rows.design import Design
from sian_plug.tables.rows.parsed import ParsedRows
from sian_plug.tables.rows.roles import feature_columns, named_roles
from sian_plug.tables.rows.target import OUTCOMES, Target, TargetCells, loss_for


def search_own_model(
    model: Any, X: Any, options: DataOptions, method: Method, timer: StageTimer
) -> DetectRecord:
    """`X` is the user's table in its own form, or a dataset's `Table`, or None for a file."""
    detector, name = method.detector, options.target
    known: tuple[tuple[str, ...], ...] = ()
    with timer.stage("read"):
        parser = Parser(X.frame if isinstance(X, Table) else options.frame(), options.reading)
        name = name and column_of(options.name, name, parser.frame.columns)
        if isinstance(X, Table):
            name = name or X.target
            X, known = X.frame, X.truth if name == X.target else ()
        table = _encoded(model, X, options, parser, name)
        features, own = table.features, OwnModel(model, table.decode, table.X)
        known = options.true_terms(features) if options.truth else known
        target, rows = _target_and_rows(own.outputs, table.X, options, parser, name)
        own.adapt(target, detector, features)
    is_probing, truth = detector.rests_on == "reference", true_positions(known, features)
    require_truth(detector, truth)
    with timer.stage("search", method.job) as job:
        rng = np.random.default_rng(job.named(detector.name).seed)
        evidence = replace(
            Evidence.of(
                rows, features, target.objective, own if is_probing else NoReference(), rng
            ),
            y=rows.y if name else None,
            truth=truth if detector.rests_on == "truth" else (),
            has_reference=is_probing,
        )
        found = search_by(
            detector, evidence, method.heredity, method.search, job.progress, own.calls
        )
    described: TableRecord = {
        "data": options.name,
        "rows": {"train": rows.total, "test": 0},
        "truth": known,
        "task": target.task,
        "target": name,
        "objective": target.objective.name,
        "objective_reason": "",
        "dependence": "",
        "leaks": (),
        "features": [
            {"name": each.feature.name, "kind": each.kind, "missing": int(np.isnan(x).sum())}
            for each, x in zip(table.encoders, rows.X.T, strict=True)
        ],
    }
    found = replace(found, reference=own.name if is_probing else "")
    searched = search_record(
        described, method, found, lambda term: [features[j].name for j in term], timer.seconds
    )
    return {**searched, "recovery": found.recovery(truth)}


def _encoded(
    model: Any, X: Any, options: DataOptions, parser: Parser, target: str | None
) -> EncodedTable:
    if X is None:  # a file has no dtypes of its own, so the model gets floats, dates and labels
        names = [name for name in parser.frame.columns if name != target]
        X = Schema.draft(parser, names, may_identify=False)[1]
    inputs = input_columns(model, X, target)
    ignored = [name for name, kind in parser.kinds.items() if kind == "ignored"]
    unused = {target, *options.dropped(parser), *ignored}
    wanted = feature_columns(parser, options.roles(parser), unused)
    if spare := [name for name in wanted if name not in inputs]:
        listed = ", ".join(map(repr, spare))
        notes.warning(f"Columns that the model was not fitted on are left out: {listed}.")
    categories = [name for name, kind in parser.kinds.items() if kind == "category"]
    return EncodedTable(X, inputs, set(inputs) - set(wanted), categories)


def _target_and_rows(
    outputs: Outputs, X: Array, options: DataOptions, parser: Parser, name: str | None
) -> tuple[Target, Rows]:
    """Without the `name` of a target's column, the model's outputs say what the target is."""
    implied = {"logits": "classification", "amounts": "regression"}.get(outputs.kind)
    task, roles = options.task_of(implied, parser.kinds.get(name or "")), options.roles(parser)
    loss = loss_for(options.loss, roles)
    if not name:
        design, rows = Design.read(roles, np.arange(len(parser.frame)))
        classes = outputs.classes or OUTCOMES if options.trials or task == "classification" else ()
        target, y = Target("", classes, loss), np.zeros(len(rows))
    else:
        cells = TargetCells.read(parser, name, "regression" if options.trials else task)
        design, rows = Design.read(roles, cells.present(parser.origin.name))
        if design.trials is None:
            target = cells[rows].target(task, loss)
            y = cells[rows].encoded(target)
        else:
            target, y = Target(name, OUTCOMES), cells[rows].events(design.trials)
    target = replace(target, roles=named_roles(parser, roles))
    every = expanded(ParsedRows(parser.frame.iloc[rows], y, design, rows))
    if len(every.y) < 2:
        raise SianError(f"Probing a model needs at least 2 rows to use, but got {len(every.y)}.")
    return target, every.design.rows(X[every.positions], every.y, target.objective.outputs)
