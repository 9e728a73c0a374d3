"""Arrow's reading of text agrees with Python's own, a block at a time."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from sian_plug import SianError
from sian_plug.tables.cells import TEXT
from sian_plug.tables.files import delimited
from sian_plug.tables.files.loading import read_table
from sian_plug.tables.notation.number_columns import read_numbers
from sian_plug.tables.reading import Origin, ReadOptions

CELLS = [
    "1",
    "",
    "a b",
    " 5",
    "é ",
    '"a,b"',
    '"a""b"',
    '""',
    '"',
    'a"b',
    ' "q"',
    '"x\ny"',
    "\ufeff",
]
NUMBERS = ["1", "-0", "+3", "2.5", "1.234", "1.234e3", ".5", "5.", "10.2020", "7 ", "007"]


def test_a_block_is_split_as_the_csv_module_splits_it():
    rng, closed = np.random.default_rng(0), 0
    for _ in range(600):
        cells = rng.choice(rng.choice(CELLS, 3), (3, 2))
        text = "a,b\n" + "".join(",".join(row) + "\n" for row in cells)
        table, lengths, unfinished = delimited.split(text, ",", 2)
        rows = list(csv.reader(io.StringIO(text), skipinitialspace=True))
        expected = rows[:-1] if unfinished else rows
        for row, length, wanted in zip(table.to_pylist(), lengths, expected, strict=True):
            # The reader leaves a cell's padding to be trimmed later.
            found = [cell.lstrip(" ") for cell in row.values()][:length]
            assert found == [cell.lstrip(" ") for cell in wanted] or length > 2, text
            assert length == len(wanted), text
        closed += not unfinished
    assert closed > 400


@pytest.mark.parametrize("padding", ["", "\N{NO-BREAK SPACE}"])
@pytest.mark.parametrize("missing", [[], [""], ["NA", "-", "."]])
def test_plain_numbers_are_read_as_python_reads_them(padding, missing):
    cells = pd.Series([*(each + padding for each in NUMBERS), *missing], dtype=TEXT)
    values, _ = read_numbers(cells, ReadOptions(), Origin(delimiter=";"), None, ())
    np.testing.assert_array_equal(values, [*map(float, NUMBERS), *[np.nan] * len(missing)])


def test_rows_keep_their_numbers_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 100)
    monkeypatch.setattr(delimited, "SAMPLE_SIZE", 100)
    lines = ["row,text", *(f"{number},a" for number in range(2, 400))]
    lines[99], lines[149], lines[199], lines[249] = "", " ,", "row,text", '250,"b\nc"'
    (path := tmp_path / "t.csv").write_text("\n".join(lines))
    frame = read_table(path, ReadOptions())
    expected = [number for number in range(2, 400) if number not in (100, 150, 200)]
    assert frame.index.tolist() == frame.row.astype(int).tolist() == expected
    path.write_text("\n".join([*lines, '400,"open', "401,a"]))
    with pytest.raises(SianError, match="row 400 "):
        read_table(path, ReadOptions())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_the_encoding_shows_however_late_in_a_file(tmp_path, encoding):
    (path := tmp_path / "t.csv").write_text("n,town\n" + "1,Bonn\n" * 160_000 + "2,Köln", encoding)
    assert read_table(path, ReadOptions()).town.iloc[-1] == "Köln"
