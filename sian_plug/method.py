"""The user's choices: as they were given, and resolved into checked plugins."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, cast

from sian_plug import fis
from sian_plug.errors import Refusal, SianError, notes, unknown
from sian_plug.interfaces import Backend, BestReference, Detector, Heredity, Plugin, Reference
from sian_plug.limits import MOST_CANDIDATES, MOST_ORDER
from sian_plug.options import checked, configure, options_of
from sian_plug.problem import Job
from sian_plug.registry import Registry, ambiguous

DETECTOR, HEREDITY, BACKEND, REFERENCE = "archipelago", "fraction", "blend", "auto"  # the defaults

Device = Literal["auto", "cpu", "cuda", "mps"]


class Plugins:
    """Makes plugins by name, with options addressed as `[KIND.]NAME.OPTION`.

    A bare name is ambiguous only among the plugins in use, so that installing a package can't
    break a script.
    """

    def __init__(self, registry: Registry, options: Mapping[str, Any]) -> None:
        self.registry = registry
        self._settings = [self._setting(address, value) for address, value in options.items()]
        self._made: set[tuple[str, str]] = set()
        self._reserves: set[tuple[str, str]] = set()

    def make(self, kind: str, choice: str | Plugin, in_reserve: bool = False) -> Any:
        """One `in_reserve` may never be used, so it takes no option that could be another's."""
        plugin = self.registry.get(kind, choice)() if isinstance(choice, str) else choice
        if not isinstance(plugin, Plugin) or plugin.kind != kind:
            raise SianError(f"{kind} must be the name or an instance of a {kind}, not {choice!r}.")
        (self._reserves if in_reserve else self._made).add((kind, plugin.name))
        changes = {}
        for setting in self._settings:
            if len(takers := self._takers(setting)) > 1:
                raise ambiguous(takers)
            is_its_own = takers and (takers[0].kind, takers[0].name) == (kind, plugin.name)
            if is_its_own and not (in_reserve and len(setting.owners) > 1):
                changes[setting.option] = setting.value
        return configure(plugin, changes).with_plugins(self.make)

    def note_unused(self) -> None:
        idle = [setting.owners for setting in self._settings if not self._takers(setting)]
        names = {" or ".join(f"{each.kind} {each.name}" for each in owners) for owners in idle}
        for name in sorted(names):
            notes.warning(f"The options of the {name} have no effect: it is not in use.")

    def _setting(self, address: str, value: Any) -> _Setting:
        owner, _, option = address.rpartition(".")
        if not owner:
            raise SianError(f"The option {address!r} needs its plugin: [KIND.]NAME.OPTION.")
        named = self.registry.matches(owner)
        owners = [plugin for plugin in named if option in options_of(plugin())]
        if not owners and len(named) > 1:
            known = dict.fromkeys(name for plugin in named for name in options_of(plugin()))
            raise SianError(f"{unknown(f'option of {owner}', option, known)} {ambiguous(named)}")
        *others, last = owners or named
        if not any(_accepts(plugin(), option, value) for plugin in others):
            configure(last(), {option: value})  # raises if the value suits none
        return _Setting(owners, option, value)

    def _takers(self, setting: _Setting) -> list[type[Plugin]]:
        in_use = self._made | self._reserves if len(setting.owners) == 1 else self._made
        return [each for each in setting.owners if (each.kind, each.name) in in_use]


@dataclass(frozen=True)
class _Setting:
    owners: list[type[Plugin]]  # that it may be meant for
    option: str
    value: Any


def _accepts(plugin: Plugin, option: str, value: Any) -> bool:
    try:
        return configure(plugin, {option: value}) is not None
    except SianError:
        return False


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

    @property
    def job(self) -> Job:
        return Job(checked("seed", self.seed, int, ge=0), checked("device", self.device, Device))

    def resolve(self, plugins: Plugins) -> Method:
        detector = plugins.make("detector", self.detector)
        theta = checked("theta", self.theta, float | None)
        heredity = self._with_tau(plugins.make("heredity", self.heredity))
        backend = plugins.make("backend", self.backend)
        reference = plugins.make("reference", self.reference)
        return Method(
            detector=detector,
            heredity=heredity,
            backend=backend,
            references=_accepted(reference, detector, plugins),
            reserves=_reserves(reference, detector, plugins),
            K=checked("K", self.K, int, ge=1, le=MOST_ORDER),
            # A beam would pad the truth with false terms, and it would be no ceiling.
            theta=0.0 if detector.rests_on == "truth" else theta,
            max_terms=checked("max_terms", self.max_terms, int | None, ge=0),
            beam=checked("beam", self.beam, int, ge=1),
            max_candidates=checked(
                "max_candidates", self.max_candidates, int, ge=1, le=MOST_CANDIDATES
            ),
            job=self.job,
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
    reserves: tuple[Reference, ...]  # join them if the last has clearly beaten the others
    K: int
    theta: float | None
    max_terms: int | None
    beam: int
    max_candidates: int
    job: Job

    @property
    def plugins(self) -> tuple[Plugin, ...]:
        return with_parts(
            *self.references, *self.reserves, self.detector, self.heredity, self.backend
        )


def with_parts(*plugins: Plugin) -> tuple[Plugin, ...]:
    return tuple(each for plugin in plugins for each in (plugin, *with_parts(*plugin.made_of())))


def _reserves(
    choice: Reference | BestReference, detector: Detector, plugins: Plugins
) -> tuple[Reference, ...]:
    names = choice.then if isinstance(choice, BestReference) else ()
    made = (plugins.make("reference", name, in_reserve=True) for name in names if name)
    return tuple(
        each for each in made if isinstance(each, Reference) and detector.needs() <= each.offers
    )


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
    raise Refusal(
        f"With these options the detector {detector.name} needs a reference that offers "
        f"{lacking}, and {choice.name} does not."
    )
