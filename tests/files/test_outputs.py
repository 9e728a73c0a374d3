"""What is written is whole, is what its name says, and harms nothing that was there."""

import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from commands import QUICK, predictions, refusal, sian_plug
from helpers import light, planted_pair, read_workbook
from sian_plug import SianError, SIANRegressor, load
from sian_plug.fitting import pipeline

PREDICT = "predict m.sian --data t.csv"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's /proc and /dev")


@pytest.fixture(scope="module")
def model():
    return SIANRegressor(**light()).fit(*planted_pair(300))


@pytest.fixture(autouse=True)
def files(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("m.sian")
    X, y = planted_pair(1500)
    X.assign(y=y, id=[f"p{row}" for row in X.index]).to_csv("t.csv", index=False)


def process(arguments, **options):
    command = [sys.executable, "-m", "sian_plug", *arguments.split()]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "start", "read"),
    [
        ("p.xlsx", b"PK", read_workbook),
        ("p.parquet", b"PAR1", pd.read_parquet),
        ("p.TSV", b"id\tprediction\n", partial(pd.read_csv, sep="\t")),
        ("p.csv.gz", b"\x1f\x8b", pd.read_csv),
        ("p.tsv.bz2", b"BZh", partial(pd.read_csv, sep="\t")),
        ("p.csv.xz", b"\xfd7zXZ", pd.read_csv),
        ("p.zip", b"PK", pd.read_csv),
        ("p.txt", b"id,prediction\n", pd.read_csv),
    ],
)
def test_a_file_is_what_its_name_says(name, start, read):
    sian_plug(f"{PREDICT} --keep id --out {name}")
    assert Path(name).read_bytes().startswith(start)
    expected = predictions("m.sian --data t.csv --keep id")
    pd.testing.assert_frame_equal(read(name).astype({"id": str}), expected)


@pytest.mark.parametrize("name", ["p.json", "p.xls", "p.xlsx.gz", "p.csv.zst"])
def test_a_format_that_is_not_written_is_refused_first(name):
    assert "end its name in .xlsx" in refusal(f"predict no.sian --data t.csv --out {name}")


def test_text_stays_text_in_a_workbook():
    texts = ["=1+1", "007", "#N/A", "https://example.org", "{=A1}"]
    planted_pair(5)[0].assign(**{"=k": texts}).to_csv("t.csv", index=False)
    sian_plug(f"{PREDICT} --keep =k --out p.xlsx")
    cells = openpyxl.load_workbook("p.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [(t, "s") for t in ["=k", *texts]]


def test_a_workbooks_own_types_reach_a_workbook_and_parquet():
    kept = pd.DataFrame({"n": [7, 8], "day": pd.to_datetime(["2024-01-31", None]), "mix": [1, "b"]})
    pd.concat([planted_pair(2)[0], kept], axis=1).to_excel("t.xlsx", index=False)
    for name, read, one in (("p.xlsx", read_workbook, 1), ("p.parquet", pd.read_parquet, "1")):
        sian_plug(f"predict m.sian --data t.xlsx --keep n,day,mix --out {name}")
        assert read(name).iloc[0, :3].tolist() == [7, pd.Timestamp("2024-01-31"), one]


def test_a_read_only_file_is_left_alone(model):
    (path := Path("p")).write_text("mine")
    path.chmod(0o444)
    assert "read-only" in refusal(f"{PREDICT} --out p")
    for write in (model.save, model.report):
        with pytest.raises(SianError, match="read-only"):
            write(path)
    assert path.read_text() == "mine"


@on_linux
def test_a_pipe_is_written_into(model):
    os.mkfifo(pipe := Path("pipe"))
    with ThreadPoolExecutor(1) as reader:
        content = reader.submit(pipe.read_text)
        sian_plug(f"{PREDICT} --out pipe")
        assert content.result() == sian_plug(PREDICT).stdout
        content = reader.submit(pipe.read_bytes)
        model.save(pipe)
        Path("piped.sian").write_bytes(content.result())
    assert load("piped.sian").terms_ == model.terms_
    assert stat.S_ISFIFO(pipe.stat().st_mode)


@on_linux
def test_a_device_and_an_open_descriptor_are_written_into():
    Path("p.csv").write_text("a\n" + "0.5\n" * 3)
    SIANRegressor(**light()).fit(planted_pair(60)[0][["a"]], np.arange(60)).save("a.sian")
    reader, terminal = os.openpty()
    sian_plug(f"predict a.sian --data p.csv --out {os.ttyname(terminal)}")
    assert os.read(reader, 10) == b"prediction"
    os.close(reader), os.close(terminal)

    with Path("log").open("a") as log:
        print("before", file=log, flush=True)
        sian_plug(f"{PREDICT} --out /dev/fd/{log.fileno()}")
    assert Path("log").read_text() == "before\n" + sian_plug(PREDICT).stdout


@on_linux
@pytest.mark.parametrize(
    "command", ["run --save /proc/m.sian", "run --report /proc/m.html", "compare --out /proc"]
)
def test_a_folder_that_cannot_be_written_is_found_before_any_work(command, monkeypatch):
    monkeypatch.setattr(
        "sian_plug.fitting.folds.prepare", lambda *_: pytest.fail("work has started")
    )
    assert "Can't write /proc" in refusal(f"{command} --data t.csv --target y {QUICK}")


def test_results_are_shown_though_the_folder_has_gone_meanwhile(monkeypatch):
    (folder := Path("out")).mkdir()
    fit = pipeline.fit
    monkeypatch.setattr(pipeline, "fit", lambda *given: folder.rmdir() or fit(*given))
    result = sian_plug(f"run --data t.csv --target y {QUICK} --save out/m.sian", status=2)
    assert "Can't write out/m.sian" in result.stderr and "b × c" in result.stdout


@pytest.mark.slow
@on_linux
@pytest.mark.parametrize("unbuffered", ["1", ""])
@pytest.mark.parametrize("command", [PREDICT, "plugins", "plugins --json"])
def test_output_that_is_cut_short_is_an_error(command, unbuffered):
    import resource

    fill_up = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (1000, 1000))
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"}
    with Path("out").open("wb") as out:
        done = process(command, stdout=out, env=environment, preexec_fn=fill_up)
    assert done.returncode == 2
    assert done.stderr.endswith("Error: Can't write the output: File too large.\n")
