"""The methods that a comparison sets against each other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from sian_plug.comparison.outcomes import Outcome
from sian_plug.contract.black_boxes import Baseline
from sian_plug.contract.errors import Refusal, SianError, explained
from sian_plug.contract.plugin import Plugin
from sian_plug.fitting.method import Method
from sian_plug.fitting.references import References
from sian_plug.plugging.choices import Choices
from sian_plug.plugging.maker import PluginMaker


@dataclass(frozen=True)
class MethodNames:
    """The names that identify a method. A part that the method doesn't have is None."""

    detector: str | None = None
    heredity: str | None = None
    reference: str | None = None
    selector: str | None = None
    backend: str | None = None
    K: int | None = None
    baseline: str | None = None


Contender = Method | Baseline | Outcome  # an outcome, for a combination that can't run at all


@dataclass(frozen=True)
class MethodGrid:
    detectors: Sequence[str]
    heredities: Sequence[str]
    references: Sequence[str]
    selectors: Sequence[str]
    backends: Sequence[str]
    orders: Sequence[int]
    baselines: Sequence[str]
    shared: Choices  # the settings that all methods have in common

    def contenders(self, plugins: PluginMaker) -> dict[MethodNames, Contender]:
        rivals = {
            MethodNames(baseline=name): plugins.make("baseline", name) for name in self.baselines
        }
        return dict(self._combinations(plugins)) | rivals

    def _combinations(self, plugins: PluginMaker) -> Iterator[tuple[MethodNames, Contender]]:
        searches = self.detectors, self.heredities, self.references
        every = product(*searches, self.selectors, self.backends, self.orders)
        for names in (MethodNames(*parts) for parts in every):
            parts = {part: name for part, name in vars(names).items() if name is not None}
            choices = replace(self.shared, **parts)
            try:
                method = Method.of(choices, plugins)
            except Refusal as refusal:
                yield names, Outcome("skipped", reason=str(refusal))
            except SianError:
                raise  # the user's mistake, which ends the run before it starts
            except Exception as error:
                yield names, Outcome("failed", reason=explained(error))
            else:
                if method.detector.rests_on == "reference":
                    yield names, method
                else:
                    yield replace(names, reference=None), replace(method, references=References())


def plugins_of(contender: Contender) -> tuple[Plugin, ...]:
    if isinstance(contender, Method):
        return contender.plugins
    return (contender,) if isinstance(contender, Baseline) else ()
