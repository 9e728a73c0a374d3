"""A workbook alone gives the predictions, by the rule on its first sheet."""

import io
import math
from functools import cache
from itertools import groupby

import numpy as np
import openpyxl
import pandas as pd
import pytest

from export.models import LINKS, POWER, REGION, REGIONS, fitted, new_rows, policies, predicted
from sian_plug import SIANClassifier
from sian_plug.export.workbook import workbook_of

RATIOS = {"log": "relativity", "logit": "odds ratio"}
TAKES = {
    "its year": lambda x: x.year,
    "its month, from 1 to 12": lambda x: x.month,
    "its day of the month": lambda x: x.day,
    "its weekday, from 0 for Monday to 6": lambda x: x.weekday(),
    "its hour + minutes / 60": lambda x: x.hour + x.minute / 60,
    "its number": float,
    "its label": lambda x: f"{x:g}" if isinstance(x, float) else str(x),
}


def blocks(lines):
    """The runs of lines that are not empty."""
    runs = groupby(lines, lambda line: any(cell is not None for cell in line))
    return [list(run) for is_filled, run in runs if is_filled]


class Book:
    def __init__(self, content):
        self.sheets = openpyxl.load_workbook(io.BytesIO(content))
        first, *others = self.sheets
        constants, steps, _, features, _ = blocks(first.values)
        self.constants = {row[0]: row[1] for row in constants}
        self.rule = " ".join(row[0] for row in steps)
        self.features = pd.DataFrame(features[1:], columns=features[0]).set_index("Feature")
        self.tables = {
            sheet["A1"].value: [
                pd.DataFrame(
                    {name: pd.Series(cells, dtype=object) for name, *cells in block}
                ).dropna()
                for block in blocks(sheet.iter_cols(min_row=3, values_only=True))
            ]
            for sheet in others
        }
        self.other = self.rule.split("takes the row ")[1].split(". ")[0]

    def read(self, row):
        found = {}
        for name, feature in self.features.iterrows():
            x = row[feature["Column"]]
            marks = feature["Marks for a missing value"].split(", ")
            is_missing = pd.isna(x) or TAKES["its label"](x) in marks
            x = None if is_missing else TAKES[feature["Takes"]](x)
            if isinstance(x, str) and x not in set(self.tables[name][0][name]):
                x = None
            found[name] = feature["A missing value counts as"] if x is None else x
        return found

    def look_up(self, table, x, column, scale):
        if (name := table.columns[0]) not in x:
            return scale(table[column].item())

        def at(key):
            return self.look_up(table[table[name] == key].iloc[:, 1:], x, column, scale)

        if isinstance(x[name], str):
            return at(x[name] if x[name] in set(table[name]) else self.other)
        knots = [each for each in set(table[name]) if not isinstance(each, str)]
        a = max((each for each in knots if each <= x[name]), default=min(knots))
        b = min((each for each in knots if each >= x[name]), default=max(knots))
        t = (x[name] - a) / (b - a) if a < b else 0
        return (1 - t) * at(a) + t * at(b)

    def total(self, row, column, scale=float):
        tables, x = (table for own in self.tables.values() for table in own), self.read(row)
        return sum(self.look_up(table, x, column, scale) for table in tables)


@cache
def book_of(link):
    return Book(workbook_of(fitted(link).model_))


@pytest.mark.slow
@pytest.mark.parametrize("link", LINKS)
def test_the_rule_gives_the_prediction(link):
    book, X = book_of(link), new_rows(respelt=False)[: 6 if link == "softmax" else 18]
    assert book.constants["Link"] == link
    outputs = [key.removeprefix("Intercept") for key in book.constants if "Intercept" in key]
    for (_, row), (_, expected) in zip(
        X.iterrows(), predicted(fitted(link), X).iterrows(), strict=True
    ):
        sums = [book.constants[f"Intercept{o}"] + book.total(row, f"value{o}") for o in outputs]
        if link == "identity":
            found, name = sums[0], "prediction"
        elif link == "log":
            found, name = math.exp(sums[0]) * row[book.constants["Exposure"]], "prediction"
        elif link == "logit":
            found, name = 1 / (1 + math.exp(-sums[0])), f"probability_{book.constants['Class']}"
        else:
            found, name = math.exp(sums[0]) / np.exp(sums).sum(), f"probability_{outputs[0][2:]}"
        assert found == pytest.approx(expected[name], abs=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("link", RATIOS)
def test_the_base_value_times_the_ratios_gives_it_too(link):
    book, X = book_of(link), new_rows()[30:33].assign(years=1.0)
    found = [book.total(row, RATIOS[link], math.log) for _, row in X.iterrows()]
    expected = predicted(fitted(link), X).iloc[:, -1]
    expected = expected if link == "log" else expected / (1 - expected)
    np.testing.assert_allclose(book.constants["Base value"] * np.exp(found), expected, rtol=1e-8)
    levels = book.features["Base level"]
    assert (levels[REGION], levels["member"]) == ("Köln", "False")
    assert levels["age"] == pytest.approx(policies()[0].age.median(), abs=2)
    for name, level in levels.items():
        (table,) = book.tables[name]
        assert table[RATIOS[link]][table[name] == level].item() == pytest.approx(1)


def test_a_sheet_has_the_models_values_and_bands_and_the_share_of_rows():
    model, X = fitted("log"), policies()[0]
    (table,) = book_of("log").tables[f"{REGION} × member"]
    assert set(table[REGION]) == {*REGIONS, "((other))"}
    cells = table[[REGION, "member"]].replace("((other))", None)
    band = model.band((REGION, "member"), cells)
    np.testing.assert_allclose(table[["low", "high"]].astype(float), band, atol=1e-9)
    np.testing.assert_allclose(
        table.value.astype(float), model.component((REGION, "member"), cells)
    )
    counts = (
        X.fillna({REGION: "((other))"}).astype({"member": str}).value_counts([REGION, "member"])
    )
    shares = counts.reindex(zip(table[REGION], table.member, strict=True), fill_value=0) / len(X)
    np.testing.assert_allclose(table["share of rows"].astype(float), shares, atol=1e-6)


def test_shares_add_up_and_follow_the_rows():
    tables, X = book_of("log").tables, policies()[0]
    for own in tables.values():
        assert own[0]["share of rows"].sum() == pytest.approx(1, abs=1e-5)
    for name in (POWER, f"{POWER} × start.hour"):
        table = tables[name][0]
        for limit in X[POWER].quantile([0.25, 0.5, 0.75]):
            below = table["share of rows"][table[POWER] <= limit].sum()
            assert below == pytest.approx((X[POWER] <= limit).mean(), abs=0.05)


def test_ordered_labels_keep_their_order():
    assert book_of("log").tables["zone"][0].zone.tolist() == ["30", "20", "10"]


@pytest.mark.slow
def test_no_text_becomes_a_formula():
    cells = [cell for sheet in book_of("softmax").sheets for row in sheet for cell in row]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert {REGION, *REGIONS} <= {cell.value for cell in cells}


def test_an_odds_ratio_has_the_interval_of_a_two_by_two_table():
    treated, ill = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], counts := [900, 400, 420, 280], axis=1)
    X = pd.DataFrame({"treated": np.where(treated, "yes", "no")})
    X["age"] = np.random.default_rng(0).uniform(size=len(X))
    model = SIANClassifier(K=1, reference="xgboost", detector="random").fit(X, ill)
    (table,) = Book(workbook_of(model.model_)).tables["treated"]
    ends = table.set_index("treated")[["odds ratio low", "odds ratio high"]].astype(float)
    assert ends.loc["no"].tolist() == [1, 1]
    woolf = 1.96 * np.sqrt(sum(1 / count for count in counts))
    assert np.ptp(np.log(ends.loc["yes"].to_numpy())) / 2 == pytest.approx(woolf, rel=0.2)
