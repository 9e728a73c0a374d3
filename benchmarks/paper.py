"""Set our figures beside Table 3 of the SIAN paper (Enouen and Liu, 2022)."""

import json
import os
import statistics
from collections import defaultdict
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import product
from tempfile import TemporaryDirectory

from old_harness import Result, Setting, command, main, mean_and_spread

HOUSING_TARGETS = {"node": 0.180, "mlp": 0.185}  # of the mean MSE at K = 3
FILES = {
    "energy": "energydata_complete.csv*",
    "bike": "hour.csv*",
    "housing": "california_housing.csv*",
    "wine": "winequality-red.csv*",
    "song": "[Yy]ear[Pp]rediction*",
    "higgs": "[Hh][Ii][Gg][Gg][Ss].*",
}
# Its name in the paper and its figures, in the order of FILES, for a backend and K of ours.
PAPER = {
    ("blend", 1): ("SIAN-1", [0.718, 0.387, 0.378, 0.551, 0.860, 0.771]),
    ("blend", 2): ("SIAN-2", [0.763, 0.127, 0.302, 0.497, 0.842, 0.795]),
    ("blend", 3): ("SIAN-3", [0.808, 0.125, 0.278, 0.497, 0.831, 0.798]),
    ("blend", 5): ("SIAN-5", [0.801, 0.149, 0.272, 0.484, 0.821, 0.802]),
    ("node", 2): ("NODE-GA²M", [1.064, 0.111, 0.222, 0.521, 0.806, 0.811]),
    ("node", 3): ("NODE-GA³M", [None, None, 0.175, None, None, None]),  # from its section 5.2
}
QUICK = [
    "--reference",
    "xgboost",
    "--set",
    "backend.mlp.steps=20",
    "--set",
    "backend.node.steps=20",
]


def compared(setting: Setting, *options: object) -> list[dict]:
    os.environ["SIAN_PLUG_DATA"] = str(setting.folder)
    shared = "--folds", 1, "--selector", "loss", "--json"  # the paper's figures put accuracy first
    shared += "--independent", *("--objective", "squared_error") * ("higgs" not in options)
    output, _ = command("compare", *shared, *options, *QUICK * setting.quick)
    return json.loads(output)["cells"]


def score(cell: dict) -> float:
    """The paper's song figures are near 1 for a linear model, so ours are over the variance."""
    metrics = cell["metrics"]
    return (
        1 - metrics["r2"] if cell["dataset"] == "song" else metrics.get("mse") or metrics["auroc"]
    )


def over_seeds(setting: Setting, name: str) -> dict[tuple[str, int], list[float]]:
    scores = defaultdict(list)
    with TemporaryDirectory() as stages:  # so that the two backends share references and searches
        for seed, backend in product(setting.seeds, ("blend", "node")):
            orders = ",".join(str(K) for each, K in PAPER if each == backend)
            grid = ["--data", name, "--backend", backend, "--K", orders]
            for cell in compared(setting, *grid, "--seed", seed, "--out", stages):
                scores[backend, cell["K"]].append(score(cell))
    return scores


def table(setting: Setting) -> Iterator[Result]:
    present = [name for name, files in FILES.items() if any(setting.folder.glob(files))]
    yield Result("The paper's test rows are not known. It splits bike in time; we shuffle it.", "")
    for name in ["wine"] if setting.quick else present:
        scores = over_seeds(setting, name)
        for (backend, K), (theirs, figures) in PAPER.items():
            ours, figure = scores[backend, K], figures[list(FILES).index(name)]
            beside = f"; {theirs} {figure:.3f}" if figure else ""
            yield Result(f"{name}, {backend}, K = {K}", mean_and_spread(ours) + beside)


def housing(setting: Setting) -> Iterator[Result]:
    grid = ["--data", "housing", "--backend", ",".join(HOUSING_TARGETS), "--K", 3]
    cells = [cell for seed in setting.seeds for cell in compared(setting, *grid, "--seed", seed)]
    for backend, target in HOUSING_TARGETS.items():
        own = [cell for cell in cells if cell["backend"] == backend]
        scores = [score(cell) for cell in own]
        seconds = statistics.mean(cell["seconds"]["total"] for cell in own)
        yield Result(
            f"housing, {backend}, K = 3",
            f"{mean_and_spread(scores)}; {seconds:.0f} s",
            f"≤ {target:.3f}",
            statistics.mean(scores) <= target,
        )


def node(setting: Setting) -> Iterator[Result]:
    (ours,) = compared(setting, "--data", "housing", "--backend", "node", "--K", 2)
    mse, seconds = score(ours), ours["seconds"]["total"]
    is_met = mse < 0.222 and seconds < 60
    yield Result(
        "housing, node, K = 2", f"{mse:.3f}; {seconds:.0f} s", "< .222 in a minute", is_met
    )
    if not find_spec("nodegam"):
        yield Result("  nodegam", "not installed")
        return
    # `compare` always has a cell of ours; this is the cheapest, and it runs apart.
    grid = ["--data", "housing", "--detector", "random", "--backend", "trees", "--K", 1]
    grid += ["--jobs", 1, "--baseline", "node-gam", "--set", f"node-gam.seconds={seconds}"]
    # With its defaults, its trees are far from settled on their features when the time is up.
    hurried = ["--set", "node-gam.batch=256", "--set", "node-gam.steps=300"]
    for what, options in (("defaults", []), ("300 steps of 256 rows", hurried)):
        (theirs,) = (cell for cell in compared(setting, *grid, *options) if cell["baseline"])
        measured = f"{score(theirs):.3f}; {theirs['seconds']['total']:.0f} s"
        yield Result(f"  nodegam in that time, {what}", measured)


if __name__ == "__main__":
    main(__doc__, table, housing, node)
