"""Makes plugins by name, with the options that the user set."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sian_plug.contract.errors import SianError, notes, unknown
from sian_plug.contract.plugin import Plugin
from sian_plug.plugging.options import configure, options_of
from sian_plug.plugging.registry import Registry, ambiguous


class PluginMaker:
    """Makes plugins by name, with options addressed as `[KIND.]NAME.OPTION`.

    A bare name is ambiguous only among the plugins in use, so that installing a package can't
    break a script.
    """

    def __init__(self, registry: Registry, options: Mapping[str, Any]) -> None:
        self.registry = registry
        self._settings = [self._setting(address, value) for address, value in options.items()]
        self._made: set[tuple[str, str]] = set()
        self._optional: set[tuple[str, str]] = set()

    def make(self, kind: str, choice: str | Plugin, is_optional: bool = False) -> Any:
        """Make a plugin from a name or an instance, and apply the options that are meant for it.

        An optional plugin may never run, so it takes no option that could be meant for another.
        """
        plugin = self.registry.get(kind, choice)() if isinstance(choice, str) else choice
        if not isinstance(plugin, Plugin) or plugin.kind != kind:
            raise SianError(f"{kind} must be the name or an instance of a {kind}, not {choice!r}.")
        (self._optional if is_optional else self._made).add((kind, plugin.name))
        changes = {}
        for setting in self._settings:
            if len(takers := self._takers(setting)) > 1:
                raise ambiguous(takers)
            is_its_own = takers and (takers[0].kind, takers[0].name) == (kind, plugin.name)
            if is_its_own and not (is_optional and len(setting.owners) > 1):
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
        in_use = self._made | self._optional if len(setting.owners) == 1 else self._made
        return [each for each in setting.owners if (each.kind, each.name) in in_use]


@dataclass(frozen=True)
class _Setting:
    owners: list[type[Plugin]]  # the plugins that the setting may be meant for
    option: str
    value: Any


def _accepts(plugin: Plugin, option: str, value: Any) -> bool:
    try:
        return configure(plugin, {option: value}) is not None
    except SianError:
        return False


def with_parts(*plugins: Plugin) -> tuple[Plugin, ...]:
    """The plugins, each followed by those that it is made of."""
    return tuple(each for plugin in plugins for each in (plugin, *with_parts(*plugin.made_of())))
