"""The user's choices, resolved into checked plugins and settings."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from sian_plug.contract.backends import Backend
from sian_plug.contract.detection import Detector, Heredity
from sian_plug.contract.errors import Refusal, SianError, notes, option
from sian_plug.contract.limits import MOST_CANDIDATES, MOST_ORDER
from sian_plug.contract.plugin import Plugin
from sian_plug.contract.problem import Job
from sian_plug.contract.selection import Selector
from sian_plug.fitting.constraints import Constraints
from sian_plug.fitting.detection import SearchSettings
from sian_plug.fitting.preparation.training_set import Intent, TrainingSet
from sian_plug.fitting.references import References
from sian_plug.plugging.choices import REFERENCE, Choices
from sian_plug.plugging.maker import PluginMaker, with_parts
from sian_plug.plugging.options import checked, configure, options_of


@dataclass(frozen=True)
class Method:
    """One combination of plugins, with the settings of the search and of the selection."""

    choices: Choices  # as the user gave them, for the model's history
    references: References
    detector: Detector
    heredity: Heredity
    selector: Selector
    backend: Backend
    search: SearchSettings
    max_terms: int | None
    job: Job
    constraints: Constraints

    @classmethod
    def of(
        cls,
        choices: Choices,
        plugins: PluginMaker,
        budget: int | None = None,
        fits_reference: bool = True,
    ) -> Method:
        """Without `fits_reference` it has no references, since a user's model takes their place."""

        def setting(name: str, hint: Any, **bounds: int) -> Any:
            return checked(option(name), getattr(choices, name), hint, **bounds)

        constraints = Constraints.of(choices)
        detector = plugins.make("detector", choices.detector)
        theta = setting("theta", float | None)
        budget = checked(option("budget"), budget, int | None, ge=1)
        if budget and detector.rests_on == "reference" and not detector.takes_budget:
            notes.warning(f"The detector {detector.name} takes no budget, so it runs without one.")
        method = cls(
            choices=replace(choices, **constraints.parameters),
            detector=detector,
            heredity=_heredity(choices, plugins),
            selector=plugins.make("selector", choices.selector),
            backend=plugins.make("backend", choices.backend),
            references=_references(choices, detector, plugins, budget)
            if fits_reference
            else References(),
            search=SearchSettings(
                K=setting("K", int, ge=1, le=MOST_ORDER),
                # A beam would pad the true terms with false ones, and the control would then no
                # longer be an upper bound.
                theta=0.0 if detector.rests_on == "truth" else theta,
                beam=setting("beam", int, ge=1),
                max_candidates=setting("max_candidates", int, ge=1, le=MOST_CANDIDATES),
                budget=budget if detector.takes_budget else None,
            ),
            max_terms=setting("max_terms", int | None, ge=0),
            job=choices.job,
            constraints=constraints,
        )
        if constraints.monotone and not method.backend.takes_monotone:
            raise Refusal(
                f"The backend {method.backend.name} can't keep a prediction monotone. Use "
                f"{option('backend', 'spline')} or {option('backend', 'trees')}."
            )
        return method

    @property
    def for_detection(self) -> Method:
        """The same method, without its references if its detector never probes them."""
        is_probing = self.detector.rests_on == "reference"
        return self if is_probing else replace(self, references=References())

    @property
    def intent(self) -> Intent:
        may_select = self.search.K > 1 and self.max_terms != 0
        is_forced = any(len(term) > 1 for term in self.constraints.include)
        return Intent(self.plugins, self.job, fits_interactions=may_select or is_forced)

    def probes(self, training: TrainingSet) -> bool:
        """Whether the search of these rows probes a reference."""
        if self.detector.rests_on != "reference":
            return False
        is_optional = self.references.are_optional
        return not (is_optional and self.detector.rows_suffice(training.problem, self.search.K))

    @property
    def plugins(self) -> tuple[Plugin, ...]:
        own = self.detector, self.heredity, self.selector, self.backend
        return with_parts(*self.references.plugins, *own)


def _references(
    choices: Choices, detector: Detector, plugins: PluginMaker, budget: int | None
) -> References:
    choice = plugins.make("reference", choices.reference)
    is_default = choices.reference == REFERENCE and not plugins.taken_by([choice])
    return replace(References.of(choice, detector, plugins), are_optional=is_default and not budget)


def _heredity(choices: Choices, plugins: PluginMaker) -> Heredity:
    heredity, tau = plugins.make("heredity", choices.heredity), choices.tau
    if tau is None:
        return heredity
    for address, (_, name) in plugins.taken_by([heredity]).items():
        if name == "tau":
            raise SianError(f"tau is given twice: as {option('tau')} and as {address}.")
    if "tau" in options_of(heredity):
        return configure(heredity, {"tau": tau})
    notes.warning(f"tau has no effect: the heredity rule {heredity.name} has no such option.")
    return heredity
