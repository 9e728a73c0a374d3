"""`run` and `detect` from end to end: read, hold out test rows, call the pipeline, report."""

from sian_plug import pipeline
from sian_plug.folds import folds_of
from sian_plug.guards import table_of
from sian_plug.method import Choices, Plugins
from sian_plug.model import Model
from sian_plug.registry import installed
from sian_plug.report.records import Record, model_record, search_record
from sian_plug.stages import Stages
from sian_plug.tables.sources import Source


class Experiment:
    """A table and a method, both checked before any fitting starts."""

    def __init__(self, source: Source, choices: Choices, stages: Stages) -> None:
        self._choices, self._stages = choices, stages
        installed().note_broken()
        plugins = Plugins(installed(), choices.options)
        self._method = choices.resolve(plugins)
        with stages.stage("read"):
            dataset = source.dataset(plugins)
            self._sample = source.sample(table_of(dataset) if dataset else source.read())
            (self._fold,) = folds_of(self._sample, 1, self._method.job)
        plugins.note_unused()

    def detect(self) -> Record:
        detection, _ = pipeline.detect(self._fold.study, self._method, self._stages)
        return self._record(detection)

    def run(self) -> tuple[Model, Record]:
        study, test = self._fold.study, self._fold.test
        model, probe = pipeline.fit(study, self._choices, self._method, self._stages)
        with self._stages.stage("test"):
            model = pipeline.scored(model, probe, test)
        detection = pipeline.Detection(probe.name, model.history.levels)
        return model, self._record(detection) | model_record(model)

    def _record(self, detection: pipeline.Detection) -> Record:
        sample, method = self._sample, self._method
        return {
            "data": sample.name,
            "rows": self._fold.rows,
            "truth": sample.truth,
            "detector": method.detector.name,
            "heredity": method.heredity.name,
            "K": method.K,
            **search_record(self._fold.study, detection),
            "seconds": self._stages.seconds,
        }
