"""What a model's page says in words, set against the model and the data."""

import re

import numpy as np
import pandas as pd
import pytest
from reader import PHONE, numbers, share_in
from sklearn import config_context
from sklearn.metrics import confusion_matrix
from stated import ADDS, SPLINE, points_of, rows_at, rows_with, run, said, shares_of, shown

from helpers import light, mixed_table, planted_pair
from sian_plug import SIANRegressor, load

pytestmark = pytest.mark.slow


def ends_in(text):
    """The places and the values of "lowest at … (…), and highest at … (…)"."""
    found = re.findall(r"est at (.*?) \(([−+×\d][^()]*)\)", text)
    return [
        (dict(part.split(" = ") for part in place.split(", ")), numbers(value)[0])
        for place, value in found
    ]


@pytest.fixture
def page_of(tmp_path, opened):
    def page(model, *width):
        model.report(tmp_path / "m.html")
        return opened(tmp_path / "m.html", *width)

    return page


def test_every_stated_extreme_is_the_models_value_and_that_of_the_plot(page_of):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"hum": rng.beta(4, 2, 4000).round(2), "temp": rng.normal(15, 6, 4000)})
    X["sky"], X["noise"] = rng.choice(["clear", "rain", "fog"], 4000), rng.random(4000)
    dip = -40 * np.exp(-(((X.hum - 0.89) / 0.03) ** 2))
    y = dip + X.temp * (1 + (X.sky == "rain") + X.hum) + rng.normal(0, 3, 4000)
    reader = page_of(model := SIANRegressor(**light("spline", K=2)).fit(X, y))
    drivers = {
        row.locator("a").inner_text(): row.locator("td").last.inner_text()
        for row in reader.page.locator(".drivers tr:has(a)").all()
    }
    for label in ("hum", "temp", "sky", "temp × sky", "hum × temp"):
        card = reader.card(label)
        places, values = zip(*ends_in(card.locator(".extremes").last.inner_text()), strict=True)
        assert values == shown(model.contributions(rows_with(X, places))[label])
        if label in drivers:
            assert ends_in(drivers[label]) == list(zip(places, values, strict=True))
            readings = reader.walk(reader.plot(card, ADDS))
            assert [each["adds"] for each in readings if each.place in places] in (
                list(values),
                list(values[::-1]),
            )
    lowest, _ = ends_in(reader.card("hum").locator(".extremes").last.inner_text())
    curve = reader.walk(reader.plot(reader.card("hum"), ADDS))
    assert lowest[1] == said(curve, "adds")[len(curve) // 2 :].min()
    assert float(lowest[0]["hum"]) == pytest.approx(0.89, abs=0.011)

    assert next(iter(drivers)) == "temp" and "mostly raises" in drivers["temp"]
    assert "is real" in reader.card("temp").inner_text()
    nothing = reader.card("noise").inner_text()
    assert "may be chance" in nothing and "this term is lowest" not in nothing
    assert drivers["noise"] == "It has no clear effect of its own."


def test_features_that_cancel_have_one_share_and_a_map_of_their_sum(page_of):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"lon": rng.normal(size=3000), "rooms": rng.normal(size=3000)})
    X["lat"] = -X.lon + rng.normal(0, 0.4, 3000)
    y = 3 * (X.lon + X.lat) + X.rooms + rng.normal(0, 0.3, 3000)
    reader = page_of(model := SIANRegressor(**light("spline", K=1)).fit(X, y))
    parts = model.contributions(X)
    assert model.importances_.max() > 3
    shares, card = shares_of(parts), reader.card("lon + lat")
    together = share_in(card.locator("[data-share]").inner_text())
    assert together == pytest.approx(shares.lon + shares.lat, abs=1e-3)
    drivers = reader.page.locator(".drivers tr:has(a)")
    assert drivers.locator("a").all_inner_texts() == ["lon + lat", "rooms"]
    stated = [share_in(each) for each in drivers.locator("td.right").all_inner_texts()]
    assert stated == pytest.approx([together, 1 - together], abs=1.1e-3)

    cells = reader.walk(reader.plot(card, "together"))[::37]
    expected = model.contributions(points_of(X, cells))
    assert said(cells, "adds") == shown(expected.lon + expected.lat)
    assert reader.card("lat").locator("[data-share]").inner_text().startswith("part of")


@pytest.mark.parametrize(("filler", "share"), [(0, 0.9), (np.nan, 0.6)])
def test_a_feature_that_is_mostly_zero_or_missing_has_its_direction_and_its_means(filler, share):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"gain": np.where(rng.random(900) < share, filler, rng.uniform(1, 10, 900))})
    model = SIANRegressor(**light("spline")).fit(X, X.gain.fillna(5) + rng.normal(0, 0.3, 900))
    assert re.search(r"Lowest at gain = [01].*, and highest at gain = (9|10)", model._repr_html_())
    (means,) = model.model_.means.values()
    assert means.rows.sum() == len(X)


def test_a_flat_curve_beside_a_missing_value_is_given_no_direction():
    for rng in map(np.random.default_rng, range(4)):
        X = pd.DataFrame({"m": np.where(rng.random(600) < 0.3, np.nan, rng.normal(size=600))})
        model = SIANRegressor(**light("spline")).fit(X, 2 * X.m.isna() + rng.normal(0, 0.3, 600))
        assert "highest at m = (missing)" in (html := model._repr_html_())
        assert "More of it" not in html


def test_a_feature_with_a_correlated_one_is_not_called_chance(page_of):
    rng = np.random.default_rng(0)
    heat = rng.normal(size=400)
    X = pd.DataFrame({name: heat + rng.normal(0, 0.03, 400) for name in ("temp", "felt")})
    reader = page_of(SIANRegressor(**light("spline", K=1)).fit(X, heat + rng.normal(size=400)))
    assert "can't be told from that of felt" in reader.text(".drivers")
    assert "add anything to the others, such as felt" in reader.card("temp").inner_text()


def test_a_class_has_its_own_scores_and_is_favoured_only_where_it_occurs(tmp_path, opened):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(30, size=(4000, 2)), columns=["a", "b"])
    # The middle classes' logits run on to the ends, where they never occur.
    codes = np.digitize(table.a + table.b / 6 + rng.normal(0, 1.5, 4000), [6, 12, 14, 22, 27])
    table["y"] = np.array(list("uvwxyz"))[codes]
    train, test = table[:3000], table[3000:]
    model, path, _ = run(tmp_path, train, test, f"--target y {SPLINE} --K 1")
    reader, counts = opened(path, PHONE), confusion_matrix(test.y, model.predict(test))
    places = 0
    for k, name in enumerate("uvwxyz"):
        reader.choose(reader.page.locator("#class"), name)
        recall, mistaken, *_, precision = numbers(text := reader.text(".drivers:visible .scores"))
        own = counts[k] / counts[k].sum()
        assert [recall, precision] == pytest.approx(
            [own[k], counts[k, k] / counts[:, k].sum()], abs=6e-4
        )
        own[k] = 0
        assert f"{mistaken:.1%} as {'uvwxyz'[own.argmax()]}" in text
        assert mistaken == pytest.approx(own.max(), abs=6e-4)
        pattern = r"Favoured most at (\w) = (.*?), where this class makes up (\S+) \((\S+) rows"
        for feature, value, share, count in re.findall(pattern, reader.text(".drivers:visible")):
            rows, places = rows_at(train, {feature: value}), places + 1
            assert numbers(f"{share} {count}") == shown([np.mean(rows.y == name), len(rows)])
            assert np.mean(rows.y == name) > np.mean(train.y == name)
    assert places >= 6

    # A link shows the same class and the same terms.
    reader.choose(reader.page.locator("#feature"), "b")
    assert reader.page.url.endswith("?class=z&feature=b")
    reader.page.reload()
    reader.page.wait_for_selector(".drivers:visible h3:has-text('class z')")
    assert reader.page.locator(".term:visible .name").all_inner_texts() == ["b"]
    reader.choose(reader.page.locator("#feature"), "(any)")
    reader.draw_all()


def test_the_notes_of_a_fit_reach_the_page_but_no_value_of_a_row_does(tmp_path, opened):
    X, y = planted_pair()
    codes = X.assign(y=np.digitize(y, [-1, 0, 1]) + 1)
    _, path, _ = run(tmp_path, codes[:600], codes[600:], f"--target y {SPLINE} --K 1")
    assert "--task classification" in opened(path).text(".notes")

    wild = X.assign(y=y.mask(X.index == 5, 12345.678))
    model, path, _ = run(tmp_path, wild[:600], wild[600:], f"--target y {SPLINE} --K 1")
    assert "extreme values of 'y'" in opened(path).text(".notes")
    assert not re.search(r"12345|row \d|\.csv", " ".join(model.model_.history.notes))


def test_a_model_keeps_no_odd_cell_in_its_notes(tmp_path):
    X, y = planted_pair()
    table = X.assign(y=y, ward=np.where(X.index == 700, "Secret ward", np.where(X.d > 0, "u", "v")))
    table.loc[[3, 4], "ward"] = "Secret wing", "SECRET WING"
    model, *_ = run(tmp_path, table[:600], table[600:], f"--target y {SPLINE} --K 1")
    notes = [each for each in model.model_.history.notes if "ward" in each]
    assert len(notes) == 2 and not re.search(r"(?i)secret|row \d", " ".join(notes))


def test_a_notebook_shows_the_summary_of_a_fitted_model(tmp_path):
    X, y = mixed_table()
    model = SIANRegressor(**light("spline"))
    assert "What drives" not in model._repr_html_()
    model.fit(X.rename(columns={"size": "<b>size"}), y).save(tmp_path / "m.sian")
    html = model._repr_mimebundle_()["text/html"]
    assert html == model._repr_html_() == load(tmp_path / "m.sian")._repr_html_()
    assert "What drives" in html and "&lt;b&gt;size × colour" in html and "<script" not in html
    with config_context(display="text"):
        assert list(model._repr_mimebundle_()) == ["text/plain"]
