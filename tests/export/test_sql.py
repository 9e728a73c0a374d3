"""The exported query gives `predict`'s columns on real databases."""

import re
import sqlite3
from functools import cache

import numpy as np
import pandas as pd
import pytest
import sqlglot
from scipy.interpolate import RegularGridInterpolator

from export import databases
from export.models import LINKS, POWER, REGION, fitted, new_rows, predicted, spline
from sian_plug import Axis, KnotGrid, SIANClassifier, SianError, SIANRegressor
from sian_plug.export.sql.dialects import BY_NAME
from sian_plug.export.sql.query import Lookups
from sian_plug.export.sql.steps import Steps
from sian_plug.export.writing import DIALECTS, export_model

TABLE = 'my "odd" table\'s; --'


@pytest.fixture(scope="module", params=DIALECTS)
def database(request):
    """A dialect, and a function that runs a query in it."""
    if request.param != "postgres":
        yield request.param, {"sqlite": databases.sqlite, "duckdb": databases.duck}[request.param]
        return
    if not (programs := databases.postgres_folder()):
        pytest.skip("PostgreSQL is not installed")
    with databases.postgres(programs) as run:
        yield request.param, run


@pytest.fixture
def scored(database, tmp_path):
    def score(estimator, X, table=TABLE, **options):
        dialect, run = database
        export_model(estimator.model_, tmp_path / "m.sql", dialect, table, **options)
        return run((tmp_path / "m.sql").read_text(encoding="utf-8"), X, table)

    return score


def assert_same(found, expected):
    assert list(found) == list(expected)
    for name, cells in expected.items():
        if cells.dtype.kind == "f":
            np.testing.assert_allclose(found[name], cells, rtol=0, atol=1e-8)
        else:
            assert found[name].tolist() == cells.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("link", LINKS)
def test_the_query_predicts_as_the_model_does(scored, link):
    assert_same(scored(fitted(link), new_rows()), predicted(fitted(link), new_rows()))


@pytest.mark.slow
def test_columns_of_text_are_read_as_in_a_file(scored):
    X = new_rows().astype(str)
    X.loc[30:33, "age"] = ["NA", " ? ", "3.5e1", "-999.0"]
    X.loc[30:33, "member"] = ["yes", "0", "TRUE", "perhaps"]
    X.loc[30:32, "zone"] = ["10", "20,00", "30."]
    X.loc[30:31, "start"] = ["2021-03-07T23:30:00-05:00", "n/a"]
    assert_same(scored(fitted("log"), X), predicted(fitted("log"), X))


def test_a_row_that_cannot_be_read_gets_null(scored):
    X = new_rows()[20:26].reset_index(drop=True).astype({"start": str})
    X.loc[:1, "years"] = [-1, np.nan]
    X.loc[2:4, "start"] = ["03/04/2021 10:00", "2021-03-04", "2021-03-04 05:00 PM"]
    assert scored(fitted("log"), X).prediction.isna().tolist() == [True] * 5 + [False]


def test_sqlite_does_not_misread_a_number_or_a_missing_column(tmp_path):
    export_model(fitted("logit").model_, tmp_path / "m.sql")
    query, X = (tmp_path / "m.sql").read_text(encoding="utf-8"), new_rows()[:3]
    found = databases.sqlite(query, X.assign(age=["1,234", "old", "12"]), "data")
    assert found.isna().all(axis=1).tolist() == [True, True, False]
    with pytest.raises(pd.errors.DatabaseError, match="no such column"):
        databases.sqlite(query, X.drop(columns=POWER), "data")


def test_the_query_is_one_statement_and_can_be_a_view_in_utf_16(tmp_path):
    export_model(fitted("identity").model_, tmp_path / "m.sql")
    query = (tmp_path / "m.sql").read_text(encoding="utf-8")
    assert [each.key for each in sqlglot.parse(query, "sqlite")] == ["select"]
    connection = sqlite3.connect(":memory:")
    connection.execute("PRAGMA encoding = 'UTF-16'")
    new_rows().to_sql("data", connection)
    connection.execute(f"CREATE VIEW scores AS {query}")
    found = pd.read_sql("SELECT * FROM scores", connection)
    connection.close()
    assert_same(found, predicted(fitted("identity"), new_rows()))


def test_kept_columns_come_first(scored):
    X = new_rows(respelt=False).dropna().assign(prediction=7)
    found = scored(fitted("identity"), X, table="sian_cells", keep=[REGION, "prediction"])
    assert list(found) == [REGION, "prediction (input)", "prediction"]
    assert found[REGION].tolist() == X[REGION].tolist()


def test_a_dot_separates_the_schema(tmp_path):
    export_model(fitted("identity").model_, tmp_path / "m.sql", table="main.policies")
    query = (tmp_path / "m.sql").read_text(encoding="utf-8")
    assert len(databases.sqlite(query, new_rows(), "policies")) == len(new_rows())


@cache
def months_and_times():
    rng = np.random.default_rng(0)
    moments = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(1e8, size=300), "s")
    X = pd.DataFrame({"month": moments.strftime("%Y-%m"), "at": moments.strftime("%H:%M:%S")})
    X["shop"] = [f"shop {each}" for each in rng.integers(90, size=len(X))]
    y = (moments.month + moments.hour + moments.year) // 4 % 3
    model = spline(SIANClassifier, [(0,), (1,), (2,), (3,), (0, 1, 3)], kinds={"shop": "category"})
    return model.fit(X, y), X


@pytest.mark.slow
def test_months_times_of_day_many_labels_and_numbered_classes(scored):
    model, X = months_and_times()
    X = X.copy()
    X.loc[0] = ["2021-05-17", "18:05", "new"]
    X.loc[1] = ["2021-05-17 10:00", "2021-05-17 10:00:30", None]
    assert_same(scored(model, X), predicted(model, X))


def test_a_label_that_sql_cannot_hold_is_refused(tmp_path):
    X = pd.DataFrame({"code": ["a\0b", "c"] * 30})
    model = spline(SIANRegressor, [(0,)]).fit(X, np.arange(60.0) % 2 + np.arange(60) / 99)
    with pytest.raises(SianError, match="NUL character"):
        export_model(model.model_, tmp_path / "m.sql")
    assert list(tmp_path.iterdir()) == []


def test_the_largest_grid_is_written_once_and_read_right(database):
    (dialect, run), rng = database, np.random.default_rng(0)
    knots = [np.sort(rng.normal(size=30)) for _ in range(3)]
    grid = KnotGrid((0, 1, 2), tuple(Axis(each, False) for each in knots))
    values, steps = rng.normal(size=grid.shape), Steps(BY_NAME[dialect])
    features = {j: steps.add("cells", f"x{j}", steps.source(f"x{j}")) for j in range(3)}
    query = steps.query("t", [("y", Lookups(steps, features).of(grid, values.ravel()))])
    assert len(query) < 26 * values.size
    X = pd.DataFrame(rng.uniform(-1, 1, (200, 3)), columns=["x0", "x1", "x2"])
    expected = RegularGridInterpolator(knots, values[:-1, :-1, :-1])(X)
    np.testing.assert_allclose(run(query, X, "t").y, expected, rtol=0, atol=1e-9)


@cache
def wide():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 70))).add_prefix("x")
    return spline(SIANRegressor, [(j,) for j in range(70)]).fit(X, X.sum(axis=1)), X[:5] / 2


@pytest.mark.slow
def test_more_tables_than_a_database_would_join(scored):
    model, X = wide()
    assert_same(scored(model, X), predicted(model, X))


@pytest.mark.slow
def test_text_with_thousands_points_is_not_taken_for_a_decimal(scored):
    amounts = np.linspace(1000, 9000, 300).round(1)
    written = [f"{each:,.1f}".translate(str.maketrans(",.", ".,")) for each in amounts]
    model = SIANRegressor(K=1, reference="xgboost", detector="random")
    model.fit(pd.DataFrame({"sum": written}), amounts)
    found = scored(model, pd.DataFrame({"sum": ["7.804", "7804"]})).prediction.astype(float)
    assert np.isnan(found[0]) and found[1] == pytest.approx(7804, rel=0.01)
    assert scored(model, pd.DataFrame({"sum": [7804.5]})).prediction[0] == pytest.approx(
        7804, rel=0.01
    )


DOSES = [0.1, 0.25, 2.3, 2.5, 10, 1e-5, 1 / 3]


@cache
def dosed(dtype):
    X = pd.DataFrame({"dose": pd.Categorical(np.array(DOSES * 20, dtype))})
    y = 10 * np.array(DOSES * 20) + np.random.default_rng(0).normal(0, 1e-3, len(X))
    return spline(SIANRegressor, [(0,)], objective="squared_error").fit(X, y)


@pytest.mark.slow
@pytest.mark.parametrize("trained", ["float32", "float64"])
@pytest.mark.parametrize("kind", ["REAL", "DOUBLE PRECISION", "NUMERIC(8,5)", "TEXT", "widened"])
def test_labels_that_are_numbers_match_by_value(database, tmp_path, trained, kind):
    dialect, run = database
    doses = np.array(DOSES[:-1] if "NUMERIC" in kind else DOSES)  # no decimal is a third
    X = pd.DataFrame({"dose": np.float32(doses).astype(float) if kind == "widened" else doses})
    if trained == "float32" and kind != "widened":  # a float32 has only so many digits
        X.iloc[6:] = 0.33333334
    export_model(dosed(trained).model_, tmp_path / "m.sql", dialect, "typed")
    kind = kind.replace("widened", "DOUBLE PRECISION")
    typed = f"WITH typed AS (SELECT CAST(dose AS {kind}) AS dose FROM t),"
    query = (tmp_path / "m.sql").read_text().replace("WITH", typed, 1)
    np.testing.assert_allclose(run(query, X, "t").prediction, 10 * doses, atol=0.01)


def test_a_label_with_a_comma_is_a_number_unless_it_may_be_thousands(scored):
    X = pd.DataFrame({"dose": ["2,50", "0,100", "+10.", "010", "1E-5", "10,000", "2.5x", "1e999"]})
    found = scored(dosed("float64"), X)
    assert_same(found, predicted(dosed("float64"), X))
    np.testing.assert_allclose(found.prediction, [25, 1, 100, 100, 0, 1, 1, 1], atol=0.01)


def test_punctuation_among_numbers_and_dates_is_a_missing_value(scored):
    X = new_rows()[20:26].astype({"start": str})
    marks = [":", "..", "…", " \N{EM DASH}\N{NO-BREAK SPACE}", "***", "-"]
    expected = predicted(fitted("identity"), X.assign(age=np.nan, start=None))
    assert_same(scored(fitted("identity"), X.assign(age=marks, start=marks)), expected)


def test_a_feature_of_zeros_and_ones_may_be_stored_as_booleans(scored):
    X = pd.DataFrame({"smokes": [0, 1] * 30})
    model = spline(SIANRegressor, [(0,)]).fit(X, X.smokes + np.arange(60) % 7 / 99)
    assert_same(scored(model, X[:2].astype(bool)), predicted(model, X[:2]))


def test_long_class_names_stay_apart_in_a_view(database, tmp_path, caplog):
    (dialect, run), X = database, pd.DataFrame({"x": np.linspace(0, 1, 90)})
    y = [f"{'Prämie ' * 9}{size}" for size in ("high", "low") for _ in range(45)]
    model = spline(SIANClassifier, [(0,)]).fit(X, y)
    export_model(model.model_, tmp_path / "m.sql", dialect)
    query = (tmp_path / "m.sql").read_text(encoding="utf-8")
    if dialect == "postgres":
        query = f"CREATE TEMP VIEW scores AS {query}; SELECT * FROM scores"
    found = run(query, X, "data")
    assert ("too long" in caplog.text) == found.columns[2].endswith("_3") == (dialect == "postgres")
    np.testing.assert_allclose(found.iloc[:, 1:], model.predict_proba(X), rtol=0, atol=1e-8)


def postgres_in(encoding):
    if not (programs := databases.postgres_folder()):
        pytest.skip("PostgreSQL is not installed")
    return databases.postgres(programs, encoding)


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["LATIN1", "WIN1252", "SQL_ASCII"])
def test_a_database_need_not_be_in_utf_8(encoding, tmp_path):
    towns = ["Köln", "Città", "Bonn", "東京"]
    X = pd.DataFrame({"town": towns * 30, "age": np.linspace(0, 1, 120)})
    model = spline(SIANRegressor, [(0,), (1,)]).fit(X, np.arange(120) % 4 + X.age)
    export_model(model.model_, tmp_path / "m.sql", "postgres")
    new = pd.DataFrame({"town": ["Bonn", "Città", "KÖLN\xa0", "città"], "age": ["0.5", "·"] * 2})
    with postgres_in(encoding) as run:
        assert_same(
            run((tmp_path / "m.sql").read_text("ascii"), new, "data"), predicted(model, new)
        )


@pytest.mark.slow
def test_postgres_has_no_more_to_compile_for_more_knots_and_labels(tmp_path):
    """Its planner's cost counts the operators, and decides whether it compiles them."""
    rng, costs = np.random.default_rng(0), []
    with postgres_in("UTF8") as run:
        for count in (4, 200):
            codes = rng.integers(count, size=(2, 2000))
            X = pd.DataFrame({"x": codes[0] / 7, "shop": [f"s{each}" for each in codes[1]]})
            model = spline(SIANRegressor, [(0,), (1,)]).fit(X, np.sin(X.x) + codes[1] % 3)
            export_model(model.model_, tmp_path / "m.sql", "postgres")
            plan = run(f"EXPLAIN {(tmp_path / 'm.sql').read_text()}", X, "data").iloc[0, 0]
            costs.append(float(re.search(r"\.\.([\d.]+)", plan)[1]))
    assert costs[1] < 1.1 * costs[0]
