"""The section "Why this prediction?" in Chromium, set against `predict` and its kin."""

import numpy as np
import pandas as pd
import pytest
from reader import PHONE, numbers
from stated import shown

from helpers import light, mixed_table
from sian_plug import SIANClassifier, SIANRegressor, SIANSurvival

pytestmark = pytest.mark.slow


class Explainer:
    def __init__(self, reader):
        self.reader, self.section = reader, reader.page.locator("#why")

    def part(self, name):
        return self.section.locator(f"[name={name}]")

    def controls(self):
        labels = self.section.locator("label:has([name^=feature-])").all()
        return {each.locator("bdi").inner_text(): each.locator("[name]") for each in labels}

    def set(self, row):
        for name, control in self.controls().items():
            if control.locator("option").count():
                control.select_option(label="(missing)" if pd.isna(row[name]) else str(row[name]))
            else:
                control.fill("" if pd.isna(row[name]) else repr(float(row[name])))

    def row(self, like):
        """The row that the controls hold, with the types of a table."""

        def value(control, column):
            if control.locator("option").count():
                return {str(each): each for each in column}[
                    control.locator(":checked").inner_text()
                ]
            return float(control.input_value())

        return pd.DataFrame({k: [value(each, like[k])] for k, each in self.controls().items()})[
            list(like)
        ]

    def number(self, name):
        (found,) = numbers(self.part(name).inner_text())
        return found

    def lines(self, name):
        rows = self.part(name).locator("tbody tr").all()
        cells = [each.locator("bdi").all_inner_texts() for each in rows]
        return {name: [numbers(each)[0] for each in figures] for name, *figures in cells}


@pytest.fixture
def explainer(tmp_path, opened):
    def of(model, *width):
        model.report(tmp_path / "m.html")
        return Explainer(opened(tmp_path / "m.html", *width))

    return of


@pytest.fixture(scope="module")
def mixed():
    X, y = mixed_table()
    y = y + np.random.default_rng(0).normal(0, 0.3, len(y))
    forced = [("size", "colour"), ("size", "age", "member")]
    return SIANRegressor(**light("spline", include=forced)).fit(X, y), X


def test_the_page_starts_from_the_medians_and_agrees_with_predict(mixed, explainer):
    model, X = mixed
    page = explainer(model)
    typical = page.row(X)
    assert typical.colour.item() == X.colour.mode().item()
    for name in ("size", "age"):
        assert typical[name].item() == pytest.approx(X[name].median(), abs=X[name].std() / 30)

    rows = pd.concat([typical, X[:6], X[X.age.isna()][:2], X[:1].assign(size=99.0)])
    limits = model.predict_interval(rows, 0.9).to_numpy()
    for (_, row), predicted, ends in zip(rows.iterrows(), model.predict(rows), limits, strict=True):
        page.set(row)
        assert page.number("prediction") == pytest.approx(predicted, rel=1e-3, abs=1e-4)
        assert [page.number("low"), page.number("high")] == shown(ends)
    assert page.section.locator("input:out-of-range").count() == 1
    page.part("reset").click()
    pd.testing.assert_frame_equal(page.row(X), typical)


def test_the_waterfall_has_the_rows_contributions_with_the_largest_first(mixed, explainer):
    model, X = mixed
    page, row = explainer(model), X.dropna()[:1]
    page.set(row.iloc[0])
    parts = model.contributions(row).iloc[0].sort_values(key=abs, ascending=False)
    steps = page.lines("waterfall")
    assert [size for (size,) in steps.values()] == shown(parts[: len(steps)])
    named = [[part.split(" = ")[0] for part in name.split(", ")] for name in steps]
    assert [" × ".join(each) for each in named[:4]] == list(parts.index[:4])
    assert page.number("start") == pytest.approx(model.intercept_, rel=1e-3)


def test_a_change_is_shown_for_each_subgroup_that_it_differs_in(mixed, explainer):
    model, X = mixed
    page = explainer(model)
    page.part("changed").select_option(label="size")
    offered = page.part("by").locator("option").all_inner_texts()
    assert set(offered[:-1]) == {"colour", "age", "member"}
    page.part("by").select_option(label="colour")
    page.part("from").fill("-0.5")
    page.part("to").fill("0.75")
    lines = page.lines("subgroups")
    assert len(lines) == 3
    for name, figures in lines.items():
        row = page.row(X).assign(colour=name.removeprefix("colour = "))
        before, after = (model.predict(row.assign(size=each))[0] for each in (-0.5, 0.75))
        assert figures == shown([before, after, after - before])


def test_another_backend_gets_a_few_typical_rows_explained(explainer):
    X, y = mixed_table()
    page = explainer(model := SIANRegressor(**light("trees")).fit(X, y))
    assert all(each.is_disabled() for each in page.controls().values())
    predictions = set()
    for index in range(page.part("example").locator("option").count()):
        page.part("example").select_option(index=index)
        predictions.add(said := page.number("prediction"))
        assert said == pytest.approx(model.predict(page.row(X))[0], rel=1e-3)
    assert len(predictions) >= 3


@pytest.mark.parametrize("count", [2, 6])
def test_a_class_gets_its_probability_and_a_change_its_odds_ratio(count, explainer):
    X, y = mixed_table()
    y = pd.qcut(y + np.random.default_rng(0).normal(size=len(y)), count, list("uvwxyz"[:count]))
    page = explainer(model := SIANClassifier(**light("spline", K=2)).fit(X, y.astype(str)))
    if count > 2:
        page.reader.choose(page.reader.page.locator("#class"), "v")
    page.set((row := X[3:4]).iloc[0])
    assert [page.number("prediction")] == shown(model.predict_proba(row)[:, 1])
    page.part("changed").select_option(label="size")
    page.part("by").select_option(label="(only this row)")
    ends = [float(page.part(each).input_value()) for each in ("from", "to")]
    before, after = (model.predict_proba(row.assign(size=each))[0, 1] for each in ends)
    ((*chances, ratio),) = page.lines("subgroups").values()
    assert chances == shown([before, after])
    assert [ratio] == shown([after / (1 - after) * (1 - before) / before])


def test_counts_follow_their_exposure_and_a_cap_and_a_merge_take_raw_values(explainer):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(18, 90, 3000), "zone": rng.choice(list("abc"), 3000)})
    X["years"] = rng.uniform(0.5, 3, 3000)
    y = rng.poisson(X.years * np.exp(X.age / 40 + (X.zone == "a")))
    limits = {"cap": {"age": (20, 70)}, "merge": {"zone": [["b", "c"]]}}
    model = SIANRegressor(**light("spline", objective="poisson", **limits))
    page = explainer(model.fit(X, y, exposure="years"))
    page.controls()["age"].fill("85")
    page.controls()["zone"].select_option(index=1)
    page.part("exposure").fill("2.5")
    row = pd.DataFrame({"age": [85], "zone": "c", "years": 2.5})
    assert [page.number("prediction")] == shown(model.predict(row))
    assert [page.number("low"), page.number("high")] == shown(model.predict_interval(row).iloc[0])
    ratios = [ratio for (ratio,) in page.lines("waterfall").values()]
    assert page.number("start") * np.prod(ratios) * 2.5 == shown(model.predict(row)[0])


def test_a_date_is_set_by_its_parts(explainer):
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=360)})
    y = 5 * (X.day.dt.day_of_week == 5) + X.day.dt.month + np.random.default_rng(0).normal(size=360)
    page = explainer(model := SIANRegressor(**light("spline", K=1, independent=True)).fit(X, y))
    page.set({"day.month": "Mar", "day.day": 9, "day.weekday": "Sat"})
    row = pd.DataFrame({"day": [pd.Timestamp("2024-03-09")]})
    assert page.number("prediction") == pytest.approx(model.predict(row)[0], rel=1e-3)


def test_a_survival_page_gives_hazard_ratios_and_the_chances_of_no_event(explainer):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.normal(60, 10, 900), "arm": rng.choice(["new", "old"], 900)})
    ends = rng.exponential(1000 * np.exp((60 - X.age) / 20 + (X.arm == "new")))
    days = pd.Series(np.minimum(ends, 2000), name="days")
    model = SIANSurvival(**light("spline")).fit(X, days, event=ends < 2000)
    page = explainer(model, PHONE)
    page.set((row := X[:1]).iloc[0])
    assert [page.number("prediction")] == shown(np.exp(model.predict(row)))
    chances, times = np.reshape(numbers(page.reader.text("#why p:has([data-hazard])")), (-1, 2)).T
    assert len(times) > 1 and chances == shown(model.survival(row, times).iloc[0])
    assert "concordance" in page.reader.text("#trust")
    assert "hazard ratio" in page.reader.card("arm").text_content()
    page.reader.draw_all()
