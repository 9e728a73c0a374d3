"""The quick ways with clean text give what the careful ways give."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from sian_plug.tables.files.blocks import regular_cells
from sian_plug.tables.notation.decimals import Decimals

from sian_plug import SianError
from sian_plug.tables.cells import TEXT
from sian_plug.tables.files import delimited
from sian_plug.tables.files.loading import read_table
from sian_plug.tables.notation.kinds import kind_of
from sian_plug.tables.notation.number_columns import notations_of, read_numbers
from sian_plug.tables.notation.spelling import Spelling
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
NUMBERS = ["1", "-0", "+3", "2.5", "1.234", "1.234e3", ".5", "5.", "1e999", "10.2020", "7 ", "007"]
OTHERS = ["", "NA", "Na", "-", ".", "inf", "1,5", "1-2", "e", "5%", "1.234.567"]


def test_a_block_is_split_as_the_csv_module_splits_it_or_not_at_all():
    rng, split = np.random.default_rng(0), 0
    for _ in range(600):
        cells = rng.choice(rng.choice(CELLS, 3), (3, 2))
        text = "".join(",".join(row) + rng.choice(["\n", "\r\n", "\r"]) for row in cells)
        if (frame := regular_cells(text, ",", 2)) is not None:
            rows = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True)
            assert frame.to_numpy().tolist() == list(rows), text
            split += 1
    assert split > 100


def test_plain_numbers_are_read_as_any_others(monkeypatch):
    rng = np.random.default_rng(0)

    def outcome(cells, reading, learnt):
        try:
            values, spelling = read_numbers(cells, reading, Origin(delimiter=";"), learnt, ())
            read = repr(values.tolist()), spelling
        except SianError as error:
            read = str(error)
        return kind_of(cells), notations_of(cells), read

    cases = [
        (
            pd.Series(rng.choice(rng.choice(3 * NUMBERS + OTHERS, 2), 4), dtype=TEXT),
            ReadOptions(decimal=rng.choice([None, None, "point", "comma"])),
            rng.choice([None, Spelling(), Spelling("comma", ","), Spelling("point", ".", "%")]),
        )
        for _ in range(120)
    ]
    quick = [outcome(*case) for case in cases]
    monkeypatch.setattr(Decimals, "of", lambda cells: None)
    assert quick == [outcome(*case) for case in cases]


def test_rows_keep_their_numbers_across_regular_and_irregular_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 100)
    monkeypatch.setattr(delimited, "SAMPLE_SIZE", 100)
    lines = ["row,text", *(f"{number},a" for number in range(2, 400))]
    lines[99], lines[149], lines[199], lines[249] = "", " ,", "row,text", '250,"b\nc"'
    (path := tmp_path / "t.csv").write_text("\n".join(lines))
    frame = read_table(path, ReadOptions())
    expected = [number for number in range(2, 400) if number not in (100, 150, 200)]
    assert frame.index.tolist() == frame.row.astype(int).tolist() == expected
    path.write_text("\n".join([*lines, '400,"open', "401,a"]))
    with pytest.raises(SianError, match="line 401 "):
        read_table(path, ReadOptions())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_the_encoding_shows_however_late_in_a_file(tmp_path, encoding):
    (path := tmp_path / "t.csv").write_text("n,town\n" + "1,Bonn\n" * 160_000 + "2,Köln", encoding)
    assert read_table(path, ReadOptions()).town.iloc[-1] == "Köln"
