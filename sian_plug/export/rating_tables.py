"""The rows and columns in which a workbook shows a model's terms."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.export.inputs import Input, inputs_of
from sian_plug.export.support import LEVEL, shares_of
from sian_plug.grids.bases import Axis, KnotGrid
from sian_plug.grids.functions import GridFunction
from sian_plug.model.additive import Model
from sian_plug.model.tables import TermTables, tables_of

Block = list[list[str | float | None]]  # a header, and the rows under it

GAP = "(gap)"
RATIOS = {"log": "relativity", "logit": "odds ratio"}
LARGEST_LOG = 700  # of a ratio that a cell can hold


class RatingTables:
    def __init__(self, model: Model) -> None:
        self.model, self.terms, self.inputs = model, tables_of(model), inputs_of(model)
        self.link = model.objective.link
        self.ratio = "hazard ratio" if model.baseline else RATIOS.get(self.link)
        self.base = model.base_row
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
        features, points = table.grid.term, table.grid.points
        has_band = is_first and self.model.has_band(features)
        if is_first and not is_whole:
            parts["whole term"] = term(points)
        if has_band:
            parts["low"], parts["high"] = self.model.band(features, points, LEVEL)
        if self.ratio:
            parts[self.ratio] = np.exp(table.cells - table(self.base))
        if has_band and is_whole:
            estimate, low, high = self.model.estimate(features, points, LEVEL, self.base)
            for name, values in {"low": low, "high": high, "estimate": estimate}.items():
                shown = np.exp(values.clip(None, LARGEST_LOG)) if self.ratio else values
                parts[f"{self.ratio or 'difference'} {name}"] = shown
        columns = {
            heading: values[:, output]
            for name, values in parts.items()
            for output, heading in enumerate(self.for_outputs(name))
        }
        for name, own in {"rows": self.model.histograms, "exposure": self.model.exposures}.items():
            if is_first and (shares := shares_of(own, table.grid)) is not None:
                columns[f"share of {name}"] = shares
        return columns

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
