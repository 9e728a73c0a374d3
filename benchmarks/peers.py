"""Measure accuracy and speed, beside EBM and XGBoost in the same run."""

import statistics
import tracemalloc
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from xgboost import XGBClassifier, XGBRegressor

import tasks
from harness import Result, Setting, main, timed
from sian_plug import Backend, Candidates, Feature, Job, Problem, Rows, Selection, Selector
from sian_plug.contract.objectives import SquaredError
from sian_plug_builtin import XGBoostReference

# Wine's bounds are the peers' own errors, and energy's is a constant's.
DEFAULT_BOUNDS = {"housing": 0.183, "bike": 0.089, "magic": 0.933, "adult": 0.927, "energy": 0.83}
ACCURATE_BOUNDS = {"housing": 0.180, "bike": 0.081, "magic": 0.935, "adult": 0.928}
MOST_INTERACTIONS = 25  # implied ones included
RACED = ("bike", "magic")
QUICK_ROWS = 400
TURNS = 3
CUTS, TREND_SEEDS = (0.5, 0.65, 0.8), 30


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


def splits(
    tables: dict[str, tasks.Task], setting: Setting
) -> Iterator[tuple[str, tasks.Task, tasks.Task]]:
    import_module("torch._dynamo")  # the peers' imports are not timed either
    for name, task in tables.items():
        train, test = task.split()
        yield name, train[:QUICK_ROWS] if setting.quick else train, test


def scored(
    what: str, test: tasks.Task, fits: Sequence[tuple[object, float]], bound: float | None
) -> Result:
    """The mean score of some models, each with the seconds of its fit."""
    models, seconds = zip(*fits, strict=True)
    scores, counts = [test.score(each) for each in models], [len(tasks.shown(m)) for m in models]
    sign, metric, relation = (1, "AUROC", "≥") if test.is_classification else (-1, "MSE", "≤")
    spread = f" ± {statistics.stdev(scores):.4f}" if len(scores) > 1 else ""
    score, sizes = statistics.mean(scores), ", ".join(map(str, counts))
    measured = f"{score:.4f}{spread}; {statistics.mean(seconds):.1f} s; {sizes} interactions"
    if bound is None:
        return Result(f"{what} {metric}", measured)
    return Result(
        f"{what} {metric}", measured, f"{relation} {bound:.4g}", sign * score >= sign * bound
    )


def over_seeds(train: tasks.Task, setting: Setting, **given: str) -> list[tuple[object, float]]:
    return [
        timed(train.fit, random_state=s, options=setting.options, **given) for s in setting.seeds
    ]


def xgboost(task: tasks.Task) -> object:
    """Depth 6, stopped early on the last tenth of the rows."""
    kind, cut = XGBClassifier if task.is_classification else XGBRegressor, len(task.y) * 9 // 10
    model = kind(
        n_estimators=3000,
        learning_rate=0.05,
        subsample=0.8,
        early_stopping_rounds=100,
        enable_categorical=True,
    )
    train, late = task[:cut], task[cut:]
    return model.fit(train.X, train.y, eval_set=[(late.X, late.y)], verbose=False)


def accuracy(setting: Setting) -> Iterator[Result]:
    for name, train, test in splits(public(setting), setting):
        fits = over_seeds(train, setting)
        yield scored(name, test, fits, DEFAULT_BOUNDS.get(name))
        count, most = max(len(tasks.shown(model)) for model, _ in fits), MOST_INTERACTIONS
        yield Result("  interactions shown", str(count), f"≤ {most}", count <= most)


def accuracy_first(setting: Setting) -> Iterator[Result]:
    for name, train, test in splits(public(setting), setting):
        rival, own = timed(xgboost, train)
        fits = over_seeds(train, setting, selector="loss", backend="blend")
        bound = test.score(rival) if name == "wine" else ACCURATE_BOUNDS.get(name)
        yield scored(f"{name}, loss and blend,", test, fits, bound)
        yield Result("  XGBoost", f"{test.score(rival):.4f}; {own:.1f} s")


def ebm(setting: Setting) -> Iterator[Result]:
    """Both get two cores. Energy is left out, since EBM takes an hour or more on it."""
    tables = {name: task for name, task in public(setting).items() if name != "energy"}
    options = {"outer_bags": 1, "max_rounds": 20} if setting.quick else {}
    for name, train, test in splits(tables, setting):
        is_binary = train.is_classification
        kind = ExplainableBoostingClassifier if is_binary else ExplainableBoostingRegressor
        rival, own = timed(kind(n_jobs=2, **options).fit, train.X, train.y)
        model, seconds = timed(train.fit, options=setting.options)
        yield scored(name, test, [(model, seconds)], test.score(rival) if name == "wine" else None)
        pairs = sum(len(term) > 1 for term in rival.term_features_)
        yield Result("  EBM", f"{test.score(rival):.4f}; {own:.1f} s; {pairs} pairs")
        ratio, target = own / seconds, "≥ 10" if name in RACED else ""
        yield Result("  EBM's time over ours", f"{ratio:.1f}", target, ratio >= 10)


def error_ratios(
    what: str, errors: Iterator[tuple[str, float, float]], bound: float
) -> Iterator[Result]:
    ratios = []
    for name, ours, theirs in errors:
        ratios.append(ours / theirs)
        yield Result(f"{name}: {what}", f"{ratios[-1]:.3f}; {ours:.4g} and {theirs:.4g}")
    mean = statistics.geometric_mean(ratios)
    yield Result("  geometric mean", f"{mean:.3f}", f"≤ {bound}", mean <= bound)


def others(setting: Setting) -> Iterator[Result]:
    errors = (
        (name, test.error(train.fit(options=setting.options)), test.error(xgboost(train)))
        for name, train, test in splits(tasks.others(setting.folder), setting)
    )
    yield from error_ratios("our error over XGBoost's", errors, 1.02)


def backends(setting: Setting) -> Iterator[Result]:
    def errors() -> Iterator[tuple[str, float, float]]:
        for name, train, test in splits(public(setting) | tasks.others(setting.folder), setting):
            spline = train.fit(backend="spline", options=setting.options)
            terms = zip(spline.terms_, spline.implied_, strict=True)
            same = Given(tuple(term for term, is_implied in terms if not is_implied))
            blend = train.fit(selector=same, backend="blend", options=setting.options)
            yield name, test.error(spline), test.error(blend)

    yield from error_ratios("spline's error over blend's", errors(), 1.05)


def drift(setting: Setting) -> Iterator[Result]:
    """Rolling cuts inside the training rows, so that the test rows stay unseen."""
    tables = {
        "energy": tasks.energy(setting.folder),
        "bike": replace(tasks.bike(setting.folder), in_time=True),
    }
    for name, rows, _ in splits(tables, setting):
        for share in CUTS[: 1 if setting.quick else None]:
            train, test = rows.cut_at(share)
            damped, free = (
                test.score(train.fit(options=setting.options | {"spline.damp_drift": is_on}))
                for is_on in (True, False)
            )
            constant = np.mean((test.y - train.y.mean()) ** 2)
            what, measured = (
                f"{name}, cut at {share:.0%}: MSE",
                f"{damped:.3f}; {free:.3f} undamped",
            )
            yield Result(what, measured, f"< a constant's {constant:.3f}", damped < constant)
    seeds = range(1 if setting.quick else TREND_SEEDS)
    fits = (tasks.pair_on_a_trend(s).fit(random_state=s, options=setting.options) for s in seeds)
    kept = sum(frozenset("bc") in tasks.shown(model) for model in fits)
    measured = f"{kept} of {len(seeds)} seeds"
    yield Result("b × c is shown beside a trend", measured, "all", kept == len(seeds))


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
