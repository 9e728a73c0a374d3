"""Which references are fitted, and which of them the detector probes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sian_plug.contract.black_boxes import BestReference, BlackBox, Reference
from sian_plug.contract.detection import Detector
from sian_plug.contract.errors import Refusal, SianError
from sian_plug.contract.problem import Job
from sian_plug.contract.rows import Array
from sian_plug.fitting.preparation.training_set import TrainingSet
from sian_plug.fitting.stage import Stage
from sian_plug.fitting.timing import StageTimer
from sian_plug.own_models.black_box import OwnModel
from sian_plug.plugging.guards import link_of
from sian_plug.plugging.maker import PluginMaker

MOST_ROWS = 100_000  # to train a reference on
CLEARLY = 3  # standard errors by which one loss must beat another


@dataclass(frozen=True)
class References:
    """The references that a user's choice stands for, and that the detector accepts."""

    candidates: tuple[Reference, ...] = ()  # always fitted
    # Fitted only if the last candidate clearly beats the others.
    reserves: tuple[Reference, ...] = ()
    own: OwnModel | None = None  # a user's fitted model, instead of all of those
    # Whether they are only the default, so that a search which can do without them gets none.
    are_optional: bool = False

    @classmethod
    def of(
        cls, choice: Reference | BestReference, detector: Detector, plugins: PluginMaker
    ) -> References:
        among, then = (choice.among, choice.then) if isinstance(choice, BestReference) else ((), ())
        offered = [plugins.make("reference", name) for name in among] or [choice]
        if not all(isinstance(each, Reference) for each in offered):
            raise SianError(f"The reference {choice.name} must name references that fit a model.")
        needs = detector.needs()

        def accepted(some: Sequence[object]) -> tuple[Reference, ...]:
            return tuple(r for r in some if isinstance(r, Reference) and needs <= r.offers)

        if not (candidates := accepted(offered)):
            lacking = " and ".join(map(repr, sorted(needs)))
            raise Refusal(
                f"With these options the detector {detector.name} needs a reference that offers "
                f"{lacking}, and {choice.name} does not."
            )
        reserves = [plugins.make("reference", name, is_optional=True) for name in then if name]
        return cls(candidates, accepted(reserves))

    @property
    def plugins(self) -> tuple[Reference, ...]:
        return self.candidates + self.reserves

    def stages(self, training: TrainingSet, job: Job) -> tuple[Stage, ...]:
        def stage(reference: Reference, rivals: tuple[Stage, ...] = ()) -> Stage:
            label = f"reference {reference.name}" + ", if called for" * bool(rivals)
            return Stage(label, fit_reference, training, job, {"reference": reference}, rivals)

        if self.own:
            return (Stage("own model", _adopted, training, job, {"model": self.own}),)
        candidates = tuple(map(stage, self.candidates))
        return candidates + tuple(stage(each, candidates) for each in self.reserves)


@dataclass(frozen=True)
class FittedReference:
    name: str
    black_box: BlackBox
    losses: Array  # of each validation row


def fit_reference(
    training: TrainingSet,
    job: Job,
    timer: StageTimer,
    *candidates: FittedReference,
    reference: Reference,
) -> FittedReference | None:
    """Fit one reference.

    A reserve also gets the fitted `candidates`. It is fitted only if the last of them clearly beats
    the others, and otherwise the result is None.
    """
    if candidates and not _clearly_beats(training, candidates[-1], candidates[:-1]):
        return None
    problem = replace(training.problem_for(reference), train=training.split.train[:MOST_ROWS])
    rows = problem.validation
    with timer.stage("reference", job) as own_job:
        black_box = reference.fit(problem, own_job.named(reference.name))
        link = link_of(black_box, rows.X, problem.objective)
    return FittedReference(reference.name, black_box, problem.objective.row_losses(link, rows))


def _adopted(
    training: TrainingSet, job: Job, timer: StageTimer, *, model: OwnModel
) -> FittedReference:
    rows, objective = training.split.validation, training.target.objective
    return FittedReference(model.name, model, objective.row_losses(model.predict(rows.X), rows))


def best_reference(
    training: TrainingSet, results: Sequence[FittedReference | None]
) -> FittedReference:
    """The reference with the lowest loss on the validation rows.

    If even that one doesn't clearly beat a constant, the first is taken.
    """
    fitted = [each for each in results if each]
    best = min(fitted, key=lambda each: float(training.split.validation.mean(each.losses)))
    return best if _clearly_beats(training, best, []) else fitted[0]


def _clearly_beats(
    training: TrainingSet, one: FittedReference, others: Sequence[FittedReference]
) -> bool:
    """Whether `one` has a significantly lower loss than a constant and than each of `others`."""
    rows, objective = training.split.validation, training.target.objective
    constant = objective.row_losses(objective.units(training.split.train).constant, rows)
    gains = (losses - one.losses for losses in (constant, *(each.losses for each in others)))
    return all(rows.mean(gain) > CLEARLY * rows.standard_error(gain) for gain in gains)
