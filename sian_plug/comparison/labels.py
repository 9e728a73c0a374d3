"""Short names for the methods and the tables of a comparison."""

from collections.abc import Sequence
from typing import Any

from sian_plug.comparison.records import PARTS, Entry, Record

NO_BACKEND = "none"  # asks for the search alone
FIT = ("selector", "backend")  # the parts that a search doesn't depend on


class Labels:
    """Names a cell or a row by whatever varies in its comparison.

    A label can be made `without` some parts of a method, or some swept options.
    """

    def __init__(self, record: Record) -> None:
        self._sweeps = record.sweeps
        self.in_use = {part: {getattr(c, part) for c in record.cells} - {None} for part in PARTS}

    def method(self, entry: Entry, *without: str) -> str:
        def shown(part: str, form: str) -> str:
            name, varies = getattr(entry, part), part == "backend" or len(self.in_use[part]) > 1
            return form.format(name) if varies and name and part not in without else ""

        swept = self._swept(entry, ("dataset", *without))
        if entry.baseline:
            return entry.baseline + swept
        if entry.backend == NO_BACKEND and entry.detector not in self.in_use["baseline"]:
            without += ("backend",)
        return (
            str(entry.detector)
            + shown("reference", " on {}")
            + shown("backend", " + {}")
            + shown("selector", ", {}")
            + shown("heredity", ", {}")
            + shown("K", ", K={}")
            + shown("budget", ", budget={}")
            + swept
        )

    def search(self, entry: Entry, *without: str) -> str:
        return self.method(entry, *FIT, *without)

    def table(self, entry: Entry, *without: str) -> str:
        others = {kind for kind in self._sweeps.values() if kind != "dataset"}
        return entry.dataset + self._swept(entry, (*others, *without))

    def _swept(self, entry: Entry, without: Sequence[str]) -> str:
        return "".join(
            f", {self._short(address)}={as_text(value)}"
            for address, value in entry.sweep.items()
            if address not in without and self._sweeps[address] not in without
        )

    def _short(self, address: str) -> str:
        name = address.rpartition(".")[2]
        return name if sum(each.endswith(f".{name}") for each in self._sweeps) == 1 else address


def as_text(value: Any) -> str:
    """A swept value, which may be a number, a word, a list or a plugin."""
    if isinstance(value, dict) and "name" in value:
        return str(value["name"])
    if isinstance(value, list) and any(isinstance(each, dict) for each in value):
        return "+".join(map(as_text, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
