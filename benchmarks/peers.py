"""Measure accuracy and speed, beside EBM and XGBoost in the same run."""

import statistics
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from itertools import product
from typing import NamedTuple

import numpy as np
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from xgboost import XGBClassifier, XGBRegressor

import tasks
from old_harness import Result, Setting, Value, in_parallel, main, mean_and_spread, timed
from sian_plug import Backend, Candidates, Feature, Job, Problem, Rows, Selection, Selector
from sian_plug.contract.families import SquaredError
from sian_plug_builtin import XGBoostReference

# Wine's bounds are the peers' own errors, and energy's is a constant's.
DEFAULT_BOUNDS = {"housing": 0.183, "bike": 0.089, "magic": 0.933, "adult": 0.927, "energy": 0.83}
ACCURATE_BOUNDS = {"housing": 0.180, "bike": 0.081, "magic": 0.935, "adult": 0.928}
MOST_INTERACTIONS = 25  # implied ones included
RACED = ("bike", "magic")
QUICK_ROWS = 400
TURNS = 3
CUTS, TREND_SEEDS = (0.5, 0.65, 0.8), 30

Splits = dict[str, tuple[tasks.Task, tasks.Task]]  # training and test rows, by the table's name


class Fit(NamedTuple):
    score: float
    seconds: float
    interactions: int


@dataclass(frozen=True)
class Given(Selector):
    """Selects the terms that it is given by name, so that two backends fit the same ones."""

    name = "given"
    terms: tuple[tuple[str, ...], ...] = ()

    def select(
        self, problem: Problem, candidates: Candidates, backend: Backend, job: Job
    ) -> Selection:
        names = [feature.name for feature in problem.features]
        return Selection([tuple(sorted(map(names.index, term))) for term in self.terms])


def public(setting: Setting) -> dict[str, tasks.Task]:
    return {name: load(setting.folder) for name, load in tasks.PUBLIC.items()}


def splits(tables: dict[str, tasks.Task], setting: Setting) -> Splits:
    halves = {name: task.split() for name, task in tables.items()}
    most = QUICK_ROWS if setting.quick else None
    return {name: (train[:most], test) for name, (train, test) in halves.items()}


def over_seeds(
    measure: Callable[[tasks.Task, tasks.Task, int], Value], tables: Splits, setting: Setting
) -> dict[str, list[Value]]:
    """For each table, a measurement on its training and test rows with each seed."""
    cases = [(*split, seed) for split, seed in product(tables.values(), setting.seeds)]
    values = iter(in_parallel(lambda case: measure(*case), cases))
    return {name: [next(values) for _ in setting.seeds] for name in tables}


def fitted(train: tasks.Task, test: tasks.Task, seed: int, **parameters: object) -> Fit:
    import_module("torch._dynamo")  # the peers' imports are not timed either
    model, seconds = timed(train.fit, random_state=seed, **parameters)
    return Fit(test.score(model), seconds, len(tasks.shown(model)))


def scored(what: str, test: tasks.Task, fits: Sequence[Fit], bound: float | None) -> Result:
    scores, seconds, counts = zip(*fits, strict=True)
    sign, metric, relation = (1, "AUROC", "≥") if test.is_classification else (-1, "MSE", "≤")
    cost = f"{statistics.mean(seconds):.1f} s; {', '.join(map(str, counts))} interactions"
    what, measured = f"{what} {metric}", f"{mean_and_spread(scores, 4)}; {cost}"
    if bound is None:
        return Result(what, measured)
    is_met = sign * statistics.mean(scores) >= sign * bound
    return Result(what, measured, f"{relation} {bound:.4g}", is_met)


def xgboost(task: tasks.Task, seed: int = 0) -> object:
    """Depth 6, stopped early on the last tenth of the rows."""
    kind, cut = XGBClassifier if task.is_classification else XGBRegressor, len(task.y) * 9 // 10
    model = kind(
        n_estimators=3000,
        learning_rate=0.05,
        subsample=0.8,
        early_stopping_rounds=100,
        enable_categorical=True,
        random_state=seed,
    )
    train, late = task[:cut], task[cut:]
    return model.fit(train.X, train.y, eval_set=[(late.X, late.y)], verbose=False)


def accuracy(setting: Setting) -> Iterator[Result]:
    tables = splits(public(setting), setting)
    for name, fits in over_seeds(partial(fitted, options=setting.options), tables, setting).items():
        yield scored(name, tables[name][1], fits, DEFAULT_BOUNDS.get(name))
        count, most = max(fit.interactions for fit in fits), MOST_INTERACTIONS
        yield Result("  interactions shown", str(count), f"≤ {most}", count <= most)


def accuracy_first(setting: Setting) -> Iterator[Result]:
    tables = splits(public(setting), setting)
    fit = partial(fitted, selector="loss", backend="blend", options=setting.options)
    for name, fits in over_seeds(fit, tables, setting).items():
        train, test = tables[name]
        rival, own = timed(xgboost, train)
        bound = test.score(rival) if name == "wine" else ACCURATE_BOUNDS.get(name)
        yield scored(f"{name}, loss and blend,", test, fits, bound)
        yield Result("  XGBoost", f"{test.score(rival):.4f}; {own:.1f} s")


def ebm(setting: Setting) -> Iterator[Result]:
    """Both get two cores. Energy is left out, since EBM takes an hour or more on it."""
    tables = {name: task for name, task in public(setting).items() if name != "energy"}
    options = {"outer_bags": 1, "max_rounds": 20} if setting.quick else {}
    for name, (train, test) in splits(tables, setting).items():
        is_binary = train.is_classification
        kind = ExplainableBoostingClassifier if is_binary else ExplainableBoostingRegressor
        rival, own = timed(kind(n_jobs=2, **options).fit, train.X, train.y)
        fit = fitted(train, test, 0, options=setting.options)
        yield scored(name, test, [fit], test.score(rival) if name == "wine" else None)
        pairs = sum(len(term) > 1 for term in rival.term_features_)
        yield Result("  EBM", f"{test.score(rival):.4f}; {own:.1f} s; {pairs} pairs")
        ratio, target = own / fit.seconds, "≥ 15" if name in RACED else ""
        yield Result("  EBM's time over ours", f"{ratio:.1f}", target, ratio >= 15)


def error_ratios(what: str, ratios: dict[str, list[float]], bound: float) -> Iterator[Result]:
    for name, own in ratios.items():
        yield Result(f"{name}: {what}", mean_and_spread(own))
    mean = statistics.geometric_mean(map(statistics.mean, ratios.values()))
    yield Result("  geometric mean", f"{mean:.3f}", f"≤ {bound}", mean <= bound)


def others(setting: Setting) -> Iterator[Result]:
    def ratio(train: tasks.Task, test: tasks.Task, seed: int) -> float:
        ours = train.fit(random_state=seed, options=setting.options)
        return test.error(ours) / test.error(xgboost(train, seed))

    tables = splits(tasks.others(setting.folder), setting)
    yield from error_ratios("our error over XGBoost's", over_seeds(ratio, tables, setting), 1.02)


def backends(setting: Setting) -> Iterator[Result]:
    def ratio(train: tasks.Task, test: tasks.Task, seed: int) -> float:
        fit = partial(train.fit, random_state=seed, options=setting.options)
        spline = fit(backend="spline")
        terms = zip(spline.terms_, spline.implied_, strict=True)
        same = Given(tuple(term for term, is_implied in terms if not is_implied))
        return test.error(spline) / test.error(fit(selector=same, backend="blend"))

    tables = splits(public(setting) | tasks.others(setting.folder), setting)
    yield from error_ratios("spline's error over blend's", over_seeds(ratio, tables, setting), 1.05)


def drift(setting: Setting) -> Iterator[Result]:
    """Rolling cuts inside the training rows, so that the test rows stay unseen."""

    def errors(train: tasks.Task, test: tasks.Task, seed: int) -> list[float]:
        both = (setting.options | {"spline.damp_drift": is_on} for is_on in (True, False))
        return [test.score(train.fit(random_state=seed, options=options)) for options in both]

    def is_pair_shown(seed: int) -> bool:
        model = tasks.pair_on_a_trend(seed).fit(random_state=seed, options=setting.options)
        return frozenset("bc") in tasks.shown(model)

    tables = {
        "energy": tasks.energy(setting.folder),
        "bike": replace(tasks.bike(setting.folder), in_time=True),
    }
    cuts = {
        f"{name}, cut at {share:.0%}: MSE": rows.cut_at(share)
        for name, (rows, _) in splits(tables, setting).items()
        for share in CUTS[: 1 if setting.quick else None]
    }
    for what, scores in over_seeds(errors, cuts, setting).items():
        (train, test), (damped, free) = cuts[what], zip(*scores, strict=True)
        constant = np.mean((test.y - train.y.mean()) ** 2)
        measured = f"{mean_and_spread(damped)}; {mean_and_spread(free)} undamped"
        yield Result(what, measured, f"< a constant's {constant:.3f}", np.mean(damped) < constant)
    shown = in_parallel(is_pair_shown, range(1 if setting.quick else TREND_SEEDS))
    measured = f"{sum(shown)} of {len(shown)} seeds"
    yield Result("b × c is shown beside a trend", measured, "all", all(shown))


def prediction(setting: Setting) -> Iterator[Result]:
    train, test = tasks.housing(setting.folder).split()
    train = train[:QUICK_ROWS] if setting.quick else train
    X = test.X.sample(2000 if setting.quick else 1_000_000, replace=True, random_state=0)
    rows = Rows.of(np.array(train.X), np.array(train.y), np.ones(len(train.y)), 1)
    cut, features = len(rows) * 9 // 10, tuple(map(Feature, X.columns))
    reference = XGBoostReference().fit(
        Problem(rows[:cut], rows[cut:], features, SquaredError()), Job()
    )
    yield Result(f"predicting {len(X):,} rows, against the XGBoost reference", "")
    for backend in ("blend", "trees", "mlp"):
        model = train.fit(backend=backend, options=setting.options)
        # In turns, since a shared machine's speed drifts within a minute.
        turns = [
            (timed(reference.predict, X.to_numpy())[1], timed(model.predict, X)[1])
            for _ in range(TURNS)
        ]
        unit, seconds = np.mean(turns, axis=0).tolist()
        tracemalloc.start()
        model.predict(X)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        measured = f"{seconds:.1f} s, {seconds / unit:.1f}×; {peak:.0f} MB of arrays"
        yield Result(f"  {backend}", measured, "≤ 3×", seconds <= 3 * unit)


if __name__ == "__main__":
    main(__doc__, accuracy, accuracy_first, ebm, others, backends, drift, prediction)
