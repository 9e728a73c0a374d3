"""The row of `run` that shows what the interactions bought."""

from commands import record, sian_plug

RUN = "run --set planted.rows=800 --reference xgboost --detector fast --K 2"


def test_the_row_is_the_model_that_has_no_interactions():
    full, mains = record(RUN), record(f"{RUN} --max-terms 0")
    assert full["main_effect_metrics"] == mains["metrics"] == mains["main_effect_metrics"]
    assert full["metrics"]["mse"] < 0.8 * mains["metrics"]["mse"]
    assert "main effects alone" in sian_plug(RUN).stdout
