"""Set our figures beside those of the SIAN paper (Enouen and Liu, 2022), and test its theory."""

import json
import os
import statistics
from collections import defaultdict
from dataclasses import dataclass
from importlib.util import find_spec
from io import BytesIO
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from matplotlib.figure import Figure

from figures import ROOT
from harness import Results, Setting, Target, command, main, mean_and_spread
from sian_plug import Dataset, Table, compare
from sian_plug.plots.charts import COLOURS
from sian_plug_builtin import BooleanFourier, Fourier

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

SEED = 1000
ORDERS, SIZES, TERMS = (1, 2, 3, 4), (300, 1000, 3000, 10_000), (0, 2, 5, 10, 30, 90)
FEW_ROWS, TERMS_AN_ORDER = 1000, 6  # where these are not what varies
# For each row of the figure: what runs along it, what has a line each, and the lines to draw.
PANELS = (
    ("K", "rows", (SIZES[0], SIZES[-1])),
    ("rows", "K", ORDERS[:3]),
    ("interactions", "rows", (FEW_ROWS,)),
)


def compared(setting: Setting, *options: object) -> list[dict]:
    """The cells of `sian-plug compare` under the paper's conditions, which put accuracy first."""
    os.environ["SIAN_PLUG_DATA"] = str(setting.folder)
    shared = ["--folds", 1, "--selector", "loss", "--independent", "--json"]
    shared += [] if "higgs" in options else ["--objective", "squared_error"]
    shared += ["--reference", "xgboost", *setting.flags] if setting.quick else []
    return json.loads(command("compare", *shared, *options)[0])["cells"]


def score(cell: dict) -> float:
    """The paper's song figures are near 1 for a linear model, so ours are over the variance."""
    metrics = cell["metrics"]
    return (
        1 - metrics["r2"] if cell["dataset"] == "song" else metrics.get("mse") or metrics["auroc"]
    )


def over_seeds(setting: Setting, name: str) -> dict[tuple[str, int], list[float]]:
    scores = defaultdict(list)
    with TemporaryDirectory() as stages:  # so that the two backends share references and searches
        for seed, backend in product(setting.seeds(), ("blend", "node")):
            orders = ",".join(str(K) for each, K in PAPER if each == backend)
            grid = ["--data", name, "--backend", backend, "--K", orders]
            for cell in compared(setting, *grid, "--seed", seed, "--out", stages):
                scores[backend, cell["K"]].append(score(cell))
    return scores


def table(setting: Setting) -> Results:
    present = [name for name, files in FILES.items() if any(setting.folder.glob(files))]
    scores = {name: over_seeds(setting, name) for name in (["wine"] if setting.quick else present)}
    for (backend, K), (title, printed) in PAPER.items():
        row = {"Ours (the paper's)": f"`{backend}`, K = {K} ({title})"}
        for name, own in scores.items():
            theirs = printed[list(FILES).index(name)]
            row[name] = mean_and_spread(own[backend, K]) + (f" ({theirs:.3f})" if theirs else "")
        yield row | {"Seeds": len(setting.seeds())}


def housing_row(method: str, cells: list[dict]) -> dict[str, object]:
    seconds = statistics.mean(cell["seconds"]["total"] for cell in cells)
    error = mean_and_spread(list(map(score, cells)))
    return {"On housing": method, "MSE": error, "Seconds": f"{seconds:.0f}", "Seeds": len(cells)}


def housing(setting: Setting) -> Results:
    grid = ["--data", "housing", "--backend", "node,mlp", "--K", 3]
    cells = [cell for seed in setting.seeds() for cell in compared(setting, *grid, "--seed", seed)]
    for backend, most in (("node", 0.180), ("mlp", 0.185)):
        own = [cell for cell in cells if cell["backend"] == backend]
        yield housing_row(f"`{backend}`, K = 3", own)
        yield Target(f"an MSE of {most} for `{backend}`", statistics.mean(map(score, own)) <= most)


def nodegam(setting: Setting) -> Results:
    """The package `nodegam` gets as much time as our `node` took."""
    if not find_spec("nodegam"):
        return
    (ours,) = compared(setting, "--data", "housing", "--backend", "node", "--K", 2)
    seconds = ours["seconds"]["total"]
    yield housing_row("`node`, K = 2", [ours])
    yield Target("NODE-GA²M's MSE in a minute", score(ours) < 0.222 and seconds < 60)
    # `compare` always has a cell of ours; this is the cheapest, and it runs apart.
    grid = ["--data", "housing", "--detector", "random", "--backend", "trees", "--K", 1]
    grid += ["--jobs", 1, "--baseline", "node-gam", "--set", f"node-gam.seconds={seconds}"]
    # With its defaults, its trees are far from settled on their features when the time is up.
    hurried = ["--set", "node-gam.batch=256", "--set", "node-gam.steps=300"]
    for title, options in (("its defaults", []), ("300 steps of 256 rows", hurried)):
        theirs = [cell for cell in compared(setting, *grid, *options) if cell["baseline"]]
        yield housing_row(f"`nodegam` in that time, with {title}", theirs)


@dataclass(frozen=True)
class HousingSample(Dataset):
    name = "housing-sample"
    folder: str
    rows: int = FEW_ROWS
    seed: int = SEED

    def load(self) -> Table:
        frame = pd.read_csv(Path(self.folder) / "california_housing.csv")
        return Table(frame.sample(self.rows, random_state=self.seed), "MedHouseVal", "regression")


def sweep(setting: Setting, K: int, rows: tuple[int, ...], terms: tuple[int, ...]) -> pd.DataFrame:
    """One sweep of the paper's own method. The errors are shares of the target's variance."""
    tables = {"fourier": Fourier(seed=SEED), "fourier-boolean": BooleanFourier(seed=SEED)}
    tables["housing"] = HousingSample(str(setting.folder))
    cells = compare(
        {"housing": tables["housing"]} if setting.quick else tables,
        detector="archipelago",
        reference="xgboost",
        selector="rank",
        backend="mlp",
        objective="squared_error",
        K=K,
        sweep={"data.rows": setting.some(rows), "rank.terms": setting.some(terms)},
        options=setting.options | ({"reference.xgboost.rounds": 10} if setting.quick else {}),
        folds=1,
        repeats=len(setting.seeds()),
    ).cells
    names = {"sweep.data.rows": "rows", "sweep.rank.terms": "interactions"}
    shares = {"train": 1 - cells["train_metrics.r2"], "test": 1 - cells["metrics.r2"]}
    found = cells.rename(columns=names).assign(**shares)
    return found.groupby(["dataset", "rows", "K", "interactions"], as_index=False)[[*shares]].mean()


def draw(by_order: pd.DataFrame, by_terms: pd.DataFrame) -> Figure:
    tables = by_order.dataset.unique()
    figure = Figure((3.6 * len(tables), 8.4), layout="constrained")
    axes = figure.subplots(len(PANELS), len(tables), squeeze=False)
    for row, (along, line, shown) in zip(axes, PANELS, strict=True):
        found = by_terms if along == "interactions" else by_order
        for ax, table in zip(row, tables, strict=True):
            for value, colour in zip(shown, COLOURS, strict=False):
                own = found[(found.dataset == table) & (found[line] == value)]
                places = range(len(own))  # the swept values stand at even steps
                ax.plot(places, own.test, "o-", color=colour, label=f"{line} = {value:,}")
                ax.plot(places, own.train, "o--", color=colour, markerfacecolor="white")
            ticks = sorted(found[along].unique())
            ax.set_xticks(range(len(ticks)), [f"{tick:,}" for tick in ticks])
            ax.set(xlabel=along, ylim=(0, None), title=table * (along == "K"))
            ax.spines[["top", "right"]].set_visible(False)
        row[0].set_ylabel("MSE over the variance")
        row[-1].legend(frameon=False, loc="lower left", ncols=3, columnspacing=0.8, fontsize=9)
    figure.suptitle("Test error (solid) and training error (dashed)")
    return figure


def theory(setting: Setting) -> Results:
    """Draws docs/images/theory.png, and gives its gaps between test and training error."""
    # A larger K adds terms of its own order, and takes none from the lower ones.
    orders = setting.some(ORDERS)
    by_order = pd.concat(sweep(setting, K, SIZES, (TERMS_AN_ORDER * (K - 1),)) for K in orders)
    by_terms = sweep(setting, 3, (FEW_ROWS,), TERMS)
    picture = BytesIO() if setting.quick else ROOT / "docs" / "images" / "theory.png"
    draw(by_order, by_terms).savefig(picture, format="png", dpi=100)

    ends = by_order.query("K == 3 and rows in (300, 10_000)")
    cases = pd.concat([ends, by_terms.query("interactions in (0, 2, 90)")])
    for (rows, count), own in cases.groupby(["rows", "interactions"], sort=False):
        gaps = (own.test - own.train).set_axis(own.dataset).map("{:.2f}".format)
        case = f"{rows:,} rows, {count} interactions"
        yield {"Test less training error, at K = 3": case, **gaps, "Draws": len(setting.seeds())}


if __name__ == "__main__":
    main(__doc__, table, housing, nodegam, theory)
