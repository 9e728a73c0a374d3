"""`run` and `detect` from end to end: check the keywords, read the table, call the pipeline."""

from dataclasses import replace
from typing import Any

import pandas as pd

from sian_plug.api import keywords
from sian_plug.api.keywords import Keywords
from sian_plug.api.own_search import search_own_model
from sian_plug.contract.datasets import Dataset
from sian_plug.contract.errors import SianError, kept_notes, notes, option
from sian_plug.fitting import pipeline
from sian_plug.fitting.folds import folds_of, training_of
from sian_plug.fitting.method import Method
from sian_plug.fitting.preparation.data_options import DataOptions
from sian_plug.fitting.records import (
    DetectRecord,
    RunRecord,
    run_record,
    search_record,
    table_record,
)
from sian_plug.fitting.timing import StageTimer
from sian_plug.model.additive import Model
from sian_plug.plugging.guards import table_of
from sian_plug.plugging.maker import PluginMaker
from sian_plug.plugging.registry import installed
from sian_plug.tables.arguments import has_names


def fit_and_test(given: Keywords, timer: StageTimer) -> tuple[Model, RunRecord]:
    """Fit a model, and score it on test rows."""
    options, method, dataset = _resolved(given)
    job, intent = method.job, method.intent
    with timer.stage("read"):
        cells = table_of(dataset) if dataset else options.read()
    with kept_notes() as noted:
        with timer.stage("read"):
            table = options.parse(cells)
            del cells
            # Test rows that were given apart from the table are never fitted.
            keeps_all = table.test is None and not method.backend.needs_validation
            whole = training_of(table, table.rows, job, intent) if keeps_all else None
            (fold,) = folds_of(table, 1, job, intent, is_noted=keeps_all)
        if whole:
            model, detection = pipeline.fit_all_rows(whole, fold, method, timer)
        else:
            model, detection = pipeline.fit(fold.training, method, timer, fold.test)
    kept = whole or fold.training
    record = table_record(table, kept, fold.rows)
    for column, scored in zip(record["features"], fold.training.schema.columns, strict=True):
        column["missing"] = scored.missing  # the count leaves out the test rows
    searched = search_record(record, method, detection, model.schema.names, timer.seconds)
    # A model may be passed on, so it keeps no note that names a file.
    model = model.noting([n for n in noted if not options.test or str(options.test) not in n])
    return model, run_record(searched, model, method.selector.name, len(kept.split.both))


def search(given: Keywords, timer: StageTimer, X: Any = None, model: Any = None) -> DetectRecord:
    """Search all rows for interactions. `X` is the table in the user's form, if it is in memory."""
    options, method, dataset = _resolved(given, fits_reference=model is None)
    if options.test:
        notes.warning(f"{option('test')} has no effect: detection needs no test rows.")
        options = replace(options, test=None)
    if model is not None and _probes_model(method, has_target=bool(dataset or options.target)):
        return search_own_model(model, table_of(dataset) if dataset else X, options, method, timer)
    in_memory = isinstance(options.data, pd.DataFrame)
    if in_memory and not options.target:
        raise SianError("Give the target as y or by its column's name, or give a fitted model.")
    with timer.stage("read"):
        whole = replace(table_of(dataset) if dataset else options.read(), test_rows=0)
        table = options.parse(whole, is_array=in_memory and not has_names(X), is_tested=False)
        training = training_of(table, table.rows, method.job, method.for_detection.intent)
    detection = pipeline.detect(training, method, timer)
    described = table_record(table, training, {"train": training.all_rows.total, "test": 0})
    searched = search_record(described, method, detection, training.schema.names, timer.seconds)
    return {**searched, "recovery": detection.recovery(training.truth)}


def _resolved(
    given: Keywords, fits_reference: bool = True
) -> tuple[DataOptions, Method, Dataset | None]:
    """Check the keywords and make their plugins, so that a mistake is found before any work."""
    options, choices = keywords.data_options(given), keywords.choices(given)
    installed().note_broken()
    instances = [*vars(choices).values(), options.data, options.objective]
    plugins = PluginMaker(installed(), choices.options, instances)
    method = Method.of(choices, plugins, given.get("budget"), fits_reference)
    options = options.configured(plugins)
    dataset = options.dataset(plugins)
    plugins.note_unused()
    return options, method, dataset


def _probes_model(method: Method, has_target: bool) -> bool:
    """Whether the search uses the user's model, and not the targets of the rows."""
    if method.detector.rests_on != "rows":
        return True
    why = f"the detector {method.detector.name} learns from the target and probes no model"
    if not has_target:
        raise SianError(
            f"y is needed, since {why}. To search the model with it, give its predictions as y."
        )
    notes.warning(f"The model has no effect: {why}.")
    return False
