"""The user's choices: as they were given, and resolved into checked plugins."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, cast

from sian_plug import fis
from sian_plug.errors import SianError, notes
from sian_plug.interfaces import Backend, BestReference, Detector, Heredity, Plugin, Reference
from sian_plug.options import checked, configure, options_of
from sian_plug.problem import Job
from sian_plug.registry import Registry

DETECTOR, HEREDITY, BACKEND, REFERENCE = "archipelago", "fraction", "mlp", "auto"  # the defaults

Device = Literal["auto", "cpu", "cuda", "mps"]


class Plugins:
    """Makes plugins by name, with options addressed as `[KIND.]NAME.OPTION`."""

    def __init__(self, registry: Registry, options: Mapping[str, Any]) -> None:
        self.registry = registry
        self._changes: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
        self._made: set[tuple[str, str]] = set()
        for address, value in options.items():
            owner, _, option = address.rpartition(".")
            if not owner:
                raise SianError(f"The option {address!r} needs its plugin: [KIND.]NAME.OPTION.")
            plugin = registry.find(owner)
            configure(plugin(), {option: value})
            self._changes[plugin.kind, plugin.name][option] = value

    def make(self, kind: str, choice: str | Plugin) -> Any:
        plugin = self.registry.get(kind, choice)() if isinstance(choice, str) else choice
        if not isinstance(plugin, Plugin) or plugin.kind != kind:
            raise SianError(f"{kind} must be the name or an instance of a {kind}, not {choice!r}.")
        self._made.add((kind, plugin.name))
        return configure(plugin, self._changes.get((kind, plugin.name), {}))

    def note_unused(self) -> None:
        for kind, name in sorted(self._changes.keys() - self._made):
            notes.warning(f"The options of the {kind} {name} have no effect: it is not in use.")


@dataclass(frozen=True)
class Choices:
    """What the command line and the estimators both take."""

    detector: str | Detector = DETECTOR
    heredity: str | Heredity = HEREDITY
    backend: str | Backend = BACKEND
    reference: str | Reference | BestReference = REFERENCE
    K: int = 3
    tau: float | None = None
    theta: float | None = None
    max_terms: int | None = None
    beam: int = fis.BEAM
    max_candidates: int = fis.MAX_CANDIDATES
    seed: int = 0
    device: str = "auto"
    options: Mapping[str, Any] = field(default_factory=dict)

    def resolve(self, plugins: Plugins) -> Method:
        detector = plugins.make("detector", self.detector)
        return Method(
            detector=detector,
            heredity=self._with_tau(plugins.make("heredity", self.heredity)),
            backend=plugins.make("backend", self.backend),
            references=_accepted(plugins.make("reference", self.reference), detector, plugins),
            K=checked("K", self.K, int, ge=1),
            theta=checked("theta", self.theta, float | None),
            max_terms=checked("max_terms", self.max_terms, int | None, ge=0),
            beam=checked("beam", self.beam, int, ge=1),
            max_candidates=checked("max_candidates", self.max_candidates, int, ge=1),
            job=Job(checked("seed", self.seed, int, ge=0), checked("device", self.device, Device)),
        )

    def _with_tau(self, heredity: Heredity) -> Heredity:
        if self.tau is None:
            return heredity
        if "tau" in options_of(heredity):
            return configure(heredity, {"tau": self.tau})
        notes.warning(f"tau has no effect: the heredity rule {heredity.name} has no such option.")
        return heredity


@dataclass(frozen=True)
class Method:
    """Resolved choices."""

    detector: Detector
    heredity: Heredity
    backend: Backend
    references: tuple[Reference, ...]  # the one with the lowest validation loss is probed
    K: int
    theta: float | None
    max_terms: int | None
    beam: int
    max_candidates: int
    job: Job

    @property
    def plugins(self) -> tuple[Plugin, ...]:
        return (*self.references, self.detector, self.heredity, self.backend)


def _accepted(
    choice: Reference | BestReference, detector: Detector, plugins: Plugins
) -> tuple[Reference, ...]:
    """The references that `choice` stands for and the detector accepts."""
    names = choice.among if isinstance(choice, BestReference) else ()
    offered = [plugins.make("reference", name) for name in names] or [choice]
    needs = detector.needs()
    if not all(isinstance(each, Reference) for each in offered):
        raise SianError(f"The reference {choice.name} must name references that fit a model.")
    references = cast("list[Reference]", offered)
    if accepted := tuple(each for each in references if needs <= each.offers):
        return accepted
    lacking = " and ".join(map(repr, sorted(needs)))
    raise SianError(
        f"With these options the detector {detector.name} needs a reference that offers "
        f"{lacking}, and {choice.name} does not."
    )
