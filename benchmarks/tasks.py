"""The benchmark tasks: public tables with their preparation and split, and generated ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.metrics import log_loss, mean_squared_error, roc_auc_score

from sian_plug import SIANClassifier, SIANRegressor


@dataclass(frozen=True)
class Task:
    X: pd.DataFrame
    y: pd.Series
    is_classification: bool = False
    in_time: bool = False
    test_rows: int = 0  # so many of the last rows, where the table comes with its own

    def split(self) -> tuple["Task", "Task"]:
        """Training and test rows. The test is the last fifth, in time or of one fixed shuffle."""
        count = len(self.y)
        in_order = self.in_time or self.test_rows
        order = np.arange(count) if in_order else np.random.default_rng(0).permutation(count)
        cut = count - self.test_rows if self.test_rows else int(0.8 * count)
        return self[order[:cut]], self[order[cut:]]

    def cut_at(self, share: float) -> tuple["Task", "Task"]:
        """This share of the rows from the start, and the next fifth."""
        cut, end = int(share * len(self.y)), int((share + 0.2) * len(self.y))
        return self[:cut], self[cut:end]

    def __getitem__(self, rows: np.ndarray | slice) -> "Task":
        return replace(self, X=self.X.iloc[rows], y=self.y.iloc[rows], test_rows=0)

    def fit(self, **parameters: object) -> SIANRegressor | SIANClassifier:
        model = (SIANClassifier if self.is_classification else SIANRegressor)(**parameters)
        return model.fit(self.X, self.y, time=np.arange(len(self.y)) if self.in_time else None)

    def score(self, model: object) -> float:
        """AUROC or MSE."""
        if self.is_classification:
            return roc_auc_score(self.y, model.predict_proba(self.X)[:, 1])
        return mean_squared_error(self.y, model.predict(self.X))

    def error(self, model: object) -> float:
        """Log loss or MSE, which can be compared as ratios."""
        if self.is_classification:
            return log_loss(self.y, model.predict_proba(self.X), labels=model.classes_)
        return self.score(model)


def housing(folder: Path) -> Task:
    frame = pd.read_csv(folder / "california_housing.csv")
    return Task(frame.drop(columns="MedHouseVal"), frame["MedHouseVal"])


def housing_with_gaps(folder: Path) -> Task:
    """The same census as totals for each block, with a category and gaps."""
    frame = pd.read_csv(folder / "housing_with_gaps.csv", dtype={"ocean_proximity": "category"})
    return Task(frame.drop(columns="median_house_value"), frame["median_house_value"] / 1e5)


def bike(folder: Path) -> Task:
    """The hourly counts on a log scale, with the day of the month."""
    frame = pd.read_csv(folder / "hour.csv", parse_dates=["dteday"])
    X = frame.drop(columns=["instant", "dteday", "casual", "registered", "cnt"])
    return Task(X.assign(day=frame["dteday"].dt.day), np.log1p(frame["cnt"]))


def wine(folder: Path) -> Task:
    """Without its repeated rows, which would reward a model that memorizes."""
    colours = [
        pd.read_csv(folder / f"winequality-{colour}.csv", sep=";").assign(red=red)
        for red, colour in enumerate(("white", "red"))
    ]
    frame = pd.concat(colours).drop_duplicates(ignore_index=True)
    return Task(frame.drop(columns="quality"), frame["quality"].astype(float))


def energy(folder: Path) -> Task:
    frame = pd.read_csv(folder / "energydata_complete.csv.gz", parse_dates=["date"])
    at = frame.pop("date").dt
    y = (frame.pop("Appliances") - 100) / 100
    clock = {"seconds": 3600 * at.hour + 60 * at.minute, "weekday": at.day_of_week}
    return Task(frame.assign(**clock, weekend=(at.day_of_week > 4) * 1), y, in_time=True)


def _pmlb(name: str, folder: Path) -> Task:
    frame = pd.read_csv(folder / f"{name}.tsv.gz", sep="\t")
    codes = frame.pop("class").astype("category").cat.codes  # XGBoost needs classes from 0 up
    return Task(frame, codes.astype(int), is_classification=True)


def magic(folder: Path) -> Task:
    return _pmlb("magic", folder)


def adult(folder: Path) -> Task:
    options = {"header": None, "na_values": "?", "skipinitialspace": True, "comment": "|"}
    train, test = (pd.read_csv(folder / f"adult.{part}.gz", **options) for part in ("data", "test"))
    frame = pd.concat([train, test], ignore_index=True).add_prefix("x")
    y = frame.pop("x14").str.startswith(">") * 1
    X = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    return Task(X, y, is_classification=True, test_rows=len(test))


PUBLIC: dict[str, Callable[[Path], Task]] = {
    load.__name__: load for load in (housing, bike, wine, magic, adult, energy)
}


def others(folder: Path) -> dict[str, Task]:
    """Six more tables, which have no targets of their own."""
    whole = {"return_X_y": True, "as_frame": True}
    return {
        "housing with gaps": housing_with_gaps(folder),
        "satimage": _pmlb("satimage", folder),
        "GAMETES 2-way": _pmlb("gametes_2way", folder),
        "diabetes": Task(*datasets.load_diabetes(**whole)),
        "breast cancer": Task(*datasets.load_breast_cancer(**whole), is_classification=True),
        "digits": Task(*datasets.load_digits(**whole), is_classification=True),
    }


def without_interactions(kind: str, seed: int, rows: int = 2000) -> Task:
    """Eight uniform features, and a target that is `noise` or `additive` in five of them."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 8))).add_prefix("x")
    signal = X.x0 + np.sin(3 * X.x1) + 2 * X.x2**2 + X.x3.abs() + (X.x4 > 0.3)
    return Task(X, (kind == "additive") * signal + rng.normal(0, 0.3, rows))


PLANTED = [("x1", "x2"), ("x3", "x4", "x5")]


def planted(rows: int, features: int) -> Task:
    """Uniform features. The pair has main effects beside it, and the triple pairs."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, features))).add_prefix("x")
    signal = (
        np.sin(3 * X.x0)
        + (1 + X.x1) * (1 + 2 * X.x2) / 2
        + (X.x3 + 0.5) * (X.x4 + 0.5) * (2 * X.x5 + 1)
    )
    return Task(X, signal + rng.normal(0, 0.3, rows))


def pair_on_a_trend(seed: int, rows: int = 1500) -> Task:
    """a + 2bc + t/50, where the time t is a feature too."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 4)), columns=list("abcd")).assign(t=range(rows))
    return Task(X, X.a + 2 * X.b * X.c + X.t / 50 + rng.normal(0, 0.1, rows), in_time=True)


def pure_triple(seed: int, rows: int) -> Task:
    """x3 · x11 · x17 among 20 features, with no pair or main effect to lead to it."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 20))).add_prefix("x")
    return Task(X, X.x3 * X.x11 * X.x17 + rng.normal(0, 0.05, rows))


def shown(model: SIANRegressor | SIANClassifier) -> set[frozenset[str]]:
    """The interactions that a reader sees, the implied ones included."""
    return {frozenset(term) for term in model.terms_ if len(term) > 1}
