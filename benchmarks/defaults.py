"""Measure what the defaults find out from the rows: objective, dependence and useless labels."""

from collections import Counter
from dataclasses import replace
from functools import partial
from statistics import geometric_mean

import numpy as np
import pandas as pd

import real
import simulated
from harness import Results, Setting, Target, count_of, in_parallel, main, over_draws, span
from sian_plug import SIANRegressor, Table, installed
from sian_plug.fitting.preparation.data_options import DataOptions


def objective(setting: Setting) -> Results:
    def outcome(case: str, seed: int) -> tuple[str, int, int]:
        model = setting.sized(simulated.amounts)(seed, case, setting.folder).fit()
        return model.objective_, len(real.shown(model)), int(model.of_scale_.sum())

    for case in simulated.AMOUNTS:
        names, shown, marked = zip(*over_draws(partial(outcome, case), 18, setting), strict=True)
        chosen = Counter(names).most_common()
        yield {
            "Target": case,
            "Draws with each objective": ", ".join(f"`{name}` {count}" for name, count in chosen),
            "Interactions in all draws": sum(shown),
            "Marked `scale`": sum(marked),
        }


def real_objective(setting: Setting) -> Results:
    """The small real tables whose targets are never negative, over five folds."""

    def errors(task: real.Task) -> list[tuple[float, float, bool]]:
        found = []
        for train, test in map(task.fold, setting.some(range(real.FOLDS))):
            own = train.fit()
            is_log = own.objective_ != "squared_error"
            plain = train.fit(objective="squared_error") if is_log else own
            found.append((test.error(own), test.error(plain), is_log))
        return found

    tables = map(real.small_table, setting.some(real.SMALL))
    amounts = [task for task in tables if not task.is_classification and task.y.min() >= 0]
    own, plain, logs = np.sum(in_parallel(errors, amounts), axis=1).T
    yield {
        "Tables with a log link in some fold": count_of(logs > 0),
        "Their error over that of `squared_error`": span((own / plain)[logs > 0], ".2f"),
        "Geometric mean over all tables": f"{geometric_mean(own / plain):.2f}",
    }


def series(setting: Setting) -> Results:
    def outcome(is_shuffled: bool, pair: float, seed: int) -> tuple[bool, bool, float]:
        table = setting.sized(simulated.sensors)(seed, setting.folder, pair)
        X, y = table.X.drop(columns="date"), table.y
        if is_shuffled:
            order = np.random.default_rng(seed).permutation(len(y))
            X, y = table.X.iloc[order], y[order]
        model, covered = SIANRegressor().fit(X, y), []
        for name in simulated.SENSORS:
            band = model.band(name, table.X)
            covered.append(table.effects[name,].between(band.low, band.high).mean())
        return not table.false(model), bool(table.found(model)), np.mean(covered)

    cases = {
        "In order, without a date": (False, 0, 100),
        "Shuffled, with their date": (True, 0, 100),
        "In order, with a true pair of fast features": (False, 0.4, 20),
    }
    for title, (is_shuffled, pair, usual) in cases.items():
        draws = over_draws(partial(outcome, is_shuffled, pair), usual, setting)
        clean, found, covered = zip(*draws, strict=True)
        yield {
            "Rows": title,
            "Draws with no false interaction": count_of(clean),
            "Coverage of the sensors' bands": f"{np.mean(covered):.1%}",
            "The pair is found": count_of(found) if pair else "",
        }
        yield Target(f"90% of the draws right ({title})", np.mean(found if pair else clean) >= 0.9)
        yield Target(f"a coverage of 90% ({title})", np.mean(covered) >= 0.9)


def sorted_rows(setting: Setting) -> Results:
    """Draws of `overlay`, whose rows are independent, with an added column of three labels."""

    def alarms(seed: int) -> dict[str, bool]:
        table = setting.sized(simulated.overlay)(seed, setting.folder)
        frame, (a, b, c) = table.X.assign(y=table.y), table.X.columns[:3]
        frame = frame.assign(label=np.random.default_rng(seed).integers(3, size=len(frame)))
        keys = {
            "nothing": [],
            "the target": ["y"],
            "one feature": [a],
            "three features": [c, b, a],
            "a label, then the target": ["label", "y"],
            "a label, then a feature": ["label", b],
        }
        tables = {title: Table(frame.sort_values(own), "y") for title, own in keys.items()}
        return {
            title: bool(DataOptions("t").parse(own).dependence) for title, own in tables.items()
        }

    draws = pd.DataFrame(over_draws(alarms, 100, setting))
    yield {"Sorted by": "Draws taken for dependent", **draws.apply(count_of)}
    yield Target("at most 2% of false alarms", draws.mean().max() <= 0.02)


def labels(setting: Setting) -> Results:
    def gain(backend: str, effect: float, seed: int) -> float:
        """What the column of labels adds to R² on the test rows."""
        task, scores = setting.sized(simulated.labels)(seed, effect), []
        for each in (task, replace(task, X=task.X.drop(columns="label"))):
            train, test = each.split()
            model = train.fit(backend=backend, random_state=seed, options=setting.options)
            scores.append(model.score(test.X, test.y))
        return scores[0] - scores[1]

    for backend in setting.some(installed().names("backend")):
        useless = over_draws(partial(gain, backend, 0), 4, setting)
        useful = over_draws(partial(gain, backend, 0.7), 2, setting)
        yield {
            "Backend": f"`{backend}`",
            "R² lost to labels with no effect": f"{-np.mean(useless):z.3f}",
            "R² gained from labels with effects": f"{np.mean(useful):z.3f}",
            "Draws": f"{len(useless)} and {len(useful)}",
        }
        yield Target(f"a loss of under 0.01 for `{backend}`", -np.mean(useless) < 0.01)


if __name__ == "__main__":
    main(__doc__, objective, real_objective, series, sorted_rows, labels)
