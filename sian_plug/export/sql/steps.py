"""A query as a chain of SELECTs, each of which reads the one before it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from sian_plug.contract.errors import SianError
from sian_plug.export.sql.dialects import Dialect
from sian_plug.export.sql.nodes import Node, quoted

NAMES = (
    *("cells", "texts", "forms", "features", "places", "slots"),
    *("terms", "sums", "top", "odds", "total"),
)
MOST_COLUMNS = 1664  # PostgreSQL's limit; SQLite's is 2,000
SOURCE = "source"


@dataclass
class Steps:
    dialect: Dialect
    _columns: dict[str, dict[str, Node]] = field(default_factory=lambda: {n: {} for n in NAMES})

    def source(self, name: str) -> Node:
        """A column of the user's table. Unqualified, SQLite would take a wrong name for a text."""
        return exp.Column(this=quoted(name), table=exp.to_identifier(SOURCE))

    def add(self, step: str, name: str, value: Node) -> Node:
        """Compute a value in a step, and return the column by which any later step reads it."""
        self._columns[step][name] = value
        return exp.column(name)

    def query(self, table: str, outputs: Sequence[tuple[str, Node]]) -> str:
        parts = dict(zip(("this", "db", "catalog"), table.split(".")[::-1], strict=False))
        source = exp.Table(
            **{key: quoted(part) for key, part in parts.items()},
            alias=exp.TableAlias(this=exp.to_identifier(SOURCE)),
        )
        steps = []
        for step, columns in self._selected([value for _, value in outputs]).items():
            # A step must not hide the user's table.
            name = f"sian_{step}" + "_" * (table.lower() == f"sian_{step}")
            steps.append(f"{name} AS (\n{self._select(columns, source)}{self.dialect.fence}\n)")
            source = exp.table_(name)
        columns = [exp.Alias(this=value, alias=quoted(name)) for name, value in outputs]
        return "WITH " + ", ".join(steps) + f"\n{self._select(columns, source)}\n"

    def _select(self, columns: Sequence[Node], source: Node) -> str:
        """A line for each column. sqlglot's own layout would give one to each parenthesis."""
        lines = ",\n".join(f"  {each.sql(self.dialect.name)}" for each in columns)
        return f"SELECT\n{lines}\nFROM {source.sql(self.dialect.name)}"

    def _selected(self, outputs: Sequence[Node]) -> dict[str, list[Node]]:
        """For each step, its own columns and those that it passes on to later ones."""
        steps: dict[str, list[Node]] = {}
        known = [name for columns in self._columns.values() for name in columns]
        for step in reversed([step for step in NAMES if self._columns[step]]):
            mentioned = (column for each in outputs for column in each.find_all(exp.Column))
            read = {column.name for column in mentioned if not column.table}
            own = self._columns[step]
            outputs = steps[step] = [
                exp.Alias(this=own[name], alias=exp.to_identifier(name))
                if name in own
                else exp.column(name)
                for name in known
                if name in read
            ]
            if len(outputs) > MOST_COLUMNS:
                raise SianError(
                    f"This model's query needs {len(outputs):,} columns in one step, and databases "
                    f"allow {MOST_COLUMNS:,}. Export it as JSON, or fit it on fewer features."
                )
        return dict(reversed(steps.items()))
