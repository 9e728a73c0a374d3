"""Options that take several values in one comparison."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import Any

from sian_plug.comparison.records import Swept
from sian_plug.contract.errors import SianError
from sian_plug.contract.plugin import Plugin
from sian_plug.plugging.maker import PluginMaker, with_parts
from sian_plug.plugging.options import options_of, storable
from sian_plug.plugging.registry import installed


@dataclass(frozen=True)
class Point:
    """One combination of the swept values."""

    plugins: PluginMaker
    sweeps: "Sweeps"

    def swept(self, plugins: Sequence[Plugin]) -> Swept:
        """The swept values that these plugins hold. A sweep leaves all other plugins alone."""
        taken = self.plugins.taken_by(plugins)
        held = {address: taken[address] for address in self.sweeps.values if address in taken}
        for plugin in with_parts(*plugins):
            for name in self.sweeps.differing.get((plugin.kind, plugin.name), ()):
                if any(owner is plugin and each == name for owner, each in taken.values()):
                    raise SianError(
                        f"The option {name} of the {plugin.kind} {plugin.name} is given twice: "
                        "its instances differ in it, and it is set or swept too."
                    )
                held[f"{plugin.name}.{name}"] = plugin, name
        self.sweeps.kinds |= {address: plugin.kind for address, (plugin, _) in held.items()}
        return {address: storable(getattr(*owner)) for address, owner in held.items()}


class Sweeps:
    """The values of the swept options, and the plugins' other options.

    Several instances of one plugin count as a sweep over the options in which they differ.
    """

    def __init__(
        self,
        values: Mapping[str, Sequence[Any]],
        options: Mapping[str, Any],
        choices: Mapping[str, Sequence[object]],
    ) -> None:
        for address, each in values.items():
            if address in options:
                raise SianError(f"The option {address} is both set and swept.")
            if not each:
                raise SianError(f"The sweep of {address} has no values.")
        self.values, self._options, self._choices = values, options, [*chain(*choices.values())]
        self.differing = _differing(choices)
        self.kinds: dict[str, str] = {}  # of the plugin that each address has reached

    def points(self) -> Iterator[Point]:
        for values in product(*self.values.values()):
            options = {**self._options, **dict(zip(self.values, values, strict=True))}
            yield Point(PluginMaker(installed(), options, self._choices), self)

    def require_all_used(self) -> None:
        for address in self.values:
            if address not in self.kinds:
                raise SianError(
                    f"The option {address} would change nothing: no table or method of this "
                    "comparison uses that plugin."
                )


def _differing(choices: Mapping[str, Sequence[object]]) -> dict[tuple[str, str], list[str]]:
    """For each plugin's name, the options in which its instances differ."""
    namesakes: dict[tuple[str, str], list[Plugin]] = {}
    for kind, given in choices.items():
        for plugin in (each for each in given if isinstance(each, Plugin)):
            namesakes.setdefault((kind, getattr(plugin, "name", "")), []).append(plugin)
        for name in {each for each in given if isinstance(each, str) and (kind, each) in namesakes}:
            namesakes[kind, name].append(installed().get(kind, name)())
    differing = {}
    for (kind, name), (first, *others) in namesakes.items():
        forms = [storable(options_of(each)) for each in (first, *others)]
        if len({*map(repr, forms)}) < len(forms) or any(type(o) is not type(first) for o in others):
            raise SianError(
                f"Two of the {kind}s are named {name!r}, and no option tells them apart. Give each "
                "its own name."
            )
        differing[kind, name] = [
            key for key in forms[0] if any(f[key] != forms[0][key] for f in forms)
        ]
    return differing
