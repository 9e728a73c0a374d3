"""Small spline models of every link, and new rows with all that training never saw."""

from functools import cache

import numpy as np
import pandas as pd

from helpers import Given
from sian_plug import Selection, SIANClassifier, SIANRegressor
from sian_plug.tables.reading import ReadOptions

LINKS = ["identity", "log", "logit", "softmax"]
# Texts that SQL or a spreadsheet would take for its own.
REGION, POWER = "=re\"gi'on; --", "power/[kW]:*?\\ as the maker states it"
REGIONS = [
    "Köln",
    "O'Hare",
    '=1+"2"',
    "back\\slash\\",
    "two\nlines",
    "(other)",
    "<r>x</r>",
    "AA",
    "aa",
]
CLASSES = ["=low", 'it\'s "mid"', "top"]
# The features are age, POWER, REGION, member, zone, and the year, month, day, weekday and hour.
TERMS = [(0,), (1,), (2,), (3,), (4,), (5,), (6,), (7,), (8,), (9,), (0, 2), (2, 3), (0, 1, 9)]
OPTIONS = {"spline.draws": 4, "spline.rounds": 1}


def policies(rows=500, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.uniform(18, 80, rows),
            POWER: rng.lognormal(size=rows),
            REGION: rng.choice(REGIONS, rows, p=np.arange(9, 0, -1) / 45),
            "member": rng.random(rows) < 0.3,
            "zone": pd.Categorical(rng.choice([10, 20, 30], rows), [30, 20, 10], ordered=True),
            "start": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(2e6, size=rows), "min"),
            "years": rng.uniform(0.1, 2, rows),
        }
    )
    age, at = (X.age - 50) / 30, X.start.dt
    signal = age * (X[REGION] == "Köln") + age * np.log(X[POWER]) * (at.hour - 12) / 12 + X.member
    signal += X.zone.cat.codes / 3 + (at.year - 2021 + at.day_of_week / 3 + at.month / 6) / 4
    X.loc[rng.random(rows) < 0.1, "age"] = np.nan
    X.loc[rng.random(rows) < 0.1, REGION] = None
    return X, (signal + at.day / 40 + rng.normal(0, 0.2, rows)).to_numpy()


def spline(estimator, terms, **parameters):
    """An estimator that fits just these terms."""
    search = {"detector": "random", "heredity": "none", "beam": 500, "K": max(map(len, terms))}
    selector = Given(answer=Selection(terms))
    return estimator(backend="spline", selector=selector, options=OPTIONS, **search | parameters)


@cache
def fitted(link):
    X, signal = policies()
    if link == "log":
        y = np.random.default_rng(1).poisson(np.exp(signal / 2) * X.years)
        return spline(SIANRegressor, TERMS, missing=[-999]).fit(X, y, exposure="years")
    X = X.drop(columns="years")
    if link == "identity":
        return spline(SIANRegressor, TERMS, missing=[-999]).fit(X, 1000 * signal)
    y = signal > 1.5 if link == "logit" else np.array(CLASSES)[np.digitize(signal, [1.2, 2])]
    return spline(SIANClassifier, TERMS, missing=[-999]).fit(X, y)


def new_rows(respelt=True):
    X = policies(60, seed=2)[0].astype({"member": "boolean", "zone": float})
    X.loc[:3, "age"] = [-5, 1e9, *policies()[0].age.agg(["min", "max"])]
    X.loc[4:7, POWER] = [np.nan, -1, 1e6, -999]
    X.loc[8:10, REGION] = ["new", "Aa", None]
    X.loc[11, "member"] = None
    X.loc[12:13, "zone"] = [99, np.nan]
    X.loc[14:16, "start"] = pd.to_datetime([None, "1990-02-28 23:59", "2040-12-30 00:00"])
    X.loc[17, "years"] = 0
    if respelt:
        X.loc[18:22, REGION] = [" KÖLN ", "köln.", "o'hare", "TWO   lines", "aa"]
    return X


def predicted(estimator, X):
    """What `sian-plug predict` gives."""
    model = estimator.model_
    parser = model.parser(X, ReadOptions())
    return model.predictions(model.encode(parser), model.exposure(parser))
