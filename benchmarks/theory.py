"""The SIAN paper's theory: training and test error against K, the rows and the number of terms."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import sian_plug
from sian_plug import Dataset, Table
from sian_plug.plots.charts import COLOURS
from sian_plug_builtin import BooleanFourier, Fourier

SEED = 1000
ORDERS, SIZES, TERMS = (1, 2, 3, 4), (300, 1000, 3000, 10_000), (0, 2, 5, 10, 30, 90)
FEW_ROWS, TERMS_AN_ORDER = 1000, 6  # where these are not what varies
QUICK = {"backend.mlp.steps": 10, "reference.xgboost.rounds": 10}
# For each row of the figure: what runs along it, what has a line each, and the lines to draw.
PANELS = (
    ("K", "rows", (SIZES[0], SIZES[-1])),
    ("rows", "K", ORDERS[:3]),
    ("interactions", "rows", (FEW_ROWS,)),
)


@dataclass(frozen=True)
class HousingSample(Dataset):
    name = "housing-sample"
    folder: str
    rows: int = FEW_ROWS
    seed: int = SEED

    def load(self) -> Table:
        frame = pd.read_csv(Path(self.folder) / "california_housing.csv")
        return Table(frame.sample(self.rows, random_state=self.seed), "MedHouseVal", "regression")


def errors(
    given: argparse.Namespace, name: str, K: int, rows: tuple[int, ...], terms: tuple[int, ...]
) -> pd.DataFrame:
    """One sweep of the paper's own method. The errors are shares of the target's variance."""
    tables = {"fourier": Fourier(seed=SEED), "fourier-boolean": BooleanFourier(seed=SEED)}
    tables["housing"] = HousingSample(str(given.data))
    cut = 2 if given.quick else None
    cells = sian_plug.compare(
        {"housing": tables["housing"]} if given.quick else tables,
        detector="archipelago",
        reference="xgboost",
        selector="rank",
        backend="mlp",
        objective="squared_error",
        K=K,
        sweep={"data.rows": rows[:cut], "rank.terms": terms[:cut]},
        options=QUICK if given.quick else None,
        folds=1,
        repeats=1 if given.quick else given.repeats,
        out=given.out / name,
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    parser.add_argument(
        "--out", type=Path, required=True, help="a folder for theory.png and results"
    )
    parser.add_argument("--repeats", type=int, default=3, help="draws of each table; default: 3")
    parser.add_argument("--quick", action="store_true", help="only check that the script works")
    given = parser.parse_args()

    # A larger K adds terms of its own order, and takes none from the lower ones.
    by_order = pd.concat(
        errors(given, f"K{K}", K, SIZES, (TERMS_AN_ORDER * (K - 1),))
        for K in ORDERS[: 2 if given.quick else None]
    )
    by_terms = errors(given, "terms", 3, (FEW_ROWS,), TERMS)
    for found in (by_order, by_terms):
        print(found.to_string(index=False, float_format="{:.3f}".format), end="\n\n")
    draw(by_order, by_terms).savefig(given.out / "theory.png", dpi=100)


if __name__ == "__main__":
    main()
