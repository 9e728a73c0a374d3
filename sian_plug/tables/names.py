"""Columns by name, whatever the letter case and the spaces."""

from collections import Counter
from collections.abc import Collection, Iterable

from sian_plug.contract.errors import SianError, unknown
from sian_plug.tables.cells import folded


def require_distinct(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise SianError(f"{count} columns are named {name!r}. Give each a name of its own.")


def matches(wanted: Collection[str], present: Collection[str]) -> dict[str, str]:
    """Each wanted name's column: the one of that name, or the only one that differs by case."""
    same = set(wanted) & set(present)
    lacking, spare = ([name for name in names if name not in same] for names in (wanted, present))
    seekers, offers = Counter(map(folded, lacking)), Counter(map(folded, spare))
    alike = {folded(name): name for name in spare}
    return {name: name for name in same} | {
        name: alike[key] for name in lacking if seekers[key := folded(name)] == offers[key] == 1
    }


def column_of(table: object, name: str, present: Collection[str]) -> str:
    """The column that a user means by `name`."""
    if (found := matches([name], present).get(name)) is None:
        raise unknown(f"column of {table}:", name, present)
    return found


def columns_of(table: object, names: str, present: Collection[str]) -> list[str]:
    """The columns that a user means by one name, or by several with commas between."""
    each = [names] if matches([names], present) else filter(None, map(str.strip, names.split(",")))
    return [column_of(table, name, present) for name in each]


def positional(count: int) -> list[str]:
    """The names of columns that came without any."""
    return [f"x{position}" for position in range(count)]
