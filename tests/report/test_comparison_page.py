"""A comparison's page in Chromium, and its conclusions."""

from pathlib import Path

import numpy as np
import pytest
from reader import LAPTOP, PHONE, numbers, tops

from rig import PAIR, TABLE, stored_form
from sian_plug import Measure, Results
from sian_plug.comparison.labels import Labels
from sian_plug.comparison.results import from_json
from sian_plug.plots.sweep_charts import Curve, Sweep
from sian_plug.report.comparison.conclusions import (
    contests,
    overall_conclusion,
    settled,
    table_conclusions,
    trend,
    winners_sheet,
)

STORED = Path(__file__).parents[1] / "comparison" / "results"
BEST = np.array([1.0, 1.2, 0.8, 1.1, 0.9])
WOBBLE = np.array([1, -1, 1, -1, 0.2])


def results(errors):
    """A record from {table: {baseline: the MSE of each fold, or None if it failed}}."""
    cells = [
        {"dataset": table, "baseline": name, "sweep": {}, "repeat": 0, "fold": fold}
        | {"status": "ok" if mse else "failed", "reason": "", "metrics": mse and {"mse": mse}}
        | {"seconds": {"total": len(name)}}
        for table, methods in errors.items()
        for name, folds in methods.items()
        for fold, mse in enumerate(folds)
    ]
    return from_json(stored_form(cells))


def every_contest(record):
    return [each for table in record.datasets for each in contests(record, table, Labels(record))]


def conclusion(**methods):
    record = results({"t": methods})
    return " ".join(table_conclusions(record.summary, every_contest(record)))


def test_a_clear_winner_is_named_with_its_lead():
    text = conclusion(slower=BEST, far=1.5 * BEST + WOBBLE / 100, none=[None] * 5)
    assert text.startswith("At predicting, slower is best. Its MSE is 1. Next is far, with 1.5")
    assert "which is 50% higher. A test shows slower to be better than far." in text
    assert "The quickest is far, with 3 s a fold against up to 6 s." in text
    assert text.endswith("There is no result for none.") and "settle" not in text


def test_a_lead_within_the_noise_makes_no_winner():
    text = conclusion(a=BEST, noisy=BEST + 0.1 + WOBBLE / 3, close=BEST + WOBBLE / 1000)
    assert "a scores best, but is no clear winner" in text
    assert "shows close to be within 5% of the best" in text
    assert "These folds can't settle whether a is better than noisy." in text
    assert "is no clear winner" in conclusion(a=BEST, close=BEST + WOBBLE / 1000)


def test_one_fold_settles_nothing_and_equal_scores_share_the_lead():
    assert "One fold can't settle whether a is better than b" in conclusion(a=[1.0], b=[9.0])
    assert "a and b share the best score" in conclusion(a=BEST, b=BEST, c=2 * BEST + WOBBLE / 99)
    assert "a has no rival" in conclusion(a=BEST)


def test_the_ranks_settle_a_difference_only_on_enough_tables():
    def tables(count):
        return results(
            {
                f"t{k}": {"a": BEST, "mixed": BEST * (1.1 if k % 3 else 0.8), "bad": BEST * (3 + k)}
                for k in range(count)
            }
        )

    few, many = overall_conclusion(tables(3)), overall_conclusion(tables(9))
    assert "the best mean rank is that of a: 1.33 among 3 methods" in few
    assert "settles nothing" in few and "A test shows" not in few
    assert "shows a to be better than bad." in many
    assert "can't settle whether it is better than mixed" in many
    assert [row[2] for row in winners_sheet(every_contest(tables(3))).rows] == ["mixed", "a", "a"]


def test_the_verdict_gathers_the_tables_on_which_a_difference_is_shown():
    clear, unclear = {"a": BEST, "b": 2 * BEST + WOBBLE / 99}, {"a": BEST, "b": BEST + WOBBLE / 3}
    record = results({"s": clear, "t": unclear, "u": clear})
    assert settled(every_contest(record)) == ["At predicting, a is better than b, on s and u."]
    assert settled(every_contest(results({"t": unclear}))) == []


def test_a_trend_is_called_one_only_beyond_the_errors():
    curves = [
        Curve("a", [10, 100], [3, 1], [0.1, 0.1]),
        Curve("b", [100, 10], [1.9, 2], [0.1, 0.1]),
        Curve("flat", [], [5], [0.1]),
    ]
    assert trend(Sweep("t", Measure("mse", "lower", "MSE"), "rows", curves)) == (
        "On t, as rows goes from 10 to 100, MSE falls for a (3 to 1). It stays within its errors "
        "for b (2 to 1.9). The lead passes from b to a."
    )
    alone = Sweep("t", Measure("mse", "lower"), "rows", [Curve("a", [10, 100], [3, 1], [0, 0])])
    assert "no errors to judge" in trend(alone) and "falls" not in trend(alone)


@pytest.mark.slow
def test_the_page_of_one_table_explains_its_measures_and_times_and_gives_its_command(rig, opened):
    methods = "--detector archipelago,raises,random --backend products --truth b:c"
    record = rig.compare(f"{PAIR} {methods} --out out", status=1)
    reader = opened(rig.folder / "out" / "results.html", PHONE)
    reader.draw_all()
    page, verdict = reader.page, reader.text("#conclusion")
    assert "on pair.csv" in verdict and "no result for raises" in verdict
    assert "AUROC is the chance" in verdict and "Average precision (AP) is" in verdict
    assert "with the fit of any reference" in verdict
    assert "without the fit of a reference" in reader.text("#method")
    for link in page.locator("nav a").all():
        assert page.locator(link.get_attribute("href")).count() == 1

    # A wide table scrolls under its row names.
    wide = page.locator(".scroll:has(table)", has_text="P@k").first
    assert wide.evaluate("(each) => (each.scrollLeft = 999) && each.scrollLeft") > 0
    assert wide.locator("td").first.bounding_box()["x"] == wide.bounding_box()["x"]

    page.locator("#copy").click()
    assert page.evaluate("getSelection().toString()").strip() == record["command"]


@pytest.mark.slow
def test_the_page_of_several_tables_opens_with_the_conclusion(rig, opened):
    rig.table.to_csv(rig.folder / "<i>$a$.csv", index=False)
    methods = "--detector sizes,raises,random --backend products --baseline rival"
    tables = "--data '<i>$a$.csv,f1' --sweep f1.rows=300,600"
    record = rig.compare(f"{TABLE} {tables} {methods} --out out", status=1)
    for width in (PHONE, LAPTOP):
        reader = opened(rig.folder / "out" / "results.html", width)
        reader.draw_all()
    page, names = reader.page, [each["table"] for each in record["datasets"]]
    assert page.locator("main > section").first.get_attribute("id") == "conclusion"
    assert f"best mean rank is that of {record['ranks'][0]['method']}" in reader.text(".lead")
    assert page.locator(".table h2").all_inner_texts() == names and names[0] == "<i>$a$.csv"
    assert all(words in reader.text() for words in ("table × method", "Singular"))

    for section, name in zip(page.locator(".table").all(), names, strict=True):
        rows = [row for row in record["summary"] if row["table"] == name and row["metrics"]]
        scores = {row["method"]: row["metrics"]["mse"] for row in rows}
        best_first = sorted(scores, key=lambda method: scores[method]["mean"])
        assert f"At predicting, {best_first[0]}" in section.inner_text()
        plot = reader.plot(section, "Predicting")
        points = reader.walk(plot, in_rows=True)
        assert [point.lines[0] for point in points] == best_first
        for point in points:
            (mean, error), score = point["MSE"], scores[point.lines[0]]
            assert mean == pytest.approx(score["mean"], rel=1e-3)
            assert error == pytest.approx(score["error"], rel=0.05)  # it has two digits
        assert np.diff(tops(plot.locator(".mark-symbol.role-mark path"))).min() > 12  # none hides

    sweep = reader.walk(reader.plot(page.locator("#overall"), "pair AUROC against f1.rows"))
    shown = {point.lines[0]: numbers(point.lines[1])[0] for point in sweep}
    expected = {
        f"sizes, f1.rows = {row['sweep']['f1.rows']}": row["recovery"]["2"]["auroc"]["mean"]
        for row in record["summary"]
        if row["detector"] == "sizes" and row["sweep"]
    }
    assert len(expected) == 2
    assert "as f1.rows goes from 300 to 600" in reader.text("#trends")
    assert {label: shown[label] for label in expected} == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(STORED.glob("*.json")), ids=lambda path: path.stem)
def test_the_results_of_every_version_get_a_page(path, tmp_path, opened):
    Results.load(path).save(tmp_path / "out")
    reader = opened(tmp_path / "out" / "results.html")
    assert "At ranking the true pairs, archipelago" in reader.text("#conclusion")
    assert reader.draw_all().count()
