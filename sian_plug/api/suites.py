"""A suite's frozen keywords, and those that a user may add to them."""

from dataclasses import asdict
from typing import Any

from sian_plug.api import keywords
from sian_plug.api.keywords import Keywords, listed
from sian_plug.comparison.methods import COMBINED
from sian_plug.comparison.scoring import measures_of, require_measure, require_ranking
from sian_plug.contract.datasets import Dataset, Suite, SuiteTable
from sian_plug.contract.errors import SianError, option, unknown
from sian_plug.plugging.choices import OBJECTIVE, Choices
from sian_plug.plugging.maker import PluginMaker
from sian_plug.plugging.registry import installed

# The keywords that a user may add to a suite. Each shows in a method's label, or changes no score.
FREE = (
    *(*COMBINED, "baseline", "budget", "options", "sweep", "suite", "scorer", "rank_by"),
    *("device", "jobs", "scheduler", "timeout", "out", "as_json"),
)


def suite_of(given: Keywords) -> Suite | None:
    if "suite" not in given:
        return None
    suite: Suite = _plugins(given).make("suite", given["suite"])
    return suite


def tables_of(suite: Suite) -> list[SuiteTable]:
    tables = list(suite.tables())
    are_tables = all(isinstance(t, SuiteTable) and isinstance(t.dataset, Dataset) for t in tables)
    if not (tables and are_tables and len({table.name for table in tables}) == len(tables)):
        raise SianError(
            f"The suite {suite.name} must return a SuiteTable for each of its tables, with a name "
            "of its own and an instance of a dataset."
        )
    return tables


def scorers_of(suite: Suite) -> list[Any]:
    """The scorers that a suite needs, once its settings and its measures are checked."""
    known = [*FREE, "K", "folds", "repeats", *keywords.NAMES]
    if wrong := [name for name in suite.settings if name not in known]:
        raise unknown(f"setting of the suite {suite.name}:", wrong[0], known)
    shown = [*suite.shown, *filter(None, (table.shown_by for table in tables_of(suite)))]
    own = {getattr(each, "name", each): each for each in listed(suite.settings.get("scorer"))}
    named = (str(each).partition(".")[0] for each in (suite.ranked_by, *shown))
    scorers = [*({name: name for name in named} | own).values()]
    measures = measures_of(PluginMaker(installed(), {}).make("scorer", each) for each in scorers)
    require_ranking(suite.ranked_by, measures)
    for name in shown:
        require_measure(name, measures)
    return scorers


def frozen_keywords(
    suite: Suite, given: Keywords, defaults: Keywords
) -> tuple[dict[str, Any], dict[str, Any], dict[str, list[Any]]]:
    """Return the user's keywords, those joined with the suite's, and the options of the methods.

    Those options become sweeps of one value, which puts them in the labels. So a method with other
    options never takes the place of a stored one.
    """
    unset = asdict(Choices()) | {"objective": OBJECTIVE, "independent": False}
    own = {name: value for name, value in given.items() if name in FREE and value != {}}
    for name, value in given.items():
        fixed = {**defaults, **suite.settings}.get(name, unset.get(name))
        is_free = name in FREE and (name in ("options", "scorer") or name not in suite.settings)
        is_same = list(map(str, listed(value))) == list(map(str, listed(fixed)))
        is_unset = name not in (*defaults, "data") and (value == {} or value == unset.get(name))
        if not (is_free or is_same or is_unset):
            raise SianError(f"The suite {suite.name} is frozen, so it takes no {option(name)}.")
    plugins, options = _plugins(given), given.get("options") or {}
    asked = [*scorers_of(suite), *listed(given.get("scorer"))]
    scorers = [*installed().names("scorer"), *(s for s in asked if not isinstance(s, str))]
    # The options of the suite and of the scorers belong to no method, so they stay out of labels.
    shared = plugins.taken_by([suite, *(plugins.make("scorer", each) for each in scorers)])
    plain = {address: options[address] for address in shared}
    every = {
        **defaults,
        "rank_by": suite.ranked_by,
        **own,
        **suite.settings,
        "scorer": asked,
        "options": {**suite.settings.get("options", {}), **plain},
        "data": {table.name: table.dataset for table in tables_of(suite)},
    }
    return own, every, {name: [value] for name, value in options.items() if name not in plain}


def _plugins(given: Keywords) -> PluginMaker:
    instances = [each for name in FREE for each in listed(given.get(name))]
    return PluginMaker(installed(), keywords.mapping(given, "options"), instances)
