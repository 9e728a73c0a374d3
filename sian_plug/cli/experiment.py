"""`run` and `detect` from end to end: read, hold out test rows, call the pipeline, report."""

from sian_plug.api import keywords
from sian_plug.fitting import pipeline
from sian_plug.fitting.detection import Detection
from sian_plug.fitting.folds import folds_of
from sian_plug.fitting.method import Method
from sian_plug.fitting.records import Record, model_record, search_record
from sian_plug.fitting.timing import StageTimer
from sian_plug.model.additive import Model
from sian_plug.plugging.guards import table_of
from sian_plug.plugging.maker import PluginMaker
from sian_plug.plugging.registry import installed


class Experiment:
    """A table and a method, both checked before any fitting starts."""

    def __init__(self, given: keywords.Keywords, timer: StageTimer) -> None:
        data_options, choices = keywords.data_options(given), keywords.choices(given)
        self._timer = timer
        installed().note_broken()
        plugins = PluginMaker(installed(), choices.options)
        self._method = Method.of(choices, plugins, given.get("budget"))
        with timer.stage("read"):
            dataset = data_options.dataset(plugins)
            self._table = data_options.parse(table_of(dataset) if dataset else data_options.read())
            (self._fold,) = folds_of(self._table, 1, self._method.job)
        plugins.note_unused()

    def detect(self) -> Record:
        detection = pipeline.detect(self._fold.training, self._method, self._timer)
        return self._record(detection)

    def run(self) -> tuple[Model, Record]:
        training, test = self._fold.training, self._fold.test
        model, reference, detection = pipeline.fit(training, self._method, self._timer)
        with self._timer.stage("test"):
            model = pipeline.scored(model, reference, test)
        selector = {"selector": self._method.selector.name}
        return model, self._record(detection) | selector | model_record(model)

    def _record(self, detection: Detection) -> Record:
        table, method = self._table, self._method
        return {
            "data": table.name,
            "rows": self._fold.rows,
            "truth": table.truth,
            "detector": method.detector.name,
            "heredity": method.heredity.name,
            "K": method.search.K,
            **search_record(self._fold.training, detection),
            "seconds": self._timer.seconds,
        }
