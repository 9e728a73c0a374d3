"""One SELECT that gives the columns of `predict`."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from sian_plug.contract.errors import notes
from sian_plug.contract.rows import Array
from sian_plug.export.inputs import inputs_of
from sian_plug.export.sql.dialects import BY_NAME, Dialect
from sian_plug.export.sql.features import Reader
from sian_plug.export.sql.steps import MOST_COLUMNS, Steps
from sian_plug.export.sql.syntax import Sql, case, double, joined, literal
from sian_plug.grids.bases import Axis, KnotGrid
from sian_plug.model.additive import Model
from sian_plug.model.tables import tables_of

LEAST_EXPONENT = -600.0  # in PostgreSQL, an underflow is an error


def query_of(model: Model, dialect: str, table: str, keep: Sequence[str]) -> str:
    terms = tables_of(model, most_joined_cells=0)  # whichever form is the shorter
    steps = Steps(BY_NAME[dialect])
    reader = Reader(steps)
    features = {j: reader.feature(str(j), each) for j, each in inputs_of(model).items()}
    lookups, sums = Lookups(steps, features), []
    for k, intercept in enumerate(model.intercept.tolist()):
        values = [joined("+", [lookups.of(t.grid, t.cells[:, k]) for t in e.tables]) for e in terms]
        # A column for each term makes the query easier to audit.
        if len(terms) * model.objective.outputs <= MOST_COLUMNS // 2:
            values = [steps.add("terms", f"term_{i}_{k}", v) for i, v in enumerate(values, 1)]
        sums.append(steps.add("sums", f"sum_{k}", joined("+", [literal(intercept), *values])))
    outputs = _outputs(model, sums, steps, reader)
    if reader.checks:
        is_read = steps.add("places", "is_read", joined("AND", reader.checks))
        outputs = {name: case([(is_read, value)]) for name, value in outputs.items()}
    kept = list(dict.fromkeys(keep))
    names = [*(f"{name} (input)" if name in outputs else name for name in kept), *outputs]
    columns = [steps.add("cells", f"kept_{i}", steps.source(name)) for i, name in enumerate(kept)]
    columns += outputs.values()
    return steps.query(table, list(zip(_distinct(names, steps.dialect), columns, strict=True)))


class Lookups:
    """Reads tables at a row's features, linearly between the knots."""

    def __init__(self, steps: Steps, features: dict[int, Sql]) -> None:
        self._steps, self._features = steps, features
        # Tables with the same axis share its columns.
        self._located: dict[tuple[int, bytes], tuple[Sql, Sql | None]] = {}

    def of(self, grid: KnotGrid, values: Array) -> Sql:
        """Evaluate the function that has these `values` (cells,) on the grid."""
        offsets, sides = [], []
        for k, (j, axis) in enumerate(zip(grid.term, grid.axes, strict=True)):
            if (key := (j, axis.knots.tobytes())) not in self._located:
                self._located[key] = self._locate(j, axis)
            (slot, share), stride = self._located[key], math.prod(grid.shape[k + 1 :])
            offsets.append(slot if stride == 1 else f"{slot} * {stride}")
            if share:
                sides.append([(0, f"(1 - {share})"), (stride, share)])
        first, dialect = " + ".join(offsets), self._steps.dialect
        if not sides:
            return dialect.value(values.tolist(), f"{first} + 1")
        corners = []
        for corner in product(*sides):
            strides, weights = zip(*corner, strict=True)
            corners.append((f"{first} + {1 + sum(strides)}", joined("*", weights)))
        return dialect.weighted(values.tolist(), corners)

    def _locate(self, j: int, axis: Axis) -> tuple[Sql, Sql | None]:
        """Return a row's slot, and for a number the share of the next one.

        The last slot is for missing values, and for the labels that have none of their own.
        """
        add, dialect = self._steps.add, self._steps.dialect
        x, name, last = self._features[j], f"{j}_{len(self._located)}", len(axis.knots)
        if axis.is_category:
            codes = axis.knots.astype(int).tolist()
            if codes == list(range(last)):  # the usual case, since codes go by frequency
                slot = case([(f"{x} < {last}", x)], str(last))
            else:
                slot = case(zip(map(str, codes), range(last), strict=True), str(last), of=x)
            return add("slots", f"slot_{name}", slot), None
        knots = axis.knots.tolist()
        ends = [
            (f"{x} IS NULL", last),
            (f"{x} <= {literal(knots[0])}", 0),
            (f"{x} >= {literal(knots[-1])}", last - 1),
        ]
        inside = dialect.position(x, knots) if last > 1 else "NULL"
        place = add("places", f"place_{name}", double(case(ends, inside)))
        slot = f"{dialect.least}({dialect.floor(place)}, {last - 1})"
        share = add("slots", f"share_{name}", f"{place} - {slot}")
        return add("slots", f"slot_{name}", slot), share


def _outputs(model: Model, sums: list[Sql], steps: Steps, reader: Reader) -> dict[str, Sql]:
    link, target, greatest = model.objective.link, model.target, steps.dialect.greatest

    def exponential(value: Sql) -> Sql:
        return f"EXP({greatest}({value}, {literal(LEAST_EXPONENT)}))"

    if link == "identity" or model.baseline:
        return {"prediction": sums[0]}
    if link == "log":
        rate, marks = exponential(sums[0]), model.schema.missing
        if not target.exposure:
            return {"prediction": rate}
        exposure = reader.number("exposure", target.exposure, marks, target.exposure_spelling)
        return {"prediction": case([(f"{exposure} >= 0", f"{rate} * {exposure}")])}
    logits = [literal(0.0), *sums] if link == "logit" else sums
    top = steps.add("top", "top_sum", f"{greatest}({', '.join(logits)})")
    odds = [
        steps.add("odds", f"odds_{i}", exponential(f"{z} - {top}")) for i, z in enumerate(logits)
    ]
    total = steps.add("total", "total_odds", joined("+", odds))
    labels = map(literal, np.array(target.classes).tolist())
    outputs = {"prediction": case(zip(logits, labels, strict=True), of=top)}
    for name, each in zip(target.classes, odds, strict=True):
        outputs[f"probability_{name}"] = f"{each} / {total}"
    return outputs


def _distinct(names: Sequence[str], dialect: Dialect) -> Iterator[str]:
    """Add their columns' numbers to the names that the database would cut to the same text."""
    cuts = [name.encode()[: dialect.longest_name].decode(errors="ignore") for name in names]
    for number, (name, cut) in enumerate(zip(names, cuts, strict=True), 1):
        if cuts.count(cut) > 1:
            ending = f"_{number}"
            short = cut.encode()[: -len(ending)].decode(errors="ignore") + ending
            notes.warning(f"The name {name!r} is too long for the database. It is {short!r} there.")
            name = short
        yield name
