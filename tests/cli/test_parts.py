"""`predict` gives the same for a file in parts as for the whole."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from commands import predictions, refusal, sian_plug
from helpers import brief, read_workbook
from sian_plug import SIANRegressor, load
from sian_plug.api import predictions as in_parts
from sian_plug.cli import app
from sian_plug.tables.files import delimited

ROWS, PART = 300, 50


def table():
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, ROWS), "D")
    return pd.DataFrame(
        {
            "id": [f"p{row}" for row in range(ROWS)],
            "count": rng.integers(1, 2000, ROWS).astype(str),
            "share": rng.random(ROWS).round(2).astype(str),
            "day": days.strftime("%Y-%m-%d"),
            "colour": rng.choice(["red", "blue"], ROWS),
            "years": rng.integers(1, 4, ROWS).astype(str),
        }
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    X, path = table().drop(columns="id"), tmp_path_factory.mktemp("model") / "m.sian"
    y = np.random.default_rng(1).poisson(X["count"].astype(float) / 100 + X.share.astype(float))
    SIANRegressor(**brief("spline", K=1)).fit(X, y, exposure="years").save(path)
    return path


@pytest.fixture(autouse=True)
def in_small_parts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(in_parts, "PART_ROWS", PART)
    monkeypatch.setattr(delimited, "BLOCK", 700)
    monkeypatch.setattr(delimited, "SAMPLE_SIZE", 700)


@pytest.fixture
def both(model, monkeypatch):
    """The status, output and notes of a command, which must not depend on the size of the parts."""

    def both(*options, data="t.csv"):
        results = []
        for rows in (10 * ROWS, PART):
            monkeypatch.setattr(in_parts, "PART_ROWS", rows)
            call = ["predict", str(model), "--data", data, *options]
            done = CliRunner().invoke(app, call, catch_exceptions=False)
            results.append((done.exit_code, done.stdout, done.stderr))
        assert results[0] == results[1]
        return results[0]

    return both


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("column", "usual", "telling", "status"),
    [
        ("day", "03/04/2021", "25/04/2021", 0),
        ("day", "03/04/2021", "04/25/2021", 0),
        ("day", "03/04/2021", "05/06/2021", 2),
        ("day", "03/04/21", "25/04/21", 0),
        ("day", "20210403", "2021-04-03", 0),
        ("day", "44300", "2021-04-03", 2),
        ("count", "1,234", "2,5", 0),
        ("count", "1,234", "2.5", 0),
        ("count", "1.234", "2,5", 0),
        ("count", "2.5", "2,5", 2),
        ("count", "5", "5 kg", 2),
        ("share", "0.5%", "50%", 0),
        ("years", "1,234", "2,5", 0),
    ],
)
def test_one_far_cell_settles_its_whole_column(both, suffix, column, usual, telling, status):
    frame = table().assign(**{column: usual})
    frame.loc[170, column] = telling
    getattr(frame, f"to_{suffix}")(f"t.{suffix}", index=False)
    assert both("--reasons", "9", data=f"t.{suffix}")[0] == status


@pytest.mark.slow
def test_notes_count_over_the_whole_file_and_rows_keep_their_places(both):
    frame = table()
    frame.loc[[120, 280], "colour"], frame.loc[[5, 6, 250], "count"] = "green", ""
    lines = frame.to_csv(index=False).splitlines()
    for at in (250, 102, 101, 51):
        lines.insert(at, "")
    lines.insert(200, lines[0])
    total = frame["count"].replace("", "0").astype(int).sum()
    Path("t.csv").write_text("\n".join([*lines, f"Total,{total},,,,", "Source: us"]))
    _, out, notes = both("--keep", "id", "--contributions")
    assert [line.split(",")[0] for line in out.splitlines()[1:]] == [
        line.split(",")[0] * (line != lines[0]) for line in lines[1:]
    ]
    assert "'green', in 2 of 300 rows, starting with row 125" in notes
    assert "get no prediction: 4, from row 52" in notes
    assert "From row 307" in notes
    assert "in 3 of 300 rows" in both("--strict")[2]


@pytest.mark.slow
@pytest.mark.parametrize(
    "out", ["p.csv", "p.tsv.gz", "p.csv.bz2", "p.csv.xz", "p.csv.zip", "p.parquet", "p.xlsx"]
)
def test_every_format_gets_every_part(model, out):
    (frame := table()).to_csv("t.csv", index=False)
    sian_plug(f"predict {model} --data t.csv --keep id --reasons 1 --out {out}")
    read = {"p.parquet": pd.read_parquet, "p.xlsx": read_workbook, "p.tsv.gz": pd.read_table}
    written = read.get(out, pd.read_csv)(out)
    assert written.id.tolist() == frame.id.tolist()
    np.testing.assert_allclose(written.prediction, load(model).predict(frame))


def test_a_first_part_of_empty_rows_sets_no_wrong_types(model):
    frame = table()
    frame.iloc[: PART + 10] = None
    frame.to_parquet("t.parquet")
    options = f"{model} --data t.parquet --keep id --reasons 1"
    sian_plug(f"predict {options} --out p.parquet")
    written = pd.read_parquet("p.parquet")
    assert written.reason_1.isna().tolist() == frame.id.isna().tolist()
    np.testing.assert_allclose(written.prediction, predictions(options).prediction)


def test_kept_times_are_written_alike_in_every_part(both):
    frame = table().assign(seen=pd.Timestamp("2024-01-01"))
    frame.loc[170, "seen"] += pd.Timedelta(hours=5)
    frame.to_parquet("t.parquet")
    assert "2024-01-01 05:00:00," in both("--keep", "seen", data="t.parquet")[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "cell", "options"), [("years", "-1", ""), ("colour", "green", "--strict")]
)
def test_a_late_failure_leaves_no_output(model, column, cell, options):
    frame = table()
    frame.loc[290, column] = cell
    frame.to_csv("t.csv", index=False)
    Path("old.csv").write_text("as it was")
    command = f"predict {model} --data t.csv {options}"
    for out in ("old.csv", "new.parquet", "new.csv.zip"):
        assert "in row 292" in refusal(f"{command} --out {out}")
    assert sian_plug(command, status=2).stdout == ""
    assert sorted(os.listdir()) == ["old.csv", "t.csv"]  # noqa: PTH208
    assert Path("old.csv").read_text() == "as it was"
