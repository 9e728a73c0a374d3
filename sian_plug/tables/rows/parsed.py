"""Rows between parsing and encoding."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from sian_plug.contract.rows import Array, Rows
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.rows.design import Design


@dataclass(frozen=True)
class ParsedRows:
    """Rows whose features are parsed, but not encoded yet."""

    frame: pd.DataFrame
    y: Array
    design: Design
    positions: Array  # in the table that they were read from

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Array) -> ParsedRows:
        parts = self.frame.iloc[rows], self.y[rows], self.design[rows], self.positions[rows]
        return ParsedRows(*parts)

    def encoded(self, schema: Schema, outputs: int) -> Rows:
        return self.design.rows(schema.encode(self.frame), self.y, outputs)
