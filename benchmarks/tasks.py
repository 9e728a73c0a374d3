"""The benchmark tasks: public tables with their preparation and split, and generated ones."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Task:
    X: pd.DataFrame
    y: pd.Series
    is_classification: bool = False

    def split(self) -> tuple["Task", "Task"]:
        """Training and test rows: the last fifth of one fixed shuffle is the test."""
        order = np.random.default_rng(0).permutation(len(self.y))
        train, test = np.split(order, [int(0.8 * len(order))])
        return self._rows(train), self._rows(test)

    def _rows(self, rows: np.ndarray) -> "Task":
        return Task(self.X.iloc[rows], self.y.iloc[rows], self.is_classification)


def housing(folder: Path) -> Task:
    frame = pd.read_csv(folder / "california_housing.csv")
    return Task(frame.drop(columns="MedHouseVal"), frame["MedHouseVal"])


def hour(folder: Path) -> Task:
    frame = pd.read_csv(folder / "hour.csv")
    dropped = ["instant", "dteday", "casual", "registered", "cnt"]
    return Task(frame.drop(columns=dropped), frame["cnt"])


def bike(folder: Path) -> Task:
    """The hourly counts on a log scale, with the day of the month."""
    days = pd.read_csv(folder / "hour.csv", parse_dates=["dteday"])["dteday"].dt.day
    counts = hour(folder)
    return Task(counts.X.assign(day=days), np.log1p(counts.y))


def pmlb(folder: Path, name: str) -> Task:
    frame = pd.read_csv(folder / f"{name}.tsv.gz", sep="\t")
    return Task(frame.drop(columns="class"), frame["class"], is_classification=True)


def without_interactions(kind: str, seed: int, rows: int = 2000) -> Task:
    """Eight uniform features, and a target that is `noise` or `additive` in five of them."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 8))).add_prefix("x")
    signal = X.x0 + np.sin(3 * X.x1) + 2 * X.x2**2 + X.x3.abs() + (X.x4 > 0.3)
    return Task(X, (kind == "additive") * signal + rng.normal(0, 0.3, rows))
