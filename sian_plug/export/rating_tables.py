"""The rows and columns in which a workbook shows a model's terms."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.export.inputs import Input, inputs_of, shares_of
from sian_plug.grids.bases import Axis, KnotGrid
from sian_plug.grids.functions import GridFunction
from sian_plug.model.additive import Model
from sian_plug.model.tables import TermTables, tables_of
from sian_plug.plots.views.effects import LEVEL
from sian_plug.tables.cells import MISSING, OTHER

Block = list[list[str | float | None]]  # a header, and the rows under it

RATIOS = {"log": "relativity", "logit": "odds ratio"}
NO_LIMIT = "no limit"  # a cell can't hold an infinite number


class RatingTables:
    def __init__(self, model: Model) -> None:
        self.model, self.terms, self.inputs = model, tables_of(model), inputs_of(model)
        self.link = model.objective.link
        self.ratio = "hazard ratio" if model.baseline else RATIOS.get(self.link)
        self.base = model.base_row
        # A label is a key to look up, so it is the last slot's name that gives way to it.
        labels = {label for each in self.inputs.values() for label in each.column.levels}
        self.other, self.missing = (_unlike(labels, name) for name in (OTHER, MISSING))

    def last_slot(self, feature: Input) -> str:
        """Name the slot for missing values, which among labels also takes the unlisted ones."""
        return self.other if feature.column.levels else self.missing

    def for_outputs(self, name: str) -> list[str]:
        """Return a heading for each output of the link."""
        if self.link == "softmax":
            return [f"{name}: {each}" for each in self.model.target.classes]
        return [name]

    def blocks(self, term: TermTables) -> Iterator[Block]:
        for table in term.tables:
            columns = self._columns(term, table)
            names = [self.inputs[j].name for j in table.grid.term]
            values = np.column_stack(list(columns.values()))
            cells = np.where(np.isinf(values), NO_LIMIT, values.astype(object)).tolist()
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
                with np.errstate(over="ignore"):
                    shown = np.exp(values) if self.ratio else values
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
        """Yield each row's cell of the grid, and its knots or labels."""
        cells = np.arange(np.prod(grid.shape)).reshape(grid.shape)
        slots = (self._slots(self.inputs[j], a) for j, a in zip(grid.term, grid.axes, strict=True))
        for row in product(*slots):
            yield cells[tuple(slot for slot, _ in row)], [name for _, name in row]

    def _slots(self, feature: Input, axis: Axis) -> list[tuple[int, str | float]]:
        """Return the slots that a value can fall in, with their names, in the order shown."""
        slots = list(enumerate(map(feature.shown, axis.knots)))
        if order := feature.column.order:
            slots.sort(key=lambda slot: order.index(slot[1]))
        if feature.fill is None or len(slots) < len(feature.column.levels):
            slots.append((len(slots), self.last_slot(feature)))
        return slots


def _unlike(labels: set[str], name: str) -> str:
    return _unlike(labels, f"({name})") if name in labels else name
