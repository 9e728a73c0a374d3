"""The rows and columns in which a workbook shows a model's terms."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.export.inputs import Input, inputs_of
from sian_plug.export.links import link_name
from sian_plug.export.support import base_level, margins_of, shares_of
from sian_plug.export.terms import TermTables, points_of, tables_of
from sian_plug.grids.bases import Axis, KnotGrid
from sian_plug.grids.functions import GridFunction
from sian_plug.model.additive import Model

Block = list[list[str | float | None]]  # a header, and the rows under it

GAP = "(gap)"
RATIOS = {"log": "relativity", "logit": "odds ratio"}


class RatingTables:
    def __init__(self, model: Model) -> None:
        self.model, self.terms, self.inputs = model, tables_of(model), inputs_of(model)
        self.link = link_name(model)
        self.ratio = RATIOS.get(self.link)
        # The encoded row that ratios are taken against.
        self.base = np.full((1, len(model.schema.features)), np.nan)
        self.base[0, list(self.inputs)] = [base_level(model, j) for j in self.inputs]
        self.other = "(other)"  # the name of a category's spare slot, which no label may have
        while any(self.other in each.column.levels for each in self.inputs.values()):
            self.other = f"({self.other})"

    def for_outputs(self, name: str) -> list[str]:
        """A heading for each output of the link."""
        if self.link == "softmax":
            return [f"{name}: {each}" for each in self.model.target.classes]
        return [name]

    def blocks(self, term: TermTables) -> Iterator[Block]:
        for table in term.tables:
            columns = self._columns(term, table)
            names = [self.inputs[j].name for j in table.grid.term]
            cells = np.column_stack(list(columns.values())).tolist()
            yield [[*names, *columns], *([*key, *cells[i]] for i, key in self._rows(table.grid))]

    def _columns(self, term: TermTables, table: GridFunction) -> dict[str, Array]:
        is_first, is_whole = table is term.tables[0], len(term.tables) == 1
        parts = {"value": table.cells}  # each is (cells, outputs)
        if is_first:
            whole = term(points_of(table.grid))
            if not is_whole:
                parts["whole term"] = whole
            if (margins := margins_of(self.model, table.grid)) is not None:
                parts |= {"low": whole - margins, "high": whole + margins}
        if self.ratio:
            at_base = table(self.base)
            parts[self.ratio] = np.exp(table.cells - at_base)
            if is_whole and "low" in parts:
                factor = np.exp(self._margins_against_base(table, parts["high"] - table.cells))
                parts[f"{self.ratio} low"] = parts[self.ratio] / factor
                parts[f"{self.ratio} high"] = parts[self.ratio] * factor
        columns = {
            heading: values[:, output]
            for name, values in parts.items()
            for output, heading in enumerate(self.for_outputs(name))
        }
        if is_first and (shares := shares_of(self.model, table.grid)) is not None:
            columns["share of rows"] = shares
        return columns

    def _margins_against_base(self, table: GridFunction, margins: Array) -> Array:
        """The base is uncertain too. A difference's error is at most the sum of the two errors."""
        term = list(table.grid.term)
        is_base = (points_of(table.grid)[:, term] == self.base[:, term]).all(axis=1)
        at_base = replace(table, values=margins.reshape(table.values.shape))(self.base)
        return np.where(is_base[:, None], 0, margins + at_base)

    def _rows(self, grid: KnotGrid) -> Iterator[tuple[int, list[str | float]]]:
        """Each row's cell of the grid, and its knots or labels."""
        cells = np.arange(np.prod(grid.shape)).reshape(grid.shape)
        slots = (self._slots(self.inputs[j], a) for j, a in zip(grid.term, grid.axes, strict=True))
        for row in product(*slots):
            yield cells[tuple(slot for slot, _ in row)], [name for _, name in row]

    def _slots(self, feature: Input, axis: Axis) -> list[tuple[int, str | float]]:
        """The slots that a value can fall in, with their names, in the order that they're shown."""
        slots = list(enumerate(map(feature.shown, axis.knots)))
        if order := feature.column.order:
            slots.sort(key=lambda slot: order.index(slot[1]))
        if feature.fill is None or len(slots) < len(feature.column.levels):
            slots.append((len(slots), self.other if axis.is_category else GAP))
        return slots
