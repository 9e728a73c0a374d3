"""The features of a file or a dataset, for a plugin that builds on another table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from sian_plug.contract.datasets import Dataset
from sian_plug.contract.errors import SianError
from sian_plug.fitting.preparation.data_options import DataOptions
from sian_plug.plugging.guards import table_of
from sian_plug.plugging.maker import PluginMaker
from sian_plug.plugging.registry import installed
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.encoding.schema import Schema


def read_features(source: str | Path | Dataset, drop: Sequence[str] = ()) -> pd.DataFrame:
    """Read the features of a file or a dataset, as `sian-plug run` does.

    Identifiers, constant columns and a dataset's target are left out. A date becomes its calendar
    features.

    Parameters
    ----------
    source : str, pathlib.Path or Dataset
        A file, a dataset, or a dataset's name.
    drop : sequence of str, default=()
        More columns to leave out.

    Returns
    -------
    pandas.DataFrame
        Columns of floats and of pandas categories. A missing value is NaN.

    Examples
    --------
    >>> from sian_plug import read_features
    >>> read_features("planted", drop=["x1", "x2"]).shape
    (8000, 8)
    """
    name = source.name if isinstance(source, Dataset) else str(source)
    options = DataOptions(name, drop=[drop] if isinstance(drop, str) else drop)
    plugins = PluginMaker(installed(), {})
    dataset = source if isinstance(source, Dataset) else options.dataset(plugins)
    table = table_of(dataset) if dataset else None
    parser = Parser(table.frame if table else options.frame(), options.reading)
    if parser.frame.empty:
        raise SianError(f"{name} has no rows.")
    unused = {table and table.target, *options.dropped(parser)}
    names = [column for column in parser.frame.columns if column not in unused]
    draft, parsed = Schema.draft(parser, names, may_identify=parser.origin.is_file)
    schema = draft.fitted(parsed)
    levels = (column.levels for column in schema.columns for _ in column.features)
    features = zip(schema.features, levels, schema.encode(parsed).T, strict=True)
    return pd.DataFrame(
        {
            feature.name: pd.Categorical.from_codes(np.nan_to_num(x, nan=-1).astype(int), labels)
            if labels
            else x
            for feature, labels, x in features
        },
        index=range(len(parsed)),
    )
