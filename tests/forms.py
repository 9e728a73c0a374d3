"""Random tables, and the forms in which people save them."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd

WORDS = ["Köln", "São Paulo", "NA", "None", "a;b", "x, y", 'say "hi"', "it's", "two\nlines", "€uro"]
NAMES = ["price", "Größe", "city name", "net, total", "when", "flag", "count", "share (%)"]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y"]
PACKERS = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}


def random_table(rng, rows=None):
    """Its first row has a fraction and a day past the twelfth, so that nothing is ambiguous."""
    rows = rows or int(rng.integers(6, 90))

    def number():
        return np.r_[0.25, (rng.normal(size=rows - 1) * 10 ** rng.integers(5)).round(3)]

    def count():
        return np.r_[5000, rng.integers(-5, 5000, rows - 1)].astype(float)

    def word():
        return np.resize(rng.choice(WORDS, 3, replace=False), rows).astype(object)

    def flag():
        return np.resize([True, False, False], rows).astype(object)

    def day():
        days = pd.to_timedelta(np.r_[0, rng.integers(700, size=rows - 1)], unit="D")
        return (pd.Timestamp("2023-01-25") + days).astype("datetime64[us]")

    makers = [number, *rng.choice([number, count, word, flag, day], rng.integers(2, 6))]
    names = rng.permutation(NAMES).tolist()
    frame = pd.DataFrame({name: make() for name, make in zip(names, makers, strict=False)})
    gaps = rng.random(frame.shape) < 0.1
    gaps[:3] = gaps[:, 0] = False
    return frame.mask(gaps)


def write_in_a_random_form(frame, folder, rng):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    if (kind := pick("text", "text", "text", "text", "xlsx", "parquet")) == "parquet":
        frame.to_parquet(path := folder / "t.parquet")
        return path
    if kind == "xlsx":
        start = {"startrow": pick(0, 2), "startcol": pick(0, 1)}
        frame.to_excel(path := folder / "t.xlsx", index=False, na_rep=pick("", "?"), **start)
        return path

    delimiter, marks = pick(",", ";", "\t", "|"), pick(",.", ".,", " ,", "'.")
    grouping, date, pad = pick("", ","), pick(*DATES), pick("", "", " ")
    case = pick(str, str.upper, str.lower)

    def text(value, gap):
        if pd.isna(value):
            return gap
        if isinstance(value, float):
            return f"{value:{grouping}}".translate(str.maketrans(",.", marks))
        if isinstance(value, pd.Timestamp):
            return value.strftime(date)
        return case(str(value)) if isinstance(value, bool) else value

    # A file that writes its gaps as NA can't have that label too.
    gap_marks = "", "n/a", "?", "-" if frame.isin(["NA"]).any(axis=None) else "NA"
    gaps = ["" if dtype.kind == "O" else pick(*gap_marks) for dtype in frame.dtypes]
    rows = [[*map(text, row, gaps)] for row in frame.astype(object).itertuples(index=False)]
    rows = [[pad + cell + pad for cell in row] for row in [list(frame), *rows]]
    blank = pick([], [""] * frame.shape[1])
    for _ in range(pick(0, 2)):
        rows.insert(rng.integers(1, len(rows) + 1), blank)
    rows = pick([], [["Sales report", *blank[1:]], blank], [["# saved 2024-01-05"]]) + rows
    if pick(False, False, True):
        rows = [[*row, ""] if row else row for row in rows]
    out = io.StringIO()
    quoting, ending = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL), pick("\n", "\r\n")
    csv.writer(out, delimiter=delimiter, quoting=quoting, lineterminator=ending).writerows(rows)
    content = out.getvalue().encode(pick("utf-8", "utf-8-sig", "cp1252", "utf-16"))

    path = folder / f"t.csv{(suffix := pick('', '', *PACKERS, '.zip'))}"
    if suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("t.csv", content)
            archive.writestr("__MACOSX/._t.csv", b"\0")
    else:
        path.write_bytes(PACKERS[suffix](content))
    return path
