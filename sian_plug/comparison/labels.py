"""Short names for the methods and the tables of a comparison."""

from collections.abc import Mapping, Sequence
from typing import Any

from sian_plug.comparison.methods import NO_BACKEND, PARTS
from sian_plug.fitting.records import Record

FIT = ("selector", "backend")  # the parts that a search doesn't depend on


class Labels:
    """Names a cell or a row by whatever varies in its comparison.

    `sweeps` holds the kind of plugin that each swept option belongs to. A label can be made
    `without` some parts of a method, or some swept options.
    """

    def __init__(self, rows: Sequence[Record], sweeps: Mapping[str, str]) -> None:
        self._sweeps = sweeps
        self.in_use = {part: {row[part] for row in rows} - {None} for part in PARTS}

    def method(self, row: Record, *without: str) -> str:
        def shown(part: str, form: str) -> str:
            is_telling = part == "backend" or len(self.in_use[part]) > 1
            return form.format(row[part]) * bool(is_telling and row[part] and part not in without)

        swept = self._swept(row, ("dataset", *without))
        if row["baseline"]:
            return row["baseline"] + swept
        is_plain = row["backend"] == NO_BACKEND and row["detector"] not in self.in_use["baseline"]
        return (
            row["detector"]
            + shown("reference", " on {}")
            + shown("backend", " + {}") * (not is_plain)
            + shown("selector", ", {}")
            + shown("heredity", ", {}")
            + shown("K", ", K={}")
            + shown("budget", ", budget={}")
            + swept
        )

    def search(self, row: Record, *without: str) -> str:
        return self.method(row, *FIT, *without)

    def table(self, row: Record, *without: str) -> str:
        others = {kind for kind in self._sweeps.values() if kind != "dataset"}
        return str(row["dataset"]) + self._swept(row, (*others, *without))

    def _swept(self, row: Record, without: Sequence[str]) -> str:
        return "".join(
            f", {self._short(address)}={as_text(value)}"
            for address, value in row["sweep"].items()
            if address not in without and self._sweeps[address] not in without
        )

    def _short(self, address: str) -> str:
        name = address.rpartition(".")[2]
        return name if sum(each.endswith(f".{name}") for each in self._sweeps) == 1 else address


def as_text(value: Any) -> str:
    """A swept value, which may be a number, a word, a list or a plugin."""
    if isinstance(value, dict) and "name" in value:
        return str(value["name"])
    return str(value).removesuffix(".0" * isinstance(value, float))
