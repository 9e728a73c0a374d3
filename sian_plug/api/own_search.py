"""The search of a user's own model, which fits nothing and needs no target.

The model defines the features here: each column that it takes is one, as it stands. So nothing is
set aside or tidied, and a date stays one feature.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from sian_plug.contract.datasets import Table
from sian_plug.contract.detection import Evidence
from sian_plug.contract.errors import SianError, notes
from sian_plug.contract.rows import Rows
from sian_plug.contract.terms import Term
from sian_plug.fitting.detection import search_by
from sian_plug.fitting.folds import true_positions
from sian_plug.fitting.method import Method
from sian_plug.fitting.preparation.data_options import DataOptions
from sian_plug.fitting.records import DetectRecord, TableRecord, search_record
from sian_plug.fitting.stage import require_truth
from sian_plug.fitting.timing import StageTimer
from sian_plug.own_models.black_box import OwnModel, Prober, columns_for
from sian_plug.own_models.decoding import as_pandas
from sian_plug.own_models.frames import Frames
from sian_plug.plugging.guards import NoReference
from sian_plug.tables.arguments import has_names
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.names import column_of
from sian_plug.tables.rows.counts import expanded
from sian_plug.tables.rows.design import Design
from sian_plug.tables.rows.parsed import ParsedRows
from sian_plug.tables.rows.roles import feature_columns, named_roles
from sian_plug.tables.rows.target import OUTCOMES, Target, TargetCells, loss_for


class OwnSearch:
    """A model with the rows to probe it around.

    `source` is the user's X in its own form, or a dataset's table, or None for a file.
    """

    def __init__(self, model: Any, options: DataOptions, source: Any) -> None:
        table = source if isinstance(source, Table) else None
        self._options = options
        self._parser = Parser(table.frame if table else options.frame(), options.reading)
        name = options.target or (table.target if table else None)
        self._name = name and column_of(options.name, name, self._parser.frame.columns)
        X = table.frame if table else self._parsed_file() if source is None else source
        self._frames = frames = self._frames_for(model, X)
        known = table.truth if table and table.target == self._name else ()
        self._truth = options.true_terms(frames.features) if options.truth else known
        self._prober = Prober(model, frames.decode, frames.X)
        self._target, self._rows = self._labelled()
        self._black_box = OwnModel(self._prober, self._target)

    def record(self, method: Method, timer: StageTimer) -> DetectRecord:
        detector, features, target = method.detector, self._frames.features, self._target
        is_probing, truth = detector.rests_on == "reference", true_positions(self._truth, features)
        require_truth(detector, truth)
        self._prober.require_fit_for(detector, features)
        with timer.stage("search", method.job) as job:
            rng = np.random.default_rng(job.named(detector.name).seed)
            black_box = self._black_box if is_probing else NoReference()
            evidence = replace(
                Evidence.of(self._rows, features, target.objective, black_box, rng),
                y=self._rows.y if self._name else None,
                truth=truth if detector.rests_on == "truth" else (),
                has_reference=is_probing,
            )
            settings, spent = method.search, self._prober.calls
            found = search_by(detector, evidence, method.heredity, settings, job.progress, spent)
        found = replace(found, reference=self._prober.name if is_probing else "")

        def names(term: Term) -> list[str]:
            return [features[j].name for j in term]

        table: TableRecord = {
            "data": self._options.name,
            "rows": {"train": self._rows.total, "test": 0},
            "truth": self._truth,
            "task": target.task,
            "target": self._name,
            "objective": target.objective.name,
            "objective_reason": "",
            "dependence": "",
            "leaks": (),
            "features": [
                {"name": each.feature.name, "kind": each.kind, "missing": int(np.isnan(x).sum())}
                for each, x in zip(self._frames.readers, self._rows.X.T, strict=True)
            ],
        }
        searched = search_record(table, method, found, names, timer.seconds)
        return {**searched, "recovery": found.recovery(truth)}

    def _parsed_file(self) -> Any:
        """A file has no dtypes of its own, so the model gets floats, dates and labels."""
        names = [name for name in self._parser.frame.columns if name != self._name]
        return Schema.draft(self._parser, names, may_identify=False)[1]

    def _frames_for(self, model: Any, X: Any) -> Frames:
        options, parser = self._options, self._parser
        present = [name for name in map(str, as_pandas(X).columns) if name != self._name]
        handed = (columns_for(model, present) if has_names(X) else None) or present
        ignored = [name for name, kind in parser.kinds.items() if kind == "ignored"]
        unused = {self._name, *options.dropped(parser), *ignored}
        wanted = feature_columns(parser, options.roles(parser), unused)
        if spare := [name for name in wanted if name not in handed]:
            listed = ", ".join(map(repr, spare))
            notes.warning(f"Columns that the model was not fitted on are left out: {listed}.")
        categories = [name for name, kind in parser.kinds.items() if kind == "category"]
        return Frames(X, handed, set(handed) - set(wanted), categories)

    def _labelled(self) -> tuple[Target, Rows]:
        """The target and the rows. Without a column for it, the model stands for the target."""
        options, parser, scores = self._options, self._parser, self._prober.scores
        implied = {"logits": "classification", "amounts": "regression"}.get(scores.kind)
        task = options.task_of(implied, parser.kinds.get(self._name or ""))
        roles = options.roles(parser)
        loss = loss_for(options.loss, roles)
        task = "classification" if options.trials else task
        if not self._name:
            design, rows = Design.read(roles, np.arange(len(parser.frame)))
            classes = scores.classes or (0, 1) if task == "classification" else ()
            target, y = Target("", classes, loss), np.zeros(len(rows))
        else:
            cells = TargetCells.read(parser, self._name, "regression" if options.trials else task)
            design, rows = Design.read(roles, cells.present(parser.origin.name))
            if design.trials is None:
                target = cells[rows].target(task, loss)
                y = cells[rows].encoded(target)
            else:
                target, y = Target(self._name, OUTCOMES), cells[rows].events(design.trials)
        target = replace(target, roles=named_roles(parser, roles))
        every = expanded(ParsedRows(parser.frame.iloc[rows], y, design, rows))
        design, rows, y = every.design, every.positions, every.y
        if len(rows) < 2:
            raise SianError(f"Probing a model needs at least 2 rows to use, but got {len(rows)}.")
        return target, design.rows(self._frames.X[rows], y, target.objective.outputs)
