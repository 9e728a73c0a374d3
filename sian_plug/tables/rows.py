"""Rows between parsing and encoding."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sian_plug.contract.rows import Array, Rows
from sian_plug.tables.design import Design
from sian_plug.tables.schema import Schema


@dataclass(frozen=True)
class ParsedRows:
    """Rows whose features are parsed, but not encoded yet."""

    frame: pd.DataFrame
    y: Array
    design: Design

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Array) -> ParsedRows:
        return ParsedRows(self.frame.iloc[rows], self.y[rows], self.design[rows])

    def encoded(self, schema: Schema, outputs: int) -> Rows:
        weights, exposure = self.design.weights, self.design.exposure
        weight = np.ones(len(self)) if weights is None else weights / weights.max()
        offset = np.zeros((len(self), outputs)) if exposure is None else np.log(exposure)[:, None]
        group = self.design.dependent_sets()
        return Rows(schema.encode(self.frame), self.y, weight / weight.mean(), offset, group)
