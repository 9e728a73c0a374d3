"""Simulated tables whose true terms are known, each a function of a seed."""

from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import logit, ndtr

import real
from real import Model, Task, shown
from sian_plug import Dataset, SIANClassifier, SIANRegressor, Table
from sian_plug_builtin.datasets.overlay import Overlay

Names = tuple[str, ...]


@dataclass(frozen=True)
class Simulated:
    """A table with the terms that made its target."""

    X: pd.DataFrame
    y: np.ndarray
    effects: dict[Names, np.ndarray]  # what each true term adds to the link, at each row
    objective: str = "regression"  # or "classification", "counts" or "gamma"
    per_row: dict[str, np.ndarray] = field(default_factory=dict)  # more arguments of `fit`

    @property
    def interactions(self) -> list[frozenset[str]]:
        return [frozenset(term) for term in self.effects if len(term) > 1]

    def fit(self, **parameters: object) -> Model:
        if self.objective == "classification":
            return SIANClassifier(**parameters).fit(self.X, self.y, **self.per_row)
        loss = {"counts": "poisson", "gamma": "gamma"}.get(self.objective, "auto")
        return SIANRegressor(objective=loss, **parameters).fit(self.X, self.y, **self.per_row)

    def false(self, model: Model) -> set[frozenset[str]]:
        """The interactions that a model shows, and that lie inside no true term."""
        return {s for s in shown(model) if not any(s <= term for term in self.interactions)}

    def found(self, model: Model) -> set[frozenset[str]]:
        """The true interactions that a model shows."""
        return shown(model) & set(self.interactions)


@dataclass(frozen=True, eq=False)
class _TaskAsDataset(Dataset):
    name = "given"
    task: Task

    def load(self) -> Table:
        return Table(self.task.X.assign(target=self.task.y), "target")


SOURCES = {"magic": real.magic, "housing": real.housing_totals, "wine": real.wine}
OBJECTIVES = ("regression", "classification", "counts")
ROWS = (1000, 3000, 6000, 2000, 4500)
INTERACTIONS = (6, 12, 2, 8, 14, 0, 10, 4)
DEVELOPMENT_SEEDS = 360  # the defaults of `confirm` were chosen on lower seeds


@cache
def _source(name: str, folder: Path) -> Task:
    return SOURCES[name](folder)


def overlay(seed: int, folder: Path, rows: int | None = None) -> Simulated:
    """The dataset `overlay`. Any nine seeds in a row cross the sources with the objectives."""
    seed += DEVELOPMENT_SEEDS
    task = _source(list(SOURCES)[seed % 3], folder)
    count = INTERACTIONS[seed % len(INTERACTIONS)]
    dataset = Overlay(
        _TaskAsDataset(task),
        rows=min(rows or ROWS[seed % len(ROWS)], len(task.y)),
        objective=OBJECTIVES[seed // 3 % 3],
        pairs=count - count // 4,
        triples=count // 4,
        seed=seed,
    )
    table, (X, effects) = dataset.load(), dataset.planted()
    return Simulated(X, table.frame[table.target].to_numpy(), effects, dataset.objective)


def overlay_as(seed: int, folder: Path, objective: str, rows: int | None = None) -> Simulated:
    """The columns and terms of an `overlay`, with a target of gamma amounts or of four classes."""
    table, rng = overlay(seed, folder, rows), np.random.default_rng(seed)
    link = _sum(table.effects) / _sum(table.effects).std()
    if objective == "gamma":
        return replace(table, y=np.exp(link) * rng.gamma(2, 0.5, len(link)), objective=objective)
    logits = np.outer(link, [-2, 0, 1, 2]) + rng.gumbel(size=(len(link), 4))
    return replace(table, y=logits.argmax(axis=1), objective="classification")


def _sum(effects: dict[Names, np.ndarray]) -> np.ndarray:
    return np.sum(list(effects.values()), axis=0)


def _correlated(rng: np.random.Generator, rows: int, correlation: float) -> pd.DataFrame:
    """Eight normal columns, each with this correlation to the next."""
    apart = np.abs(np.subtract.outer(range(8), range(8)))
    X = rng.multivariate_normal(np.zeros(8), correlation**apart, rows, method="cholesky")
    return pd.DataFrame(X).add_prefix("x")


def steps(seed: int, rows: int = 3000) -> Simulated:
    """Sharp steps on correlated columns, where a pair can mend a step that was fitted coarsely."""
    rng = np.random.default_rng(seed)
    X, corners = _correlated(rng, rows, 0.9), rng.uniform(-1, 1, 4)
    effects = {
        ("x0",): 2.0 * (X.x0 > corners[0]),
        ("x1",): -1.5 * (X.x1 > corners[1]),
        ("x2",): np.sin(2 * X.x2),
        ("x4",): np.floor(X.x4 + corners[2]) / 2,
        ("x5",): np.abs(X.x5 - corners[3]),
    }
    return Simulated(X, _sum(effects) + rng.normal(0, 0.5, rows), effects)


def uneven_noise(seed: int, rows: int = 3000) -> Simulated:
    """Student's t with 3 degrees of freedom, with a spread that depends on x0 and x1 jointly."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 8))).add_prefix("x")
    effects = {("x0",): X.x0, ("x1",): np.sin(3 * X.x1), ("x2",): 2 * X.x2**2, ("x3",): X.x3.abs()}
    spread = 0.3 * np.exp(0.7 * (X.x0 + X.x1) + X.x0 * X.x1).to_numpy()
    return Simulated(X, _sum(effects) + spread * rng.standard_t(3, rows), effects)


PEOPLE = 4400


def people(seed: int, count: int = PEOPLE, pair: float = 0) -> Simulated:
    """Yearly counts of people with 1 to 5 rows, each person with a gamma effect of variance 1.

    `pair` is the size of an interaction between two features that are fixed for a person.
    """
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(count), rng.integers(1, 6, count))
    rows, year = len(person), np.arange(len(person)) - np.searchsorted(person, person)
    schooling = rng.integers(8, 19, count)
    wealth = 0.1 * (schooling - 13) + rng.normal(0, 0.4, count)
    X = pd.DataFrame(
        {
            "age": rng.integers(20, 61, count)[person] + year,
            "woman": rng.integers(0, 2, count)[person],
            "schooling": schooling[person],
            "region": pd.Categorical(rng.choice(list("ABCDEF"), count)[person]),
            "children": rng.poisson(1, count)[person],
            "income": np.exp(wealth[person] + rng.normal(0, 0.15, rows)),
            "health": rng.integers(0, 11, rows),
            "year": year,
        }
    )
    effects = _effects_of_people(X, pair)
    y = rng.poisson(2 * np.exp(_sum(effects)) * rng.gamma(1, 1, count)[person])
    return Simulated(X, y, effects, "counts", {"groups": person})


def _effects_of_people(X: pd.DataFrame, pair: float) -> dict[Names, np.ndarray]:
    effects = {
        ("age",): 0.015 * (X.age - 40),
        ("woman",): 0.3 * X.woman,
        ("region",): 0.25 * X.region.isin(["A", "B"]),
        ("income",): -0.2 * np.log(X.income),
        ("health",): -0.12 * (X.health - 5),
    }
    if pair:
        effects["woman", "schooling"] = pair * (2 * X.woman - 1) * (X.schooling - 13) / 5
    return effects


@dataclass(frozen=True)
class People(Dataset):
    """`people` with a pair, for `compare`. Its groups are in the column `person`."""

    name = "people"
    count: int = PEOPLE
    seed: int = 0

    def load(self) -> Table:
        drawn = people(self.seed, self.count, pair=0.3)
        frame = drawn.X.assign(person=drawn.per_row["groups"], y=drawn.y)
        truth = tuple(drawn.effects)
        return Table(frame, "y", "regression", truth, signal=self.signal, objective="poisson")

    def signal(self, X: pd.DataFrame) -> np.ndarray:
        return np.log(2) + _sum(_effects_of_people(X, 0.3))


def young_men(seed: int, rows: int = 15_000) -> Simulated:
    """About 1,700 claims in 15,000 policies. Men aged 17 to 27 have 2.2 times the rate."""
    rng = np.random.default_rng(seed)
    age = np.floor(17 + 68 * rng.beta(1.6, 2.4, rows))
    size, town = rng.normal(size=(2, rows))
    X = pd.DataFrame(
        {
            "age": age,
            "sex": pd.Categorical(rng.choice(["man", "woman"], rows)),
            "licence_years": np.floor((age - 17) * rng.beta(5, 1.5, rows)),
            "car_age": rng.poisson(rng.gamma(3, 2.3, rows)),
            "power": np.round(80 * np.exp(0.3 * size)),
            "value": np.round(15_000 * np.exp(0.4 * size + rng.normal(0, 0.3, rows)), -2),
            "density": np.round(400 * np.exp(1.5 * town)),
            "area": pd.Categorical.from_codes(
                (6 * ndtr(0.8 * town + rng.normal(0, 0.6, rows))).astype(int), list("ABCDEF")
            ),
            "fuel": pd.Categorical(rng.choice(["petrol", "diesel"], rows)),
            "mileage": np.round(rng.gamma(4, 3000, rows), -3),
        }
    )
    effects = {
        ("age",): 0.3 * ((X.age - 50) / 30) ** 2,
        ("car_age",): -0.02 * X.car_age,
        ("power",): 0.4 * np.log(X.power),
        ("density",): 0.08 * np.log1p(X.density),
        ("mileage",): X.mileage / 50_000,
        ("age", "sex"): np.log(2.2) * ((X.age <= 27) & (X.sex == "man")),
    }
    exposure = np.minimum(rng.uniform(0.05, 1.5, rows), 1)
    risk = exposure * np.exp(_sum(effects))
    y = rng.poisson(risk * 1700 / 15_000 / risk.mean())
    return Simulated(X, y, effects, "counts", {"exposure": exposure})


OUTLIERS = ("one y of 100", "weights of exp(N(0, 2.5))", "one weight of 1,000")


def outliers(seed: int, case: str, rows: int = 1500) -> Simulated:
    """y = a + 2bc + N(0, 0.1) on six uniform features, spoilt in one of the ways in `OUTLIERS`."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 6)), columns=list("abcdef"))
    effects = {("a",): X.a, ("b", "c"): 2 * X.b * X.c}
    y, is_odd = _sum(effects) + rng.normal(0, 0.1, rows), np.arange(rows) == rng.integers(rows)
    spoilt = (
        (np.where(is_odd, 100, y), {}),
        (y, {"sample_weight": np.exp(rng.normal(0, 2.5, rows))}),
        (y, {"sample_weight": np.where(is_odd, 1000.0, 1.0)}),
    )
    y, per_row = spoilt[OUTLIERS.index(case)]
    return Simulated(X, y, effects, per_row=per_row)


def labels(seed: int, effect: float = 0, rows: int = 5000) -> Task:
    """y = a + 2bc + N(0, 0.5), and a column of 700 labels whose effects have this spread."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 3)), columns=list("abc"))
    codes = rng.integers(700, size=rows)
    y = X.a + 2 * X.b * X.c + effect * rng.normal(size=700)[codes] + rng.normal(0, 0.5, rows)
    return Task(X.assign(label=pd.Categorical([f"L{code}" for code in codes])), y)


def plain(seed: int, has_effects: bool, rows: int = 2000) -> Simulated:
    """Eight uniform features, and a target that is pure noise or is additive in five of them."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 8))).add_prefix("x")
    curves = X.x0, np.sin(3 * X.x1), 2 * X.x2**2, X.x3.abs(), X.x4 > 0.3
    effects = {(name,): has_effects * 1.0 * curve for name, curve in zip(X, curves, strict=False)}
    return Simulated(X, _sum(effects) + rng.normal(0, 0.3, rows), effects)


def trend(seed: int, rows: int = 1500) -> Simulated:
    """y = a + 2bc + t/50 + N(0, 0.1), where the time t is a feature too."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 4)), columns=list("abcd")).assign(t=range(rows))
    effects = {("a",): X.a, ("b", "c"): 2 * X.b * X.c, ("t",): X.t / 50}
    y = _sum(effects) + rng.normal(0, 0.1, rows)
    return Simulated(X, y, effects, per_row={"time": np.arange(rows)})


def _curves(X: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A line and a wave in the ranks of each column, centred."""
    ranks = 2 * X.rank(pct=True) - 1
    slopes, phases = rng.uniform(0.5, 1, (2, X.shape[1]))
    curves = slopes * ranks + 0.5 * np.sin(3 * ranks + 6 * phases)
    return curves - curves.mean()


# Targets that are never negative, from a sum of main effects, a true pair and normal noise.
AMOUNTS = {
    "1000 · exp(sum + noise)": lambda total, pair, noise: 1000 * np.exp(0.6 * total + 0.2 * noise),
    "exp(sum) + noise": lambda total, pair, noise: (np.exp(0.4 * total) + 0.05 * noise).clip(0),
    "A positive sum": lambda total, pair, noise: 6 + total + 0.4 * noise,
    "The same with noise that grows": lambda total, pair, noise: (5 + total) * np.exp(0.15 * noise),
    "A positive sum with a true pair": lambda total, pair, noise: 8 + total + pair + 0.4 * noise,
    "A sum cut off at zero": lambda total, pair, noise: (total + 0.2 * noise).clip(0),
    "The same with a true pair": lambda total, pair, noise: (total + pair + 0.2 * noise).clip(0),
}


def amounts(seed: int, case: str, folder: Path, rows: int = 2000) -> Task:
    """One of the `AMOUNTS` on six real columns."""
    rng, source = np.random.default_rng(seed), _source(list(SOURCES)[seed % 3], folder)
    X = source.X.select_dtypes("number").dropna().iloc[:, :6]
    X = X.sample(rows, random_state=seed).set_axis(list("abcdef"), axis=1)
    curves, noise = _curves(X, rng), rng.normal(size=rows)
    total = curves.sum(axis=1) / curves.sum(axis=1).std()
    return Task(X, AMOUNTS[case](total, curves.a * curves.f, noise))


SENSORS = ["T1", "RH_1", "T2", "RH_3", "T6", "Press_mm_hg"]


def sensors(seed: int, folder: Path, pair: float, rows: int = 4000) -> Simulated:
    """A block of the energy table's slow sensors, two fast features, and autocorrelated noise."""
    rng, memory = np.random.default_rng(seed), 0.95
    frame = pd.read_csv(folder / "energydata_complete.csv.gz", parse_dates=["date"])
    start = rng.integers(len(frame) - rows)
    X = frame[start : start + rows].reset_index()[["date", *SENSORS]]
    effects = {(name,): curve / 2 for name, curve in _curves(X[SENSORS], rng).items()}
    X = X.assign(u=rng.uniform(-1, 1, rows), v=rng.uniform(-1, 1, rows))
    effects |= {("u", "v"): pair * X.u * X.v} if pair else {}
    noise = lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(size=rows + 200))[200:]
    return Simulated(X, _sum(effects) + noise / 2, effects)


def genes(seed: int, rows: int, features: int) -> Simulated:
    """Three-level features, of which only one pair matters: it gives risks of .35 and .65."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.binomial(2, 0.5, (rows, features))).add_prefix("g")
    a, b = rng.choice(X.columns, 2, replace=False)
    risk = np.where((X[a] == 1) ^ (X[b] == 1), 0.65, 0.35)
    return Simulated(X, 1 * (rng.random(rows) < risk), {(a, b): logit(risk)}, "classification")


def many_effects(seed: int, rows: int = 2000) -> Simulated:
    """300 three-level features, with 60 additive effects and 4 products."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.binomial(2, rng.uniform(0.2, 0.5, 300), (rows, 300))).add_prefix("g")
    Z, pairs = (X - X.mean()) / X.std(), rng.choice(X.columns, (4, 2), replace=False)
    slopes = zip(Z, rng.normal(0, 0.2, 60), strict=False)
    effects = {(name,): slope * Z[name] for name, slope in slopes}
    effects |= {(a, b): 0.2 * Z[a] * Z[b] for a, b in pairs}
    return Simulated(X, _sum(effects) + rng.normal(size=rows), effects)


def corners(seed: int, rows: int = 2000) -> Simulated:
    """15 normal features. y rises by 3 where both of a pair exceed 1.4, for three pairs."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 15))).add_prefix("x")
    pairs = rng.choice(X.columns, (3, 2), replace=False)
    effects = {(name,): X[name] / 2 for name in X.columns[:5]}
    effects |= {(a, b): 3.0 * ((X[a] > 1.4) & (X[b] > 1.4)) for a, b in pairs}
    return Simulated(X, _sum(effects) + rng.normal(size=rows), effects)


def pair_and_triple(seed: int, rows: int, features: int, is_rare: bool = False) -> Simulated:
    """Uniform features. The pair has main effects beside it, and the triple has pairs.

    With `is_rare`, the target is an event in about one row of 500.
    """
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, features))).add_prefix("x")
    effects = {
        ("x0",): np.sin(3 * X.x0),
        ("x1", "x2"): (1 + X.x1) * (1 + 2 * X.x2) / 2,
        ("x3", "x4", "x5"): (X.x3 + 0.5) * (X.x4 + 0.5) * (2 * X.x5 + 1),
    }
    y = _sum(effects) + rng.normal(0, 0.3, rows)
    if is_rare:
        events = y + np.random.default_rng(seed + 1).logistic(size=rows) > 8
        return Simulated(X, 1 * events, effects, "classification")
    return Simulated(X, y, effects)


def pure_triple(seed: int, rows: int = 10_000) -> Task:
    """x3 · x11 · x17 among 20 features, with no pair or main effect to lead to it."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 20))).add_prefix("x")
    return Task(X, X.x3 * X.x11 * X.x17 + rng.normal(0, 0.05, rows))
