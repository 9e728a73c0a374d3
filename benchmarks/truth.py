"""Measure how many of the interactions shown are real, in cases that the suites lack.

The variable DRAWS sets how many tables each figure rests on.
"""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from statistics import mean

import numpy as np
import pandas as pd

import known
import tasks
from known import Known
from old_harness import Result, Setting, Value, in_parallel, main
from sian_plug import compare, installed

QUICK_ROWS = 500
LEAST_CLEAN = 0.92  # of the draws: .95, less what 100 draws may miss it by


def over_draws(measure: Callable[[int], Value], count: int, setting: Setting) -> list[Value]:
    return in_parallel(measure, range(int(os.environ.get("DRAWS", 1 if setting.quick else count))))


def sized(setting: Setting, make: Callable[..., Value], **options: object) -> Callable[..., Value]:
    """A function of the seed that makes a table, which is small in a quick run."""
    return partial(make, **options | ({"rows": QUICK_ROWS} if setting.quick else {}))


def people_in(setting: Setting) -> int:
    return QUICK_ROWS // 3 if setting.quick else known.PEOPLE


def tallies(make: Callable[[int], Known], count: int, setting: Setting) -> pd.DataFrame:
    """For each draw, the numbers of interactions that are planted, shown, false and found."""

    def tally(seed: int) -> dict[str, object]:
        table = make(seed)
        model = table.fit(random_state=seed, options=setting.options)
        return {
            "objective": table.objective,
            "planted": len(table.interactions),
            "shown": len(tasks.shown(model)),
            "false": len(table.false(model)),
            "found": len(table.found(model)),
        }

    return pd.DataFrame(over_draws(tally, count, setting))


def false_share(what: str, draws: pd.DataFrame) -> Result:
    """The false discovery rate: a draw that shows nothing has a share of 0."""
    shares = draws["false"] / draws["shown"].clip(lower=1)
    totals = f"{draws['false'].sum()} of {draws['shown'].sum()} in {len(draws)} draws"
    measured = f"{shares.mean():.1%} ± {np.nan_to_num(shares.sem()):.1%}; {totals}"
    return Result(what, measured, "≤ 5%", shares.mean() <= 0.05)


def in_most_draws(what: str, holds: pd.Series, least: float = LEAST_CLEAN) -> Result:
    measured = f"{holds.sum()} of {len(holds)} draws"
    return Result(what, measured, f"≥ {least:.0%}", holds.mean() >= least)


def found_share(what: str, draws: pd.DataFrame, least: float | None = None) -> Result:
    found, planted = draws["found"].sum(), draws["planted"].sum()
    target = () if least is None else (f"≥ {least:.0%}", found >= least * planted)
    return Result(what, f"{found / planted:.0%}; {found} of {planted}", *target)


def objectives(setting: Setting) -> Iterator[Result]:
    for objective in ("gamma", "four classes"):
        make = sized(setting, known.redrawn, folder=setting.folder, objective=objective)
        draws = tallies(make, 24, setting)
        yield false_share(f"false share, {objective}", draws)
        yield found_share("  planted interactions found", draws)


def additive(setting: Setting) -> Iterator[Result]:
    cases = {"correlated steps": known.steps, "uneven, heavy-tailed noise": known.uneven_noise}
    for what, make in cases.items():
        draws = tallies(sized(setting, make), 100, setting)
        yield in_most_draws(f"no interaction on {what}", draws["shown"] == 0)


def people(setting: Setting) -> Iterator[Result]:
    draws = tallies(partial(known.people, count=people_in(setting)), 100, setting)
    yield in_most_draws("no interaction on counts in groups", draws["shown"] == 0)


def young_men(setting: Setting) -> Iterator[Result]:
    draws = tallies(sized(setting, known.young_men), 10, setting)
    yield in_most_draws("age × sex is found among 1,700 claims", draws["found"] == 1, 0.75)
    yield Result("  false ones", f"{draws['false'].sum()} of {draws['shown'].sum()} shown")


def stability(setting: Setting) -> Iterator[Result]:
    """Two fits of each table. The second has another seed, and its rows and columns reversed."""
    for name, load in tasks.PUBLIC.items():
        train, test = load(setting.folder).split()
        train = train[:QUICK_ROWS] if setting.quick else train
        # In time, the rows' order is part of the task.
        other = replace(train, X=train.X.iloc[:, ::-1])[:: 1 if train.in_time else -1]

        def fitted(
            case: tuple[tasks.Task, int], X: pd.DataFrame = test.X
        ) -> tuple[set, np.ndarray]:
            model = case[0].fit(random_state=case[1], options=setting.options)
            return tasks.shown(model), getattr(model, "predict_proba", model.predict)(X)

        (terms, first), (others, second) = in_parallel(fitted, [(train, 0), (other, 1)])
        both, either = len(terms & others), len(terms | others)
        moved = np.abs(first - second).max() / first.std()
        measured = f"{both} of {either} shared; moved by {moved:.2%}"
        yield Result(name, measured, "≥ 90%, ≤ 1%", both >= 0.9 * either and moved <= 0.01)


def grouped_bands(setting: Setting) -> Iterator[Result]:
    repeats = int(os.environ.get("DRAWS", 1 if setting.quick else 30))
    table = known.People(people_in(setting))
    results = compare(table, groups="person", backend="spline", K=2, folds=1, repeats=repeats)
    covered = results.summary["shapes.coverage.mean"].item()
    yield Result("95% bands, for counts in groups", f"{covered:.1%}", "≥ 92%", covered >= 0.92)


def outliers(setting: Setting) -> Iterator[Result]:
    for case in known.OUTLIERS:
        draws = tallies(sized(setting, known.outliers, case=case), 40, setting)
        yield in_most_draws(f"b × c is shown with {case}", draws["found"] == 1, 1)
        yield false_share("  false share", draws)


def labels(setting: Setting) -> Iterator[Result]:
    def gain(backend: str, effect: float, seed: int) -> float:
        """What the column of labels adds to R² on the test rows."""
        task = sized(setting, known.labels, effect=effect)(seed)
        scores = []
        for each in (task, replace(task, X=task.X.drop(columns="label"))):
            train, test = each.split()
            model = train.fit(backend=backend, random_state=seed, options=setting.options)
            scores.append(model.score(test.X, test.y))
        return scores[0] - scores[1]

    for backend in installed().names("backend"):
        cost = -mean(over_draws(partial(gain, backend, 0), 4, setting))
        yield Result(f"R² lost to 700 noise labels, {backend}", f"{cost:.3f}", "< .01", cost < 0.01)
        worth = mean(over_draws(partial(gain, backend, 0.7), 2, setting))
        yield Result("  R² gained from real ones", f"{worth:.3f}")


if __name__ == "__main__":
    error_rates = objectives, additive, people, young_men, outliers
    main(__doc__, *error_rates, stability, grouped_bands, labels)
