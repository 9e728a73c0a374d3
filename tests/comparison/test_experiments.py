"""Detection alone, sweeps, repeats, budgets, and their figures."""

import shlex
from xml.etree import ElementTree

import pandas as pd
import pytest

from rig import PAIR
from sian_plug.api.results import Results

pytestmark = pytest.mark.slow

ALONE = "--backend none --reference quadratic --K 2 --folds 1"


def test_without_a_backend_nothing_is_fitted_but_a_reference_that_is_probed(rig):
    record = rig.compare(f"{PAIR} --detector sizes,fast --backend none --truth b:c")
    assert rig.work() == {"reference": 2, "search": 2}
    for cell in record["cells"]:
        assert cell["metrics"] is cell["terms"] is cell["selector"] is None
        assert cell["recovery"]["2"]["precision"] is cell["recovery"]["2"]["recall"] is None
    fast = record["cells"][-1]
    assert (fast["reference"], fast["calls"], fast["recovery"]["2"]["auroc"]) == (None, 0, 1)
    pairs = [each for each in fast["candidates"] if len(each["features"]) == 2]
    assert pairs[0]["features"] == ["b", "c"] and pairs[0]["strength"] > pairs[1]["strength"]


def test_a_sweep_multiplies_only_the_cells_that_it_reaches(rig):
    sweeps = "--sweep data.rows=200,300 --sweep archipelago.pairs=8,32"
    record = rig.compare(f"--data f5 {ALONE} --detector archipelago,random {sweeps} --out out")
    expected = [
        {"data.rows": rows, **pairs}
        for rows in (200, 300)
        for pairs in ({"archipelago.pairs": 8}, {"archipelago.pairs": 32}, {})
    ]
    assert [cell["sweep"] for cell in record["cells"]] == expected
    assert [each["rows"]["train"] for each in record["datasets"]] == [160, 240]
    assert rig.work() == {"reference": 2}
    cells = pd.read_csv(rig.folder / "out/cells.csv")
    assert cells["sweep.data.rows"].tolist() == [200] * 3 + [300] * 3
    assert cells.method[:3].tolist() == ["archipelago, pairs=8", "archipelago, pairs=32", "random"]

    alone = "--set data.rows=300 --set archipelago.pairs=32"
    (cell,) = rig.compare(f"--data f5 {ALONE} --detector archipelago {alone}")["cells"]
    assert cell["candidates"] == record["cells"][4]["candidates"]
    again = rig.compare(shlex.join(shlex.split(record["command"])[2:]))
    assert [each["recovery"] for each in again["cells"]] == [c["recovery"] for c in record["cells"]]

    (ax,) = Results(record).figures()["sweep-data.rows"].axes
    means = [row["recovery"]["2"]["auroc"]["mean"] for row in record["summary"]]
    assert [line.get_xydata().tolist() for line in ax.lines] == [
        [[200, few], [300, many]] for few, many in zip(means[:3], means[3:], strict=True)
    ]


def test_each_repeat_is_the_table_of_the_next_seed_and_a_file_has_one(rig):
    small = f"{ALONE} --detector random --set data.rows=100"
    record = rig.compare(f"--data f5,pair.csv --target y {small} --set f5.seed=4 --repeats 3")
    assert [cell["repeat"] for cell in record["cells"]] == [0, 1, 2, 0]
    assert "pair.csv is not a generated table" in rig.stderr
    (last,) = rig.compare(f"--data f5 {small} --set f5.seed=6 --seed 2")["cells"]
    found = [cell["candidates"] for cell in record["cells"][:3]]
    assert found[0] != found[1] != found[2] == last["candidates"]


def test_a_budget_holds_the_detectors_that_take_one_and_marks_the_others(rig):
    grid = "--detector archipelago,sizes --backend none --truth b:c --budget 500,2000"
    record = rig.compare(f"{PAIR} {grid}")
    low, high, free = record["summary"]
    assert [row["budget"] for row in record["summary"]] == [500, 2000, None]
    assert 250 < low["calls"] <= 500 < high["calls"] <= 2000
    assert free["method"] == "sizes"
    lines = repr(Results(record)).splitlines()
    assert [line.split()[0] for line in lines if "† " in line] == ["sizes", "†"]
    (ax,) = Results(record).figures()["calls"].axes
    assert ax.lines[0].get_xdata().tolist() == [low["calls"], high["calls"]]


def test_selectors_share_a_search_and_are_named_in_every_table(rig):
    grid = "--detector sizes --backend products --selector loss,rank --set rank.terms=0"
    record = rig.compare(f"{PAIR} {grid} --baseline rival --out out")
    assert rig.work() == {"reference": 2, "search": 2, "products": 4, "baseline": 2}
    names = [cell["selector"] for cell in record["cells"]]
    assert names == ["loss", "loss", "rank", "rank", None, None]
    assert [cell["metrics"]["r2"] > 0.9 for cell in record["cells"]] == [n != "rank" for n in names]
    assert pd.read_csv(rig.folder / "out/cells.csv").selector[:4].tolist() == names[:4]
    assert "sizes + products, rank" in (rig.folder / "out/results.md").read_text()


def test_a_cell_scores_its_training_rows_too(rig):
    """A forest of deep trees learns its rows by heart, and least squares on four terms can't."""
    grid = "--detector sizes --backend products --selector rank --set rank.terms=1"
    grid += " --baseline random-forest"
    record = rig.compare(f"{PAIR} {grid} --set random-forest.trees=20 --out out")
    summary = pd.read_csv(rig.folder / "out/summary.csv")
    products, forest = summary["train_metrics.mse.mean"] / summary["metrics.mse.mean"]
    assert 0.7 < products < 1.1 and forest < 0.5
    assert record["cells"][0]["train_metrics"]["mse"] == pytest.approx(0.1**2, rel=0.3)


def test_the_error_falls_with_a_good_detectors_first_term(rig):
    grid = "--detector fast,random --backend products --selector rank --sweep rank.terms=0,1,6"
    record = rig.compare(f"{PAIR} {grid} --baseline rival")
    (ax,) = Results(record).figures()["sweep-rank.terms"].axes
    fast, _, rival = (line.get_ydata() for line in ax.lines)
    assert ax.get_ylabel() == "MSE"
    assert fast[1] < fast[0] / 5
    assert list(rival) == 2 * [record["summary"][-1]["metrics"]["mse"]["mean"]]


def test_figures_replace_only_those_of_an_earlier_run(rig):
    out, grid = rig.folder / "out", f"{ALONE} --detector fast,random --out out"
    rig.compare(f"--data f5 {grid} --sweep data.rows=100,200")
    names = ("sweep-data.rows", "ranks")
    written = [f"figure-{name}.{form}" for name in names for form in ("pdf", "svg")]
    assert {path.name for path in out.glob("figure-*")} == set(written)
    assert (out / written[0]).read_bytes().startswith(b"%PDF")
    assert "1 table is too few" in "".join(ElementTree.parse(out / written[3]).getroot().itertext())

    rig.compare(f"--data f5 {grid} --set data.rows=100")
    assert not list(out.glob("figure-*"))
    (out / "figure-ranks.pdf").write_text("mine")
    rig.run(f"compare {PAIR} --backend none --out out", status=2)
    assert "figure-ranks.pdf was not written by `compare`" in rig.stderr
    assert (out / "figure-ranks.pdf").read_text() == "mine"
