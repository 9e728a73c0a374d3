"""The public tables, served on loopback as made-up files of the right shapes."""

import gzip
import socket
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

from sian_plug import Job, SianError, Table
from sian_plug.fitting.folds import folds_of
from sian_plug.fitting.preparation.data_options import DataOptions
from sian_plug.testing import check_plugin
from sian_plug_builtin import Adult, Bike, Energy, Higgs, Housing, Song, Wine


class SmallSong(Song):
    """Song, with few rows."""

    shapes: ClassVar = {"YearPredictionMSD.txt": (60, 91)}
    test_rows = 10


class SmallHiggs(Higgs):
    """Higgs, with few rows."""

    shapes: ClassVar = {"HIGGS.csv": (60, 29)}
    test_rows = 10


def wines(red_rows=1599):
    columns = [*"abcdefghijk", "quality"]
    return {
        f"winequality-{colour}.csv": pd.DataFrame(np.ones((rows, 12)), columns=columns).to_csv(
            sep=";", index=False
        )
        for colour, rows in [("red", red_rows), ("white", 4898)]
    }


def headless(first, columns):
    counts = np.tile(np.arange(len(first))[:, None], columns - 1)
    return pd.DataFrame(np.column_stack([first, counts])).to_csv(header=False, index=False)


@pytest.fixture
def server(tmp_path):
    folder, requests = tmp_path / "served", []
    folder.mkdir()

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *args):
            requests.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()

        def serve(members, name="a+b.zip"):
            with zipfile.ZipFile(folder / name, "w") as archive:
                for member, content in members.items():
                    archive.writestr(member, content)
            return f"http://127.0.0.1:{http.server_port}/{name}"

        yield SimpleNamespace(serve=serve, requests=requests, folder=folder)
        http.shutdown()


@pytest.fixture
def offline():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}/a+b.zip"


def test_a_table_is_downloaded_once(server, cache):
    wine = Wine(url=server.serve(wines() | {"winequality.names": "…"}))
    first, second = wine.load(), wine.load()
    assert list(first.frame.red) == [0] * 4898 + [1] * 1599
    assert first.frame.equals(second.frame)
    assert server.requests == ["/a+b.zip"]
    assert [path.name for path in (cache / "data").iterdir()] == ["a+b.zip"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("short", "1,000 rows and 12 columns, not 1,599 and 12"),
        ("lacking", "holds no winequality-red.csv"),
        ("cut", "not a zip file"),
        ("absent", r"Can't download.*File not found"),
    ],
)
def test_a_bad_download_is_not_kept(server, cache, fault, message):
    url = server.serve({"short": wines(1000), "lacking": {"a": ""}}.get(fault, wines()))
    file = server.folder / "a+b.zip"
    if fault == "cut":
        file.write_bytes(file.read_bytes()[:5000])
    if fault == "absent":
        file.unlink()
    with pytest.raises(SianError, match=message):
        Wine(url=url).load()
    assert not list((cache / "data").iterdir())
    assert len(Wine(url=server.serve(wines())).load().frame) == 6497


@pytest.mark.parametrize("form", ["plain", "gzipped", "zipped"])
def test_an_offline_user_is_told_which_file_to_put_where(offline, server, cache, form):
    with pytest.raises(SianError) as error:
        Wine(url=offline).load()
    hints = "a+b.zip", "winequality-white.csv and winequality-red.csv", "SIAN_PLUG_DATA"
    assert all(hint in str(error.value) for hint in (*hints, str(cache / "data")))

    if form == "zipped":
        server.serve(wines())
        (server.folder / "a+b.zip").rename(cache / "data" / "a+b.zip")
    for name, text in wines().items():
        if form == "plain":
            (cache / "data" / name).write_text(text)
        if form == "gzipped":
            (cache / "data" / f"{name}.gz").write_bytes(gzip.compress(text.encode()))
    assert len(Wine(url=offline).load().frame) == 6497


def test_a_folder_that_is_not_there_is_an_error_and_no_download(server, monkeypatch):
    monkeypatch.setenv("SIAN_PLUG_DATA", "nowhere")
    with pytest.raises(SianError, match="nowhere, which is not a folder"):
        Wine(url=server.serve(wines())).load()
    assert not server.requests


def test_housing_offline_names_its_file(monkeypatch):
    def unreachable(**options):
        raise OSError("no route")

    monkeypatch.setattr("sklearn.datasets.fetch_california_housing", unreachable)
    with pytest.raises(SianError, match=r"no route.*Put california_housing\.csv in"):
        Housing().load()


@pytest.mark.slow
def test_song_and_higgs_keep_their_own_test_rows(server, monkeypatch):
    monkeypatch.setattr("sian_plug_builtin.datasets.public.CHUNK_ROWS", 7)
    songs = {"YearPredictionMSD.txt": headless(1950 + np.arange(60), 91)}
    events = {"HIGGS.csv.gz": gzip.compress(headless(np.arange(60) % 2.0, 29).encode())}
    song = SmallSong(url=server.serve(songs, "song.zip"))
    higgs = SmallHiggs(url=server.serve(events, "higgs.zip"), rows=20)
    for dataset, rows, task in [(song, 50, "regression"), (higgs, 20, "classification")]:
        check_plugin(dataset)
        sample = DataOptions(dataset.name).parse(dataset.load())
        assert sample.target.task == task
        for train, test in sample.splits(folds=2, seed=0):
            assert (list(train.frame.x1), list(test.frame.x1)) == ([*range(rows)], [*range(50, 60)])


def test_adult_is_read_as_its_archive_writes_it(server):
    line = "39, ?, 1, HS-grad, 9, Married, Sales, Wife, White, Female, 0, 0, 40, Cuba, {}\n"
    files = {
        "adult.data": line.format("<=50K") * 32_561 + "\n",
        "adult.test": "|1x3 Cross validator\n" + line.format(">50K.") * 16_281 + "\n",
    }
    table = Adult(url=server.serve(files)).load()
    assert table.frame.income.value_counts().to_dict() == {"<=50K": 32_561, ">50K": 16_281}
    assert table.frame.workclass.isna().all()
    assert table.test_rows == 16_281


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dataset", "shape"),
    [(Bike, (17_379, 13)), (Housing, (20_640, 8)), (Wine, (6497, 12)), (Energy, (19_735, 30))],
)
def test_the_real_tables_have_the_papers_shapes(
    dataset, shape, public_tables, offline, monkeypatch
):
    monkeypatch.setenv("SIAN_PLUG_DATA", str(public_tables))
    table = dataset(url=offline).load()
    assert table.frame.drop(columns=table.target).shape == shape
    check_plugin(dataset(url=offline))


def test_a_table_in_time_is_tested_and_tuned_on_its_latest_rows():
    frame = pd.DataFrame({"when": np.arange(1000), "y": np.arange(1000) % 7 / 7})
    for fold in folds_of(DataOptions("t").parse(Table(frame, "y", in_time=True)), 2, Job()):
        split = fold.training.split
        parts = [rows.X[:, 0] for rows in (split.train, split.validation, fold.test)]
        assert list(np.concatenate([np.sort(part) for part in parts])) == list(range(1000))
        assert len(fold.test) == 200
        assert np.ptp(parts[0][:50]) > 400  # any stretch is a fair sample
