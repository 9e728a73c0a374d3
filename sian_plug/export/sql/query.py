"""One SELECT that gives the columns of `predict`."""

from collections.abc import Iterator, Sequence

import numpy as np
from sqlglot import exp

from sian_plug.contract.errors import notes
from sian_plug.export.inputs import inputs_of
from sian_plug.export.sql.dialects import BY_NAME, Dialect
from sian_plug.export.sql.features import Reader
from sian_plug.export.sql.lookups import Lookups
from sian_plug.export.sql.nodes import Node, binary, call, case, joined, node
from sian_plug.export.sql.steps import MOST_COLUMNS, Steps
from sian_plug.model.additive import Model
from sian_plug.model.tables import tables_of

LEAST_EXPONENT = -600.0  # in PostgreSQL, an underflow is an error


def query_of(model: Model, dialect: str, table: str, keep: Sequence[str]) -> str:
    terms = tables_of(model, most_joined_cells=0)  # whichever form is the shorter
    steps = Steps(BY_NAME[dialect])
    reader = Reader(steps)
    features = {j: reader.feature(str(j), each) for j, each in inputs_of(model).items()}
    lookups = Lookups(steps, features)
    sums = []
    for output, intercept in enumerate(model.intercept.tolist()):
        values = [
            joined(exp.Add, [lookups.of(each.grid, each.cells[:, output]) for each in term.tables])
            for term in terms
        ]
        if len(terms) * model.objective.outputs <= MOST_COLUMNS // 2:  # they're easier to audit so
            values = [steps.add("terms", f"term_{i}_{output}", v) for i, v in enumerate(values, 1)]
        sums.append(steps.add("sums", f"sum_{output}", joined(exp.Add, [intercept, *values])))
    outputs = _outputs(model, sums, steps, reader)
    if reader.checks:
        is_read = steps.add("places", "is_read", joined(exp.And, reader.checks))
        outputs = {name: case([(is_read, value)]) for name, value in outputs.items()}
    kept = [
        (
            f"{name} (input)" if name in outputs else name,
            steps.add("cells", f"kept_{i}", steps.source(name)),
        )
        for i, name in enumerate(dict.fromkeys(keep))
    ]
    names, columns = zip(*kept, *outputs.items(), strict=True)
    return steps.query(table, list(zip(_apart(names, steps.dialect), columns, strict=True)))


def _apart(names: Sequence[str], dialect: Dialect) -> Iterator[str]:
    """The names. Those that the database would cut to the same get their column's number."""
    cuts = [name.encode()[: dialect.longest_name].decode(errors="ignore") for name in names]
    for number, (name, cut) in enumerate(zip(names, cuts, strict=True), 1):
        if cuts.count(cut) > 1:
            ending = f"_{number}"
            short = cut.encode()[: -len(ending)].decode(errors="ignore") + ending
            notes.warning(f"The name {name!r} is too long for the database. It is {short!r} there.")
            name = short
        yield name


def _outputs(model: Model, sums: list[Node], steps: Steps, reader: Reader) -> dict[str, Node]:
    link, target, greatest = model.objective.link, model.target, steps.dialect.greatest

    def exponential(value: Node) -> Node:
        return call("EXP", call(greatest, value, LEAST_EXPONENT))

    if link == "identity" or model.baseline:
        return {"prediction": sums[0]}
    if link == "log":
        rate = exponential(sums[0])
        if not target.exposure:
            return {"prediction": rate}
        exposure = reader.number(
            "exposure", target.exposure, model.schema.missing, target.exposure_spelling
        )
        amount = binary(exp.Mul, rate, exposure)
        return {"prediction": case([(binary(exp.GTE, exposure, 0), amount)])}
    logits = [node(0.0), *sums] if link == "logit" else sums
    top = steps.add("top", "top_sum", call(greatest, *logits))
    odds = [
        steps.add("odds", f"odds_{i}", exponential(binary(exp.Sub, logit, top)))
        for i, logit in enumerate(logits)
    ]
    total = steps.add("total", "total_odds", joined(exp.Add, odds))
    labels = np.array(target.classes).tolist()
    outputs = {"prediction": case(zip(logits, labels, strict=True), of=top)}
    for name, each in zip(target.classes, odds, strict=True):
        outputs[f"probability_{name}"] = binary(exp.Div, each, total)
    return outputs
