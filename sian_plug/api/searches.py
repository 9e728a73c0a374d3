"""`detect` from end to end, for the command and the function alike. No test rows are held out."""

from dataclasses import replace
from typing import Any

import pandas as pd

from sian_plug.api import keywords
from sian_plug.api.keywords import Keywords
from sian_plug.api.own_search import OwnSearch
from sian_plug.contract.errors import SianError, notes, option
from sian_plug.fitting import pipeline
from sian_plug.fitting.folds import training_of
from sian_plug.fitting.method import Method
from sian_plug.fitting.records import DetectRecord, search_record, table_record
from sian_plug.fitting.timing import StageTimer
from sian_plug.plugging.guards import table_of
from sian_plug.plugging.maker import PluginMaker
from sian_plug.plugging.registry import installed
from sian_plug.tables.arguments import has_names, located, target_of
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.reading import ReadOptions
from sian_plug.tables.rows.design import ROLES


def search(given: Keywords, timer: StageTimer, y: Any = None, model: Any = None) -> DetectRecord:
    """Search the table `given["data"]`, whose target may come apart from it as `y`."""
    X = given.get("data")
    options, choices = keywords.data_options(_in_one_table(given, y)), keywords.choices(given)
    if options.test:
        notes.warning(f"{option('test')} has no effect: detection needs no test rows.")
        options = replace(options, test=None)
    installed().note_broken()
    instances = [*vars(choices).values(), options.data, options.objective]
    plugins = PluginMaker(installed(), choices.options, instances)
    options = options.configured(plugins)
    method = Method.of(choices, plugins, given.get("budget"), fits_reference=model is None)
    dataset = options.dataset(plugins)
    plugins.note_unused()
    in_memory = isinstance(options.data, pd.DataFrame)

    if model is not None and _is_probed(method, has_target=bool(dataset or options.target)):
        with timer.stage("read"):
            own = OwnSearch(model, options, X if in_memory else dataset and table_of(dataset))
        return own.record(method, timer)

    if in_memory and not options.target:
        raise SianError("Give the target as y or by its column's name, or give a fitted model.")
    with timer.stage("read"):
        whole = replace(table_of(dataset) if dataset else options.read(), test_rows=0)
        table = options.parse(whole, is_array=in_memory and not has_names(X), is_tested=False)
        training = training_of(table, table.rows, method.job, method.for_detection.accepts)
    detection = pipeline.detect(training, method, timer)
    described = table_record(table, training, {"train": training.all_rows.total, "test": 0})
    searched = search_record(described, method, detection, training.schema.names, timer.seconds)
    return {**searched, "recovery": detection.recovery(training.truth)}


def _is_probed(method: Method, has_target: bool) -> bool:
    """Whether the search goes through a user's model, and not through the rows' labels."""
    if method.detector.rests_on != "rows":
        return True
    why = f"the detector {method.detector.name} learns from the rows' labels and probes no model"
    if not has_target:
        raise SianError(
            f"y is needed, since {why}. To search the model with it, give its predictions as y."
        )
    notes.warning(f"The model has no effect: {why}.")
    return False


def _in_one_table(given: Keywords, y: Any) -> Keywords:
    """The keywords, with `y` and any roles that came as values made into columns of the data."""
    apart = {role: given[role] for role in ROLES if not isinstance(given.get(role), str | None)}
    if y is None and not apart:
        return given
    frame = keywords.source(given.get("data"))
    if not isinstance(frame, pd.DataFrame):
        name = "y" if y is not None else min(apart)
        raise SianError(f"With a file or a dataset, {name} must be the name of a column.")
    parser = Parser(frame, ReadOptions())
    columns = {role: located(parser, role, values)[0] for role, values in apart.items()}
    columns |= {} if y is None else {"target": target_of(y, parser)}
    changed: dict[str, Any] = {}
    for role, column in columns.items():
        ((name, cells),) = column.frame.items()
        while name in frame.columns:
            name = f"{name} ({role})"
        frame, changed[role] = frame.copy(deep=False), name
        frame[name] = cells.array
    if "time" in apart:  # unlike a column of times, these are no feature
        changed["drop"] = [*keywords.listed(given.get("drop")), changed["time"]]
    return {**given, **changed, "data": frame}
