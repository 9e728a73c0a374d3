"""`run` from end to end: read, hold out test rows, call the pipeline, report."""

from sian_plug.api import keywords
from sian_plug.fitting import pipeline
from sian_plug.fitting.folds import folds_of
from sian_plug.fitting.method import Method
from sian_plug.fitting.records import Record, model_record, search_record, table_record
from sian_plug.fitting.timing import StageTimer
from sian_plug.model.additive import Model
from sian_plug.plugging.guards import table_of
from sian_plug.plugging.maker import PluginMaker
from sian_plug.plugging.registry import installed


def experiment(given: keywords.Keywords, timer: StageTimer) -> tuple[Model, Record]:
    """Fit and test a model. The table and the method are both checked before any fitting starts."""
    options, choices = keywords.data_options(given), keywords.choices(given)
    installed().note_broken()
    plugins = PluginMaker(installed(), choices.options)
    method = Method.of(choices, plugins)
    with timer.stage("read"):
        dataset = options.dataset(plugins)
        table = options.parse(table_of(dataset) if dataset else options.read())
        (fold,) = folds_of(table, 1, method.job)
    plugins.note_unused()

    model, detection = pipeline.fit(fold.training, method, timer, fold.test)
    return model, {
        **table_record(table, fold.training, fold.rows),
        **search_record(method, detection, model.schema.names),
        "seconds": timer.seconds,
        "selector": method.selector.name,
        **model_record(model),
    }
