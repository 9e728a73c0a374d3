"""The HTML pages, opened in headless Chromium."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

from commands import QUICK
from helpers import AWKWARD, awkward_model, awkward_table, light, mixed_table
from rig import TABLE
from sian_plug import SIANClassifier, SIANRegressor, load
from sian_plug.cli import app

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
LAPTOP, PHONE = 1280, 375


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("there is no chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def opened(browser):
    """Opens a page, which must give no message, ask for nothing else, and fit the window."""
    context, events = browser.new_context(offline=True), []

    def open_page(path, width=LAPTOP):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, events.append)
        page.on("request", lambda each: each.url == path.as_uri() or events.append(each.url))
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("script").count() == 0
        return page

    yield open_page
    context.close()
    assert events == []


def sian_plug(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def assert_all_drawn(page, model):
    cards = page.locator(".term").all()
    assert [card.locator(".name").inner_text() for card in cards] == [
        " × ".join(t) for t in model.terms_
    ]
    for card, term in zip(cards, model.terms_, strict=True):
        for _ in range(1 + (len(term) > 1)):
            plot = card.locator("svg:visible")
            assert plot.bounding_box()["width"] > 300
            assert plot.locator("[clip-path], image").count() > 0
            assert all(name in plot.text_content() for name in term)
            if len(term) > 1:
                before = plot.inner_html()
                card.locator("label").click()
                assert plot.inner_html() != before


@pytest.mark.slow
def test_run_and_report_write_the_same_page_with_users_text_as_typed(tmp_path, opened):
    X, y = awkward_table()
    data, saved, first, second = (
        tmp_path / name for name in ("t.csv", "m.sian", "a.html", "b.html")
    )
    X.join(y).to_csv(data, index=False)
    options = *QUICK.split(), "--K", 3, "--save", saved, "--report", first
    printed = sian_plug("run", "--data", data, "--target", y.name, *options).stdout
    assert all(name in printed for name in AWKWARD)
    data.unlink()
    sian_plug("report", saved, "--out", second)
    assert first.read_text() == second.read_text()

    model = load(saved)
    assert max(map(len, model.terms_)) == 3
    for width in (LAPTOP, PHONE):
        page = opened(second, width)
        assert_all_drawn(page, model)
    assert page.title() == page.inner_text("h1") == "A model of <b>$y$"
    assert set(page.locator("svg text").all_text_contents()) >= {*AWKWARD, "</svg>", "_a&b"}
    quality = page.locator("section").first.inner_text()
    for scores in (model.model_.history.metrics[name] for name in ("model", "reference")):
        assert f"{scores['r2']:.1%}" in quality
    assert "Measured on test rows" in quality


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3])
def test_an_estimators_page_says_that_it_had_no_test_rows(classes, tmp_path, opened):
    X, y = mixed_table()
    model = SIANClassifier(**light()).fit(X, pd.qcut(y, classes, False))
    model.report(tmp_path / "a.html")
    page = opened(tmp_path / "a.html")
    assert_all_drawn(page, model)
    assert "AUROC" in page.inner_text("#quality")
    assert "no test rows" in page.inner_text("#quality")


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["mlp", "node", "trees"])
def test_models_of_the_first_release_get_a_page(backend, tmp_path, opened):
    stored = Path(__file__).parents[1] / "data" / f"format1-{backend}.sian"
    sian_plug("report", stored, "--out", tmp_path / "a.html")
    assert_all_drawn(opened(tmp_path / "a.html"), load(stored))


@pytest.mark.slow
def test_a_term_of_four_features_is_listed_and_its_subsets_are_drawn(tmp_path, opened):
    X = pd.DataFrame(np.random.default_rng(0).choice([-1, 1], (1500, 4)), columns=list("abcd"))
    model = SIANRegressor(**light(K=4)).fit(X, X.prod(axis=1))
    model.report(tmp_path / "a.html")
    page = opened(tmp_path / "a.html")
    assert "up to three features" in page.locator(".term").first.inner_text()
    assert page.locator(".term svg:visible").count() == 14


@pytest.mark.slow
def test_the_page_of_a_comparison(rig, opened):
    rig.table.to_csv(rig.folder / "<i>$a$.csv", index=False)
    methods = "--detector sizes,raises,random --backend products --baseline rival"
    rig.compare(f"{TABLE} --data '<i>$a$.csv,f1' --set f1.rows=400 {methods} --out out", status=1)
    for width in (LAPTOP, PHONE):
        page = opened(rig.folder / "out" / "results.html", width)
    assert page.locator("h2").all_inner_texts() == ["<i>$a$.csv", "f1", "Overall"]
    *plots, ranks = page.locator("svg").all_text_contents()
    assert "Mean rank on 2 tables" in ranks
    assert [("against terms" in each, "against seconds" in each) for each in plots] == [
        (1, 0),
        (0, 1),
    ] * 2
    assert all("sizes + products" in each and "rival" in each for each in plots)
    assert all(
        words in page.inner_text("main") for words in ("recovery of the true pairs", "Singular")
    )


def test_a_report_replaces_no_input(tmp_path):
    saved, data = tmp_path / "m.sian", tmp_path / "t.csv"
    awkward_model()[0].save(saved)
    data.write_text("a,y\n")
    assert "overwrite an input" in sian_plug("report", saved, "--out", saved, status=2).stderr
    run = "run", "--data", data, "--target", "y", "--report"
    assert "overwrite an input" in sian_plug(*run, data, status=2).stderr
    assert "the same file" in sian_plug(*run, saved, "--save", saved, status=2).stderr
    assert (
        "not a sian-plug model"
        in sian_plug("report", data, "--out", tmp_path / "a", status=2).stderr
    )


@pytest.mark.parametrize("classes", [None, 2, 3])
def test_predict_writes_the_contributions_that_sum_to_the_link(classes, tmp_path):
    X, y = mixed_table()
    X = X.rename(columns={"age": "intercept", "member": "prediction"})
    estimator = SIANClassifier if classes else SIANRegressor
    model = estimator(**light()).fit(X, pd.qcut(y, classes, False) if classes else y)
    model.save(tmp_path / "m.sian")
    X.to_csv(tmp_path / "t.csv", index=False)
    files = tmp_path / "m.sian", "--data", tmp_path / "t.csv", "--out", tmp_path / "p.csv"
    sian_plug("predict", *files, "--contributions")

    written, parts = pd.read_csv(tmp_path / "p.csv"), model.contributions(X)
    assert written["prediction"].to_numpy() == pytest.approx(model.predict(X))
    assert written.iloc[:, -parts.shape[1] :].to_numpy() == pytest.approx(parts.to_numpy())
    link = model.decision_function(X) if classes else model.predict(X)
    if classes == 3:
        assert "size × colour: 2" in written
        assert written.filter(like=": 2").sum(axis=1).to_numpy() == pytest.approx(link[:, 2])
    else:
        assert {"size × colour", "intercept (term)", "prediction (term)"} <= set(written)
        assert written.loc[:, "intercept":].sum(axis=1).to_numpy() == pytest.approx(link)
