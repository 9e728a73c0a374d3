"""A stage of the pipeline, declared with everything that its result depends on."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from sian_plug.contract.black_boxes import Reference
from sian_plug.contract.detection import Detector
from sian_plug.contract.errors import Refusal
from sian_plug.contract.plugin import Plugin
from sian_plug.contract.problem import Job
from sian_plug.contract.terms import Term
from sian_plug.fitting.preparation.training_set import TrainingSet
from sian_plug.fitting.timing import StageTimer
from sian_plug.openmp import short_spins
from sian_plug.plugging import guards


@dataclass(frozen=True, eq=False)
class Stage:
    """The call `function(training, job, timer, *results of needs, **inputs)`.

    The function sees nothing else, so `compare` can store its result under a hash of these fields.
    """

    label: str
    function: Callable[..., Any]
    training: TrainingSet
    job: Job
    inputs: Mapping[str, Any]
    needs: tuple[Stage, ...] = ()

    @property
    def plugins(self) -> list[Plugin]:
        given = (each if isinstance(each, tuple) else [each] for each in self.inputs.values())
        return [each for each in chain(*given) if isinstance(each, Plugin)]

    def lineage(self) -> list[Stage]:
        """All the stages that lead to this one, each after those that it needs, and then itself."""
        earlier = (stage for need in self.needs for stage in need.lineage())
        return [*dict.fromkeys(earlier), self]

    def require_consent(self) -> None:
        """Raise `Refusal` if one of the stage's plugins can't serve the table."""
        training, monotone = self.training, self.inputs.get("monotone", ())
        for plugin in self.plugins:
            if isinstance(plugin, Reference) and plugin.rests_on == "truth":
                _require_signal(plugin, training)
            problem = replace(training.problem_for(plugin), monotone=monotone)
            guards.require_consent(plugin, problem, self.job)
            if isinstance(plugin, Detector):
                require_truth(plugin, training.truth)

    def run(self, timer: StageTimer, *results: Any) -> Any:
        return self.function(self.training, self.job, timer, *results, **self.inputs)


def require_truth(detector: Detector, truth: Sequence[Term]) -> None:
    if detector.rests_on == "truth" and not truth:
        raise Refusal(f"The detector {detector.name} needs a dataset that knows its terms.")


def _require_signal(reference: Reference, training: TrainingSet) -> None:
    needs = f"The reference {reference.name} needs"
    if training.signal is None:
        raise Refusal(
            f"{needs} a dataset that knows the function which generated it, with that dataset's "
            "own target, task and objective."
        )
    if lacking := training.signal.lacking():
        raise Refusal(
            f"{needs} every column that the dataset's function depends on, but the features "
            f"leave out {', '.join(map(repr, lacking))}."
        )


@short_spins()  # plugins load torch and XGBoost as they need them
def run_all(goals: Sequence[Stage], timer: StageTimer) -> dict[Stage, Any]:
    """Run some stages and those that lead to them in this process, once none of them refuses."""
    stages = list(dict.fromkeys(stage for goal in goals for stage in goal.lineage()))
    results: dict[Stage, Any] = {}
    for stage in reversed(stages):
        stage.require_consent()
    for stage in stages:
        results[stage] = stage.run(timer, *(results[need] for need in stage.needs))
    return results
