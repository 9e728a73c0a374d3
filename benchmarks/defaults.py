"""Measure what the defaults find out from the rows: the scale, dependence, and wide tables.

The variable DRAWS sets how many tables each figure rests on.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from statistics import geometric_mean

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import known
import ordinary
import tasks
from old_harness import Result, Setting, in_parallel, main, timed
from scale import Cost, apart, peak, within_limits
from sian_plug import SIANRegressor, Table, detect
from sian_plug.fitting.preparation.data_options import DataOptions
from truth import in_most_draws, over_draws, sized

SENSORS = ["T1", "RH_1", "T2", "RH_3", "T6", "Press_mm_hg"]


def _curves(X: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A line and a wave in the ranks of each column, centred."""
    ranks = 2 * X.rank(pct=True) - 1
    slopes, phases = rng.uniform(0.5, 1, (2, X.shape[1]))
    curves = slopes * ranks + 0.5 * np.sin(3 * ranks + 6 * phases)
    return curves - curves.mean()


def amounts(case: str, seed: int, setting: Setting, rows: int = 2000) -> tasks.Task:
    """A sum of main effects on six real columns, made into a target that is never negative."""
    rng, source = np.random.default_rng(seed), list(known.SOURCES.values())[seed % 3]
    X = source(setting.folder).X.select_dtypes("number").dropna().iloc[:, :6]
    X = X.sample(rows, random_state=seed).set_axis(list("abcdef"), axis=1)
    curves, noise = _curves(X, rng), rng.normal(size=rows)
    total = curves.sum(axis=1) / curves.sum(axis=1).std()
    y = {
        "a product": 1000 * np.exp(0.6 * total + 0.2 * noise),
        "a product with even noise": (np.exp(0.4 * total) + 0.05 * noise).clip(0),
        "a positive sum": 6 + total + 0.4 * noise,
        "a sum with noise that grows": (5 + total) * np.exp(0.15 * noise),
        "a sum with a pair": 8 + total + curves.a * curves.f + 0.4 * noise,
        "a sum cut off at zero": (total + 0.2 * noise).clip(0),
        "a sum with a pair, cut off": (total + curves.a * curves.f + 0.2 * noise).clip(0),
    }
    return tasks.Task(X, y[case])


def links(setting: Setting) -> Iterator[Result]:
    def outcome(case: str, seed: int) -> tuple[str, int, int]:
        model = sized(setting, partial(amounts, setting=setting))(case, seed).fit()
        return model.objective_, len(tasks.shown(model)), int(model.of_scale_.sum())

    sums = "a positive sum", "a sum with noise that grows", "a sum with a pair"
    cut = "a sum cut off at zero", "a sum with a pair, cut off"
    for case in ("a product", "a product with even noise", *sums, *cut):
        names, shown, marked = zip(*over_draws(partial(outcome, case), 30, setting), strict=True)
        chosen = ", ".join(f"{name} {count}" for name, count in Counter(names).most_common())
        yield Result(case, f"{chosen}; {sum(shown)} interactions, {sum(marked)} marked")


def real_links(setting: Setting) -> Iterator[Result]:
    """The tables of `ordinary.py` whose targets are never negative, over five folds."""

    def errors(name: str) -> list[tuple[float, float, bool]]:
        task, found = ordinary.table(name), []
        for fold in range(1 if setting.quick else 5):
            train, test = ordinary.fold_of(task, fold)
            own = train.fit()
            is_log = own.objective_ != "squared_error"
            plain = train.fit(objective="squared_error") if is_log else own
            found.append((test.error(own), test.error(plain), is_log))
        return found

    tables = {name: ordinary.table(name) for name in ordinary.TABLES}
    names = [name for name, t in tables.items() if not t.is_classification and t.y.min() >= 0]
    names, ratios = names[: 2 if setting.quick else None], []
    for name, found in zip(names, in_parallel(errors, names), strict=True):
        own, plain, logs = np.sum(found, axis=0)
        ratios.append(own / plain)
        if logs:
            yield Result(name, f"{own / plain:.3f}; a log link in {logs:.0f} of {len(found)} folds")
    yield Result(
        f"error over a plain sum's, on {len(names)} tables", f"{geometric_mean(ratios):.3f}"
    )


def sensors(
    seed: int, setting: Setting, memory: float = 0.95, pair: float = 0, rows: int = 4000
) -> known.Known:
    """A stretch of the energy table's slow sensors, two fast features, and noise that drifts."""
    rng = np.random.default_rng(seed)
    frame = pd.read_csv(setting.folder / "energydata_complete.csv.gz", parse_dates=["date"])
    start = rng.integers(len(frame) - rows)
    X = frame[start : start + rows].reset_index()[["date", *SENSORS]]
    effects = {(name,): curve / 2 for name, curve in _curves(X[SENSORS], rng).items()}
    X = X.assign(u=rng.uniform(-1, 1, rows), v=rng.uniform(-1, 1, rows))
    effects |= {("u", "v"): pair * X.u * X.v} if pair else {}
    noise = lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(size=rows + 200))[200:]
    return known.Known(X, (sum(effects.values()) + noise / 2).to_numpy(), effects)


def series(setting: Setting) -> Iterator[Result]:
    def outcome(is_shuffled: bool, pair: float, seed: int) -> tuple[bool, bool, float]:
        table = sized(setting, sensors)(seed, setting, pair=pair)
        order = np.random.default_rng(seed).permutation(len(table.y))
        X, y = (
            (table.X.iloc[order], table.y[order]) if is_shuffled else (table.X.iloc[:, 1:], table.y)
        )
        model, covered = SIANRegressor().fit(X, y), []
        for name in SENSORS:
            band, true = model.band(name, table.X), table.effects[name,]
            covered.append(true.between(band.low, band.high).mean())
        return not table.false(model), bool(table.found(model)), float(np.mean(covered))

    for is_shuffled, what in enumerate(("in order", "shuffled, with their date")):
        draws = np.array(over_draws(partial(outcome, bool(is_shuffled), 0), 100, setting))
        yield in_most_draws(f"no interaction on series {what}", pd.Series(draws[:, 0] > 0), 0.9)
        share = draws[:, 2].mean()
        yield Result("  coverage of the slow effects' bands", f"{share:.1%}", "≥ 90%", share >= 0.9)
    draws = np.array(over_draws(partial(outcome, False, 0.4), 20, setting))
    yield in_most_draws("a pair of fast features is found", pd.Series(draws[:, 1] > 0), 0.9)


def sorted_rows(setting: Setting) -> Iterator[Result]:
    """Draws of `overlay`, whose rows are independent, with a rounded copy of three columns."""

    def alarms(seed: int) -> dict[str, bool]:
        table = sized(setting, known.overlay, folder=setting.folder)(seed)
        frame, (a, b, c) = table.X.assign(y=table.y), table.X.columns[:3]
        frame = frame.assign(few=np.random.default_rng(seed).integers(3, size=len(frame)))
        keys = {"nothing": [], "the target": ["y"], "one feature": [a], "three": [c, b, a]}
        keys |= {"a label and the target": ["few", "y"], "a label and a feature": ["few", b]}
        parsed = {
            what: DataOptions("t").parse(Table(frame.sort_values(own), "y"))
            for what, own in keys.items()
        }
        return {what: bool(each.dependence) for what, each in parsed.items()}

    for what, own in pd.DataFrame(over_draws(alarms, 200, setting)).items():
        yield in_most_draws(f"no alarm if sorted by {what}", ~own, 0.98)


def genes(seed: int, rows: int, features: int) -> tuple[tasks.Task, frozenset[str]]:
    """Three-level features, of which only one pair matters: it gives risks of .35 and .65."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.binomial(2, 0.5, (rows, features))).add_prefix("g")
    a, b = rng.choice(X.columns, 2, replace=False)
    risk = np.where((X[a] == 1) ^ (X[b] == 1), 0.65, 0.35)
    return tasks.Task(X, pd.Series(1 * (rng.random(rows) < risk)), True), frozenset([a, b])


def genes_fit(rows: int, features: int) -> Cost:
    task, pair = genes(0, rows, features)
    model, seconds = timed(task.fit)
    return seconds, peak(), pair in tasks.shown(model)


def wide(setting: Setting) -> Iterator[Result]:
    def outcome(seed: int) -> tuple[bool, int, float]:
        task, pair = genes(seed, 4000, 250 if setting.quick else 1000)
        model = task[:2000].fit()
        return (
            pair in tasks.shown(model),
            len(tasks.shown(model) - {pair}),
            task[2000:].error(model),
        )

    found, false, losses = zip(*over_draws(outcome, 10, setting), strict=True)
    yield in_most_draws("a pure pair among 1,000 features is found", pd.Series(found), 0.9)
    yield Result("  false ones, and the worst log loss", f"{sum(false)}; {max(losses):.3f}")
    for rows, features, seconds in ((2000, 1000, 30), (4000, 10_000, 300))[: 2 - setting.quick]:
        cost = apart(genes_fit, rows, 250 if setting.quick else features)
        yield within_limits(f"{rows:,} rows × {features:,}", cost, seconds)

    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1100, 250 if setting.quick else 2000))).add_prefix("x")
    task = tasks.Task(X, X.x0 + rng.normal(size=len(X)))
    model, seconds = timed(task[:100].fit)
    measured = f"{seconds:.0f} s; R² {model.score(X[100:], task.y[100:]):.2f} of a possible .5"
    yield Result(f"100 rows × {X.shape[1]:,}", measured, "≤ 15 s", seconds <= 15)


def many_effects(seed: int, rows: int = 2000) -> tuple[pd.DataFrame, np.ndarray, set]:
    """300 three-level features, with 60 additive effects and 4 products."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.binomial(2, rng.uniform(0.2, 0.5, 300), (rows, 300))).add_prefix("g")
    Z, pairs = (X - X.mean()) / X.std(), rng.choice(X.columns, (4, 2), replace=False)
    y = Z.iloc[:, :60] @ rng.normal(0, 0.2, 60) + sum(0.2 * Z[a] * Z[b] for a, b in pairs)
    return X, y + rng.normal(size=rows), set(map(frozenset, pairs))


def corners(seed: int, rows: int = 2000) -> tuple[pd.DataFrame, np.ndarray, set]:
    """15 normal features. y rises by 3 where both of a pair exceed 1.4, for three pairs."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 15))).add_prefix("x")
    pairs = rng.choice(X.columns, (3, 2), replace=False)
    y = X.iloc[:, :5].sum(axis=1) / 2 + sum(3 * ((X[a] > 1.4) & (X[b] > 1.4)) for a, b in pairs)
    return X, y + rng.normal(size=rows), set(map(frozenset, pairs))


def beside_fast(setting: Setting) -> Iterator[Result]:
    def precisions(make: object, rows: int, seed: int) -> list[float]:
        X, y, truth = make(seed, 500 if setting.quick else rows)
        found = (
            detect(X, y, detector=name, K=2, truth=list(map(tuple, truth)))
            for name in ("cross-check", "fast")
        )
        return [each.recovery.average_precision[2] for each in found]

    for make, rows in ((many_effects, 2000), (corners, 1000), (corners, 2000)):
        ours, fast = np.mean(over_draws(partial(precisions, make, rows), 20, setting), axis=0)
        what = f"average precision: {make.__name__.replace('_', ' ')}, {rows:,} rows"
        yield Result(what, f"{ours:.2f}; fast {fast:.2f}", "level", ours >= fast - 0.02)


if __name__ == "__main__":
    main(__doc__, links, real_links, series, sorted_rows, wide, beside_fast)
