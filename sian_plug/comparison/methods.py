"""The methods of a comparison: every combination of its plugins and of their swept options."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, product
from typing import Any

from sian_plug.comparison.labels import NO_BACKEND
from sian_plug.comparison.records import MethodNames, Swept, grouped
from sian_plug.comparison.running.outcomes import Outcome
from sian_plug.contract.black_boxes import Baseline
from sian_plug.contract.detection import Detector
from sian_plug.contract.errors import Refusal, SianError, explained
from sian_plug.contract.plugin import Plugin
from sian_plug.fitting.method import Method
from sian_plug.plugging.choices import Choices
from sian_plug.plugging.maker import PluginMaker, with_parts
from sian_plug.plugging.options import options_of, storable
from sian_plug.plugging.registry import installed

COMBINED = ("detector", "heredity", "reference", "selector", "backend")  # into one method


@dataclass(frozen=True)
class Contender:
    """A method or a baseline, with the names and the swept values that identify it."""

    names: MethodNames
    work: Method | Baseline | Outcome  # an outcome, for a combination that can't run at all
    plugins: Sequence[Plugin]
    sweep: Swept = field(default_factory=dict)

    @property
    def certain_plugins(self) -> Sequence[Plugin]:
        """The plugins, without any references that a table may turn out not to need."""
        method = self.work
        if not isinstance(method, Method) or not method.references.are_optional:
            return self.plugins
        if type(method.detector).rows_suffice is Detector.rows_suffice:
            return self.plugins
        return [each for each in self.plugins if each.kind != "reference"]


@dataclass(frozen=True)
class MethodGrid:
    choices: Mapping[str, Sequence[Any]]  # for each kind of plugin, names or instances
    orders: Sequence[int]
    budgets: Sequence[int | None]
    shared: Choices  # the settings that all methods have in common

    def contenders(self, plugins: PluginMaker, sweeps: Sweeps) -> Iterator[Contender]:
        """Yield the methods at one point of the sweeps, always in the same order."""
        every = product(*(self.choices[kind] for kind in COMBINED), self.orders)
        for parts, budget in product(every, self.budgets or [None]):
            found = self._method(dict(zip((*COMBINED, "K"), parts, strict=True)), budget, plugins)
            yield replace(found, sweep=sweeps.values_in(found.plugins, plugins))
        for choice in self.choices["baseline"]:
            baseline = plugins.make("baseline", choice)
            swept = sweeps.values_in([baseline], plugins)
            yield Contender(MethodNames(baseline=baseline.name), baseline, [baseline], swept)

    def _method(self, parts: dict[str, Any], budget: int | None, plugins: PluginMaker) -> Contender:
        names = MethodNames(**{kind: getattr(part, "name", part) for kind, part in parts.items()})
        if has_no_fit := parts["backend"] == NO_BACKEND:
            names = replace(names, selector=None)
            del parts["selector"], parts["backend"]
        try:
            method = Method.of(replace(self.shared, **parts), plugins, budget).for_detection
        except Refusal as refusal:
            detector = plugins.make("detector", parts["detector"])
            names = replace(names, budget=budget if detector.takes_budget else None)
            return Contender(names, Outcome("skipped", reason=str(refusal)), [detector])
        except SianError:
            raise  # the user's mistake, which ends the run before it starts
        except Exception as error:
            return Contender(names, Outcome("failed", reason=explained(error)), [])
        reference = names.reference if method.references.plugins else None
        names = replace(names, budget=method.search.budget, reference=reference)
        searching = with_parts(*method.references.plugins, method.detector, method.heredity)
        return Contender(names, method, searching if has_no_fit else method.plugins)


class Sweeps:
    """The options that take several values in one comparison.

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
        self._addresses, self._differing = list(values), _differing_options(choices)
        self.kinds: dict[str, str] = {}  # of the plugin that each address has reached
        # A point is one combination of the swept values.
        settings = (dict(zip(values, each, strict=True)) for each in product(*values.values()))
        given = [*chain(*choices.values())]
        self.points = [PluginMaker(installed(), {**options, **each}, given) for each in settings]

    def values_in(self, plugins: Sequence[Plugin], point: PluginMaker) -> Swept:
        """The swept values that these plugins hold. A sweep leaves all other plugins alone."""
        taken = point.taken_by(plugins)
        held = {address: taken[address] for address in self._addresses if address in taken}
        for plugin in with_parts(*plugins):
            for name in self._differing.get((plugin.kind, plugin.name), ()):
                if any(owner is plugin and each == name for owner, each in taken.values()):
                    raise SianError(
                        f"The option {name} of the {plugin.kind} {plugin.name} is given twice: "
                        "its instances differ in it, and it is set or swept too."
                    )
                held[f"{plugin.name}.{name}"] = plugin, name
        self.kinds |= {address: plugin.kind for address, (plugin, _) in held.items()}
        return {address: storable(getattr(*owner)) for address, owner in held.items()}

    def require_all_used(self) -> None:
        if unused := [address for address in self._addresses if address not in self.kinds]:
            raise SianError(
                f"The option {unused[0]} would change nothing: no table or method of this "
                "comparison uses that plugin."
            )


def _differing_options(choices: Mapping[str, Sequence[object]]) -> dict[tuple[str, str], list[str]]:
    """For each plugin's kind and name, the options in which its instances differ."""
    differing = {}
    for kind, given in choices.items():
        instances = (each for each in given if isinstance(each, Plugin))
        for name, plugins in grouped(instances, lambda each: getattr(each, "name", "")).items():
            if any(isinstance(each, str) and each == name for each in given):
                plugins.append(installed().get(kind, name)())
            options = [storable(options_of(each)) for each in plugins]
            if len({*map(repr, options)}) < len(plugins) or len({*map(type, plugins)}) > 1:
                raise SianError(
                    f"Two of the {kind}s are named {name!r}, and no option tells them apart. Give "
                    "each its own name."
                )
            first = options[0]
            differing[kind, name] = [k for k in first if any(o[k] != first[k] for o in options)]
    return differing
