"""`detect` on tables, as a function and as a command."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from commands import record, refusal, settings, sian_plug
from helpers import LIGHT_XGBOOST, Known, light, planted_pair
from sian_plug import Dataset, Detector, Reference, SianError, SIANRegressor, Table
from sian_plug.api.detect import detect

X, Y = planted_pair()
QUICK = {"reference": "xgboost", "options": LIGHT_XGBOOST, "K": 2}


@dataclass(frozen=True)
class Covariance(Detector):
    """Pairs by the covariance of their product with the target."""

    name = "covariance"
    rests_on = "rows"
    orders = (2,)
    seen: Any = field(default_factory=list)  # as a `list`, the core would copy it

    def prepare(self, evidence):
        self.seen.append(evidence)
        y = evidence.y - evidence.y.mean()
        return lambda terms: [abs(evidence.X[:, term].prod(axis=1) @ y) for term in terms]


class Unfittable(Reference):
    name = "unfittable"

    def fit(self, problem, job):
        raise AssertionError("No reference may be fitted.")


class WithTestRows(Dataset):
    name = "with-test-rows"

    def load(self):
        return Table(X.assign(y=Y), "y", truth=(("b", "c"),), test_rows=300)


def pairs(found):
    candidates = found.candidates
    return candidates[candidates.features.map(len) == 2].set_index("features").strength


def test_it_is_the_search_of_an_estimator():
    found = detect(X, Y, **QUICK, seed=3, beam=2)
    fitted = SIANRegressor(**light(), random_state=3, beam=2).fit(X, Y)
    assert list(found.candidates) == ["features", "strength", "kept"]
    assert dict(found.candidates[["features", "strength"]].to_numpy()) == fitted.candidates_
    assert found.candidates.kept.tolist() == [True, True, False, False] + [True] * 2 + [False] * 4
    assert (found.reference, found.recovery, found.declined) == ("xgboost", None, ())


@pytest.mark.parametrize("table", [{"X": X, "y": Y}, {"data": WithTestRows()}])
def test_a_model_free_detector_gets_every_row_and_no_reference_is_fitted(table):
    detector = Covariance()
    found = detect(**table, detector=detector, reference=Unfittable())
    assert len(detector.seen[0].X) == 800
    assert pairs(found)["b", "c"] == pytest.approx(abs((X.b * X.c) @ (Y - Y.mean())))
    assert (found.calls, found.reference, found.declined) == (0, None, (1, 3))


def test_every_form_of_a_table_gives_the_same(tmp_path):
    whole = X.assign(y=Y)
    whole.to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    expected = pairs(detect(X, Y, detector=Covariance()))
    for table in (
        {"X": pl.from_pandas(X), "y": pl.from_pandas(Y)},
        {"X": X.set_axis([7] * 800), "y": Y.tolist()},
        {"X": whole, "y": "y"},
        {"X": X.assign(row=range(800)), "y": Y.rename("a")},
        {"X": X.assign(e=Y), "y": Y, "drop": "e"},
        {"data": pl.from_pandas(whole), "target": "y"},
        {"data": tmp_path / "t.csv", "target": "y", "decimal": "comma"},
    ):
        pd.testing.assert_series_equal(pairs(detect(**table, detector=Covariance())), expected)
    for array in (X.to_numpy(), X.to_numpy().tolist()):
        found = pairs(detect(array, Y.to_numpy(), detector=Covariance()))
        assert found.index[0] == ("x1", "x2")
        np.testing.assert_allclose(found, expected)


def test_roles_come_as_values_or_as_columns():
    weights, detector = np.arange(800) % 4, Covariance()
    detect(X, Y, weights=weights, time=np.arange(800.0), detector=detector)
    detect(X.assign(w=weights), Y, weights="w", detector=detector)
    for evidence in detector.seen:
        assert [feature.name for feature in evidence.features] == list("abcd")
        assert sorted(set(2 * evidence.weight)) == pytest.approx([1, 2, 3])


def test_recovery_is_that_of_the_candidates():
    truth = [("b", "c"), ("d", "a")]
    found = detect(X, Y, detector=Covariance(), truth=truth, K=2)
    strengths = pairs(found)
    is_true = strengths.index.isin([("b", "c"), ("a", "d")])
    assert found.recovery.loc[2].to_dict() == pytest.approx(
        {
            "auroc": roc_auc_score(is_true, strengths),
            "average_precision": average_precision_score(is_true, strengths),
            "precision_at_k": is_true[:2].mean(),
            "scored": 1,
        }
    )
    assert found.recovery.loc[1].isna().all()


def test_calls_are_counted_and_held_to_a_budget():
    sizes = []
    reference = Known(lambda rows: sizes.append(len(rows)) or rows[:, 1] * rows[:, 2])
    found = detect(X, Y, reference=reference, K=2, budget=2000)
    assert 1000 < found.calls == sum(sizes[1:]) <= 2000  # the first scores the reference itself


def test_the_result_shows_its_terms_and_no_markup():
    found = detect(X.rename(columns={"b": "<b>"}), Y, detector=Covariance(), truth="<b>:c")
    assert "<b> × c" in repr(found) and "AUROC" in repr(found)
    page = found._repr_html_()
    assert "&lt;b&gt; × c" in page and "<b>" not in page
    assert "declined orders 1, 3" in page


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"detecter": "shap"}, "Unknown keyword 'detecter'. Did you mean 'detector'?"),
        ({"random_state": 1}, "it is called 'seed'"),
        ({"backend": "spline"}, "takes no backend"),
        ({"y": None}, "Give the target as y"),
        ({"y": Y[:5]}, "X has 800 rows, but y has 5"),
        ({"target": "a"}, "not as both"),
        ({"data": "planted"}, "not as both"),
        ({"X": "planted"}, "y must be the name of a column"),
        ({"X": {"a": [1]}}, "not a dict"),
        ({"truth": [("b", "cc")]}, "Did you mean 'c'?"),
        ({"task": "classify"}, "Did you mean 'classification'?"),
        ({"seed": -1}, "seed can't be -1"),
        ({"budget": 0}, "budget can't be 0"),
        ({"options": {"archipelago.pair": 3}}, "Did you mean 'pairs'?"),
    ],
)
def test_a_mistake_is_named_before_any_fit(given, message):
    with pytest.raises(SianError) as error:
        detect(**{"X": X, "y": Y, "reference": Unfittable(), **given})
    assert message in str(error.value)


def test_the_command_prints_the_functions_record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(y=Y).to_csv("t.csv", index=False)
    command = "detect --data t.csv --target y --reference xgboost --K 2 --truth b:c"
    command += f" {settings(LIGHT_XGBOOST)}"
    printed = record(command)
    found = detect(data="t.csv", target="y", truth="b:c", **QUICK)
    assert printed | {"seconds": 0} == json.loads(json.dumps(found.record | {"seconds": 0}))
    assert printed["rows"] == {"train": 800, "test": 0}
    assert printed["recovery"]["2"]["auroc"] == 1

    shown = sian_plug(f"{command} --test t.csv")
    assert f"Calls: {found.calls:,} rows" in shown.stdout and "precision at k" in shown.stdout
    assert "--test has no effect" in shown.stderr
    assert "given twice" in refusal("detect --set archipelago.pairs=8 --set archipelago.pairs=9")
