"""`run` from end to end: read, hold out test rows, call the pipeline, report."""

from sian_plug.api import keywords
from sian_plug.contract.errors import kept_notes
from sian_plug.fitting import pipeline
from sian_plug.fitting.folds import folds_of, training_of
from sian_plug.fitting.method import Method
from sian_plug.fitting.records import RunRecord, run_record, search_record, table_record
from sian_plug.fitting.timing import StageTimer
from sian_plug.model.additive import Model
from sian_plug.plugging.guards import table_of
from sian_plug.plugging.maker import PluginMaker
from sian_plug.plugging.registry import installed


def experiment(given: keywords.Keywords, timer: StageTimer) -> tuple[Model, RunRecord]:
    """Fit and test a model. The table and the method are both checked before any fitting starts."""
    options, choices = keywords.data_options(given), keywords.choices(given)
    installed().note_broken()
    plugins = PluginMaker(installed(), choices.options)
    method, options = Method.of(choices, plugins), options.configured(plugins)
    job, accepts = method.job, method.accepts
    with timer.stage("read"):
        dataset = options.dataset(plugins)
        cells = table_of(dataset) if dataset else options.read()
    with kept_notes() as notes:
        with timer.stage("read"):
            table = options.parse(cells)
            del cells
            # Test rows that came apart from the table are never fitted.
            keeps_all = table.test is None and not method.backend.needs_validation
            whole = training_of(table, table.rows, job, accepts) if keeps_all else None
            (fold,) = folds_of(table, 1, job, accepts, is_noted=keeps_all)
        plugins.note_unused()
        if whole:
            model, detection = pipeline.fit_all_rows(whole, fold, method, timer)
        else:
            model, detection = pipeline.fit(fold.training, method, timer, fold.test)
    kept = whole or fold.training
    record = table_record(table, kept, fold.rows)
    for column, scored in zip(record["features"], fold.training.schema.columns, strict=True):
        column["missing"] = scored.missing  # which is a count outside the test rows
    searched = search_record(record, method, detection, model.schema.names, timer.seconds)
    # A model may be passed on, so it keeps no note that names a file.
    model = model.noting(
        [each for each in notes if not options.test or str(options.test) not in each]
    )
    return model, run_record(searched, model, method.selector.name, len(kept.split.both))
