"""A table of text, and its form in the terminal. No user's text is ever read as markup."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from sian_plug.plots.text import visible

NARROWEST_LABELS = 22  # characters, below which wrapped labels can't be read


@dataclass(frozen=True)
class Styled:
    text: str
    style: Literal["", "bold", "cyan", "red", "dim"] = ""

    @classmethod
    def of(cls, cell: "str | Styled") -> "Styled":
        return cls(cell) if isinstance(cell, str) else cell


@dataclass(frozen=True)
class Sheet:
    title: str
    columns: Sequence[str]  # one that ends in `>` is aligned right
    rows: Sequence[Sequence[str | Styled]]
    remarks: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        return [column.removesuffix(">") for column in self.columns]

    @property
    def aligned_right(self) -> list[bool]:
        return [column.endswith(">") for column in self.columns]


def plain(text: str, style: str = "") -> Text:
    return Text(visible(text), style)


def show_sheet(console: Console, sheet: Sheet) -> None:
    console.print()
    if sheet.title:
        console.print(plain(sheet.title, "bold"))
    for index, block in enumerate(_blocks(sheet, console.width)):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
        for j in block:
            right = sheet.aligned_right[j]
            # Where room is short, labels wrap before figures do.
            justify: JustifyMethod = "right" if right else "left"
            table.add_column(plain(sheet.names[j]), justify=justify, overflow="fold", no_wrap=right)
        for row in sheet.rows:
            cells = (Styled.of(row[j]) for j in block)
            table.add_row(*(plain(cell.text, cell.style) for cell in cells))
        if index:
            console.print()
        console.print(table)
    for remark in filter(None, sheet.remarks):
        console.print(plain(remark, "dim"))


def printed(show: Callable[[Console], None]) -> str:
    """Return what `show` would print, as plain text for an object's `repr`."""
    console = Console(width=100, color_system=None, force_jupyter=False)
    with console.capture() as captured:
        show(console)
    return captured.get()


def _blocks(sheet: Sheet, width: int) -> list[list[int]]:
    """Divide the columns into blocks that fit the terminal, each led by the first column."""
    columns = zip(sheet.names, *sheet.rows, strict=True)
    first, *widths = (2 + max(len(Styled.of(cell).text) for cell in each) for each in columns)
    room = width - min(first, NARROWEST_LABELS)
    blocks, used = [[0]], 0
    for j, own in enumerate(widths, start=1):
        own *= sheet.aligned_right[j]
        if used and used + own > room:
            blocks, used = [*blocks, [0]], 0
        blocks[-1].append(j)
        used += own
    return blocks
