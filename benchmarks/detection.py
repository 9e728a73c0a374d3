"""Measure detection on hard tables, and two detectors beside the libraries that they follow."""

import json
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from importlib.util import find_spec
from itertools import combinations, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import simulated
from harness import Results, Setting, Target, command, count_of, in_parallel, main, over_draws
from real import Task
from sian_plug import Array, Table, compare, detect, installed
from sian_plug_builtin import Fast, ProxySpex

SEED = 1000
Scores = Mapping[tuple[int, ...], float]  # by the positions of a term's features


def run_on(path: Path, target: str, setting: Setting, seed: int) -> dict:
    options = "--data", path, "--target", target, "--seed", seed, "--json"
    return json.loads(command("run", *options, *setting.flags)[0])


def outcomes(title: str, runs: list[dict], truth: set[str]) -> Results:
    """One row: how often the true term leads its order, and how often it is confirmed."""

    def is_first(terms: list[dict]) -> bool:
        rivals = [set(term["features"]) for term in terms if len(term["features"]) == len(truth)]
        return rivals[:1] == [truth]

    def is_confirmed(terms: list[dict]) -> bool:
        return truth in [set(t["features"]) for t in terms if t["evidence"] == "confirmed"]

    hits = {
        "First in the search": [is_first(run["candidates"]) for run in runs],
        "First in the model": [is_first(run["terms"]) for run in runs],
        "Confirmed": [is_confirmed(run["terms"]) for run in runs],
    }
    yield {"True term": title, **{column: count_of(own) for column, own in hits.items()}}
    yield Target(f"every seed right ({title})", all(map(all, hits.values())))


def gametes(setting: Setting) -> Results:
    for order, kind in ((2, "pair"), (3, "triple")):
        run = partial(run_on, setting.folder / f"gametes_{order}way.tsv.gz", "class", setting)
        truth = {f"P{number + 1}" for number in range(order)}
        yield from outcomes(
            f"The {kind} of GAMETES {order}-way", over_draws(run, 10, setting), truth
        )


def triple(setting: Setting) -> Results:
    def run(seed: int) -> dict:
        task = setting.sized(simulated.pure_triple)(seed)
        with TemporaryDirectory() as folder:
            task.X.assign(y=task.y).to_csv(path := Path(folder, "t.csv"), index=False)
            return run_on(path, "y", setting, seed)

    title = "A pure triple among 20 features, on 10,000 rows"
    return outcomes(title, over_draws(run, 5, setting), {"x3", "x11", "x17"})


def wide(setting: Setting) -> Results:
    def outcome(seed: int) -> tuple[bool, int, float]:
        table = simulated.genes(seed, 4000, 20 if setting.quick else 1000)
        task = Task(table.X, pd.Series(table.y), is_classification=True)
        model = task[:2000].fit()
        return bool(table.found(model)), len(table.false(model)), task[2000:].error(model)

    found, false, losses = zip(*over_draws(outcome, 10, setting), strict=True)
    yield {
        "True term": "A pure pair among 1,000 features, on 2,000 rows",
        "Found": count_of(found),
        "False interactions": sum(false),
        "Worst log loss": f"{max(losses):.2f}",
    }
    yield Target("finding the pair in 90% of the draws", np.mean(found) >= 0.9)


def beside_fast(setting: Setting) -> Results:
    def precisions(make: Callable[[int], simulated.Simulated], seed: int) -> list[float]:
        table = make(seed)
        search = partial(detect, table.X, table.y, K=2, truth=list(map(tuple, table.interactions)))
        found = search(detector="cross-check"), search(detector="fast")
        return [each.recovery.average_precision[2] for each in found]

    cases = {
        "4 products among 300 features, with 60 main effects": (simulated.many_effects, 2000),
        "3 corners among 15 features, on 1,000 rows": (simulated.corners, 1000),
        "3 corners among 15 features, on 2,000 rows": (simulated.corners, 2000),
    }
    for title, (make, rows) in cases.items():
        draws = over_draws(partial(precisions, setting.sized(make, rows=rows)), 20, setting)
        ours, fast = np.mean(draws, axis=0)
        scores = {"`cross-check`": f"{ours:.2f}", "`fast`": f"{fast:.2f}"}
        yield {"Average precision": title, **scores, "Draws": len(draws)}
        yield Target(f"keeping up with `fast` ({title})", ours >= fast - 0.02)


def references(setting: Setting) -> Results:
    detectors = "archipelago", "shap", "hessian", "h-statistic", "integrated-hessians"
    cells = compare(
        [f"f{number}" for number in setting.some(range(1, 11))],
        detector=setting.some(detectors),
        reference=setting.some(("mlp", "node", "xgboost")),
        backend="none",
        folds=1,
        options={"node.leaf_penalty": 0.3} | setting.options,
    ).cells
    scores = cells.set_index(["detector", "reference"])[["recovery.2.auroc", "recovery.3.auroc"]]
    aurocs = scores.groupby(["detector", "reference"]).mean().dropna()
    for detector in setting.some(detectors):
        own = aurocs.loc[detector].apply(lambda both: "{:.3f} / {:.3f}".format(*both), axis=1)
        yield {"Detector": f"`{detector}`", **own.rename("`{}`".format)}


def function_table(number: int, seed: int, setting: Setting) -> tuple[Table, pd.DataFrame]:
    dataset = installed().get("dataset", f"f{number}")
    table = dataset(seed=SEED + seed, **{"rows": 500} if setting.quick else {}).load()
    return table, table.frame.drop(columns=table.target)


def auroc(scores: Scores, table: Table, X: pd.DataFrame) -> float:
    pairs = list(combinations(range(X.shape[1]), 2))
    is_true = [any({*X.columns[[*pair]]} <= {*term} for term in table.truth) for pair in pairs]
    return roc_auc_score(is_true, [scores.get(pair, 0) for pair in pairs])


def strengths(X: pd.DataFrame, **options: object) -> Scores:
    found = detect(X, K=2, heredity="none", **options).candidates
    terms = (tuple(sorted(X.columns.get_indexer(names))) for names in found.features)
    return dict(zip(terms, found.strength, strict=True))


def means(measure: Callable[..., dict[str, float]], cases: list[tuple[int, int]]) -> pd.Series:
    return pd.DataFrame(in_parallel(lambda case: measure(*case), cases)).mean()


def fast_on(setting: Setting, number: int, seed: int) -> dict[str, float]:
    from interpret.glassbox import ExplainableBoostingRegressor
    from interpret.utils import measure_interactions

    table, X = function_table(number, seed, setting)
    y = table.frame[table.target]
    mains = ExplainableBoostingRegressor(interactions=0, outer_bags=1, n_jobs=1).fit(X, y)
    theirs = partial(measure_interactions, X, y)
    ways = {
        "`interpret`, with no main effects removed": theirs(),
        "The same after an EBM's main effects, on its default of 64 bins": theirs(init_score=mains),
        "The same on 8 bins": theirs(init_score=mains, max_interaction_bins=8),
        "`fast` on 64 bins": strengths(X, y=y, detector=Fast(bins=64)),
        "`fast` on its default of 8 bins": strengths(X, y=y, detector=Fast(bins=8)),
    }
    return {way: auroc(dict(scores), table, X) for way, scores in ways.items()}


def fast_library(setting: Setting) -> Results:
    cases = list(product(setting.some(range(1, 11)), setting.seeds()))
    for way, mean in means(partial(fast_on, setting), cases).items():
        yield {"FAST on F1 to F10": way, "AUROC": f"{mean:.3f}", "Draws": len(setting.seeds())}


def proxy_spex_on(setting: Setting, number: int, seed: int) -> dict[str, float]:
    import shapiq

    warnings.simplefilter("ignore")
    table, X = function_table(number, seed, setting)
    games, masks, count = 2 if setting.quick else 20, 266, X.shape[1]
    rows = X.sample(2 * games, random_state=seed).to_numpy().reshape(games, 2, count)

    def library(is_cut: bool) -> Scores:
        """The mean square of the Banzhaf interactions, which are Fourier coefficients."""
        approximator = shapiq.ProxySPEX(n=count, index="FBII", max_order=2, random_state=seed)
        if not is_cut:
            approximator._refine = lambda coefficients, masks, values: coefficients
        found = [approximator.approximate(masks, partial(game, *each)) for each in rows]
        pairs = combinations(range(count), 2)
        return {pair: np.mean([each[pair] ** 2 for each in found]) for pair in pairs}

    def game(x: Array, other: Array, kept: Array) -> Array:
        return table.signal(pd.DataFrame(np.where(kept, x, other), columns=X.columns))

    probe = partial(strengths, X, model=table.signal, seed=seed)
    ways = {
        f"shapiq, on {games} games": library(is_cut=True),
        "The same without its cut at 95% of the energy": library(is_cut=False),
        f"`proxy-spex` on {games} games, with 10 coefficients": probe(
            detector=ProxySpex(rows=games, coefficients=10)
        ),
        f"`proxy-spex` on {games} games": probe(detector=ProxySpex(rows=games)),
        "`proxy-spex` on its default of 100 games": probe(detector=ProxySpex()),
    }
    return {way: auroc(scores, table, X) for way, scores in ways.items()}


def proxy_spex_library(setting: Setting) -> Results:
    if not find_spec("lightgbm"):  # which shapiq's ProxySPEX needs
        return
    measure, seeds = partial(proxy_spex_on, setting), setting.seeds()
    found = {f"F{n}": means(measure, list(product([n], seeds))) for n in setting.some((2, 5))}
    for way, own in pd.DataFrame(found).iterrows():
        cells = own.map("{:.3f}".format)
        yield {"ProxySPEX, with 266 masks a game": way, **cells, "Draws": len(seeds)}


if __name__ == "__main__":
    main(__doc__, gametes, triple, wide, beside_fast, references, fast_library, proxy_spex_library)
