"""Delimited text, packed or not, as rows of cells."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import re
import zipfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd
from charset_normalizer import from_bytes

from sian_plug.contract.errors import SianError, notes
from sian_plug.contract.limits import MIB, MOST_TABLE_BYTES, require_shape, require_unpacked_size
from sian_plug.tables.files.blocks import regular_cells
from sian_plug.tables.files.header import is_value
from sian_plug.tables.reading import ReadOptions

DELIMITERS = ",\t;|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # left to choose among all, it garbles cp1252
SAMPLE_LINES, SAMPLE_SIZE = 100, 200_000
LONGEST_CELL = 16 * MIB
BLOCK = MIB  # the fewest characters that are read at a time
COINCIDENCE = 3  # delimiters in a cell of several lines that may fall just as those of rows do


@contextmanager
def delimited_rows(path: Path, reading: ReadOptions) -> Iterator["Rows"]:
    """The rows of a file, which is read as they are taken."""
    lines, excerpt = _first_pass(path)
    encoding = reading.encoding or _encoding(excerpt, path)
    with _unpacked(path) as file, _decoding(path, encoding):
        try:
            codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
            text = io.TextIOWrapper(file, codec, newline="")
        except LookupError:
            raise SianError(f"Unknown encoding {encoding!r}. Give a name such as cp1250.") from None
        first = text.readlines(SAMPLE_SIZE)
        lines_read = [line.rstrip("\r\n") for line in first[:SAMPLE_LINES]]
        # A line that is cut short would seem to have too few cells, so it serves only if alone.
        sample = [line for line in lines_read if len(line) <= SAMPLE_SIZE]
        sample = sample or [line[:SAMPLE_SIZE] for line in lines_read]
        csv.field_size_limit(LONGEST_CELL)
        delimiter = reading.delimiter or _delimiter(sample, reading.decimal == "comma")
        widths = sorted(len(row) for row in csv.reader(sample, delimiter=delimiter)) or [0]
        require_shape(path, lines, widths[len(widths) // 2])
        yield Rows(first, text, delimiter, path)


@contextmanager
def _decoding(path: Path, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise SianError(
            f"{path} is not all text in {encoding}. If it is text, give its --encoding."
        ) from None


class Rows:
    """The rows of a text, one by one or, where its lines are regular, a block at a time."""

    def __init__(self, first: list[str], rest: IO[str], delimiter: str, path: Path) -> None:
        self.delimiter, self._rest, self._path = delimiter, rest, path
        self._waiting = deque(first)  # lines that have been read and not yet split
        self._taken: list[str] = []  # the lines of the current row
        self._dialect: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": True}
        self._reader = csv.reader(self._lines(), **self._dialect)
        self._lines_done = self._widest = 0

    def __iter__(self) -> "Rows":
        return self

    def __next__(self) -> list[str]:
        taken = self._taken
        try:
            row = next(self._reader)
            # A stray quote does no harm in its own cell, but must not swallow the next ones.
            if len(taken) > 1:
                next(csv.reader(taken, strict=True, **self._dialect))
            if len(taken) > 1 or len(row) < self._widest:
                _require_unmerged(row, taken, self.delimiter)
        except csv.Error as error:
            too_long = f"a cell is longer than the limit of {LONGEST_CELL // MIB} MiB"
            reason = too_long if "field limit" in str(error) else error
            raise SianError(
                f"Can't read line {self._lines_done + 1} of {self._path} ({reason}). "
                "Is a quote left open there?"
            ) from None
        self._widest = max(self._widest, len(row))
        self._lines_done += len(taken)
        taken.clear()
        return row

    def block(self, width: int, is_kept: bool) -> pd.DataFrame | list[list[str]]:
        """The next rows, as a frame if each is one line of `width` cells. Empty at the end."""
        # A block costs time for each column. If all rows are kept, its memory doesn't matter.
        size = BLOCK * min(width // 32 + (4 if is_kept else 1), 8)
        text = "".join(self._waiting) + self._rest.read(size) + self._rest.readline()
        may_be_regular = 0 < len(text) <= LONGEST_CELL and width >= self._widest
        if may_be_regular and (cells := regular_cells(text, self.delimiter, width)) is not None:
            self._waiting.clear()
            self._lines_done, self._widest = self._lines_done + len(cells), width
            return cells
        self._waiting, rows = deque(io.StringIO(text, newline="")), []
        while self._waiting:
            rows.append(next(self))
        return rows

    def _lines(self) -> Iterator[str]:
        while line := self._waiting.popleft() if self._waiting else self._rest.readline():
            self._taken.append(line)
            yield line


def _first_pass(path: Path) -> tuple[int, bytes]:
    """The number of lines, and a part that tells the encoding: the first that isn't UTF-8, if any.

    It keeps no more, so that a vast file is refused before it takes memory.
    """
    require_unpacked_size(path, path.stat().st_size, MOST_TABLE_BYTES)
    size = lines = 0
    decoder, valid, invalid, is_last = codecs.getincrementaldecoder("utf-8")(), b"", b"", False
    with _unpacked(path) as file:
        while not is_last:
            block = file.read(MIB)
            size, is_last = size + len(block), len(block) < MIB
            lines += max(block.count(b"\n"), block.count(b"\r") if b"\r" in block else 0)
            require_unpacked_size(path, size, MOST_TABLE_BYTES)
            if not invalid:
                unfinished = decoder.getstate()[0]
                try:
                    text = decoder.decode(block, is_last)
                    valid = valid or text.encode()
                except UnicodeDecodeError:
                    invalid = unfinished + block
    if size > MIB and invalid.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        invalid = invalid.decode("utf-16", "ignore").encode("utf-16")  # it may end mid-character
    return lines, invalid or valid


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


def _encoding(content: bytes, path: Path) -> str:
    # The library takes a table of digits for noise, so its test for prose is switched off.
    best = from_bytes(
        content, 1, 1, threshold=100, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    if best is None:
        raise SianError(
            f"{path} is not text in UTF-8, UTF-16 or cp1252. If it is text, give its --encoding."
        )
    if best.encoding == "cp1252":
        notes.warning(f"{path} is read as cp1252. If its letters look wrong, give its --encoding.")
    return best.encoding


def _delimiter(lines: list[str], has_decimal_commas: bool) -> str:
    # One column with decimal commas would look like two.
    barred = "," if has_decimal_commas and not re.search(r'"|\D,|,\D', "\n".join(lines)) else ""
    allowed = [each for each in DELIMITERS if each != barred]
    even = [each for each in allowed if _is_even(lines, each)]
    if len(even) == 1:
        return even[0]
    import clevercsv  # which takes a fifth of a second to load
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    clevercsv.field_size_limit(LONGEST_CELL)
    dialects = {each: SimpleDialect(each, '"', "") for each in allowed}
    sample = "\n".join(lines).replace("\0", "")
    scores = ConsistencyDetector().compute_consistency_scores(sample, list(dialects.values()))
    return max(even or allowed, key=lambda each: scores[dialects[each]].Q or 0)


def _is_even(lines: list[str], delimiter: str) -> bool:
    """Whether every line has the same number of cells.

    CleverCSV favours many cells, and would split at the semicolons of a list inside one cell.
    """
    widths = {len(row) for row in csv.reader(lines, delimiter=delimiter) if row}
    return len(widths) == 1 and widths != {1}


def _require_unmerged(row: list[str], lines: list[str], delimiter: str) -> None:
    """Refuse a row that is short, or of several lines, because stray quotes have paired up."""
    counts = {line.count(delimiter) for line in lines if line.strip()}
    # A ditto mark is a quote that is all of its cell, so what it seems to quote starts at a border.
    borders, cells = (delimiter, "\r", "\n"), [cell.strip(" ") for cell in row]
    is_open = any(c.startswith(borders) and (len(lines) == 1 or c.endswith(borders)) for c in cells)
    if is_open and min(counts) >= len(row) - 1:
        raise csv.Error("a quote stands alone in a cell, as a ditto mark does")
    if len(lines) > 1 and counts == {len(row) - 1}:
        # In a narrow table the counts may agree by chance, so the numbers must line up as well.
        shapes = {
            tuple(is_value(c.strip('" \r\n')) for c in line.split(delimiter)) for line in lines
        }
        are_aligned = len(shapes) == 1 and any(min(shapes))
        if are_aligned or (len(row) - 1) * (len(lines) - 1) > COINCIDENCE:
            raise csv.Error("a quoted cell holds whole rows")
