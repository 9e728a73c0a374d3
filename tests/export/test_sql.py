"""The exported query gives `predict`'s columns on real databases."""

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
from sian_plug.export.sql.lookups import Lookups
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


@pytest.mark.parametrize("link", LINKS)
def test_the_query_predicts_as_the_model_does(scored, link):
    assert_same(scored(fitted(link), new_rows()), predicted(fitted(link), new_rows()))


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
