"""What a model's interactions bought: the test metrics of the same model without them."""

from dataclasses import replace

from sian_plug.contract.rows import Rows
from sian_plug.fitting.detection import Detection
from sian_plug.fitting.method import Method
from sian_plug.fitting.metrics import Scores, metrics
from sian_plug.fitting.pipeline import model_stage
from sian_plug.fitting.preparation import TrainingSet
from sian_plug.fitting.timing import StageTimer
from sian_plug.model.additive import Model


def main_effect_metrics(
    model: Model, training: TrainingSet, method: Method, detection: Detection, test: Rows
) -> Scores:
    if any(len(term) > 1 for term in model.purification.terms):
        unforced = replace(method.constraints, include=())
        stage = model_stage(training, replace(method, max_terms=0, constraints=unforced))
        model = stage.run(StageTimer(), replace(detection, levels=detection.levels[:1]))
    return metrics(model.link(test.X), test, model.objective)
