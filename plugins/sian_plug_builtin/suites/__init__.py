"""A suite is a frozen benchmark, which ships with the results of every built-in method.

Any change to a suite's tables or settings takes a new version. docs/topics/compare.md#suites says
how to join one, and docs/leaderboard.md has the results.

An oracle's power sets the size of the interactions. For `detect-1`, that size was then adjusted on
one other draw, by the ten detectors other than the default: times 0.7 where the best of them scored
.98 or more, times 0.5 where a third scored .9, and doubled where they did poorly. The other suites
reuse these sizes or the plain ones. All four were frozen before the default ran on them.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from sian_plug import Suite, SuiteTable
from sian_plug_builtin.datasets.challenge import Challenge
from sian_plug_builtin.datasets.functions import F1, F2, F3, F4, F5, F6, F7, F8, F9, F10
from sian_plug_builtin.datasets.learnt import Learnt

FOLDER = Path(__file__).parent  # of the results, which scripts/leaderboard stores
SEED = 1000  # no default was chosen, and no strength was set, on the draws from here on

Families = Mapping[str, Mapping[str, Challenge | Learnt]]


def _tables(families: Families, first_design: int) -> list[SuiteTable]:
    """Each table gets a function of its own."""
    every = (
        (name, table, family) for family, own in families.items() for name, table in own.items()
    )
    return [
        SuiteTable(name, replace(table, design=design, seed=SEED), family)
        for design, (name, table, family) in enumerate(every, first_design)
    ]


class Quick1(Suite):
    """A first look at a detector, on twelve small tables. It needs no download.

    Examples
    --------
    >>> from sian_plug import compare
    >>> "fast" in compare(suite="quick-1").ranks.index
    True
    """

    name = "quick-1"
    settings: ClassVar = {"backend": "none", "K": 2, "folds": 1, "repeats": 3}
    shown = ("recovery.2.auroc",)
    results = FOLDER / "quick-1.json.gz"

    def tables(self) -> list[SuiteTable]:
        small = Challenge(rows=1200, features=10, terms=5)
        families = {
            "faint": {
                "wide": replace(small, features=30),
                "many pairs": replace(small, terms=14, strength=0.7),
            },
            "local": {
                "corners": replace(small, form="corner"),
                "tails": replace(small, form="tail", strength=0.7),
            },
            "heavy": {
                "skewed features": replace(small, columns="skewed", strength=0.7),
                "heavy noise": replace(small, target="heavy", strength=0.7),
            },
            "forms": {
                "maxima": replace(small, form="maximum", strength=0.5),
                "rings": replace(small, form="ring"),
            },
            "higher": {"triples": replace(small, order=3, terms=2, correlation=0.6, strength=2)},
            "awkward": {
                "labels": replace(small, columns="labels"),
                "gaps": replace(small, form="gap", strength=0.7),
                "two classes": replace(small, target="classes", strength=0.7),
            },
        }
        return _tables(families, first_design=100)


class Detect1(Suite):
    """The leaderboard of detectors: 21 hard tables, and F1 to F10 beside them.

    Each family stands for a difficulty: wide tables, many weak pairs, local effects, heavy tails,
    forms that are no products, pure higher terms, awkward columns, and trees that were learnt from
    real targets. On those of bike and wine, no detector is far above chance. F1 to F10 have no
    noise, so they are shown apart and count in no rank.

    Examples
    --------
    >>> len(Detect1().tables())
    31
    """

    name = "detect-1"
    settings: ClassVar = {"backend": "none", "K": 3, "folds": 1, "repeats": 4}
    shown = ("recovery.2.auroc", "recovery.3.average_precision")
    results = FOLDER / "detect-1.json.gz"

    def tables(self) -> list[SuiteTable]:
        families: Families = {
            "wide": {
                "40 features": Challenge(features=40, terms=8),
                "100 features": Challenge(features=100, terms=8, rows=2000),
            },
            "many": {
                "20 pairs": Challenge(features=15, terms=20, strength=0.7),
                "15 pairs on energy": Challenge(source="energy", terms=15, strength=1.4),
            },
            "local": {
                "corners": Challenge(form="corner"),
                "tails": Challenge(form="tail", strength=0.7),
            },
            "heavy": {
                "skewed features": Challenge(columns="skewed", strength=0.7),
                "heavy noise": Challenge(target="heavy", strength=0.7),
            },
            "forms": {
                "maxima": Challenge(form="maximum", strength=0.5),
                "ratios": Challenge(form="ratio", strength=0.5),
                "distances": Challenge(form="distance", strength=0.5),
                "rings": Challenge(form="ring"),
            },
            "higher": {
                "triples": Challenge(order=3, terms=3, correlation=0.6, strength=2),
                "fours": Challenge(order=4, terms=2, correlation=0.6, strength=2),
                "triples on wine": Challenge(order=3, terms=3, source="wine", strength=2),
            },
            "awkward": {
                "labels": Challenge(columns="labels"),
                "gaps": Challenge(form="gap", strength=0.7),
                "rare class": Challenge(target="rare", rows=5000, strength=0.7),
            },
            "learnt": {f"learnt {name}": Learnt(name) for name in ("housing", "bike", "wine")},
        }
        # These have no noise, as in the literature, so that they tell few detectors apart.
        functions = (F1, F2, F3, F4, F5, F6, F7, F8, F9, F10)
        apart = (
            SuiteTable(f.__name__, f(seed=SEED), "F1-F10", "recovery.2.auroc") for f in functions
        )
        return [*_tables(families, first_design=0), *apart]


class Select1(Suite):
    """The leaderboard of selectors: their false discoveries and power on twelve tables.

    Examples
    --------
    >>> Select1.ranked_by
    'selection.f1'
    """

    name = "select-1"
    settings: ClassVar = {
        **{"detector": "cross-check", "heredity": "fraction", "reference": "auto"},
        **{"backend": "spline", "K": 2, "folds": 1, "repeats": 20},
    }
    ranked_by = "selection.f1"
    shown = ("selection.fdr", "selection.power", "stability.jaccard")
    results = FOLDER / "select-1.json.gz"

    def tables(self) -> list[SuiteTable]:
        small = Challenge(rows=1000, features=8, terms=4)
        none = replace(small, terms=0)
        families: Families = {
            "none": {
                "no pair, correlated": replace(none, correlation=0.9),
                "no pair, heavy": replace(none, columns="skewed", target="heavy"),
                "no pair, 150 rows": replace(none, rows=150),
                "no pair on housing": replace(none, source="housing"),
            },
            "plain": {
                "products": small,
                "200 rows": replace(small, rows=200, terms=2),
                "corners": replace(small, form="corner"),
                "maxima": replace(small, form="maximum"),
            },
            "awkward": {
                "correlated": replace(small, correlation=0.9),
                "rare class": replace(small, target="rare", rows=2000),
                "pairs on wine": replace(small, source="wine"),
                "learnt housing": Learnt("housing", triples=0, rows=1000),
            },
        }
        return _tables(families, first_design=200)


class Shapes1(Suite):
    """The leaderboard of backends: their shapes and bands on ten tables, given the true terms.

    Examples
    --------
    >>> Shapes1.ranked_by
    'shapes.error'
    """

    name = "shapes-1"
    settings: ClassVar = {
        **{"detector": "truth", "heredity": "fraction", "reference": "auto", "selector": "rank"},
        **{"K": 2, "folds": 1, "repeats": 3},
    }
    ranked_by = "shapes.error"
    shown = ("shapes.coverage", "shapes.width")
    results = FOLDER / "shapes-1.json.gz"

    def tables(self) -> list[SuiteTable]:
        plain = Challenge(rows=1500, features=6, terms=3, strength=2)
        families: Families = {
            "forms": {
                "products": plain,
                "corners": replace(plain, form="corner"),
                "rings": replace(plain, form="ring"),
                "300 rows": replace(plain, rows=300, terms=2),
            },
            "awkward": {
                "skewed and heavy": replace(plain, columns="skewed", target="heavy"),
                "labels": replace(plain, columns="labels"),
                "gaps": replace(plain, form="gap"),
                "two classes": replace(plain, target="classes"),
            },
            "real": {
                "pairs on wine": replace(plain, source="wine"),
                "learnt housing": Learnt("housing", pairs=3, triples=0, rows=1500),
            },
        }
        return _tables(families, first_design=300)
