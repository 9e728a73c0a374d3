"""A comparison as its keywords describe it, for the function and the command alike."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os.path import isfile
from pathlib import Path
from typing import Any

from sian_plug.api import keywords
from sian_plug.api.keywords import Keywords, listed
from sian_plug.api.suites import frozen_keywords, suite_of
from sian_plug.comparison.comparison import Comparison, Judging, RunSettings
from sian_plug.comparison.labels import NO_BACKEND
from sian_plug.comparison.methods import COMBINED, MethodGrid
from sian_plug.comparison.records import Record
from sian_plug.comparison.results import AT_THE_TOP
from sian_plug.comparison.running.scheduler import Watch
from sian_plug.comparison.scoring import DEFAULT_SCORERS, measures_of, require_ranking
from sian_plug.comparison.stored import stored_results
from sian_plug.comparison.summary import summarized
from sian_plug.contract.errors import SianError, notes, option, unknown
from sian_plug.fitting.constraints import Constraints
from sian_plug.fitting.preparation.data_options import DataOptions
from sian_plug.plugging.choices import Choices
from sian_plug.plugging.maker import PluginMaker
from sian_plug.plugging.options import checked
from sian_plug.plugging.registry import installed
from sian_plug.report.comparison.result_files import require_own

DEFAULTS = {part: getattr(Choices, part) for part in (*COMBINED, "K")} | {"folds": 3, "repeats": 1}
# What is run if no detector, backend or baseline is named. It compares detectors, so it uses the
# selector `rank`: `confirm` would make up for a bad detector.
SMALL_GRID = {
    "detector": f"{Choices.detector},archipelago,hessian,fast,random",
    "selector": "rank",
    "baseline": "lasso,xgboost",
}
# If no table is named either, it uses terms planted on real columns, which tell detectors apart.
SMALL_STUDY = {
    "data": "overlay",
    "backend": NO_BACKEND,
    "baseline": [],
    "K": 2,
    "folds": 1,
    "repeats": 10,
}
NO_EFFECT_ON_RESULTS = ("jobs", "scheduler", "timeout", "out")


class Study:
    """Checks all keywords before any work starts. `given` holds them with their defaults."""

    def __init__(self, given: Keywords) -> None:
        named = {name: value for name, value in given.items() if listed(value)}
        suite, labelled_options = suite_of(named), dict[str, list[Any]]()
        if suite:
            self.given, given, labelled_options = frozen_keywords(suite, named, DEFAULTS)
        else:
            self.given = given = _with_defaults(named)
        # Given no method, a suite only shows its stored results.
        self._suite = suite if not self.given.keys() & {*COMBINED, "baseline"} else None
        if self._suite and (idle := self.given.keys() & {"budget", "scorer", "options", "sweep"}):
            raise SianError(f"Stored results take no {option(min(idle))}. Name a method to run.")

        def number(name: str, hint: Any, **bounds: float) -> Any:
            return checked(name, given.get(name), hint, **bounds)

        def counts(name: str) -> list[int]:
            return [checked(name, each, int, ge=1) for each in _items(given.get(name))]

        chosen = {kind: _items(given.get(kind)) for kind in (*COMBINED, "baseline")}
        shared = keywords.choices({name: given[name] for name in given.keys() - {*chosen, "K"}})
        grid = MethodGrid(chosen, counts("K"), counts("budget"), shared)
        constrained = [name for name, value in Constraints.of(shared).parameters.items() if value]
        if constrained and (chosen["baseline"] or NO_BACKEND in chosen["backend"]):
            notes.warning(
                f"Baselines and searches are not bound by {' or '.join(map(option, constrained))}."
            )
        tables, asked = _tables(given), _items(given.get("scorer"))
        scorers = {getattr(each, "name", each): each for each in (*DEFAULT_SCORERS, *asked)}
        self._ranked_by = given.get("rank_by") or _first_measure(asked)
        self._comparison = Comparison(
            tables,
            grid,
            {
                address: _items(values)
                for address, values in keywords.mapping(given, "sweep").items()
            }
            | labelled_options,
            number("folds", int, ge=1),
            number("repeats", int, ge=1),
            Judging([*scorers.values()], self._ranked_by, suite),
        )
        self.out = Path(given["out"]) if given.get("out") else None
        self._running = RunSettings(
            number("jobs", int | None, ge=1),
            given.get("scheduler"),
            number("timeout", float | None, gt=0, le=1e6),
            self.out and self.out / "stages",
        )
        if self.out:
            inputs = [path for _, each in tables for path in (each.name, each.test)]
            require_own(self.out, self._comparison.sweeps, [*scorers], inputs)

    def run(self, command: str, watch: Watch = lambda done, total, news: None) -> Record:
        if not self._suite:
            record = self._comparison.run(self._running, watch)
        elif stored := stored_results(self._suite):
            require_ranking(str(self._ranked_by), stored.measures)
            record = summarized(replace(stored, ranked_by=self._ranked_by))
        else:
            raise SianError(f"The suite {self._suite.name} has no stored results. Name a method.")
        scored = {name for row in record.summary for name, each in row.scores.items() if each}
        if self._ranked_by and scored and self._ranked_by not in scored:
            notes.warning(f"No method is ranked. {unknown('score', self._ranked_by, scored)}")
        return replace(record, command=command)


def _first_measure(scorers: Sequence[Any]) -> str | None:
    """Of the first scorer that the user named, the first measure that has a direction."""
    made = [PluginMaker(installed(), {}).make("scorer", each) for each in scorers[:1]]
    if made and made[0].name in AT_THE_TOP:
        return None  # which of its measures suits depends on the table
    return next((name for name, each in measures_of(made).items() if each.better), None)


def _with_defaults(named: dict[str, Any]) -> dict[str, Any]:
    defaults = DEFAULTS
    if not named.keys() & {"detector", "backend", "baseline"}:
        options = ", ".join(map(option, ("detector", "backend"))) + f" or {option('baseline')}"
        notes.warning(f"No {options} was given, so a small grid is run.")
        defaults = defaults | SMALL_GRID | ({} if "data" in named else SMALL_STUDY)
    return defaults | named


def _tables(given: Keywords) -> list[tuple[str, DataOptions]]:
    """Each table's name and options. A dict gives the tables its keys as names."""
    data, shared = given.get("data"), keywords.data_options({**given, "data": None})
    if isinstance(data, Mapping):
        return [(str(name), replace(shared, data=keywords.source(data[name]))) for name in data]
    tables = [replace(shared, data=keywords.source(e)) for e in _items(data, True) or [None]]
    if sum(keywords.holds_rows(each.data) for each in tables) > 1:
        raise SianError('Give several DataFrames in a dict, as in data={"first": …, "second": …}.')
    return [(each.name, each) for each in tables]


def _items(given: Any, may_be_files: bool = False) -> list[Any]:
    """The values of a keyword that takes a list. Text may hold several, with commas between."""
    items = []
    for each in listed(given):
        # A file's own name may hold a comma. Path.is_file would raise on a long list.
        if not isinstance(each, str) or (may_be_files and isfile(each)):  # noqa: PTH113
            items.append(each)
        elif named := [*filter(None, map(str.strip, each.split(",")))]:
            items += named
        else:
            raise SianError(f"The list {each!r} names nothing.")
    return items
