"""The methods that a comparison sets against each other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from sian_plug.compare.outcomes import Outcome
from sian_plug.errors import Refusal, SianError, explained
from sian_plug.interfaces import Baseline, Plugin
from sian_plug.method import Choices, Method, Plugins


@dataclass(frozen=True)
class Names:
    """What tells one method from another. None stands for a part that it doesn't have."""

    detector: str | None = None
    heredity: str | None = None
    reference: str | None = None
    backend: str | None = None
    K: int | None = None
    baseline: str | None = None


@dataclass(frozen=True)
class Additive:
    choices: Choices
    method: Method  # without references if its detector probes none


Contender = Additive | Baseline | Outcome  # an outcome, for a combination that can't run at all


@dataclass(frozen=True)
class Grid:
    detectors: Sequence[str]
    heredities: Sequence[str]
    references: Sequence[str]
    backends: Sequence[str]
    orders: Sequence[int]
    baselines: Sequence[str]
    shared: Choices  # for all that the lists leave open

    def contenders(self, plugins: Plugins) -> dict[Names, Contender]:
        rivals = {Names(baseline=name): plugins.make("baseline", name) for name in self.baselines}
        return dict(self._combinations(plugins)) | rivals

    def _combinations(self, plugins: Plugins) -> Iterator[tuple[Names, Contender]]:
        lists = self.detectors, self.heredities, self.references, self.backends, self.orders
        for names in (Names(*parts) for parts in product(*lists)):
            parts = {part: name for part, name in vars(names).items() if name is not None}
            choices = replace(self.shared, **parts)
            try:
                method = choices.resolve(plugins)
            except Refusal as refusal:
                yield names, Outcome("skipped", reason=str(refusal))
            except SianError:
                raise  # the user's mistake, which ends the run before it starts
            except Exception as error:
                yield names, Outcome("failed", reason=explained(error))
            else:
                if method.detector.rests_on != "reference":
                    names, method = (
                        replace(names, reference=None),
                        replace(method, references=(), reserves=()),
                    )
                yield names, Additive(choices, method)


def plugins_of(contender: Contender) -> tuple[Plugin, ...]:
    if isinstance(contender, Additive):
        return contender.method.plugins
    return (contender,) if isinstance(contender, Baseline) else ()
