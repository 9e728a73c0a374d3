"""The methods that a comparison sets against each other."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from sian_plug.comparison.labels import NO_BACKEND
from sian_plug.comparison.records import MethodNames, Swept
from sian_plug.comparison.running.outcomes import Outcome
from sian_plug.comparison.sweeps import Point
from sian_plug.contract.black_boxes import Baseline
from sian_plug.contract.detection import Detector
from sian_plug.contract.errors import Refusal, SianError, explained
from sian_plug.contract.plugin import Plugin
from sian_plug.fitting.method import Method
from sian_plug.plugging.choices import Choices
from sian_plug.plugging.maker import with_parts

COMBINED = ("detector", "heredity", "reference", "selector", "backend")  # into one method


@dataclass(frozen=True)
class Contender:
    names: MethodNames
    work: Method | Baseline | Outcome  # an outcome, for a combination that can't run at all
    plugins: Sequence[Plugin]
    sweep: Swept = field(default_factory=dict)

    @property
    def sure_plugins(self) -> Sequence[Plugin]:
        """The plugins without any references that a table may turn out not to need."""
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

    def contenders(self, point: Point) -> Iterator[Contender]:
        """Yield the methods at one point of the sweeps, always in the same order."""
        kinds = *COMBINED, "K"
        every = product(*(self.choices[kind] for kind in COMBINED), self.orders)
        for parts, budget in product(every, self.budgets or [None]):
            found = self._contender(dict(zip(kinds, parts, strict=True)), budget, point)
            yield replace(found, sweep=point.swept(found.plugins))
        for choice in self.choices["baseline"]:
            rival = point.plugins.make("baseline", choice)
            yield Contender(MethodNames(baseline=rival.name), rival, [rival], point.swept([rival]))

    def _contender(self, parts: dict[str, Any], budget: int | None, point: Point) -> Contender:
        names = MethodNames(**{kind: getattr(part, "name", part) for kind, part in parts.items()})
        if has_no_fit := parts["backend"] == NO_BACKEND:
            names = replace(names, selector=None)
            del parts["selector"], parts["backend"]
        try:
            method = Method.of(replace(self.shared, **parts), point.plugins, budget).for_detection
        except Refusal as refusal:
            detector = point.plugins.make("detector", parts["detector"])
            names = replace(names, budget=budget if detector.takes_budget else None)
            return Contender(names, Outcome("skipped", reason=str(refusal)), [detector])
        except SianError:
            raise  # the user's mistake, which ends the run before it starts
        except Exception as error:
            return Contender(names, Outcome("failed", reason=explained(error)), [])
        names = replace(names, budget=method.search.budget)
        if not method.references.plugins:
            names = replace(names, reference=None)
        searching = with_parts(*method.references.plugins, method.detector, method.heredity)
        return Contender(names, method, searching if has_no_fit else method.plugins)
