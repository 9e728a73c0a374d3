"""Suites: a new method joins their stored results, and nothing else about them can change."""

import runpy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import pytest

from commands import record, refusal, sian_plug, start_fork_server
from sian_plug import Results, SianError, Suite, SuiteTable, compare, installed
from sian_plug.testing import check_plugin
from sian_plug_builtin import Challenge, Fast

ROOT = Path(__file__).parents[2]
TINY = Challenge(rows=200, features=4, terms=1, seed=7)
AP = "recovery.2.average_precision"
SUITES = ["quick-1", "detect-1", "select-1", "shapes-1"]


@dataclass(frozen=True)
class Tiny(Suite):
    """Two tables, and one that is shown apart."""

    name = "tiny-1"
    settings: ClassVar = {"backend": "none", "K": 2, "folds": 1, "repeats": 2}
    rows: int = 200

    def tables(self):
        return [
            SuiteTable("first", replace(TINY, rows=self.rows), "plain"),
            SuiteTable("second", replace(TINY, design=1), "plain"),
            SuiteTable("apart", replace(TINY, design=2), shown_by="recovery.2.auroc"),
        ]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The suite with the results of two detectors, and those results."""
    start_fork_server()
    folder = tmp_path_factory.mktemp("suite")
    first = compare(suite=Tiny(), detector=["fast", "random"], out=folder)
    own = {"results": folder / "results.json", "__doc__": Tiny.__doc__}
    return type("Tiny", (Tiny,), own), first


@pytest.mark.slow
def test_a_new_method_is_paired_with_the_stored_ones_as_if_all_had_run(stored, tmp_path):
    suite, _ = stored
    joined = compare(suite=suite(), detector="score-test", out=tmp_path)
    whole = compare(suite=Tiny(), detector=["fast", "random", "score-test"])
    columns = ["table", "method", f"{AP}.mean", f"{AP}.error", f"{AP}.mark"]
    assert joined.summary[columns].equals(whole.summary[columns])
    assert joined.ranks.equals(whole.ranks) and list(joined.matrix.index) == ["first", "second"]
    assert joined.cells.groupby("method").stored.all().tolist() == [True, True, False]
    assert "‡ was stored with the suite" in repr(joined)
    assert repr(Results.load(tmp_path)) == repr(joined)
    assert "These tables count in no rank" in (tmp_path / "results.md").read_text()
    check_plugin(suite())


@pytest.mark.slow
def test_other_options_make_another_method_and_the_same_ones_replace_the_stored(stored):
    suite, first = stored
    for given in ({"detector": Fast(bins=3)}, {"detector": "fast", "options": {"fast.bins": 3}}):
        assert {*compare(suite=suite(), **given).summary.method} == {
            "fast",
            "fast, bins=3",
            "random",
        }
    again = compare(suite=suite(), detector=Fast()).cells.query("method == 'fast'")
    assert not again.stored.any()
    assert again[AP].tolist() == first.cells.query("method == 'fast'")[AP].tolist()


@pytest.mark.slow
def test_stored_scores_are_never_set_beside_those_of_other_rows(stored):
    changed = stored[0](rows=201)
    with pytest.raises(SianError, match=r"not drawn as they were for its stored results: first\."):
        compare(suite=changed, detector="score-test")
    with pytest.raises(AssertionError, match="The table first differs"):
        check_plugin(changed)
    assert not compare(suite=changed, detector=["fast", "random"]).cells.stored.any()


@pytest.mark.parametrize(
    "option",
    ["--folds 2", "--repeats 9", "--seed 1", "--K 3", "--data f1", "--beam 5", "--backend spline"],
)
def test_a_suite_is_frozen(option):
    message = refusal(f"compare --suite quick-1 --detector fast {option}")
    assert f"is frozen, so it takes no {option.split()[0]}" in message


def test_a_suites_tables_take_no_options_and_a_wrong_name_gets_a_hint():
    for option in ("--set data.rows=100", "--sweep challenge.strength=1,2"):
        assert "can't be changed" in refusal(f"compare --suite quick-1 --detector fast {option}")
    assert "Did you mean 'quick-1'" in refusal("compare --suite quick")


@pytest.mark.parametrize(
    ("mistake", "hint"),
    [
        ({"shown": ("selection.fdrr",)}, "'selection.fdr'"),
        ({"ranked_by": "selektion.fdr"}, "'selection'"),
        ({"settings": {"repeets": 2}}, "'repeats'"),
    ],
)
def test_a_suites_own_mistake_is_named_before_any_work(mistake, hint):
    suite = type("Tiny", (Tiny,), {"__doc__": Tiny.__doc__, **mistake})()
    with pytest.raises(SianError, match=f"Did you mean {hint}"):
        compare(suite=suite, detector="fast")
    with pytest.raises(AssertionError, match=f"Did you mean {hint}"):
        check_plugin(suite)


def test_stored_results_ignore_no_option_in_silence(caplog):
    assert "Name a method" in refusal("compare --suite quick-1 --budget 100")
    assert compare(suite="quick-1", rank_by="recovery.average_precision").ranks.empty
    assert "No method is ranked" in caplog.text and f"Did you mean '{AP}'" in caplog.text


@pytest.mark.slow
def test_backends_that_are_given_the_true_terms_stay_rivals_beside_a_baseline():
    results = compare(TINY, detector="truth", backend="spline", baseline="lasso", folds=1)
    assert results.summary.contends.all() and len(results.ranks) == 2


@pytest.mark.slow
@pytest.mark.parametrize("name", SUITES)
def test_a_built_in_suite_still_draws_its_stored_tables(name, request, monkeypatch):
    if name != "quick-1":
        monkeypatch.setenv("SIAN_PLUG_DATA", str(request.getfixturevalue("public_tables")))
    assert {verdict.status for verdict in check_plugin(f"suite.{name}")} == {"passed"}


@pytest.mark.slow
def test_the_command_shows_a_board_and_repeats_a_stored_detector():
    board = sian_plug("compare --suite quick-1").stdout
    own = (
        n
        for (kind, n), e in installed().entries.items()
        if e.package == "sian-plug" and kind == "detector"
    )
    assert all(name in board for name in own if name != "truth")
    cells = compare(suite="quick-1").cells.query("method == 'fast'")
    again = record("compare --suite quick-1 --detector fast")
    scores = [c["recovery"]["2"]["average_precision"] for c in again["cells"] if not c["stored"]]
    assert scores == pytest.approx(cells[AP].tolist(), abs=0.02)
    assert again["command"] == "sian-plug compare --detector fast --device auto --suite quick-1"


@pytest.mark.parametrize("name", ["quick-1", "detect-1"])
def test_the_tables_of_detectors_are_not_saturated(name):
    scores = compare(suite=name).matrix
    assert scores.drop(columns="cross-check").mean().max() < 0.9
    assert (scores >= 0.99).mean(axis=1).max() <= 1 / 3


@pytest.mark.slow
def test_a_stored_board_can_be_saved_though_it_lacks_later_measures(tmp_path):
    compare(suite="quick-1", out=tmp_path)
    assert "At ranking the true pairs" in (tmp_path / "results.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_leaderboard_is_that_of_the_stored_results():
    script = runpy.run_path(str(ROOT / "scripts" / "leaderboard"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"]()
