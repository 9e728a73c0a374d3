"""The row of `run` that shows what the interactions bought."""

import pytest

from commands import QUICK, record, sian_plug
from helpers import planted_pair

RUN = "run --set planted.rows=800 --reference xgboost --detector fast --K 2"


@pytest.mark.slow
def test_the_row_is_the_model_that_has_no_interactions():
    full, mains = record(RUN), record(f"{RUN} --max-terms 0")
    assert full["main_effect_metrics"] == mains["metrics"] == mains["main_effect_metrics"]
    assert full["metrics"]["mse"] < 0.8 * mains["metrics"]["mse"]
    assert "main effects alone" in sian_plug(RUN).stdout


@pytest.mark.slow
def test_a_forced_term_is_marked_and_is_not_among_the_main_effects():
    forced = f"{RUN} --max-terms 0 --include x1:x2"
    assert record(forced)["main_effect_metrics"] == record(f"{RUN} --max-terms 0")["metrics"]
    assert "forced, p < 0.0001" in sian_plug(forced).stdout


@pytest.mark.slow
def test_a_model_that_loses_to_a_constant_says_so_first(tmp_path):
    X, y = planted_pair()
    X.assign(y=y)[:600].to_csv(train := tmp_path / "train.csv", index=False)
    for sign in (1, -1):
        X.assign(y=sign * y)[600:].to_csv(test := tmp_path / "test.csv", index=False)
        command = f"run --data {train} --test {test} --target y {QUICK}"
        is_first = sian_plug(command).stdout.startswith(
            "On the test rows, this model does no better"
        )
        assert is_first == (sign < 0)
    expected = ((-y[600:] - y[:600].mean()) ** 2).mean()
    assert record(command)["constant_metrics"]["mse"] == pytest.approx(expected)
