"""Every built-in detector and `nid`, on tables whose true terms are known."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import sian_plug
from sian_plug import Dataset, Table, installed
from sian_plug_builtin import LSS, BooleanFourier, Overlay

# No default was chosen on a table of this seed, or of those that the repeats add to it.
SEED = 1000
ROWS, QUICK_ROWS = 3000, 400
QUICK = {"reference.mlp.steps": 50, "reference.xgboost.rounds": 30, "auto.then": ()}
OVERLAYS = {  # each file, with its own target and the kind of target to plant
    "housing": ("housing_with_gaps.csv", "median_house_value", "regression"),
    "wine": ("winequality-white.csv", "quality", "regression"),
    "magic": ("magic.tsv.gz", "class", "classification"),
}


@dataclass(frozen=True)
class Gametes(Dataset):
    """A file has only one draw, so each seed gives its rows another order, and so other splits."""

    name = "gametes"
    folder: str
    order: int
    seed: int = SEED

    def load(self) -> Table:
        frame = pd.read_csv(Path(self.folder) / f"gametes_{self.order}way.tsv.gz", sep="\t")
        frame = frame.sample(frac=1, random_state=self.seed, ignore_index=True)
        return Table(frame, "class", "classification", (("P1", "P2", "P3")[: self.order],))


def families(folder: Path | None, rows: int) -> dict[str, dict[str, Dataset]]:
    def function(number: int, **options: object) -> Dataset:
        return installed().get("dataset", f"f{number}")(seed=SEED, **options)

    sized = {"rows": rows, "seed": SEED}
    own_size = {} if rows == ROWS else {"rows": rows}  # their published 10,000, in a full run
    generated = {
        "functions": {f"F{n}": function(n, **own_size) for n in range(1, 11)},
        "correlated": {
            f"F{n}, correlated": function(n, rows=rows, correlation=0.8) for n in (2, 5, 8)
        },
        "boolean": {
            "lss": LSS(**sized),
            "lss, correlated": LSS(correlation=0.8, terms=4, **sized),
            "fourier-boolean": BooleanFourier(**sized),
        },
    }
    if folder is None:
        return generated
    return generated | {
        "overlay": {
            f"overlay on {name}": Overlay(
                str(folder / file), (target,), objective=objective, pairs=4, **sized
            )
            for name, (file, target, objective) in OVERLAYS.items()
        },
        "gametes": {f"GAMETES {order}-way": Gametes(str(folder), order) for order in (2, 3)},
    }


def by_family(summary: pd.DataFrame, family: dict[str, str], score: str) -> pd.DataFrame:
    """Each detector's mean score over the tables of each family."""
    rows = summary.assign(family=summary.table.map(family))
    return rows.pivot_table(f"recovery.{score}.mean", "method", "family", sort=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="the folder of public tables; else they are left out"
    )
    parser.add_argument("--out", type=Path, help="a folder for the results, figures and stages")
    parser.add_argument("--also", nargs="+", default=[], metavar="NAME", help="more detectors")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these detectors alone")
    parser.add_argument("--repeats", type=int, help="default: 5, or 1 in a quick run")
    parser.add_argument("--quick", action="store_true", help="one small table of each family")
    parser.add_argument("--family", nargs="+", metavar="NAME", help="default: all")
    given = parser.parse_args()

    known = families(given.data, QUICK_ROWS if given.quick else ROWS)
    if unknown := set(given.family or ()) - known.keys():
        parser.error(f"unknown family {', '.join(unknown)}; choose from {', '.join(known)}")
    family = {
        table: name
        for name in given.family or known
        for table in list(known[name])[: 1 if given.quick else None]
    }
    entries = installed().entries
    own = [
        name
        for name in installed().names("detector")
        if entries["detector", name].package in ("sian-plug", "sian-plug-nid") and name != "truth"
    ]
    results = sian_plug.compare(
        {table: known[name][table] for table, name in family.items()},
        detector=given.only or [*own, *given.also],
        backend="none",
        folds=1,
        repeats=given.repeats or (1 if given.quick else 5),
        options=QUICK if given.quick else None,
        out=given.out,
    )
    summary = results.summary
    costs = summary.groupby("method")[["calls", "search_seconds", "seconds"]].mean()
    for title, frame in {
        "Pair AUROC": results.matrix,
        "Pair AUROC by family": by_family(summary, family, "2.auroc"),
        "Precision at k of pairs, by family": by_family(summary, family, "2.precision_at_k"),
        "Triple AUROC by family": by_family(summary, family, "3.auroc"),
        "Mean rank": results.ranks.join(costs),
    }.items():
        print(f"\n{title}\n{frame.to_string(float_format='{:.3f}'.format, na_rep='-')}")
    if given.quick:
        print("\nA quick run only shows that the detectors work. Its figures mean nothing.")


if __name__ == "__main__":
    main()
