"""Resuming, failing plugins, and Dask."""

import json
import pickle
import signal
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from helpers import install
from rig import PAIR, all_ended, results, until
from sian_plug.cli import app
from sian_plug.comparison.running import workers
from sian_plug.comparison.running.outcomes import Outcome
from sian_plug.comparison.running.store import Store

GATED = f"{PAIR} --detector sizes --backend products,gated"
EDITED = """
from sian_plug import Detector, hookimpl
from signs import SIGN

class Edited(Detector):
    name = "edited"
    def prepare(self, evidence):
        return lambda terms: [SIGN * {} * sum(term) for term in terms]

@hookimpl
def sian_plug_register(registry):
    registry.add(Edited)
"""


def without_times(record):
    return [{**row, "seconds": None, "search_seconds": None} for row in record["summary"]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("out", "how"), [("--out out", signal.SIGKILL), ("", signal.SIGINT)], ids=["killed", "ctrl-c"]
)
def test_a_stopped_run_resumes_and_redoes_no_finished_stage(rig, cache, out, how):
    process = rig.start("sian_plug", f"compare {GATED} --jobs 1 {out}")
    until(rig.waiting)
    process.send_signal(how)
    rig.finish(process, -9 if how == signal.SIGKILL else 130)
    until(lambda: all_ended(rig.waiting()))
    assert rig.work() == {"reference": 1, "search": 1, "products": 1}

    (rig.folder / "open").touch()
    resumed = rig.compare(f"{GATED} {out}")
    assert rig.work() == {"reference": 1, "search": 1, "products": 1, "gated": 2}
    assert [cell["cached"] for cell in resumed["cells"]] == [True, False, False, False]
    assert not list(cache.glob("stages/*"))  # a finished run leaves nothing of the table behind

    whole = rig.compare(f"{GATED} --out fresh")
    assert not any(cell["cached"] for cell in whole["cells"])
    assert results(resumed) == results(whole)
    assert without_times(resumed) == without_times(whole)


@pytest.mark.slow
def test_a_stage_is_redone_when_and_only_when_what_it_depends_on_changes(rig):
    command = f"{PAIR} --folds 1 --detector sizes --backend products --out out"
    everything = {"reference": 1, "search": 1, "products": 1}
    first = rig.compare_afresh(command)  # so that its keys must hold in another process
    assert rig.work() == everything
    again = rig.compare(f"{command} --jobs 1 --timeout 99")
    assert rig.work() == {}
    assert [{**cell, "cached": False} for cell in again["cells"]] == first["cells"]
    assert "a note from a stage" in rig.stderr

    for change, redone in [
        ("--set products.unused=1 --backend twin", {"products": 1, "twin": 1}),
        ("--max-terms 1", {"products": 1}),
        ("--beam 3", {"search": 1, "products": 1}),
        ("--seed 1", everything),
    ]:
        rig.compare(f"{command} {change}")
        assert rig.work() == redone, change
    rig.table.loc[5, "d"] += 1e-9
    rig.table.to_csv(rig.folder / "pair.csv", index=False)
    rig.compare(command)
    assert rig.work() == everything


@pytest.mark.slow
def test_an_edited_plugin_is_run_again_and_no_other(rig):
    install(rig.site, "edited", EDITED.format(1))
    (rig.site / "signs.py").write_text("from deeper import SIGN")
    (rig.site / "deeper.py").write_text("SIGN = 1")
    command = f"{PAIR} --folds 1 --detector sizes,edited --backend products --out out"
    rig.compare(command)
    for file, text in [("edited.py", EDITED.format(-1)), ("deeper.py", "SIGN = -1")]:
        rig.work()
        (rig.site / file).write_text(text)
        assert [cell["cached"] for cell in rig.compare(command)["cells"]] == [True, False]
        assert rig.work() == {"products": 1}


@pytest.mark.slow
def test_a_plugin_edited_during_a_run_is_not_stored_under_its_old_key(rig):
    process = rig.start("sian_plug", f"compare {GATED} --jobs 1 --json")
    until(rig.waiting)
    with (rig.site / "rig_plugins.py").open("a") as file:
        file.write("\n# edited\n")
    (rig.folder / "open").touch()
    cells = json.loads(rig.finish(process, status=1))["cells"]
    assert [cell["status"] for cell in cells] == ["ok", "failed", "ok", "failed"]
    assert "edited during the run" in cells[1]["reason"]


@pytest.mark.slow
def test_a_plugin_that_raises_hangs_or_dies_fails_its_own_cells_only(rig):
    detectors = "raises,hangs,exits,killed,writes,moody,imports,sizes"
    (rig.site / "fatal.py").write_text("import os; os._exit(5)")
    command = f"{PAIR} --folds 1 --data lost --detector {detectors} --backend products"
    printed = " ".join(
        rig.run(f"compare {command} --baseline huge --timeout 4 --out out", status=1).split()
    )
    cells = json.loads((rig.folder / "out" / "results.json").read_text())["cells"]
    reasons = {(cell["dataset"], cell["detector"]): cell["reason"] for cell in cells}
    assert reasons.pop(("pair.csv", "sizes")) is None
    for detector, expected in [
        ("raises", "LinAlgError: Singular matrix (rig_plugins.py, line"),
        ("hangs", "timed out after 4 s"),
        ("exits", "exit status 7"),
        ("killed", "SIGKILL"),
        ("writes", "read-only"),
        ("moody", "KeyError: 'mood'"),
        ("imports", "exit status 5"),
        (None, "loss is infinite"),
    ]:
        assert expected in reasons["pair.csv", detector]
    assert "exit status 3" in reasons["lost", "sizes"]
    assert all(words in printed for words in ("sizes + products", "SIGKILL", "lost: all methods"))
    assert "Traceback" not in rig.stderr
    assert len(rig.waiting()) == 2
    until(lambda: all_ended(rig.waiting()))

    (rig.folder / "mended").touch()
    mended = rig.compare(f"{PAIR} --folds 1 --detector raises,sizes --backend products --out out")
    assert [cell["cached"] for cell in mended["cells"]] == [False, True]


def test_the_store_takes_no_damaged_stage_and_no_strangers_pickle(tmp_path, monkeypatch):
    fitted = Outcome("ok", {"pickle": np.frombuffer(pickle.dumps(1), np.uint8)})
    scored = Outcome("ok", {"metrics": {"mse": 0.1 + 0.2}}, notes=["a note"])
    Store(tmp_path).put("fitted", fitted)
    Store(tmp_path).put("scored", scored)
    assert pickle.loads(Store(tmp_path).get("fitted").result["pickle"]) == 1

    (tmp_path / "moved.zip").write_bytes((tmp_path / "fitted.zip").read_bytes())
    (tmp_path / "cut.zip").write_bytes((tmp_path / "scored.zip").read_bytes()[:-9])
    assert [Store(tmp_path).get(key) for key in ("moved", "cut", "absent")] == [None] * 3

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another user"))
    assert Store(tmp_path).get("fitted") is None
    assert Store(tmp_path).get("scored") == replace(scored, cached=True)


@pytest.fixture
def dask(rig):
    """Starts Dask's processes on loopback, and stops them after the test."""
    processes = []

    def start(arguments):
        local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
        processes.append(rig.start("dask", f"{arguments} {local} --scheduler-file scheduler.json"))
        return processes[-1]

    yield start
    for process in reversed(processes):
        process.terminate()
        process.communicate(timeout=60)


@pytest.mark.slow
def test_dask_gives_the_same_cells_though_a_worker_is_lost_half_way(rig, dask):
    dask("scheduler --port 0")
    doomed = dask("worker --nthreads 1 --no-nanny")
    file = rig.folder / "scheduler.json"
    until(lambda: file.exists() and file.read_text().endswith("}"))
    address = json.loads(file.read_text())["address"]

    grid = f"{GATED} --detector exits --baseline dnn --set dnn.steps=40"
    process = rig.start("sian_plug", f"compare {grid} --scheduler {address} --json")
    until(rig.waiting)
    doomed.kill()
    until(lambda: all_ended(rig.waiting()))
    (rig.folder / "open").touch()
    dask("worker --nthreads 2")
    remote = json.loads(rig.finish(process, status=1))
    assert rig.work() == {"reference": 2, "search": 2, "products": 2, "gated": 2}
    assert {c["detector"] for c in remote["cells"] if c["status"] != "ok"} == {"exits"}
    assert len(results(remote)) == 6
    assert results(remote) == results(rig.compare(f"{grid} --out local", status=1))


@pytest.mark.slow
@pytest.mark.parametrize("port", ["closed", "silent"])
def test_a_scheduler_that_is_not_there_is_a_mistake(port, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 1)
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        if port == "silent":
            listener.listen()
        arguments = f"compare --scheduler 127.0.0.1:{listener.getsockname()[1]}"
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 2
    assert "Can't reach a Dask scheduler" in result.stderr


LATER_IMPORTS = """
import sys
import cloudpickle
from sian_plug.comparison.running.isolation import isolated

call = cloudpickle.dumps(lambda: "xgboost" in sys.modules)
print([isolated(call, imports, 60).result for imports in (["scipy.sparse"], ["xgboost"], [])])
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only there are stages forked")
def test_a_later_comparison_gets_its_libraries_loaded_once_too():
    done = subprocess.run([sys.executable, "-c", LATER_IMPORTS], capture_output=True, text=True)
    assert done.stdout.strip() == "[False, True, True]", done.stderr
