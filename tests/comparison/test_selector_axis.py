"""The selector as a part of a method's name, and results from before it was one."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from rig import PAIR
from sian_plug.api.results import Results
from sian_plug.comparison.results import FORMAT_VERSION

RESULTS = Path(__file__).with_name("results")


def test_selectors_share_a_search_and_are_named_in_every_table(rig):
    grid = "--detector sizes --backend products --selector loss,rank --set rank.terms=0"
    record = rig.compare(f"{PAIR} {grid} --baseline rival --out out")
    assert rig.work() == {"reference": 2, "search": 2, "products": 4, "baseline": 2}
    names = [cell["selector"] for cell in record["cells"]]
    assert names == ["loss", "loss", "rank", "rank", None, None]
    assert [cell["metrics"]["r2"] > 0.9 for cell in record["cells"]] == [n != "rank" for n in names]
    assert pd.read_csv(rig.folder / "out/cells.csv").selector[:4].tolist() == names[:4]
    assert "sizes + products, rank" in (rig.folder / "out/results.md").read_text()

    stored = json.loads((RESULTS / f"version{FORMAT_VERSION}.json").read_text())
    assert stored.keys() == record.keys()
    assert stored["cells"][0].keys() == record["cells"][0].keys()


def test_a_cell_scores_its_training_rows_too(rig):
    """A forest of deep trees learns its rows by heart, and least squares on four terms can't."""
    grid = "--detector sizes --backend products --selector rank --set rank.terms=1"
    grid += " --baseline random-forest"
    record = rig.compare(f"{PAIR} {grid} --set random-forest.trees=20 --out out")
    summary = pd.read_csv(rig.folder / "out/summary.csv")
    products, forest = summary["train_metrics.mse.mean"] / summary["metrics.mse.mean"]
    assert 0.7 < products < 1.1 and forest < 0.5
    assert record["cells"][0]["train_metrics"]["mse"] == pytest.approx(0.1**2, rel=0.3)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_the_results_of_every_version_open(version, tmp_path):
    stored = shutil.copy(RESULTS / f"version{version}.json", tmp_path / "results.json")
    (cell,) = json.loads(stored.read_text())["cells"]
    results = Results.load(tmp_path)
    assert results.record["cells"][0].items() >= cell.items()
    assert results.summary["metrics.mse.mean"].tolist() == [cell["metrics"]["mse"]]
    results.save(tmp_path)
    tables = (tmp_path / "results.md").read_text()
    assert "archipelago + trees" in tables and ("selector rank" in tables) == (version > 1)
