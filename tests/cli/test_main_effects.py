"""The row of `run` that shows what the interactions bought."""

from commands import record, sian_plug

RUN = "run --set planted.rows=800 --reference xgboost --detector fast --K 2"


def test_the_row_is_the_model_that_has_no_interactions():
    full, mains = record(RUN), record(f"{RUN} --max-terms 0")
    assert full["main_effect_metrics"] == mains["metrics"] == mains["main_effect_metrics"]
    assert full["metrics"]["mse"] < 0.8 * mains["metrics"]["mse"]
    assert "main effects alone" in sian_plug(RUN).stdout


def test_a_forced_term_is_marked_and_is_not_among_the_main_effects():
    forced = f"{RUN} --max-terms 0 --include x1:x2"
    assert record(forced)["main_effect_metrics"] == record(f"{RUN} --max-terms 0")["metrics"]
    assert "forced, p < 0.0001" in sian_plug(forced).stdout
