"""The results of earlier versions still open, and those of this version have the stored keys."""

import json
import shutil
from pathlib import Path

import pytest

from rig import PAIR, stored_form
from sian_plug import Results, SianError
from sian_plug.comparison.migrations import FORMAT_VERSION

RESULTS = Path(__file__).with_name("results")


@pytest.mark.slow
def test_a_new_result_has_the_keys_of_the_last_stored_one(rig):
    record = rig.compare(f"{PAIR} --detector sizes --backend none")
    stored = json.loads((RESULTS / f"version{FORMAT_VERSION}.json").read_text())
    assert stored.keys() == record.keys()
    assert stored["cells"][0].keys() == record["cells"][0].keys()


@pytest.mark.slow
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


def test_the_stability_of_old_results_is_taken_within_each_draw():
    def cell(repeat, *pairs):
        terms = [{"features": list(pair), "importance": 1, "implied": False} for pair in pairs]
        place = {"dataset": "t", "detector": "d", "sweep": {}, "repeat": repeat}
        return place | {"metrics": None, "terms": terms}

    cells = [cell(0, "ab", "cd"), cell(0, "ab"), cell(1, "ef"), cell(1, "ef")]
    results = Results(stored_form(cells, folds=2, repeats=2))
    assert results.cells["stability.jaccard"].tolist() == [0.5, 0.5, 1, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": FORMAT_VERSION + 1}, "a later release"),
        ({"format": "other"}, "does not hold the results"),
        ({"measures": {}}, "does not hold the results"),
    ],
)
def test_a_later_or_a_damaged_file_is_refused(change, message, tmp_path):
    stored = json.loads((RESULTS / f"version{FORMAT_VERSION}.json").read_text())
    (tmp_path / "results.json").write_text(json.dumps(stored | change))
    with pytest.raises(SianError, match=message):
        Results.load(tmp_path)
