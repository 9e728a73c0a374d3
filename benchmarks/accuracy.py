"""Measure accuracy on real tables, and the time of a fit, beside EBM, mgcv and XGBoost."""

import shutil
import statistics
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.metrics import mean_squared_error, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import real
from harness import (
    QUICK_ROWS,
    Results,
    Setting,
    Target,
    Value,
    in_parallel,
    main,
    mean_and_spread,
    span,
    timed,
)
from real import Task, shown
from sian_plug import Backend, Candidates, Job, Problem, Selection, Selector

TITLES = {
    "housing": "Housing, MSE",
    "bike": "Bike, MSE",
    "wine": "Wine, MSE",
    "magic": "MAGIC, AUROC",
    "adult": "Adult, AUROC",
}
# The worst scores that meet our targets. Wine's are those of EBM and XGBoost with one seed.
DEFAULT_BOUNDS = {"housing": 0.183, "bike": 0.089, "wine": 0.4872, "magic": 0.933, "adult": 0.927}
BLEND_BOUNDS = {"housing": 0.180, "bike": 0.081, "wine": 0.4904, "magic": 0.935, "adult": 0.928}
MOST_INTERACTIONS = 25  # implied ones included
RACED, LEAST_LEAD = ("bike", "magic"), 15  # over EBM, as a ratio of times
KNOTS = {1: 20, 2: 10, 3: 5}  # of each feature in one of mgcv's terms, by the term's order

Splits = dict[str, tuple[Task, Task]]  # training and test rows, by the table's name


class Fit(NamedTuple):
    score: float
    seconds: float
    interactions: int | None  # None for a black box


def splits(tables: dict[str, Task], setting: Setting) -> Splits:
    most = QUICK_ROWS if setting.quick else None
    halves = {name: tables[name].split() for name in setting.some(tables)}
    return {name: (train[:most], test) for name, (train, test) in halves.items()}


def public(names: Iterable[str], setting: Setting) -> Splits:
    return splits({name: real.PUBLIC[name](setting.folder) for name in names}, setting)


def over_seeds(
    measure: Callable[[Task, Task, int], Value], tables: Splits, seeds: range
) -> dict[str, list[Value]]:
    """For each table, a measurement on its training and test rows with each seed."""
    cases = [(*split, seed) for split, seed in product(tables.values(), seeds)]
    values = iter(in_parallel(lambda case: measure(*case), cases))
    return {name: [next(values) for _ in seeds] for name in tables}


def fit_ours(train: Task, test: Task, seed: int, **parameters: object) -> Fit:
    model, seconds = timed(train.fit, random_state=seed, **parameters)
    return Fit(test.score(model), seconds, len(shown(model)))


def fit_ebm(train: Task, test: Task, seed: int, setting: Setting, cores: int = 1) -> Fit:
    is_binary = train.is_classification
    kind = ExplainableBoostingClassifier if is_binary else ExplainableBoostingRegressor
    options = {"outer_bags": 1, "max_rounds": 20} if setting.quick else {}
    model, seconds = timed(kind(n_jobs=cores, random_state=seed, **options).fit, train.X, train.y)
    return Fit(test.score(model), seconds, sum(len(term) > 1 for term in model.term_features_))


def boosted(task: Task, seed: int = 0) -> XGBClassifier | XGBRegressor:
    """XGBoost of depth 6, stopped early on the last tenth of the rows."""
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


def fit_xgboost(train: Task, test: Task, seed: int) -> Fit:
    model, seconds = timed(boosted, train, seed)
    return Fit(test.score(model), seconds, None)


def has_mgcv() -> bool:
    """The discrete fit of mgcv 1.8 can miss interactions with labels, which would be unfair."""
    call = ["Rscript", "-e", "stopifnot(packageVersion('mgcv') >= '1.9')"]
    return (
        bool(shutil.which("Rscript")) and not subprocess.run(call, capture_output=True).returncode
    )


def mgcv_term(names: tuple[str, ...], sizes: pd.Series, labels: list[str]) -> str:
    """A term in R's notation. Numbers get cubic splines, and labels get random effects."""
    if set(names) <= set(labels):
        return f"s({', '.join(names)}, bs='re')"
    bases = ", ".join("'re'" if name in labels else "'cr'" for name in names)
    knots = ", ".join(str(np.clip(sizes[name], 3, KNOTS[len(names)])) for name in names)
    return f"ti({', '.join(names)}, bs=c({bases}), k=c({knots}))"


def quantiles(x: pd.Series, training: pd.Series) -> np.ndarray:
    """Numbers as their ranks in training. A cubic spline swings wildly over a long, thin tail."""
    ordered = training.sort_values()
    return np.interp(x, ordered, ordered.rank(pct=True))


def fit_mgcv(train: Task, test: Task, seed: int, cores: int = 1) -> Fit:
    """mgcv's `bam` on the terms that our default selects. Its time leaves out that selection."""
    names = {name: f"x{j}" for j, name in enumerate(train.X)}  # R's formulas take no spaces
    train, test = (replace(each, X=each.X.rename(columns=names)) for each in (train, test))
    terms, sizes = train.fit(random_state=seed).terms_, train.X.nunique()
    labels = [name for name in train.X if train.X[name].dtype == "category" or sizes[name] < 3]
    formula = "y ~ " + " + ".join(mgcv_term(term, sizes, labels) for term in terms)
    family = "binomial" if train.is_classification else "gaussian"
    numbers = train.X.drop(columns=labels)
    with TemporaryDirectory() as folder:
        for name, rows in (("train", train), ("test", test)):
            frame = rows.X[numbers.columns].apply(lambda x: quantiles(x, numbers[x.name]))
            as_text = {label: [f"_{cell}" for cell in rows.X[label]] for label in labels}
            frame.assign(**as_text, y=rows.y).to_csv(Path(folder, f"{name}.csv"), index=False)
        call = ["Rscript", Path(__file__).with_name("bam.R"), folder, formula, family, str(cores)]
        seconds = float(subprocess.run(call, check=True, stdout=subprocess.PIPE).stdout)
        predictions = np.loadtxt(Path(folder, "predictions.txt"))
    metric = roc_auc_score if train.is_classification else mean_squared_error
    return Fit(metric(test.y, predictions), seconds, sum(len(term) > 1 for term in terms))


def scores(
    method: str,
    fit: Callable[[Task, Task, int], Fit],
    setting: Setting,
    seeds: range,
    bounds: dict[str, float] | None = None,
    most_interactions: int | None = None,
) -> Results:
    """One row of the main table: a method's scores on the five tables."""
    tables, row = public(TITLES, setting), {"Method": method}
    for name, fits in over_seeds(fit, tables, seeds).items():
        own, _, counts = zip(*fits, strict=True)
        in_brackets = "" if None in counts else f" ({span(counts, 'd')})"
        row[TITLES[name]] = mean_and_spread(own, 4) + in_brackets
        if bounds:
            sign = 1 if tables[name][0].is_classification else -1
            text = f"a score of {bounds[name]} or better for {method} on {name}"
            yield Target(text, sign * np.mean(own) >= sign * bounds[name])
        if most_interactions:
            text = f"at most {most_interactions} interactions on {name}"
            yield Target(text, max(counts) <= most_interactions)
    yield row | {"Seeds": len(seeds)}


def default(setting: Setting) -> Results:
    return scores(
        "sian-plug", fit_ours, setting, setting.seeds(), DEFAULT_BOUNDS, MOST_INTERACTIONS
    )


def blend(setting: Setting) -> Results:
    fit = partial(fit_ours, selector="loss", backend="blend", options=setting.options)
    return scores("`loss` with `blend`", fit, setting, setting.seeds(), BLEND_BOUNDS)


def ebm(setting: Setting) -> Results:
    return scores("EBM", partial(fit_ebm, setting=setting), setting, setting.seeds())


def mgcv(setting: Setting) -> Results:
    if has_mgcv():  # neither it nor our selection depends on the seed
        yield from scores("mgcv, on our terms", fit_mgcv, setting, setting.seeds(1))


def xgboost(setting: Setting) -> Results:
    return scores("XGBoost, a black box", fit_xgboost, setting, setting.seeds())


def race(setting: Setting) -> Results:
    """The methods take turns, each with two cores, since a shared machine's speed drifts."""
    methods = {"sian-plug": fit_ours, "EBM": partial(fit_ebm, setting=setting, cores=2)}
    methods |= {"mgcv": partial(fit_mgcv, cores=2)} if has_mgcv() else {}
    methods |= {"XGBoost": fit_xgboost}
    for name, (train, test) in public(RACED, setting).items():
        fit_ours(train[:QUICK_ROWS], test, 0)  # loads our libraries; the peers' are loaded already
        seconds = pd.DataFrame(
            {method: fit(train, test, seed).seconds for method, fit in methods.items()}
            for seed in setting.seeds()
        )
        lead = seconds["EBM"].mean() / seconds["sian-plug"].mean()
        times = {f"{method}, s": mean_and_spread(own, 1) for method, own in seconds.items()}
        yield {"Table": name, **times, "EBM's time over ours": f"{lead:.1f}", "Seeds": len(seconds)}
        yield Target(f"{LEAST_LEAD} times EBM's speed on {name}", lead >= LEAST_LEAD)


def ridge(task: Task) -> object:
    """On standardized numbers and indicators, with its penalty chosen by cross-validation."""
    labels = OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="category")
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    model = RidgeCV(np.geomspace(1e-3, 1e4, 30))
    if task.is_classification:
        options = {"l1_ratios": (0,), "use_legacy_attributes": False, "max_iter": 1000}
        model = LogisticRegressionCV(scoring="neg_log_loss", **options)
    inputs = make_column_transformer(labels, remainder=numbers)
    return make_pipeline(inputs, model).fit(task.X, task.y)


def small(setting: Setting) -> Results:
    def errors(case: tuple[str, int]) -> dict[str, float]:
        name, fold = case
        train, test = real.small_table(name).fold(fold)
        models = {"ours": train.fit(random_state=fold), "XGBoost": boosted(train)}
        models["Ridge regression"] = ridge(train)
        return {method: test.error(model) for method, model in models.items()}

    cases = list(product(setting.some(real.SMALL), setting.some(range(real.FOLDS))))
    frame = pd.DataFrame(in_parallel(errors, cases), [name for name, _ in cases])
    means = frame.groupby(level=0).mean()
    for peer in ("XGBoost", "Ridge regression"):
        ratios = means["ours"] / means[peer]
        yield {
            "Our error over that of": peer,
            "Geometric mean": f"{statistics.geometric_mean(ratios):.2f}",
            "Median": f"{ratios.median():.2f}",
            "Worst": f"{ratios.max():.2f}, on {ratios.idxmax()}",
        }
    is_close = (means["ours"] <= 1.15 * means["Ridge regression"]).all()
    yield Target("no table 15% behind ridge regression", is_close)


def error_ratios(
    peer: str, fit: Callable[[Task, real.Model, int], object], setting: Setting, bound: float
) -> Results:
    """One row: the default's error over a peer's on the other tables. `fit` makes the peer."""

    def ratio(train: Task, test: Task, seed: int) -> float:
        ours = train.fit(random_state=seed)
        return test.error(ours) / test.error(fit(train, ours, seed))

    tables, seeds = splits(real.other_tables(setting.folder), setting), setting.seeds(1)
    ratios = {name: np.mean(own) for name, own in over_seeds(ratio, tables, seeds).items()}
    mean = statistics.geometric_mean(ratios.values())
    cells = {name: f"{each:.2f}" for name, each in (ratios | {"Geometric mean": mean}).items()}
    yield {"Our error over that of": peer, **cells, "Seeds": len(seeds)}
    yield Target(f"a mean of at most {bound} times the error of {peer}", mean <= bound)


def over_xgboost(setting: Setting) -> Results:
    return error_ratios("XGBoost", lambda train, _, seed: boosted(train, seed), setting, 1.02)


@dataclass(frozen=True)
class GivenTerms(Selector):
    """Selects the terms that it is given by name, so that two backends fit the same ones."""

    name = "given"
    terms: tuple[tuple[str, ...], ...] = ()

    def select(
        self, problem: Problem, candidates: Candidates, backend: Backend, job: Job
    ) -> Selection:
        names = [feature.name for feature in problem.features]
        return Selection([tuple(sorted(map(names.index, term))) for term in self.terms])


def over_blend(setting: Setting) -> Results:
    def fit(train: Task, ours: real.Model, seed: int) -> real.Model:
        terms = zip(ours.terms_, ours.implied_, strict=True)
        same = GivenTerms(tuple(term for term, is_implied in terms if not is_implied))
        return train.fit(selector=same, backend="blend", random_state=seed, options=setting.options)

    return error_ratios("`blend`", fit, setting, 1.05)


def drift(setting: Setting) -> Results:
    """The cuts lie inside the training rows, so that the test rows stay unseen."""

    def errors(train: Task, test: Task, seed: int) -> dict[str, float]:
        undamped = train.fit(random_state=seed, options={"spline.damp_drift": False})
        return {
            "Default": test.score(train.fit(random_state=seed)),
            "`spline.damp_drift=false`": test.score(undamped),
            "XGBoost": test.score(boosted(train, seed)),
            "A constant": np.mean((test.y - train.y.mean()) ** 2),
        }

    bike = replace(real.bike(setting.folder), in_time=True)
    tables = splits({"energy": real.energy(setting.folder), "bike": bike}, setting)
    cuts = {"energy, on its test rows": tables["energy"]} | {
        f"{name}, cut at {share:.0%}": train.cut_at(share)
        for name, (train, _) in tables.items()
        for share in setting.some((0.5, 0.65, 0.8))
    }
    for case, draws in over_seeds(errors, cuts, setting.seeds(1)).items():
        means = pd.DataFrame(draws).mean()
        yield {"MSE": case, **means.map("{:.3f}".format), "Seeds": len(draws)}
        yield Target(f"less error than a constant on {case}", means.Default < means["A constant"])


if __name__ == "__main__":
    peers = default, ebm, mgcv, xgboost, blend, race
    main(__doc__, *peers, small, over_xgboost, over_blend, drift)
