"""Short ways to read one column."""

import numpy as np
import pandas as pd

from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.reading import ReadOptions

NAN = np.nan


def schema_of(frame, **reading):
    draft, parsed = Schema.draft(Parser(frame, ReadOptions(**reading)), list(frame))
    return draft.fitted(parsed)


def encode(schema, frame, **reading):
    return schema.encode(schema.parse(schema.parser(frame, ReadOptions(**reading))))


def encoded(train, new=None, **reading):
    schema = schema_of(pd.DataFrame({"x": train}), **reading)
    if new is None:
        return encode(schema, pd.DataFrame({"x": train}), **reading)
    return encode(schema, pd.DataFrame({"x": new}))


def parsed(cells, name="x", others=None, **reading):
    frame = pd.DataFrame({name: cells} | ({"other": others} if others else {}))
    return Schema.draft(Parser(frame, ReadOptions(**reading)), [name])[1][name].tolist()
