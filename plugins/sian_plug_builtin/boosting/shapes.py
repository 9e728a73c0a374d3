"""Boosted trees under interaction constraints, their leaves regrouped into terms."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from sian_plug import Array, Job, Problem, Shapes, State, Term
from sian_plug_builtin.boosting.library import Booster, leaves, trees_of
from sian_plug_builtin.boosting.options import BoostingOptions
from sian_plug_builtin.boosting.training import Columns, boost

BATCH_LEAVES = 1 << 22
# XGBoost passes a few rows at a time through all its trees, and many deep trees overflow the CPU's
# cache. So it is given this many rounds at a time.
PASS_ROUNDS = 100
SHORT_DEPTH = 5  # of the trees of a short fit
# XGBoost adds in float32, in which whole multiples of this unit add up exactly while the sum stays
# under 16. Rounding the leaves to it makes XGBoost's fast prediction equal the sum of the
# contributions.
LEAF_UNIT = 2.0**-20
# A split sorts a category's labels by their own rows' residuals, so it gains on noise in proportion
# to their number, and crowds out real splits. With fewer rows than this for each label, a category
# joins late: its trees are then kept only while they themselves lower the validation loss.
ROWS_PER_LABEL = 50


class TreeShapes(Shapes):
    """Each leaf counts towards the smallest term that holds all the features on its path."""

    def __init__(
        self, booster: Booster, columns: Columns, terms: Sequence[Term], outputs: int
    ) -> None:
        self._booster, self._columns = booster, columns
        self._terms, self._outputs = list(terms), outputs
        trees, owner = trees_of(booster), cache(self._owner)
        sizes = [len(tree["left_children"]) for tree in trees]
        self._first_nodes = np.cumsum([0, *sizes[:-1]])
        nodes, slots, values = [], [], []
        for tree, first_node in zip(trees, self._first_nodes.tolist(), strict=True):
            for node, path in leaves(tree):
                nodes.append(first_node + node)
                slots.append(owner(frozenset(path)) * outputs + tree["output"])
                values.append(tree["split_conditions"][node])
        stored = np.array(values, np.float32)
        self._sums_exactly = not np.any(stored % LEAF_UNIT)
        self._leaf_values = sparse.csr_array(
            (stored if self._sums_exactly else values, (nodes, slots)),
            shape=(sum(sizes), len(terms) * outputs),
        )

    def _owner(self, columns: frozenset[int]) -> int:
        """The index of the smallest term that holds these columns of the booster."""
        path = {self._columns.positions[column] for column in columns}
        holders = [index for index, term in enumerate(self._terms) if path <= set(term)]
        if not holders:
            raise RuntimeError(f"XGBoost broke its constraints with a path over {sorted(path)}")
        return min(holders, key=lambda index: len(self._terms[index]))

    def contributions(self, X: Array) -> Array:
        trees = len(self._first_nodes)
        batch = max(1, BATCH_LEAVES // trees)
        parts = np.empty((len(X), len(self._terms) * self._outputs))
        for start in range(0, len(X), batch):
            matrix = self._columns.matrix(X[start : start + batch])
            ends = self._booster.predict(matrix, pred_leaf=True).reshape(-1, trees)
            nodes = (ends.astype(int) + self._first_nodes).ravel()
            reached = sparse.csr_array(
                (np.ones(len(nodes)), nodes, np.arange(0, len(nodes) + 1, trees)),
                shape=(len(ends), self._leaf_values.shape[0]),
            )
            parts[start : start + batch] = (reached @ self._leaf_values).toarray()
        return parts.reshape(len(X), len(self._terms), self._outputs)

    def total_contribution(self, X: Array) -> Array:
        if not self._sums_exactly:  # the leaves were not rounded, as in a short fit
            return super().total_contribution(X)
        values, rounds = self._columns.values(X), self._booster.num_boosted_rounds()
        total = np.zeros((len(X), self._outputs))
        for passed in pairwise([*range(0, rounds, PASS_ROUNDS), rounds]):
            margins = self._booster.inplace_predict(
                values, iteration_range=passed, predict_type="margin"
            )
            total += margins.reshape(total.shape)
        return total

    def state(self) -> State:
        return {
            "booster": np.frombuffer(self._booster.save_raw("ubj"), dtype=np.uint8),
            "columns": asdict(self._columns),
            "terms": self._terms,
            "outputs": self._outputs,
        }

    @classmethod
    def restore(cls, state: State) -> "TreeShapes":
        booster = Booster(model_file=bytearray(state["booster"]))
        terms = [tuple(term) for term in state["terms"]]
        return cls(booster, Columns(**state["columns"]), terms, state["outputs"])


def fit_shapes(
    problem: Problem, terms: Sequence[Term], options: BoostingOptions, job: Job
) -> TreeShapes:
    # XGBoost may split on a feature that no constraint names, so it gets only those of the terms.
    positions = sorted({feature for term in terms for feature in term})
    columns = Columns.of(problem, positions)
    constraints = [[positions.index(feature) for feature in term] for term in terms]
    is_short = job.effort < 1
    if is_short:
        options = replace(options, depth=min(options.depth, max(SHORT_DEPTH, *map(len, terms))))
    signs = {each.feature: each.sign for each in problem.monotone}
    free = [j for j in positions if j not in signs]
    late = [j for j in free if problem.features[j].levels * ROWS_PER_LABEL > len(problem.train)]
    parameters: dict[str, Any] = {"interaction_constraints": json.dumps(constraints)}
    if signs:  # every tree is then monotone, and so is their sum
        listed = ",".join(str(signs.get(j, 0)) for j in positions)
        parameters["monotone_constraints"] = f"({listed})"
    # Always on the CPU: XGBoost's GPU code takes the union of constraints that overlap.
    booster = boost(problem, columns, options, job, late=late, **parameters)
    booster = booster if is_short else _with_rounded_leaves(booster)
    return TreeShapes(booster, columns, terms, problem.objective.outputs)


def _with_rounded_leaves(booster: Booster) -> Booster:
    model = json.loads(booster.save_raw("json"))
    for tree in model["learner"]["gradient_booster"]["model"]["trees"]:
        values = np.array(tree["split_conditions"], float)
        is_leaf = np.less(tree["left_children"], 0)
        values[is_leaf] = np.rint(values[is_leaf] / LEAF_UNIT) * LEAF_UNIT
        tree["split_conditions"] = values.tolist()
    return Booster(model_file=bytearray(json.dumps(model).encode()))
