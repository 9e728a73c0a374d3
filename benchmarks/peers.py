"""Measure accuracy and speed with default settings, beside EBM and XGBoost in the same run."""

import statistics
import tracemalloc
from collections.abc import Iterator
from importlib import import_module

import numpy as np
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from xgboost import XGBClassifier, XGBRegressor

import tasks
from harness import Result, Setting, main, timed
from sian_plug import Feature, Job, Problem, Rows
from sian_plug.contract.objectives import SquaredError
from sian_plug_builtin import XGBoostReference

TARGETS = {
    "housing": 0.188,
    "bike": 0.084,
    "wine": 0.43,
    "magic": 0.934,
    "adult": 0.927,
    "energy": 0.78,
}
MOST_INTERACTIONS = 60
QUICK_ROWS = 400
TURNS = 3


def ebm(task: tasks.Task, quick: bool) -> object:
    kind = ExplainableBoostingClassifier if task.is_classification else ExplainableBoostingRegressor
    return kind(**{"outer_bags": 1, "max_rounds": 20} if quick else {}).fit(task.X, task.y)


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
    import_module("torch._dynamo")  # the peers' imports are not timed either
    ratios = []
    for name, load in tasks.PUBLIC.items():
        train, test = load(setting.folder).split()
        train = train[:QUICK_ROWS] if setting.quick else train
        model, seconds = timed(train.fit)
        score, count = test.score(model), tasks.interactions(model)
        sign, metric, bound = (1, "AUROC", "≥") if test.is_classification else (-1, "MSE", "≤")
        is_met = sign * score >= sign * TARGETS[name] and count <= MOST_INTERACTIONS
        measured = f"{score:.4f}; {seconds:.1f} s; {count} interactions"
        yield Result(f"{name} {metric}", measured, f"{bound} {TARGETS[name]}", is_met)

        rival, own = timed(ebm, train, setting.quick)
        is_met = sign * round(score, 3) >= sign * round(theirs := test.score(rival), 3)
        yield Result("  EBM", f"{theirs:.4f}; {own:.1f} s", "no better", is_met)
        ratios.append(own / seconds)
        rival, own = timed(xgboost, train)
        yield Result("  XGBoost", f"{test.score(rival):.4f}; {own:.1f} s")
    ratio = statistics.geometric_mean(ratios)
    yield Result("EBM's time over ours, geometric mean", f"{ratio:.1f}", "≥ 10", ratio >= 10)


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
    main(__doc__, accuracy, prediction)
