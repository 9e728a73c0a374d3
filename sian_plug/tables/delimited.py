"""Delimited text, packed or not, as rows of cells."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import clevercsv
from charset_normalizer import from_bytes
from clevercsv.consistency import ConsistencyDetector
from clevercsv.dialect import SimpleDialect

from sian_plug.contract.errors import SianError, notes
from sian_plug.contract.limits import MIB, MOST_TABLE_BYTES, require_shape, require_unpacked_size
from sian_plug.tables.header import is_value
from sian_plug.tables.reading import ReadOptions

DELIMITERS = ",\t;|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # left to choose among all, it garbles cp1252
SAMPLE_LINES, SAMPLE_SIZE = 100, 200_000
LONGEST_CELL = 16 * MIB
COINCIDENCE = 3  # delimiters in a cell of several lines that may fall just as those of rows do


def delimited_rows(path: Path, reading: ReadOptions) -> tuple[Iterator[list[str]], str]:
    """The rows of a file, and the delimiter between their cells."""
    lines = _lines_within_limits(path)
    with _unpacked(path) as file:
        content = file.read()
    encoding = reading.encoding or _encoding(content, path)
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        text = io.TextIOWrapper(io.BytesIO(content), codec, newline="")
    except LookupError:
        raise SianError(f"Unknown encoding {encoding!r}. Give a name such as cp1250.") from None
    lines_read = [line.rstrip("\r\n") for line in text.readlines(SAMPLE_SIZE)[:SAMPLE_LINES]]
    # A line that is cut short would seem to have too few cells, so it serves only if it is alone.
    sample = [line for line in lines_read if len(line) <= SAMPLE_SIZE]
    sample = sample or [line[:SAMPLE_SIZE] for line in lines_read]
    for library in (csv, clevercsv):
        library.field_size_limit(LONGEST_CELL)
    text.seek(0)
    delimiter = reading.delimiter or _delimiter(sample, reading.decimal == "comma")
    widths = sorted(len(row) for row in csv.reader(sample, delimiter=delimiter)) or [0]
    require_shape(path, lines, widths[len(widths) // 2])
    return _rows(text, delimiter, path), delimiter


def _lines_within_limits(path: Path) -> int:
    """A first pass that keeps nothing, so that a vast file is refused before it takes memory."""
    require_unpacked_size(path, path.stat().st_size, MOST_TABLE_BYTES)
    size = lines = 0
    with _unpacked(path) as file:
        while block := file.read(8 * MIB):
            size, lines = size + len(block), lines + max(block.count(b"\n"), block.count(b"\r"))
            require_unpacked_size(path, size, MOST_TABLE_BYTES)
    return lines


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
    dialects = [SimpleDialect(each, '"', "") for each in DELIMITERS if each != barred]
    sample = "\n".join(lines).replace("\0", "")
    scores = ConsistencyDetector().compute_consistency_scores(sample, dialects)
    best = max(
        dialects, key=lambda each: (_is_even(lines, str(each.delimiter)), scores[each].Q or 0)
    )
    return str(best.delimiter)


def _is_even(lines: list[str], delimiter: str) -> bool:
    """Whether every line has the same number of cells.

    CleverCSV favours many cells, and would split at the semicolons of a list inside one cell.
    """
    widths = {len(row) for row in csv.reader(lines, delimiter=delimiter) if row}
    return len(widths) == 1 and widths != {1}


def _rows(lines: Iterable[str], delimiter: str, path: Path) -> Iterator[list[str]]:
    dialect: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": True}
    taken: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    reader = csv.reader(remembered(), **dialect)
    width = 0
    try:
        for row in reader:
            # A stray quote does no harm in its own cell, but must not swallow the next ones.
            if len(taken) > 1:
                next(csv.reader(taken, strict=True, **dialect))
            if len(taken) > 1 or len(row) < width:
                _require_unmerged(row, taken, delimiter)
            width = max(width, len(row))
            taken.clear()
            yield row
    except csv.Error as error:
        is_long = "field limit" in str(error)
        reason = (
            f"a cell is longer than the limit of {LONGEST_CELL // MIB} MiB" if is_long else error
        )
        raise SianError(
            f"Can't read line {reader.line_num - len(taken) + 1} of {path} ({reason}). "
            "Is a quote left open there?"
        ) from None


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
