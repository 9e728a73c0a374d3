"""Numbers with units, flags and gaps never become labels, and labels that are numbers match."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from commands import predictions, record, refusal, sian_plug
from helpers import read_workbook
from sian_plug import SianError, SIANRegressor
from sian_plug.tables.files.loading import read_table
from sian_plug.tables.reading import ReadOptions
from tables.columns import NAN, encoded, parsed, schema_of

RUN = range(50, 80)
SIZES = [f"{n}M" for n in range(1, 40)]
MILEAGES = [*(f"{n}.1 kmpl" for n in RUN), "17.3 km/kg"]
NUMBER = {"kinds": {"x": "number"}}


def written(form, *others):
    return [*(form.format(n) for n in RUN), *others]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (written("{} bhp", "0"), [*RUN, 0]),
        (written("{} bhp", 0), [*RUN, 0]),
        (written("{} minutes", "1 minute"), [*RUN, 1]),
        (written("{},000+", "1,000,000+", "0"), [*(1000 * n for n in RUN), 1e6, 0]),
        (written("{} sq. ft."), RUN),
        (written("{} L/100km"), RUN),
        (written("{} years old"), RUN),
        (written("{}A"), RUN),
        (written("{}A", "0"), [*RUN, 0]),
        (written("{} Square Feet"), RUN),
        (written("{} g CO2/km"), RUN),
        *((written(money + "{}"), RUN) for money in ("CHF ", "Rs. ", "INR ", "A$", "kr ", "₱")),
        (written("{}M", "1.2B"), [*(1e6 * n for n in RUN), 1.2e9]),
        (written("${}B", "$2T"), [*(1e9 * n for n in RUN), 2e12]),
        (written("{}k", "5K"), [*RUN, 5]),
        (written("{}M", "512k", "300"), [*(1e6 * n for n in RUN), 512e3, 300]),
        (written("€{}K", "€1,5M", "€0"), [*(1e3 * n for n in RUN), 1.5e6, 0]),
        (written("{}k views", "2 million views"), [*(1e3 * n for n in RUN), 2e6]),
        (["12%", "0"], [0.12, 0]),
    ],
    ids=lambda cells: str(cells[0]),
)
def test_what_is_beyond_doubt_is_read(cells, expected):
    assert parsed(cells) == parsed(cells, **NUMBER) == list(expected)


@pytest.mark.parametrize(
    "mark", [":", "..", "...", "…", "*", "---", "_", "/", "- -", "\u2212", "†"]
)
def test_punctuation_alone_is_a_gap_among_numbers_and_dates(mark):
    for count in (2, 15, 300):
        rates = [n / 8 for n in range(count)]
        np.testing.assert_array_equal(parsed([*map(str, rates), mark]), [*rates, NAN])
    assert pd.isna(parsed(["2024-01-31", mark, "2024-02-01"])[1])
    assert parsed(["north", mark]) == ["north", mark]


@pytest.mark.parametrize(
    ("cells", "odd", "value"),
    [
        (MILEAGES, "17.3 km/kg", 17.3),
        (written("{} bhp", "74"), "74", 74),
        (written("{}", *(f"{n}.5 {flag}" for n in range(20) for flag in "bep")), "0.5 b", 0.5),
        (written("{}", "12.3 b"), "12.3 b", 12.3),
        (written("{}", "<0.5"), "<0.5", 0.5),
        (written("{}", "12*"), "12*", 12),
        (written("{}", *(f"under {n}" for n in range(1, 9))), "under 1", 1),
        (written("{}", *(f"7 {a}{b}" for a in "bcdef" for b in "ipruz")), "7 bi", 7),
        (written("{}k", "5M+"), "5M+", 5e6),
        (written("{}K", "1.5M", "512B"), "512B", 512e9),
        (written("{}00m", "5k"), "5000m", 5e9),
        (written("{}", "12 (e)"), "12 (e)", 12),
        (written("{}", "5k"), "5k", 5000),
        (written("{}k", 300), 300, 300),
        (written("{}C", "86F"), "86F", 86),
        (written("{} MB", "2 GB"), "2 GB", 2),
    ],
    ids=lambda value: "" if isinstance(value, list) else str(value),
)
def test_several_units_are_refused_until_the_user_takes_them_on_trust(cells, odd, value, caplog):
    with pytest.raises(SianError, match="unlike its other numbers") as error:
        parsed(cells)
    assert f"To read {odd!r} as {value:.15g}, give kinds={{'x': 'number'}}" in str(error.value)
    assert parsed(cells, **NUMBER)[cells.index(odd)] == value
    assert "several units or flags" in caplog.text
    np.testing.assert_array_equal(
        encoded(cells, cells[::-1], **NUMBER)[::-1, 0], parsed(cells, **NUMBER)
    )


def test_percentages_beside_bare_numbers_are_never_taken_on_trust():
    with pytest.raises(SianError, match="holds '5' in row 30") as error:
        parsed(written("{}%", "5"), **NUMBER)
    assert "To read" not in str(error.value)


@pytest.mark.parametrize(
    "strays",
    [["Varies with device"] * 500, ["n.d.", "tbc", "see note", "x", "soon"], ["60 - 70"] * 3],
    ids=["many of one", "several", "a range"],
)
def test_words_among_many_numbers_are_named_with_the_options_that_settle_them(strays):
    cells = [*SIZES, "512k", *strays]
    with pytest.raises(SianError, match=r"name it in missing.*kinds=\{'x': 'category'\}") as error:
        parsed(cells)
    assert all(repr(each) in str(error.value) for each in strays)
    assert parsed(cells, missing=strays)[38:40] == [39e6, 512e3]
    assert parsed(cells, kinds={"x": "category"}) == cells


@pytest.mark.parametrize(
    "labels",
    [
        written("E{}"),
        written("store {}"),
        written("{}th"),
        ["1st", "2nd", "3rd", *(f"{n}th" for n in range(4, 31))],
        written("{}th floor"),
        [f"{n}-{n + 4}" for n in range(0, 120, 5)] + ["120+"],
        [f"{row}{seat}" for row in range(1, 31) for seat in "ABCDEF"],
        [f"{row}{wing}" for row in range(1, 31) for wing in "ab"],
        [f"{1000 + n} {chr(65 + n % 26)}{chr(65 + n // 26)}" for n in range(60)],
        written("{} Main Street", "7 Oak Road"),
        written("{} E Main St", *written("{} W Oak Ave"), *written("{} rue Hugo")),
        written("{}TH"),
        written("{}. Bezirk"),
        written("{}-star"),
        [f"{row} {seat}" for row in range(1, 31) for seat in "ABCDEFGHJK"],
        [f"{band}{cup}" for band in range(30, 44, 2) for cup in ("B", "C", "D", "DD")],
        [f"{6170600 + n}{'TRWAGMYFPDXBNJZSQVHLCKE'[n % 23]}" for n in range(60)],
        written("3101{}", *(f"PC 175{n}" for n in range(10))),
        [f"{year}-{(year + 1) % 100:02}" for year in range(2000, 2022)],
        ["0", "*", "**", "***"],
        ["0", "+", "++"],
        ["5 kg", "10 kg", "0"],
    ],
    ids=lambda labels: labels[1],
)
def test_codes_and_classes_stay_labels(labels):
    (column,) = schema_of(pd.DataFrame({"x": labels * 4})).columns
    assert column.levels == tuple(labels)


def test_new_rows_get_the_units_of_training():
    assert encoded([*SIZES, "512k"], ["2k", "3M", "1bn", "7"])[:, 0].tolist() == [2e3, 3e6, 1e9, 7]
    assert encoded(written("{} years"), ["1 year", "3"])[:, 0].tolist() == [1, 3]
    assert encoded(written("{}"), ["3 years", "0"])[:, 0].tolist() == [3, 0]
    for train, new in [
        (MILEAGES, ["3 mpg"]),
        ([*SIZES, "512k"], ["3 GB"]),
        (written("{}"), ["<5"]),
        (written("{}"), ["5 million"]),
        (written("{}"), ["5 kg", "3 lb"]),
        (written("{}k"), ["5M"]),
    ]:
        with pytest.raises(SianError, match="but training's numbers had"):
            encoded(train, new, **NUMBER)


@pytest.mark.slow
def test_a_file_goes_from_its_refusal_to_a_model_of_numbers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sizes = [*SIZES, "512k", "Varies with device"] * 4
    y = [*range(1, 40), 0.512, 20] * 4 + np.random.default_rng(0).normal(0, 0.1, len(sizes))
    pd.DataFrame({"app size": sizes, "y": y}).to_csv("t.csv", index=False)
    message = refusal("run --data t.csv --target y")
    assert "--missing" in message and "--kind 'app size=category'" in message
    record("run --data t.csv --target y --missing 'Varies with device' --save m.sian")
    Path("new.csv").write_text("app size\n5500k\n12.5M\n")
    found = predictions("m.sian --data new.csv").prediction
    np.testing.assert_allclose(found, [5.5, 12.5], atol=0.2)


def test_a_first_row_of_gaps_is_no_row_of_units(tmp_path):
    rows = ["AT,:,..", *(f"{code},{n}.5,{n}" for n, code in enumerate(["BE", "CH", "DE", "ES"]))]
    (tmp_path / "t.csv").write_text("\n".join(["geo,rate,y", *rows]))
    assert len(read_table(tmp_path / "t.csv", ReadOptions())) == 5


DOSES = [0.1, 0.25, 2.3, 2.5, 10]
FORMS = {
    "float64": DOSES,
    "float32": np.float32(DOSES),
    "nullable": pd.array(DOSES, "Float32"),
    "categorical": pd.Categorical(np.float32(DOSES), ordered=True),
    "arrow": pd.array(DOSES, "float32[pyarrow]"),
    "decimal": [Decimal(f"{each:.2f}") for each in DOSES],
    "widened": np.float32(DOSES).astype(float),
    "text": [f"{each:.2f}" for each in DOSES],
    "commas": [f"{each:.2f}".replace(".", ",") for each in DOSES],
}


@pytest.mark.parametrize("train", FORMS)
def test_labels_that_are_numbers_match_by_value(train):
    as_labels = {"kinds": {"x": "category"}}
    for new in FORMS.values():
        assert encoded(FORMS[train], new, **as_labels)[:, 0].tolist() == [0, 1, 2, 3, 4]
    if train not in ("widened", "text", "commas"):
        (column,) = schema_of(pd.DataFrame({"x": FORMS[train]}), **as_labels).columns
        assert column.levels == ("0.1", "0.25", "2.3", "2.5", "10")


def test_labels_that_training_keeps_apart_stay_apart():
    train = ["1.1", "1.10", "1", "16777217", "12345678901234567890", None]
    new = ["1.10", "1.1", "1.100", "1,000", "16777216", "12345678901234567891"]
    codes = encoded(train, new, kinds={"x": "category"})[:, 0]
    np.testing.assert_array_equal(codes, [1, 0, NAN, NAN, NAN, NAN])


@pytest.mark.slow
def test_classes_in_single_precision_are_those_of_a_test_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"x": np.linspace(0, 1, 60), "y": np.repeat([0.1, 2.3], 30)})
    table.astype("float32").to_parquet("t.parquet")
    table.to_csv("test.csv", index=False)
    run = record("run --data t.parquet --test test.csv --target y --save m.sian")
    assert run["metrics"]["auroc"] > 0.9
    assert "probability_0.1" in predictions("m.sian --data test.csv")


def test_a_kept_decimal_is_a_number_in_a_workbook_if_that_holds_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = pd.DataFrame({"x": np.linspace(0, 1, 40)})
    SIANRegressor().fit(X, X.x).save("m.sian")
    prices = [Decimal("2.50"), Decimal("12345678901234567.89")]
    prices = pd.array(prices, pd.ArrowDtype(pa.decimal128(20, 2)))
    X[:2].assign(price=prices, dose=np.float32(0.1)).to_parquet("new.parquet")
    sian_plug("predict m.sian --data new.parquet --keep price,dose --out p.xlsx")
    kept = read_workbook("p.xlsx", dtype=object)
    assert kept.price.tolist() == [2.5, "12345678901234567.89"]
    assert kept.dose.tolist() == [0.1, 0.1]
