"""What OpenMP itself reports of how long its idle threads spin."""

import os
import re
import subprocess
import sys

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux builds use GNU OpenMP"),
]
SEARCH = "detect --set planted.rows=200 --K 2 --reference xgboost --set xgboost.rounds=2"
LOAD = "import sian_plug; sian_plug.SIANRegressor"


def spin_counts(*arguments, **chosen):
    """Those of all the OpenMP runtimes that Python loads with these arguments."""
    inherited = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    done = subprocess.run(
        [sys.executable, *arguments],
        env=inherited | chosen | {"OMP_DISPLAY_ENV": "verbose"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return set(re.findall(r"GOMP_SPINCOUNT = '(\d+)'", done.stderr))


def test_a_commands_idle_threads_soon_sleep():
    assert spin_counts("-m", "sian_plug", *SEARCH.split()) == {"1000"}


def test_so_do_those_of_a_library_that_a_fit_in_python_loads():
    program = """
import os, sian_plug
options = {"planted.rows": 200, "xgboost.rounds": 2}
sian_plug.detect(data="planted", K=2, reference="xgboost", options=options)
assert "GOMP_SPINCOUNT" not in os.environ
"""
    assert spin_counts("-c", program) == {"1000"}


@pytest.mark.parametrize(
    ("chosen", "spins"), [({"GOMP_SPINCOUNT": "7"}, "7"), ({"OMP_WAIT_POLICY": "passive"}, "0")]
)
def test_the_users_own_choice_stands(chosen, spins):
    assert spin_counts("-c", LOAD, **chosen) == {spins}


def test_importing_the_package_leaves_the_environment_as_it_was():
    program = """
import os
before = dict(os.environ)
import sian_plug, sian_plug.cli
assert os.environ == before
sian_plug.SIANRegressor
assert "GOMP_SPINCOUNT" not in os.environ
"""
    assert spin_counts("-c", program) == {"1000"}
