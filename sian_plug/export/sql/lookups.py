"""SQL that reads a table at a row's features, linearly between its knots."""

import math
from itertools import product

from sqlglot import exp

from sian_plug.contract.rows import Array
from sian_plug.export.sql.nodes import Node, binary, call, case, cast, is_null, joined
from sian_plug.export.sql.steps import Steps
from sian_plug.grids.bases import Axis, KnotGrid


class Lookups:
    """Tables with the same axis share its columns."""

    def __init__(self, steps: Steps, features: dict[int, Node]) -> None:
        self._steps, self._features = steps, features
        self._located: dict[tuple[int, bytes], tuple[Node, Node | None]] = {}

    def of(self, grid: KnotGrid, values: Array) -> Node:
        """The function with these `values` (cells,) on the grid."""
        strides = [math.prod(grid.shape[i + 1 :]) for i in range(len(grid.shape))]
        offsets, sides = [], []
        for j, axis, stride in zip(grid.term, grid.axes, strides, strict=True):
            slot, share = self._locate(j, axis)
            offsets.append(slot if stride == 1 else binary(exp.Mul, slot, stride))
            if share is not None:
                sides.append([(0, binary(exp.Sub, 1, share)), (stride, share)])
        first, dialect = joined(exp.Add, offsets), self._steps.dialect
        if not sides:
            return dialect.value(values.tolist(), binary(exp.Add, first, 1))
        corners = [
            (
                binary(exp.Add, first, 1 + sum(step for step, _ in corner)),
                joined(exp.Mul, [weight for _, weight in corner]),
            )
            for corner in product(*sides)
        ]
        return dialect.weighted(values.tolist(), corners)

    def _locate(self, feature: int, axis: Axis) -> tuple[Node, Node | None]:
        """A row's slot, and for a number the share of the next one. A gap has all of the spare."""
        if (key := (feature, axis.knots.tobytes())) in self._located:
            return self._located[key]
        add, dialect = self._steps.add, self._steps.dialect
        x, name, spare = self._features[feature], f"{feature}_{len(self._located)}", axis.size - 1
        if axis.is_category:
            self._located[key] = add("slots", f"slot_{name}", _slot(x, axis)), None
        else:
            knots = axis.knots.tolist()
            ends = [
                (is_null(x), spare),
                (binary(exp.LTE, x, knots[0]), 0),
                (binary(exp.GTE, x, knots[-1]), spare - 1),
            ]
            inside = dialect.place(x, knots) if spare > 1 else None
            place = add("places", f"place_{name}", cast(case(ends, inside), "DOUBLE"))
            slot = call(dialect.least, dialect.whole(place), spare - 1)
            share = add("slots", f"share_{name}", binary(exp.Sub, place, slot))
            self._located[key] = add("slots", f"slot_{name}", slot), share
        return self._located[key]


def _slot(code: Node, axis: Axis) -> Node:
    codes, spare = axis.knots.astype(int).tolist(), len(axis.knots)
    if codes == list(range(spare)):  # the usual case, since codes go by frequency
        return case([(binary(exp.LT, code, spare), code)], spare)
    return case(zip(codes, range(spare), strict=True), spare, of=code)
