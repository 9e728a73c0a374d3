"""Third-party packages, laid out as pip would install them and found through entry points."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from helpers import install, planted_pair
from sian_plug import Dataset, SianError, compare, detect
from sian_plug.fitting.method import Method
from sian_plug.plugging.choices import Choices
from sian_plug.plugging.maker import PluginMaker
from sian_plug.plugging.registry import installed

DOCS = Path(__file__).parents[2] / "docs"
HEADER = "from dataclasses import dataclass\nfrom sian_plug import Detector, hookimpl\n"
HOOK = "@hookimpl\ndef sian_plug_register(registry):\n"


def detector(name, body="def prepare(self, evidence): ..."):
    return f"{HEADER}class D(Detector):\n name = {name!r}\n {body}\n{HOOK} registry.add(D)"


BROKEN = {
    "a_raises": ("raise ImportError('no libfoo')", "ImportError: no libfoo"),
    "b_exits": ("print('bye'); raise SystemExit(3)", "SystemExit"),
    "c_misspelt": (f"{HEADER}@hookimpl\ndef sian_plug_regster(registry): ...", "sian_plug_regster"),
    "d_unmarked": ("def sian_plug_register(registry): ...", "marked with @hookimpl"),
    "e_duplicate": (detector("shap"), "duplicate detector 'shap': the one from sian-plug"),
    "f_abstract": (detector("lazy", "pass"), "prepare"),
    "g_no_plugin": (f"{HEADER}{HOOK} registry.add(int)", "is not a subclass"),
    "h_no_dataclass": (detector("plain", "rows: int = 1"), "needs @dataclass"),
    "i_kind": (detector("kinded", "kind: str = 'pairs'"), "has an option named `kind`"),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The manual's example plugins, behind a row of broken ones."""
    site = tmp_path_factory.mktemp("site")
    for name, (source, _) in BROKEN.items():
        install(site, name, source)
    examples = re.findall(r"```python\n(.*?)```", (DOCS / "plugins.md").read_text(), re.DOTALL)
    names = "my_detector", "my_backend", "my_selector", "my_objective", "my_scorer", "my_suite"
    for name, source in zip(names, examples, strict=True):
        install(site, name, source)
    X, y = planted_pair()
    X.assign(y=y).to_csv(site / "pair.csv", index=False)
    return site


def sian_plug(arguments, folder, with_site=True, flags=()):
    environment = os.environ | ({"PYTHONPATH": str(folder)} if with_site else {})
    command = [sys.executable, "-P", *flags, "-m", "sian_plug", *arguments.split()]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_broken_plugins_are_reported_and_stop_no_other(site):
    listing = json.loads(sian_plug("plugins --json", site).stdout)
    errors = {each["entry_point"].split()[0]: each["error"] for each in listing["broken"]}
    assert errors.keys() == BROKEN.keys()
    for name, (_, expected) in BROKEN.items():
        assert expected in errors[name]
    found = {(each["kind"], each["name"]): each for each in listing["plugins"]}
    assert found["detector", "shap"]["package"] == "sian-plug"
    assert found["detector", "peak"]["package"] == "my_detector"
    assert found["detector", "peak"]["summary"] == "The largest mixed difference over some rows."


@pytest.mark.slow
def test_the_manuals_plugins_run_save_and_load(site):
    result = sian_plug(
        "run --data pair.csv --target y --reference xgboost --detector peak --set peak.rows=64 "
        "--selector strongest --backend products --save model.sian --json",
        site,
    )
    record = json.loads(result.stdout)
    assert record["terms"][0]["features"] == ["b", "c"]
    assert record["metrics"]["r2"] > 0.97
    assert record["selector"] == "strongest"
    assert sian_plug("plugins check strongest", site).returncode == 0
    assert "no libfoo" in result.stderr

    assert len(sian_plug("predict model.sian --data pair.csv", site).stdout.splitlines()) == 801
    without = sian_plug("predict model.sian --data pair.csv", site, with_site=False)
    assert without.returncode == 2
    assert "Install the package my_backend" in without.stderr


@pytest.mark.slow
def test_the_manuals_objective_runs_saves_and_loads(site):
    given = "--data pair.csv --target y --reference xgboost --objective huber --set huber.delta=0.2"
    record = json.loads(sian_plug(f"run {given} --save huber.sian --json", site).stdout)
    assert record["objective"] == "huber" and record["metrics"]["r2"] > 0.97
    assert sian_plug("predict huber.sian --data pair.csv", site).returncode == 0
    without = sian_plug("predict huber.sian --data pair.csv", site, with_site=False)
    assert "Install the package my_objective" in without.stderr


@pytest.mark.slow
@pytest.mark.parametrize("arguments", ["--help", "run --help", "compare --help", "plugins"])
def test_help_and_the_listing_import_nothing_heavy(arguments, tmp_path):
    result = sian_plug(arguments, tmp_path, flags=("-X", "importtime"))
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert "typer" in imported
    assert not imported & {"torch", "xgboost", "shap", "sklearn", "pandas", "scipy", "matplotlib"}


def test_options_are_converted_by_their_annotations():
    options = {"backend.mlp.hidden": "8,4", "backend.mlp.l1": "1e-3", "reference.mlp.steps": "7"}
    plugins = PluginMaker(installed(), options)
    backend, reference = plugins.make("backend", "mlp"), plugins.make("reference", "mlp")
    assert (backend.hidden, backend.l1, reference.steps) == ((8, 4), 1e-3, 7)
    assert backend.steps != 7


@pytest.mark.parametrize(
    ("address", "value", "message"),
    [
        ("mlp.steps", "1", "Give the kind: reference.mlp or backend.mlp"),
        ("mlp.nonsense", "1", "Give the kind: reference.mlp or backend.mlp"),
        ("nod.trees", "1", "Did you mean 'node'"),
        ("node.tres", "1", "Did you mean 'trees'"),
        ("backnd.node.trees", "1", "Did you mean 'backend'"),
        ("trees", "1", "needs its plugin"),
        ("node.trees", "many", "backend.node.trees can't be 'many'.*integer"),
        ("node.trees", "0", "greater than or equal to 1"),
        ("backend.mlp.hidden", "8,0", "greater than or equal to 1"),
        ("hessian.step", "nan", "finite"),
    ],
)
def test_bad_options_name_their_cause(address, value, message):
    with pytest.raises(SianError, match=message):
        Method.of(Choices(backend="mlp"), PluginMaker(installed(), {address: value}))


def test_a_bare_name_stands_for_the_one_plugin_of_that_name_that_is_in_use(caplog):
    options = {"node.trees": "3", "xgboost.depth": "2"}  # a reference and a baseline share these
    method = Method.of(
        Choices(backend="node", reference="xgboost"), PluginMaker(installed(), options)
    )
    assert (method.backend.trees, method.references.candidates[0].depth) == (3, 2)

    Method.of(Choices(reference="mlp"), idle := PluginMaker(installed(), options))
    idle.note_unused()
    assert "reference node or backend node have no effect" in caplog.text

    with pytest.raises(SianError, match=r"reference\.node or backend\.node"):
        Method.of(Choices(backend="node", reference="node"), PluginMaker(installed(), options))


def test_the_tutorial_shows_the_example_package_as_it_is():
    package = DOCS.parent / "plugins" / "sian-plug-nid"
    shown = re.findall(
        r"```(?:toml|python)\n(.*?)```", (DOCS / "guide/plugin.md").read_text(), re.DOTALL
    )
    files = "pyproject.toml", "sian_plug_nid/__init__.py"
    assert shown == [(package / file).read_text() for file in files]


def test_an_option_named_kind_is_refused_by_name():
    @dataclass(frozen=True)
    class Shapes(Dataset):
        name = "shapes"
        kind: str = "circles"

        def load(self): ...

    for job in (detect, compare):
        with pytest.raises(SianError, match="Shapes has an option named `kind`"):
            job(data=Shapes())


@pytest.mark.slow
def test_the_manuals_scorer_and_suite_pass_their_checks_and_run(site):
    for name in ("worst-row", "rings-1"):
        assert sian_plug(f"plugins check {name}", site).returncode == 0
    given = "--data pair.csv --target y --backend spline --baseline lasso --K 2 --scorer worst-row"
    ranks = json.loads(sian_plug(f"compare {given} --json", site).stdout)["ranks"]
    assert [each["method"] for each in ranks] == ["cross-check + spline", "lasso"]
    assert "rings-1: 2 tables" in sian_plug("compare --suite rings-1 --detector fast", site).stdout
