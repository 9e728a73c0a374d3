"""A table of text, and its form in the terminal. No user's text is ever read as markup."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sian_plug.plots.text import visible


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
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for name, right in zip(sheet.names, sheet.aligned_right, strict=True):
        # Where room is short, labels wrap before figures do.
        table.add_column(
            plain(name), justify="right" if right else "left", overflow="fold", no_wrap=right
        )
    for row in sheet.rows:
        table.add_row(*(plain(cell.text, cell.style) for cell in map(Styled.of, row)))
    console.print()
    if sheet.title:
        console.print(plain(sheet.title, "bold"))
    console.print(table)
    for remark in filter(None, sheet.remarks):
        console.print(plain(remark, "dim"))
