"""Joins a run of a suite to the results that came with it."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from sian_plug.comparison.records import MethodNames, Record, SuiteEntry, Swept, TableEntry
from sian_plug.comparison.results import read_results, without_summary
from sian_plug.contract.datasets import Suite
from sian_plug.contract.errors import SianError


def identity(names: MethodNames, sweep: Swept) -> str:
    return repr((names.parts, sweep))


def stored_results(suite: Suite, without: Collection[str] = ()) -> Record | None:
    """The suite's cells, `without` those of some methods' identities, or None if none are left."""
    if suite.results is None:
        return None
    record = read_results(suite.results, without_summary)
    if record.suite is None or record.suite.name != suite.name:
        raise SianError(f"{suite.results} does not hold results of the suite {suite.name}.")
    kept = (cell for cell in record.cells if identity(cell, cell.sweep) not in without)
    cells = [replace(cell, stored=True, cached=False) for cell in kept]
    entry = SuiteEntry(suite.name, list(suite.shown), record.versions)
    return replace(record, cells=cells, suite=entry) if cells else None


def require_same_draws(stored: Record, tables: Sequence[TableEntry]) -> None:
    """Scores can be paired only if they are from the same rows."""
    assert stored.suite
    theirs = {each.name: [draw.fingerprint for draw in each.draws] for each in stored.datasets}
    ours = {each.name: [draw.fingerprint for draw in each.draws] for each in tables}
    changed = [name for name in theirs | ours if theirs.get(name) != ours.get(name)]
    if changed := [name for name in changed if None not in ours.get(name, [])]:
        libraries = (f"{n} {v}" for n, v in stored.versions.items() if n != "platform")
        raise SianError(
            f"These tables of {stored.suite.name} are not drawn as they were for its stored "
            f"results: {', '.join(changed)}. A generator, a file or a library has changed. Install "
            f"what made them ({', '.join(libraries)}), or name all of the stored methods too, "
            "which runs them again."
        )


def joined(stored: Record, fresh: Record) -> Record:
    return replace(
        fresh,
        cells=[*stored.cells, *fresh.cells],
        measures=stored.measures | fresh.measures,
        sweeps=stored.sweeps | fresh.sweeps,
        oracles=sorted({*stored.oracles, *fresh.oracles}),
        suite=stored.suite,
        plugins=[*fresh.plugins, *(p for p in stored.plugins if p not in fresh.plugins)],
    )
