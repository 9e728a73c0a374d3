"""What can be shown about the GPU path without a GPU."""

import os
import subprocess
import sys
from collections import Counter
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pytest
import torch
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from torch.utils._python_dispatch import TorchDispatchMode

from test_cuda import BACKENDS, OBJECTIVES, REFERENCES, first_steps

ROOT = Path(__file__).parents[1]


class Operations(TorchDispatchMode):
    """Counts the copies from the CPU to another device by their type, and names all operations."""

    def __init__(self):
        super().__init__()
        self.copies = Counter()
        self.names = set()

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        result = operation(*arguments, **options or {})
        self.names.add(operation.overloadpacket.__name__.rstrip("_"))
        if operation is torch.ops.aten._to_copy.default and arguments[0].device != result.device:
            self.copies[result.dtype] += 1
        return result


@pytest.mark.slow
@pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda each: each.name)
@pytest.mark.parametrize(
    "plugin", [*BACKENDS, *REFERENCES], ids=lambda each: f"{each.kind}.{each.name}"
)
def test_a_step_repeats_reads_nothing_back_and_sends_only_row_orders(
    plugin, objective, monkeypatch
):
    # The meta device holds no values, so whatever would wait for a GPU raises there.
    adamw = torch.optim.AdamW  # whose fused form it lacks
    monkeypatch.setattr(torch.optim, "AdamW", lambda *a, fused, **options: adamw(*a, **options))
    with Operations() as few:
        first_steps(plugin, objective, "meta", 2)
    with Operations() as more:
        first_steps(plugin, objective, "meta", 4)
    epochs = 2 if plugin.batch >= 480 else 1
    assert more.copies - few.copies == {torch.int64: epochs}
    # On CUDA, these add in whichever order the threads arrive.
    assert not more.names & {"scatter_add", "index_add"}


def with_dependencies(*names):
    found = set(map(canonicalize_name, names))
    for name in names:
        needs = map(Requirement, requires(name) or [])
        found |= with_dependencies(*(n.name for n in needs if not n.marker or n.marker.evaluate()))
    return found


@pytest.mark.slow
@pytest.mark.parametrize("script", ["tests/test_cuda.py", "benchmarks/step.py --quick"])
def test_the_gpu_scripts_need_only_four_libraries_and_the_checkout(script):
    allowed = with_dependencies("torch", "numpy", "pandas", "scikit-learn") | {"sian-plug"}
    absent = [
        module
        for module, owners in packages_distributions().items()
        if not allowed & set(map(canonicalize_name, owners)) and module.isidentifier()
    ]
    assert {"pluggy", "pydantic", "pytest", "shap", "xgboost"} <= set(absent)
    program = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({absent}));"
        f"sys.argv = {script.split()}; runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    environment = os.environ | {"TEST_DEVICE": "cpu"}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "block-sparse" in done.stdout or "OK (skipped=1)" in done.stderr
