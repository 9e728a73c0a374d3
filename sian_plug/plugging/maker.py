"""Makes plugins by name, with the options that the user set."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from sian_plug.contract.errors import SianError, notes, unknown
from sian_plug.contract.plugin import KINDS, Plugin
from sian_plug.plugging.options import configure, options_of
from sian_plug.plugging.registry import KIND_IS_TAKEN, Registry, ambiguous, hides_its_kind

EVERY_DATASET = "data"  # stands for a plugin's name in an option's address


class PluginMaker:
    """Makes plugins by name, with options addressed as `[KIND.]NAME.OPTION` or `data.OPTION`.

    `KIND.OPTION`, as in `selector.fdr`, addresses every plugin of a kind that has the option.

    A bare name is ambiguous only among the plugins in use, so that installing a package can't
    break a script. The options may also address `instances`, whose classes needn't be installed.
    """

    def __init__(
        self, registry: Registry, options: Mapping[str, Any], instances: Iterable[object] = ()
    ) -> None:
        self.registry = registry
        self._instances = [_named(each) for each in instances if isinstance(each, Plugin)]
        self._settings = [self._setting(address, value) for address, value in options.items()]
        self._made: set[tuple[str, str]] = set()
        self._optional: set[tuple[str, str]] = set()

    def make(
        self, kind: str, choice: str | Plugin, is_optional: bool = False, is_part: bool = False
    ) -> Any:
        """Make a plugin from a name or an instance, and apply the options that are meant for it.

        An optional plugin may never run, so it takes no option that could be meant for another.
        """
        plugin = self.registry.get(kind, choice)() if isinstance(choice, str) else choice
        if not isinstance(plugin, Plugin) or _named(plugin).kind != kind:
            raise SianError(f"{kind} must be the name or an instance of a {kind}, not {choice!r}.")
        (self._optional if is_optional else self._made).add((kind, plugin.name))
        own: dict[str, _Setting] = {}
        for setting in self._settings:
            is_unsure = is_optional and len(setting.owners) > 1 and not setting.every
            if self._is_for(setting, plugin, is_part) and not is_unsure:
                if first := own.get(setting.option):
                    raise SianError(
                        f"The option {setting.option} of the {kind} {plugin.name} is given twice: "
                        f"as {first.address} and as {setting.address}."
                    )
                own[setting.option] = setting
        configured = configure(plugin, {option: each.value for option, each in own.items()})
        return configured.with_plugins(partial(self.make, is_part=True))

    def taken_by(self, plugins: Iterable[Plugin]) -> dict[str, tuple[Plugin, str]]:
        """The addresses that reach some made plugins or their parts, with the plugin and option."""
        return {
            setting.address: (each, setting.option)
            for plugin in plugins
            for each in with_parts(plugin)
            for setting in self._settings
            if self._is_for(setting, each, is_part=each is not plugin)
        }

    def note_unused(self) -> None:
        for setting in self._settings:
            if not setting.owners and not any(kind == "dataset" for kind, _ in self._made):
                notes.warning(f"{setting.address} has no effect: no built-in dataset is in use.")
        idle = [each.owners for each in self._settings if each.owners and not self._takers(each)]
        names = {" or ".join(f"{each.kind} {each.name}" for each in owners) for owners in idle}
        for name in sorted(names):
            notes.warning(f"The options of the {name} have no effect: it is not in use.")

    def _setting(self, address: str, value: Any) -> _Setting:
        owner, _, option = address.rpartition(".")
        if not owner:
            raise SianError(f"The option {address!r} needs its plugin: [KIND.]NAME.OPTION.")
        if owner == EVERY_DATASET:
            return _Setting(address, [], option, value)
        if owner in KINDS and not any(name == owner for _, name in self.registry.entries):
            every = [self.registry.get(owner, name)() for name in self.registry.names(owner)]
            every += [each for each in self._instances if each.kind == owner]
            if option not in (
                known := dict.fromkeys(n for each in every for n in options_of(each))
            ):
                raise unknown(f"option of any {owner}", option, known)
            owners = [each for each in every if option in options_of(each)]
            return _Setting(address, owners, option, value, every=owner)
        given = {p.kind: p for p in self._instances if owner in (p.name, f"{p.kind}.{p.name}")}
        named = [*given.values()] or [plugin() for plugin in self.registry.matches(owner)]
        owners = [plugin for plugin in named if option in options_of(plugin)]
        if not owners and len(named) > 1:
            known = dict.fromkeys(name for plugin in named for name in options_of(plugin))
            raise SianError(f"{unknown(f'option of {owner}', option, known)} {ambiguous(named)}")
        *others, last = owners or named
        if not any(_accepts(plugin, option, value) for plugin in others):
            configure(last, {option: value})  # raises if the value suits none
        return _Setting(address, owners, option, value)

    def _is_for(self, setting: _Setting, plugin: Plugin, is_part: bool) -> bool:
        if not setting.owners:
            return plugin.kind == "dataset" and not is_part
        if setting.every:
            return plugin.kind == setting.every and setting.option in options_of(plugin)
        if len(takers := self._takers(setting)) > 1:
            raise ambiguous(takers)
        return any((each.kind, each.name) == (plugin.kind, plugin.name) for each in takers)

    def _takers(self, setting: _Setting) -> list[Plugin]:
        in_use = (
            self._made | self._optional if len(setting.owners) == 1 or setting.every else self._made
        )
        return [each for each in setting.owners if (each.kind, each.name) in in_use]


@dataclass(frozen=True)
class _Setting:
    address: str
    owners: list[Plugin]  # those that it may be meant for; none if it is for every dataset
    option: str
    value: Any
    every: str = ""  # the kind, if it is meant for all of its owners


def _named(plugin: Plugin) -> Plugin:
    if hides_its_kind(type(plugin)) or plugin.kind != type(plugin).kind:
        raise SianError(f"The class {type(plugin).__name__} {KIND_IS_TAKEN}.")
    if not isinstance(getattr(plugin, "name", None), str):
        raise SianError(f'The class {type(plugin).__name__} needs a name, such as name = "mine".')
    return plugin


def _accepts(plugin: Plugin, option: str, value: Any) -> bool:
    try:
        return configure(plugin, {option: value}) is not None
    except SianError:
        return False


def with_parts(*plugins: Plugin) -> tuple[Plugin, ...]:
    """The plugins, each followed by those that it is made of."""
    return tuple(each for plugin in plugins for each in (plugin, *with_parts(*plugin.made_of())))
