"""Past a limit, the refusal comes before the memory is taken."""

import gzip
import io
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest

from commands import refusal
from helpers import light, planted_pair
from sian_plug import SIANClassifier, SianError, SIANRegressor
from sian_plug.contract import limits
from sian_plug.contract.limits import MIB


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def frugal_refusal(command):
    refusal("inspect --data nothing.csv")  # so that imports don't count
    tracemalloc.start()
    try:
        message = refusal(command)
        assert tracemalloc.get_traced_memory()[1] < 64 * MIB
    finally:
        tracemalloc.stop()
    return message


def test_a_small_table_that_unpacks_to_a_vast_one_is_refused(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"0,0\n" * MIB) * 500)
    assert "too large when unpacked" in frugal_refusal("inspect --data t.csv.gz")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "member", "command"),
    [
        ("m.sian", "model.json", "predict m.sian --data t.csv"),
        ("t.xlsx", "xl/sharedStrings.xml", "inspect --data t.xlsx"),
        ("t.zip", "t.csv", "inspect --data t.zip"),
    ],
)
def test_so_is_such_an_archive(name, member, command):
    with (
        zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open(member, "w") as file,
    ):
        for _ in range(150):
            file.write(b" " * MIB)
    assert "too large when unpacked" in frugal_refusal(command)


def test_an_array_that_claims_to_be_vast_is_damage():
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**14,)}
    )
    with zipfile.ZipFile("m.sian", "w") as archive:
        archive.writestr("model.json", '{"a": {"$array": "a.npy"}}')
        archive.writestr("a.npy", header.getvalue())
    assert "damaged" in refusal("predict m.sian --data t.csv")


def test_too_many_columns_or_cells_are_refused(tmp_path, monkeypatch):
    (tmp_path / "wide.csv").write_text(",".join(f"c{n}" for n in range(20_001)))
    assert "20,001 columns, and the limit is 20,000" in frugal_refusal("inspect --data wide.csv")

    monkeypatch.setattr(limits, "MOST_CELLS", 300)
    X, y = planted_pair(100)
    X.to_csv("t.csv"), X.to_parquet("t.parquet"), X.to_excel("t.xlsx")
    for name in ("t.csv", "t.parquet", "t.xlsx"):
        assert "the limit is 300 cells" in refusal(f"inspect --data {name}")
    with pytest.raises(SianError, match="the limit is 300 cells"):
        SIANRegressor().fit(X, y)


def test_too_high_an_order_and_too_many_candidates_or_classes_are_refused():
    assert "less than or equal to 12" in refusal("run --K 13")
    assert "less than or equal to 12" in refusal("compare --K 2,13")
    assert "less than or equal to 1000000" in refusal("detect --max-candidates 1000001")
    with pytest.raises(SianError, match="101 classes, and the limit is 100"):
        SIANClassifier().fit(planted_pair(505)[0], np.arange(505) % 101)


@pytest.mark.slow
def test_labels_past_the_limit_count_as_gaps(caplog):
    labels = np.r_[np.tile(np.arange(1000), 4), 1000, 1001]
    X = pd.DataFrame({"shop": pd.Categorical(labels)})
    model = SIANRegressor(**light()).fit(X, labels % 2)
    assert "1,002 labels, and the limit is 1,000" in caplog.text
    assert len(set(model.predict(pd.DataFrame({"shop": [1000, 1001, None]})))) == 1
