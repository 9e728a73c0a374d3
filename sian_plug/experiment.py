"""`run` and `detect` from end to end: read, hold out test rows, call the pipeline, report."""

from dataclasses import replace

from sian_plug import pipeline
from sian_plug.errors import notes
from sian_plug.guards import link_of
from sian_plug.method import Choices, Plugins
from sian_plug.metrics import metrics
from sian_plug.model import Model
from sian_plug.problem import Rows
from sian_plug.registry import installed
from sian_plug.report.records import Record, model_record, search_record
from sian_plug.stages import Stages
from sian_plug.tables.sources import Source


class Experiment:
    """A table and a method, both checked before any fitting starts."""

    def __init__(self, source: Source, choices: Choices, stages: Stages) -> None:
        self._choices, self._stages = choices, stages
        for broken in installed().broken:
            notes.warning(f"The plugin entry point {broken.entry_point} is broken: {broken.error}")
        plugins = Plugins(installed(), choices.options)
        self._method = method = choices.resolve(plugins)
        with stages.stage("read"):
            self._sample = sample = source.load(plugins, method.job.seed)
            train, test, target = sample.train, sample.test, sample.target
            self._study = pipeline.prepare(train.frame, train.y, train.weight, target, method.job)
            X = self._study.schema.encode(test.frame)
            self._test = Rows.of(X, test.y, test.weight, target.objective.outputs)
        plugins.note_unused()

    def detect(self) -> Record:
        return self._record(pipeline.detect(self._study, self._method, self._stages))

    def run(self) -> tuple[Model, Record]:
        model, detection = pipeline.fit(self._study, self._choices, self._method, self._stages)
        test = self._test
        with self._stages.stage("test"):
            reference = link_of(detection.black_box, test.X, model.objective)
            links = {"model": model.link(test.X), "reference": reference}
            scores = {name: metrics(link, test, model.objective) for name, link in links.items()}
        model = replace(model, history=replace(model.history, metrics=scores))
        return model, self._record(detection) | model_record(model)

    def _record(self, detection: pipeline.Detection) -> Record:
        sample, method = self._sample, self._method
        return {
            "data": sample.name,
            "rows": {"train": len(sample.train.y), "test": len(sample.test.y)},
            "truth": sample.truth,
            "detector": method.detector.name,
            "heredity": method.heredity.name,
            "K": method.K,
            **search_record(self._study, detection),
            "seconds": self._stages.seconds,
        }
