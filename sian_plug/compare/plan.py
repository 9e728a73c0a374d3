"""From a contender and a fold to tasks. Those with the same key are one, whoever asks for them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from sian_plug.compare import work
from sian_plug.compare.fingerprints import digest, fold_digest, plugin_digest, source_digest
from sian_plug.compare.grid import Additive
from sian_plug.compare.tasks import Task
from sian_plug.folds import Fold
from sian_plug.interfaces import Baseline, Plugin
from sian_plug.method import with_parts


class Plan:
    """The tasks of one fold."""

    def __init__(self, fold: Fold, place: str) -> None:
        self._fold, self._place, self._digest = fold, place, fold_digest(fold)

    def goal(self, contender: Additive | Baseline) -> Task:
        """The task that gives a cell's result."""
        fold, study = self._fold, self._fold.study
        if isinstance(contender, Baseline):
            call = partial(work.baseline, fold, contender)
            return self._task(f"baseline {contender.name}", call, [contender])

        method = replace(contender.method, job=fold.job)
        references = [
            self._task(
                f"reference {each.name}", partial(work.reference, study, each, fold.job), [each]
            )
            for each in method.references
        ]
        reserves = [
            self._task(
                f"reference {each.name}, if called for",
                partial(work.reserve, study, each, fold.job),
                [each],
                needs=references,
            )
            for each in method.reserves
        ]
        search = self._task(
            f"search by {method.detector.name}",
            partial(work.search, study, method),
            [method.detector, method.heredity],
            (method.K, method.theta, method.beam, method.max_candidates),
            references + reserves,
        )
        return self._task(
            f"backend {method.backend.name} after {method.detector.name}",
            partial(work.additive, fold, contender.choices, method),
            [method.backend],
            (method.max_terms,),
            [search],
        )

    def _task(
        self,
        stage: str,
        call: Callable[..., work.Result],
        plugins: Sequence[Plugin],
        settings: tuple[float | None, ...] = (),
        needs: Sequence[Task] = (),
    ) -> Task:
        plugins = with_parts(*plugins)
        key = digest(self._digest, settings, *map(plugin_digest, plugins), *(n.key for n in needs))
        sources = [(plugin, source_digest(plugin)) for plugin in plugins]
        return Task(key, stage, self._place, partial(work.verified, sources, call), tuple(needs))
