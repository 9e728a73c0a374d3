"""`fast` and `proxy-spex` beside `interpret` and `shapiq`, on the same rows and games.

Each section changes one thing at a time, from the library's way to ours. shapiq needs lightgbm.
"""

import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from old_harness import Result, Setting, in_parallel, main
from sian_plug import Array, Table, detect, installed
from sian_plug_builtin import Fast, ProxySpex

SEED = 1000
Scores = Mapping[tuple[int, ...], float]  # by the positions of a term's features


def drawn(number: int, seed: int, setting: Setting) -> tuple[Table, pd.DataFrame]:
    dataset = installed().get("dataset", f"f{number}")
    table = dataset(seed=SEED + seed, **{"rows": 500} if setting.quick else {}).load()
    return table, table.frame.drop(columns=table.target)


def auroc(scores: Scores, table: Table, X: pd.DataFrame) -> float:
    from sklearn.metrics import roc_auc_score

    pairs = list(combinations(range(X.shape[1]), 2))
    is_true = [any({*X.columns[[*pair]]} <= {*term} for term in table.truth) for pair in pairs]
    return roc_auc_score(is_true, [scores.get(pair, 0) for pair in pairs])


def ours(X: pd.DataFrame, **options: object) -> Scores:
    found = detect(X, K=2, heredity="none", **options).candidates
    terms = (tuple(sorted(X.columns.get_indexer(names))) for names in found.features)
    return dict(zip(terms, found.strength, strict=True))


def means(measure: Callable[..., dict[str, float]], cases: list[tuple[int, int]]) -> pd.Series:
    return pd.DataFrame(in_parallel(lambda case: measure(*case), cases)).mean()


def fast_on(setting: Setting, number: int, seed: int) -> dict[str, float]:
    from interpret.glassbox import ExplainableBoostingRegressor
    from interpret.utils import measure_interactions

    table, X = drawn(number, seed, setting)
    y = table.frame[table.target]
    mains = ExplainableBoostingRegressor(interactions=0, outer_bags=1, n_jobs=1).fit(X, y)
    theirs = partial(measure_interactions, X, y)
    ways = {
        "interpret, with no main effects removed": theirs(),
        "interpret, after an EBM's main effects": theirs(init_score=mains),
        "the same, on 8 bins": theirs(init_score=mains, max_interaction_bins=8),
        "fast, on 64 bins": ours(X, y=y, detector=Fast(bins=64)),
        "fast, on 8 bins": ours(X, y=y, detector=Fast(bins=8)),
    }
    return {way: auroc(dict(scores), table, X) for way, scores in ways.items()}


def fast(setting: Setting) -> Iterator[Result]:
    numbers = [2] if setting.quick else range(1, 11)
    cases = [(number, seed) for number in numbers for seed in setting.seeds]
    for way, mean in means(partial(fast_on, setting), cases).items():
        yield Result(f"F1 to F10, {way}", f"{mean:.3f}")


def proxy_spex_on(setting: Setting, number: int, seed: int) -> dict[str, float]:
    import shapiq

    warnings.simplefilter("ignore")
    table, X = drawn(number, seed, setting)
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

    probe = partial(ours, X, model=table.signal, seed=seed)
    ways = {
        "shapiq": library(is_cut=True),
        "shapiq, without its cut at 95% of the energy": library(is_cut=False),
        f"proxy-spex on {games} games, with 10 coefficients": probe(
            detector=ProxySpex(rows=games, coefficients=10)
        ),
        f"proxy-spex on {games} games": probe(detector=ProxySpex(rows=games)),
        "proxy-spex": probe(detector=ProxySpex()),
    }
    return {way: auroc(scores, table, X) for way, scores in ways.items()}


def proxy_spex(setting: Setting) -> Iterator[Result]:
    for number in (2,) if setting.quick else (2, 5):
        cases = [(number, seed) for seed in setting.seeds]
        for way, mean in means(partial(proxy_spex_on, setting), cases).items():
            yield Result(f"F{number}, {way}", f"{mean:.3f}")


if __name__ == "__main__":
    main(__doc__, fast, proxy_spex)
