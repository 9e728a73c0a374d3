"""`predict --contributions`."""

import pandas as pd
import pytest

from commands import sian_plug
from helpers import light, mixed_table
from sian_plug import SIANClassifier, SIANRegressor


@pytest.mark.slow
@pytest.mark.parametrize("classes", [None, 2, 3])
def test_predict_writes_the_contributions_that_sum_to_the_link(classes, tmp_path):
    X, y = mixed_table()
    X = X.rename(columns={"age": "intercept", "member": "prediction"})
    estimator = SIANClassifier if classes else SIANRegressor
    model = estimator(**light()).fit(X, pd.qcut(y, classes, False) if classes else y)
    model.save(tmp_path / "m.sian")
    X.to_csv(tmp_path / "t.csv", index=False)
    sian_plug(
        f"predict {tmp_path}/m.sian --data {tmp_path}/t.csv --out {tmp_path}/p.csv --contributions"
    )

    written, parts = pd.read_csv(tmp_path / "p.csv"), model.contributions(X)
    assert written["prediction"].to_numpy() == pytest.approx(model.predict(X))
    assert written.iloc[:, -parts.shape[1] :].to_numpy() == pytest.approx(parts.to_numpy())
    link = model.decision_function(X) if classes else model.predict(X)
    if classes == 3:
        assert "size × colour: 2" in written
        assert written.filter(like=": 2").sum(axis=1).to_numpy() == pytest.approx(link[:, 2])
    else:
        assert {"size × colour", "intercept (term)", "prediction (term)"} <= set(written)
        assert written.loc[:, "intercept":].sum(axis=1).to_numpy() == pytest.approx(link)
