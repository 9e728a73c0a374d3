"""One section of each benchmark script, in its quick mode, so that the scripts keep working."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[1] / "benchmarks"


def quick(script, section, folder):
    call = [sys.executable, SCRIPTS / script, "--quick", "--data", folder, section]
    done = subprocess.run(call, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "section", "line"),
    [
        ("scale.py", "terms", "ten times the terms"),
        ("effects.py", "intervals", "rare label, 0 standard errors"),
        ("questions.py", "refits", "a change of 0.4"),
        ("ordinary.py", "accuracy", "error over ridge regression's"),
        ("main_job.py", "triple", "of 1 seeds"),
        ("scoring.py", "wide", "inspect on 30 rows"),
    ],
)
def test_a_section_on_generated_tables(script, section, line, tmp_path):
    assert line in quick(script, section, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "section", "line"),
    [
        ("paper.py", "node", "housing, node, K = 2"),
        ("peers.py", "prediction", "MB of arrays"),
        ("defaults.py", "sorted_rows", "no alarm if sorted by the target"),
        ("truth.py", "objectives", "false share, gamma"),
    ],
)
def test_a_section_on_public_tables(script, section, line, public_tables):
    assert line in quick(script, section, public_tables)


@pytest.mark.slow
def test_the_theory_gets_its_figure(public_tables, tmp_path):
    options = ["--quick", "--data", public_tables, "--out", tmp_path]
    call = [sys.executable, SCRIPTS / "theory.py", *options]
    printed = subprocess.run(call, check=True, capture_output=True, text=True).stdout
    assert all(word in printed for word in ("housing", "train", "test", "interactions"))
    assert (tmp_path / "theory.png").read_bytes().startswith(b"\x89PNG")
