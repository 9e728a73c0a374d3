"""Fits a model with its page, and finds the rows and the values that the page speaks of."""

import json

import numpy as np
import pandas as pd
import pytest

from commands import sian_plug
from sian_plug import load

SPLINE = "--reference xgboost --detector archipelago --set spline.draws=16"
HAPPENS, ADDS = "What happens", "What this term adds"


def run(folder, train, test, options):
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)
    files = f"--data {folder}/train.csv --test {folder}/test.csv --save {folder}/m.sian"
    printed = sian_plug(f"run {files} --report {folder}/m.html {options} --json").stdout
    return load(folder / "m.sian"), folder / "m.html", json.loads(printed)


def rows_at(table, place):
    """The rows that a place such as {"hr": "8", "temp": "0.1 to 0.4"} stands for."""
    for name, text in place.items():
        column = table[name]
        if text == "(missing)":
            table = table[column.isna()]
        elif column.dtype.kind in "if":
            low, _, high = text.partition(" to ")
            table = table[column.between(float(low), float(high or low))]
        else:
            table = table[column.astype(str) == text]
    return table


def points_of(table, readings):
    return rows_with(table, [each.place for each in readings])


def rows_with(table, places):
    """A row for each place, with the values that it names."""
    places = pd.DataFrame(places).replace("(missing)", np.nan)
    places = places.astype({name: float for name in places if table[name].dtype.kind in "if"})
    return table.iloc[np.zeros(len(places), int)].reset_index(drop=True).assign(**places)


def said(readings, start):
    return np.array([each[start] for each in readings])


def shown(values):
    """Equal as far as the page's three or four digits go."""
    values = np.asarray(values, float)
    return pytest.approx(values, rel=6e-3, abs=2e-4 * np.abs(values).max())


def shares_of(parts):
    """Each term's covariance with the sum of all, over that sum's variance. The largest first."""
    whole = parts.sum(axis=1)
    return (parts.apply(whole.cov) / whole.var()).sort_values(ascending=False)
