"""The few rows of a table that settle how its columns are read.

One `25/04/2024` decides what every `03/04/2024` in its column means, however far away it is. Each
such decision rests on which sorts of cell occur, or on the extremes. So a part of a table that is
read together with the first row of each sort, and with the extremes, reads as it does in the whole.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from sian_plug.contract.rows import Array
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.notation.date_columns import date_traits
from sian_plug.tables.notation.number_columns import number_traits
from sian_plug.tables.reading import Kind


def deciding_rows(parser: Parser, columns: Iterable[tuple[str, Kind]]) -> Array:
    """The positions of the rows that decide how some columns of new rows are read."""
    rows = [pd.Index([], dtype=int)]
    for name, kind in columns:
        if kind in ("number", "date"):
            find = number_traits if kind == "number" else date_traits
            traits, sizes = find(parser.cells(name).reset_index(drop=True))
            rows.append(pd.DataFrame(dict(enumerate(traits))).drop_duplicates().index)
            rows += [pd.Index([each.idxmin(), each.idxmax()]) for each in sizes if each.count()]
    return np.unique(np.concatenate(rows))


def joined(part: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """A part of a table with some `others` of its rows, in their order."""
    if len(others := others[~others.index.isin(part.index)]):
        whole = pd.concat([others, part]).sort_index()
        whole.attrs = part.attrs
        return whole
    return part
