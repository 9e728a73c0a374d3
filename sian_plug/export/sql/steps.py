"""A query as a chain of SELECTs, each of which reads the one before it."""

import re
from collections.abc import Sequence

from sian_plug.contract.errors import SianError
from sian_plug.export.sql.dialects import Dialect
from sian_plug.export.sql.syntax import Sql, quoted

STEPS = (
    *("cells", "texts", "forms", "features", "places", "slots"),
    *("terms", "sums", "top", "odds", "total"),
)
MOST_COLUMNS = 1664  # PostgreSQL's limit; SQLite's is 2,000
UNQUOTED_WORD = re.compile(r"""'[^']*'|"[^"]*"|(\w+)""")


class Steps:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._columns: dict[str, dict[str, Sql]] = {step: {} for step in STEPS}

    def source(self, name: str) -> Sql:
        """Refer to a user's column. Unqualified, SQLite would take a wrong name for a text."""
        return f"source.{quoted(name)}"

    def add(self, step: str, name: str, value: Sql) -> Sql:
        """Compute a value in a step, and return the column by which any later step reads it."""
        self._columns[step][name] = value
        return name

    def query(self, table: str, outputs: Sequence[tuple[str, Sql]]) -> str:
        source, steps = ".".join(map(quoted, table.split("."))) + " AS source", []
        for step, columns in self._selected([value for _, value in outputs]).items():
            # A step must not hide the user's table.
            name = f"sian_{step}_" if table.lower() == f"sian_{step}" else f"sian_{step}"
            steps.append(f"{name} AS (\n{_select(columns, source)}{self.dialect.fence}\n)")
            source = name
        columns = [f"{value} AS {quoted(name)}" for name, value in outputs]
        return f"WITH {', '.join(steps)}\n{_select(columns, source)}\n"

    def _selected(self, outputs: Sequence[Sql]) -> dict[str, list[Sql]]:
        """Return each step's own columns, and those that it passes on to later ones."""
        steps: dict[str, list[Sql]] = {}
        known = [name for columns in self._columns.values() for name in columns]
        for step in reversed([step for step in STEPS if self._columns[step]]):
            own, read = self._columns[step], set(UNQUOTED_WORD.findall(" ".join(outputs)))
            if len(names := [name for name in known if name in read]) > MOST_COLUMNS:
                raise SianError(
                    f"This model's query needs {len(names):,} columns in one step, and databases "
                    f"allow {MOST_COLUMNS:,}. Export it as JSON, or fit it on fewer features."
                )
            steps[step] = [f"{own[name]} AS {name}" if name in own else name for name in names]
            outputs = [own.get(name, name) for name in names]
        return dict(reversed(steps.items()))


def _select(columns: Sequence[Sql], source: Sql) -> Sql:
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source}"
