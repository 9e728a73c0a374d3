"""The options for reading a table. What the user leaves open is inferred from the table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["number", "category", "date", "ignored"]
DecimalMark = Literal["point", "comma"]
DateOrder = Literal["dmy", "mdy", "ymd", "serial", "time"]
Percent = Literal["points", "fraction"]


@dataclass(frozen=True)
class ReadOptions:
    # These apply to the cells of any table.
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    percent: Percent | None = None  # what a bare number is, where the other table has 12%
    missing: Sequence[str] = ()  # more spellings of a missing value
    # These apply to a training table, whose model then keeps them.
    cap: Mapping[str, tuple[float | None, float | None]] = field(default_factory=dict)
    merge: Mapping[str, Sequence[str | tuple[str, ...]]] = field(default_factory=dict)
    # These apply to files only.
    header: int | None = None  # the row that names the columns, from 1; 0 if none does
    sheet: str | None = None
    delimiter: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Origin:
    """What is known of a file besides its cells. Its frame carries this as `attrs["origin"]`."""

    name: str = "The table"
    delimiter: str | None = None
    has_header: bool = True
    rows: range = range(0)  # the numbers of all rows from under the header to the table's last
    from_1904: bool = False  # whether its serial numbers count days from then

    def __deepcopy__(self, memo: object) -> "Origin":
        return self  # pandas copies `attrs` at every step, and this can't change

    @property
    def is_file(self) -> bool:
        return self != Origin()


@dataclass(frozen=True)
class Expected:
    """What is known of a file before it is read, which helps to find its table."""

    names: Collection[str] = ()  # of some columns
    labels: Collection[str] = ()  # a row with one of these is data
    has_header: bool = True  # if false, a first row is a header only if it has one of `names`
    is_predicted: bool = False  # whether each row is owed a prediction, however odd it looks


NOTHING = Expected()
