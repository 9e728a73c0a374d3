"""XGBoost's classes, and its trees as data. A missing or old XGBoost is refused on import."""

import json
from collections.abc import Iterator
from typing import Any

from sian_plug import Refusal

__all__ = ["Booster", "DMatrix", "Tree", "leaves", "trees_of"]

Tree = dict[str, Any]  # in XGBoost's JSON form

LOWEST = 3, 1  # 3.0 silently misreads the `base_score` that later releases save
REPAIR = "Run `pip uninstall xgboost xgboost-cpu`, and then `pip install xgboost`."

try:
    from xgboost import Booster, DMatrix, __version__
except Exception as error:  # loading its compiled library may raise anything
    reason = " ".join(str(error).split())
    raise Refusal(f"XGBoost is missing or broken ({reason}). {REPAIR}") from error

if tuple(map(int, __version__.split(".")[:2])) < LOWEST:
    raise Refusal(f"XGBoost {__version__} is too old: sian-plug needs 3.1 or later. {REPAIR}")


def trees_of(booster: Booster) -> list[Tree]:
    """A booster's trees. Each has its `output` too, and a leaf's value is in `split_conditions`."""
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    trees = zip(model["trees"], model["tree_info"], strict=True)
    return [tree | {"output": output} for tree, output in trees]


def leaves(tree: Tree) -> Iterator[tuple[int, dict[int, int]]]:
    """Each leaf's node, with the side (−1 or 1) of its path's first split on each column."""
    left, right, columns = tree["left_children"], tree["right_children"], tree["split_indices"]
    pending: list[tuple[int, dict[int, int]]] = [(0, {})]
    while pending:
        node, path = pending.pop()
        if left[node] < 0:
            yield node, path
        else:
            column = columns[node]
            pending += [(left[node], {column: -1} | path), (right[node], {column: 1} | path)]
