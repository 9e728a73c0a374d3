"""The results of a comparison. Its JSON, its CSV files and its tables all follow from these."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypeVar

from sian_plug.contract.scoring import Measure
from sian_plug.contract.terms import order_label
from sian_plug.fitting.records import Candidate, RowCounts, TermRecord

Item = TypeVar("Item")
Key = TypeVar("Key")
Status = Literal["ok", "skipped", "failed"]
Mark = Literal["best", "tied", "undecided"]
Swept = dict[str, Any]  # an option's value, by its address


@dataclass(frozen=True, kw_only=True)
class MethodNames:
    """The names that identify a method. A part that the method doesn't have is None."""

    detector: str | None = None
    heredity: str | None = None
    reference: str | None = None
    selector: str | None = None
    backend: str | None = None
    K: int | None = None
    baseline: str | None = None
    budget: int | None = None

    @property
    def parts(self) -> dict[str, Any]:
        return {part: getattr(self, part) for part in PARTS}


PARTS = tuple(part.name for part in fields(MethodNames))


@dataclass(frozen=True, kw_only=True)
class _Labelled:
    table: str = ""  # the labels that the tables show, which depend on what else is compared
    method: str = ""
    dataset: str


@dataclass(frozen=True, kw_only=True)
class Entry(MethodNames, _Labelled):
    """A method on a table."""

    sweep: Swept = field(default_factory=dict)
    status: Status = "ok"
    reason: str | None = None
    stored: bool = False  # whether it came with a suite, and so its times are another machine's


@dataclass(frozen=True, kw_only=True)
class Cell(Entry):
    """A method on one fold of one draw of a table."""

    repeat: int = 0
    fold: int = 0
    seed: int = 0
    cached: bool = False
    probed: str | None = None
    calls: int | None = None
    scores: dict[str, float | None] = field(default_factory=dict)  # by names such as metrics.mse
    terms: list[TermRecord] | None = None
    candidates: list[Candidate] | None = None
    seconds: dict[str, float] | None = None


@dataclass(frozen=True)
class Estimate:
    """The mean of a score, with its standard error and the verdict of the tests."""

    mean: float
    error: float | None
    mark: Mark | None
    folds: list[float | None]  # the value of each fold, or of each draw if there are several


@dataclass(frozen=True, kw_only=True)
class Row(Entry):
    """A method's means over its cells on a table."""

    scores: dict[str, Estimate | None] = field(default_factory=dict)
    terms: float | None = None
    stability: float | None = None
    calls: float | None = None
    strongest: list[list[str]] | None = None
    search_seconds: float | None = None
    seconds: float | None = None
    contends: bool = True  # False for a control that knows the truth, which gets no mark or rank

    def has(self, measure: Measure) -> bool:
        return self.scores.get(measure.name) is not None

    def of(self, measure: Measure) -> Estimate:
        estimate = self.scores[measure.name]
        assert estimate
        return estimate

    def is_scored_by(self, scorer: str) -> bool:
        return any(name.startswith(f"{scorer}.") for name in self.scores)


@dataclass(frozen=True)
class DrawRecord:
    fingerprint: str | None  # of its rows, its splits and its truth; None if it didn't load
    truth: list[list[str]]


@dataclass(frozen=True, kw_only=True)
class Contents:
    """What the first draw of a table holds."""

    sha256: str
    test_sha256: str | None
    task: str
    target: str
    rows: RowCounts
    fixed_test: bool
    truth: list[list[str]]
    objective: str | None = None
    leaks: list[list[str]] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class TableEntry:
    table: str = ""
    name: str
    sweep: Swept = field(default_factory=dict)
    repeats: int = 1
    family: str = ""
    shown_by: str = ""  # the measure of a table that counts in no rank
    draws: list[DrawRecord] = field(default_factory=list)
    contents: Contents | None = None  # None if it didn't load


@dataclass(frozen=True)
class PluginEntry:
    kind: str
    name: str
    options: dict[str, Any]
    package: str | None
    version: str | None
    source: str | None


@dataclass(frozen=True)
class SuiteEntry:
    name: str
    shown: list[str]  # the measures on its board
    versions: dict[str, str]  # of the machine that made its stored results


@dataclass(frozen=True, kw_only=True)
class Rank(MethodNames):
    method: str
    mean_rank: float
    p_value: float | None
    scores: dict[str, float]  # by table
    ranks: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Across:
    """The tests across the tables."""

    measures: dict[str, str] = field(default_factory=dict)  # the one that ranks each table
    units: int = 0  # the number of tables in the tests
    left_out: list[str] = field(default_factory=list)  # for lack of a score on some table
    copies: list[str] = field(default_factory=list)  # variants that have the scores of another
    friedman_p: float | None = None
    tables_needed: int | None = None


@dataclass(frozen=True, kw_only=True)
class Record:
    cells: list[Cell]
    datasets: list[TableEntry]
    measures: dict[str, Measure]  # by names such as recovery.auroc
    folds: int = 1
    repeats: int = 1
    sweeps: dict[str, str] = field(default_factory=dict)  # the kind that each option belongs to
    budgets: list[int] = field(default_factory=list)
    oracles: list[str] = field(default_factory=list)  # the detectors that know the truth
    ranked_by: str | None = None  # None leaves the measure to each table
    suite: SuiteEntry | None = None
    plugins: list[PluginEntry] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    command: str = ""
    # `summarized` works these out from the others.
    summary: list[Row] = field(default_factory=list)
    ranks: list[Rank] = field(default_factory=list)
    across: Across = field(default_factory=Across)

    def measure(self, name: str) -> Measure:
        """A measure under its full name, such as `recovery.2.auroc`, and with a full label."""
        scorer, *middle, last = name.split(".")
        measure = self.measures[f"{scorer}.{last}"]
        words = [order_label(int(e)).removesuffix("s") if e.isdecimal() else e for e in middle]
        return replace(measure, name=name, label=" ".join([*words, measure.label or last]))

    def rows_of(self, table: str) -> list[Row]:
        return [row for row in self.summary if row.table == table]

    def measures_in(self, rows: Iterable[Row]) -> dict[str, list[Measure]]:
        """The measures that some of the rows have, by scorer."""
        names = dict.fromkeys(name for row in rows for name, own in row.scores.items() if own)
        return grouped(map(self.measure, names), lambda each: each.name.partition(".")[0])


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)
