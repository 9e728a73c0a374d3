"""Delimited text, packed or not, as rows of cells. Arrow splits it, a block of lines at a time."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes
from pyarrow import csv

from sian_plug.contract.errors import SianError, notes
from sian_plug.contract.limits import MIB, MOST_TABLE_BYTES, require_shape, require_unpacked_size
from sian_plug.contract.rows import Array
from sian_plug.tables.cells import TEXT
from sian_plug.tables.files.header import is_value
from sian_plug.tables.reading import Origin, ReadOptions

DELIMITERS = ",\t;|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # given a free choice, the library garbles cp1252
SAMPLE_LINES, SAMPLE_SIZE = 100, 200_000  # the most that is used to find the delimiter
LONGEST_CELL = 16 * MIB
BLOCK = MIB  # the characters of a narrow table that are split at a time
COINCIDENCE = 3  # so many delimiters in a cell of several lines may look like rows by chance
TOO_LONG = f"a cell is longer than the limit of {LONGEST_CELL // MIB} MiB"
DITTO = "a quote stands alone in a cell, as a ditto mark does"


class TextFile:
    """A file of delimited text. Each use reads it anew, so it is never held whole."""

    def __init__(self, path: Path, reading: ReadOptions) -> None:
        self._path = path
        self._lines, sample = _measure(path)
        self._encoding = reading.encoding or _encoding(sample, path)
        with self._opened() as file:
            lines = file.readlines(SAMPLE_SIZE)[:SAMPLE_LINES]
        self._delimiter = reading.delimiter or _delimiter(lines, reading.decimal == "comma")
        self.origin = Origin(str(path), self._delimiter)

    def rows(self) -> Iterator[list[Any]]:
        for cells, lengths in self._blocks(None, 1000):
            yield from _as_lists(cells, lengths)

    def blocks(self, width: int) -> Iterator[tuple[pd.DataFrame, Array]]:
        require_shape(self._path, self._lines, width)
        # Each block costs some time for every column, so a wide table gets larger blocks.
        return self._blocks(width, BLOCK * min(2 + width // 16, 16))

    def _blocks(self, width: int | None, size: int) -> Iterator[tuple[pd.DataFrame, Array]]:
        """Blocks of at least `size` characters. Without a `width`, each has its longest row's."""
        number, unfinished = 1, ""
        with self._opened() as file:
            while lines := "".join(islice(file, SAMPLE_LINES)):
                text = unfinished + lines + file.read(size + len(unfinished)) + file.readline()
                text += "" if text.endswith("\n") else "\n"
                columns = width or int(split(text, self._delimiter, 1)[1].max(initial=1))
                require_shape(self._path, 0, columns)
                table, lengths, unfinished = split(text, self._delimiter, columns)
                cells = table.to_pandas(types_mapper=lambda _: TEXT, use_threads=False)
                cells.index, cells.columns = range(number, number + len(cells)), range(columns)
                self._check_quotes(text.removesuffix(unfinished), cells, lengths)
                number += len(cells)
                if len(unfinished) > LONGEST_CELL:
                    raise self._unreadable(number, TOO_LONG)
                yield cells, lengths
        if unfinished:
            raise self._unreadable(number, f"a quote is never closed, or {DITTO}")

    def _check_quotes(self, text: str, cells: pd.DataFrame, lengths: Array) -> None:
        """Refuse stray quotes that have paired up. Arrow takes all between them for one cell."""
        if '"' not in text and len(text) <= LONGEST_CELL:
            return
        is_suspect = lengths < cells.shape[1]
        if text.count("\n") > len(cells) or len(text) > LONGEST_CELL:
            for _, column in cells.items():
                is_odd = column.str.contains("\n", regex=False) | (column.str.len() > LONGEST_CELL)
                is_suspect |= is_odd.to_numpy(bool)
        suspects, position = cells[is_suspect], 0
        for number, row in zip(
            suspects.index, _as_lists(suspects, lengths[is_suspect]), strict=True
        ):
            if fault := _fault_of(row, self._delimiter):
                raise self._unreadable(number, fault)
            for cell in row:
                if "\n" in cell and (position := text.find(_quoted(cell), position)) < 0:
                    raise self._unreadable(number, "a quoted cell goes on after its closing quote")

    def _unreadable(self, row: int, reason: str) -> SianError:
        return SianError(
            f"Can't read row {row} of {self._path}: {reason}. Is a quote left open there?"
        )

    @contextmanager
    def _opened(self) -> Iterator[IO[str]]:
        encoding = self._encoding
        with _unpacked(self._path) as file:
            try:
                is_utf8 = codecs.lookup(encoding).name == "utf-8"
                text = io.TextIOWrapper(file, "utf-8-sig" if is_utf8 else encoding)
            except LookupError:
                raise SianError(
                    f"Unknown encoding {encoding!r}. Give a name such as cp1250."
                ) from None
            try:
                yield text
            except UnicodeDecodeError:
                raise SianError(
                    f"{self._path} is not all text in {encoding}. If it is text, give its "
                    "--encoding."
                ) from None


def split(text: str, delimiter: str, width: int) -> tuple[pa.Table, Array, str]:
    """Split whole lines into rows of `width` cells. A short row is padded, and a long one emptied.

    Returns the cells, the number of cells that each row had, and the text of a last row whose
    quote is still open.
    """
    if not delimiter.isascii():  # Arrow takes no other, so a control character stands in
        table, lengths, unfinished = split(text.replace(delimiter, "\x1f"), "\x1f", width)
        columns = [pc.replace_substring(each, "\x1f", delimiter) for each in table.columns]
        return pa.table(columns, table.column_names), lengths, unfinished.replace("\x1f", delimiter)
    # This ending closes any open quote, and makes the last row too long, so Arrow hands it back.
    ending = '\x1e"' + delimiter * width
    table, (*uneven, last) = _read_csv(_unindented(text, delimiter) + ending, delimiter, width)
    lengths = np.full(len(table), width)
    if width == 1:
        lengths[table[0].is_null().to_numpy()] = 0
        table = pa.table([table[0].fill_null("")], table.column_names)
    if uneven:
        lines = (
            row.text + delimiter * (width - row.actual_columns)
            if row.actual_columns < width
            else '""' + delimiter * (width - 1)
            for row in uneven
        )
        padded, _ = _read_csv("\n".join(lines), delimiter, width)
        places = np.array([row.number - 1 for row in uneven]) - np.arange(len(uneven))
        order = np.insert(np.arange(len(table)), places, len(table) + np.arange(len(uneven)))
        # A row of nothing but empty cells is empty, however many it has.
        filled = (row.text.replace('""', "").strip(f"{delimiter} \t") for row in uneven)
        own = [row.actual_columns * bool(text) for row, text in zip(uneven, filled, strict=True)]
        table, lengths = (
            pa.concat_tables([table, padded]).take(order),
            np.append(lengths, own)[order],
        )
    return table, lengths, last.text.removesuffix(ending)


def _read_csv(text: str, delimiter: str, width: int) -> tuple[pa.Table, list[csv.InvalidRow]]:
    """The rows that have `width` cells, and the others as they were written."""
    content, names = text.encode(), list(map(str, range(width)))
    uneven: list[csv.InvalidRow] = []

    def set_aside(row: csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    table = csv.read_csv(
        pa.BufferReader(content),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
        csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()),
            check_utf8=False,
            # In a table of one column, an empty line is no row, but "" is a missing value.
            strings_can_be_null=width == 1,
            quoted_strings_can_be_null=False,
            null_values=[""],
        ),
    )
    return table, uneven


def _unindented(text: str, delimiter: str) -> str:
    """The text without spaces before an opening quote, since Arrow would not see that quote.

    If spaces are the delimiter, a run of them becomes one.
    """
    if delimiter != " " and not ('"' in text and ' "' in text):
        return text
    cell = r' *("[^"]*(?:""[^"]*)*"?)' + "| +" * (delimiter == " ")
    return re.sub(rf"(?<![^{re.escape(delimiter)}\n])(?:{cell})", r"\1", text)


def _as_lists(cells: pd.DataFrame, lengths: Array) -> Iterator[list[str]]:
    return (row[:n] for row, n in zip(cells.to_numpy(object).tolist(), lengths, strict=True))


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def _fault_of(row: list[str], delimiter: str) -> str | None:
    """What is wrong with a row that is short or has several lines, if anything."""
    if any(len(cell) > LONGEST_CELL for cell in row):
        return TOO_LONG
    lines = delimiter.join(_quoted(cell) if "\n" in cell else cell for cell in row).split("\n")
    counts = {line.count(delimiter) for line in lines if line.strip()}
    # A ditto mark is all of its cell, so the text that it seems to quote starts at a cell's end.
    ends, cells = (delimiter, "\n"), [cell.strip(" ") for cell in row]
    is_ditto = any(c.startswith(ends) and (len(lines) == 1 or c.endswith(ends)) for c in cells)
    if is_ditto and min(counts) >= len(row) - 1:
        return DITTO
    if len(lines) > 1 and counts == {len(row) - 1}:
        # In a narrow table the counts may agree by chance, so the numbers must line up as well.
        shapes = {tuple(is_value(c.strip('" ')) for c in line.split(delimiter)) for line in lines}
        are_aligned = len(shapes) == 1 and any(min(shapes))
        if are_aligned or (len(row) - 1) * (len(lines) - 1) > COINCIDENCE:
            return "a quoted cell holds whole rows"
    return None


def _delimiter(lines: list[str], has_decimal_commas: bool) -> str:
    """The only delimiter that gives all lines the same number of cells, or else CleverCSV's choice.

    CleverCSV alone favours many cells, and would split at the semicolons of a list in one cell.
    """
    # A line that is cut short would seem to have too few cells, so it is used only if it is alone.
    whole = "".join(line for line in lines if len(line) <= SAMPLE_SIZE)
    sample = (whole or "".join(lines)[:SAMPLE_SIZE]).removesuffix("\n")
    # One column of numbers with decimal commas would look like two.
    is_one_column = has_decimal_commas and not re.search(r'"|\D,|,\D', sample)
    allowed = DELIMITERS.replace(",", "") if is_one_column else DELIMITERS
    widths = {each: {*split(sample + "\n", each, 1)[1]} - {0} for each in allowed if each in sample}
    even = [each for each, found in widths.items() if len(found) == 1 and found != {1}]
    if len(even) == 1:
        return even[0]
    import clevercsv  # which takes a fifth of a second to load
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    clevercsv.field_size_limit(LONGEST_CELL)
    dialects = {each: SimpleDialect(each, '"', "") for each in allowed}
    detector = ConsistencyDetector()
    scores = detector.compute_consistency_scores(sample.replace("\0", ""), [*dialects.values()])
    return max(even or allowed, key=lambda each: scores[dialects[each]].Q or 0)


def _measure(path: Path) -> tuple[int, bytes]:
    """Count a file's lines, and refuse a vast one before it takes memory.

    Also returns the first block that is not all ASCII, since only that can show the encoding.
    """
    require_unpacked_size(path, path.stat().st_size, MOST_TABLE_BYTES)
    size, lines, sample = 0, 0, b""
    with _unpacked(path) as file:
        while block := file.read(MIB):
            require_unpacked_size(path, size := size + len(block), MOST_TABLE_BYTES)
            lines += block.count(b"\n") or block.count(b"\r")
            sample = sample or (b"" if block.isascii() else block)
    if len(sample) == MIB:  # it must end with a whole character, in UTF-8 and in UTF-16 alike
        sample = sample.rstrip(bytes(range(128, 256))).ljust(MIB, b" ")
    return lines, sample


def _encoding(sample: bytes, path: Path) -> str:
    # The library takes a table of digits for noise, so its test for prose is switched off.
    best = from_bytes(
        sample, 1, 1, threshold=100, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    if best is None:
        raise SianError(
            f"{path} is not text in UTF-8, UTF-16 or cp1252. If it is text, give its --encoding."
        )
    if best.encoding == "cp1252":
        notes.warning(f"{path} is read as cp1252. If its letters look wrong, give its --encoding.")
    return best.encoding


@contextmanager
def _sole_member(path: Path, mode: str) -> Iterator[Any]:
    with zipfile.ZipFile(path) as archive:
        # macOS adds hidden files of its own.
        names = [n for n in archive.namelist() if n[-1] != "/" and Path(n).name[0] != "."]
        if len(names) != 1:
            raise SianError(f"{path} holds {len(names)} files, and must hold one table.")
        with archive.open(names[0]) as member:
            yield member


OPENERS: dict[str, Callable[[Path, str], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _sole_member,
}


def _unpacked(path: Path) -> Any:
    return OPENERS.get(path.suffix.lower(), open)(path, "rb")
