"""Contrasts, against a GLM and against the model's own predictions."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

from commands import record, refusal, sian_plug
from helpers import light
from sian_plug import SIANClassifier, SianError, SIANRegressor, load

ARMS = "8:00", "A+"


@cache
def trial(rows=1200):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"arm": rng.choice(ARMS, rows), "sex": rng.choice(["f", "m"], rows)})
    X["age"] = rng.integers(20, 80, rows)
    effect = np.where(X.sex == "m", -1.2, -0.3)
    link = (X.age - 50) / 30 + effect * (X.arm == ARMS[1])
    return X.assign(y=link + rng.normal(size=rows), ill=rng.binomial(1, expit(link)))


@cache
def fitted(target="y"):
    kind = SIANRegressor if target == "y" else SIANClassifier
    return kind(K=2, include=[("arm", "sex")]).fit(trial().iloc[:, :3], trial()[target])


@pytest.mark.parametrize(("target", "glm"), [("y", smf.ols), ("ill", smf.logit)])
def test_subgroups_have_the_effects_and_intervals_of_a_glm(target, glm):
    table = trial().assign(treated=1 * (trial().arm == ARMS[1]))
    peer = glm(f"{target} ~ age + sex + treated:sex", table).fit()
    names = ["treated:sex[f]", "treated:sex[m]"]
    found = fitted(target).contrast(table, "arm", ARMS, by="sex")
    assert [*found][:6] == ["sex", "estimate", "low", "high", "p_value", "rows"]
    assert found.rows.tolist() == table.sex.value_counts().sort_index().tolist()
    np.testing.assert_allclose(found[["low", "high"]], peer.conf_int().loc[names], atol=0.02)
    np.testing.assert_allclose(np.log(found.p_value), np.log(peer.pvalues[names]), rtol=0.15)
    assert ("ratio" in found) == (target == "ill")
    if target == "ill":
        np.testing.assert_allclose(found.ratio_low, np.exp(found.low))

    shares = found.rows / len(table)
    overall = fitted(target).contrast(table, "arm", ARMS, level=0.9).iloc[0]
    error = np.sqrt(shares @ peer.cov_params().loc[names, names].to_numpy() @ shares)
    assert overall.estimate == pytest.approx(shares @ peer.params[names].to_numpy(), abs=0.01)
    assert overall.high - overall.low == pytest.approx(2 * 1.645 * error, rel=0.04)


def test_weights_count_as_copies_and_a_reversed_change_has_the_other_sign():
    X, weights = trial()[:40], np.arange(40) % 3
    weighted = fitted().contrast(X, "arm", ARMS, sample_weight=weights)
    copied = fitted().contrast(X.loc[X.index.repeat(weights)], "arm", ARMS[::-1])
    np.testing.assert_allclose(weighted[["estimate", "low"]], -copied[["estimate", "high"]])


def test_a_number_is_cut_into_ranges_and_equal_effects_are_pointed_out(caplog):
    X = trial().assign(age=trial().age.mask(trial().index < 5), site=trial().index % 2)
    found = fitted().contrast(X, "arm", ARMS, by="age", cuts=[40, 65])
    assert found.age.tolist() == ["under 40", "40 to under 65", "65 and over", "(missing)"]
    assert found.rows.tolist()[::3] == [(X.age < 40).sum(), 5]
    assert "equal effects are assumed" in caplog.text and "[('arm', 'age')]" in caplog.text
    assert len(fitted().contrast(trial(), "arm", ARMS, by="age")) == 4
    assert fitted().contrast(X, "age", (30, 60), by="site").site.tolist() == [0, 1]
    X["rare"], X["size"] = (X.index - 1100).to_numpy().clip(0), pd.cut(X.y, 2, labels=["s", "l"])
    assert fitted().contrast(X, "arm", ARMS, by="rare").rows.tolist() == [1101, 99]
    assert fitted().contrast(X, "arm", ARMS, by="size")["size"].tolist() == ["s", "l"]
    with pytest.raises(SianError, match="divides no rows, since 'age' runs from 20 to 79"):
        fitted().contrast(X, "arm", ARMS, by="age", cuts=[0.5])


def test_another_backend_gives_the_mean_change_in_its_predictions_alone(caplog):
    X = trial().iloc[:, :3]
    model = SIANRegressor(**light(include=[("arm", "sex")])).fit(X, trial().y)
    found = model.contrast(X, "arm", ARMS, by="sex")
    gaps = pd.Series(model.predict(X.assign(arm=ARMS[1])) - model.predict(X.assign(arm=ARMS[0])))
    np.testing.assert_allclose(found.estimate, gaps.groupby(X.sex).mean(), atol=1e-6)
    assert found[["low", "high", "p_value"]].isna().all(axis=None)
    assert "without an interval" in caplog.text


def test_each_of_three_classes_gets_a_row():
    X, classes = trial().iloc[:, :3], pd.qcut(trial().y, 3, labels=["lo", "mid", "up"]).astype(str)
    found = SIANClassifier(K=1).fit(X, classes).contrast(X, "age", (30, 70), by="sex")
    assert found["class"].tolist() == ["lo", "mid", "up"] * 2
    assert found.high[0] < 0 < found.low[2] and found.estimate[:3].sum() == pytest.approx(
        0, abs=0.05
    )


@pytest.mark.slow
def test_a_faint_feature_of_a_wide_table_has_an_interval():
    X = np.random.default_rng(0).uniform(-1, 1, (300, 400))
    model = SIANRegressor(K=1).fit(X, X[:, 0] + np.random.default_rng(1).normal(0, 0.3, 300))
    faint = next(j for j in range(400) if j not in model.model_.covariance.blocks)
    found = model.contrast(X, f"x{faint}", (-0.5, 0.5)).iloc[0]
    assert -0.5 < found.low < 0 < found.high < 0.5


def test_the_command_prints_and_draws_what_the_estimator_gives(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fitted("ill").save("m.sian")
    trial()[["sex"]].to_csv("t.csv", index=False)  # no other column bears on it
    command = "contrast m.sian --data t.csv --change arm=8:00:A+ --by sex"
    expected = fitted("ill").contrast(trial(), "arm", ARMS, by="sex")
    pd.testing.assert_frame_equal(pd.DataFrame(record(command)["effects"]), expected)
    printed = sian_plug(f"{command} --plot f.svg").stdout
    assert "odds ratio" in printed and f"{expected.ratio_high[1]:#.4g}" in printed
    assert f"m ({expected.rows[1]})" in Path("f.svg").read_text()
    ax = load("m.sian").plot_contrast(trial(), "arm", ARMS, by="sex")
    whiskers = np.array(ax.collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(whiskers, expected[["low", "high"]])
    assert "FEATURE=FROM:TO" in refusal("contrast m.sian --data t.csv --change arm")
    assert "end its name in .png" in refusal(f"{command} --plot f.xlsx")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("arms", ARMS), "Did you mean 'arm'"),
        (("arm", ("A+", "B")), "Unknown label of 'arm': 'B'"),
        (("arm", ("A+", "a+")), "are the same arm"),
        (("age", (30, "old")), "takes a number"),
        (("age", 30), "two values"),
        (("age", pd.Series([90, 95], [0.25, 0.75])), "are the same age"),
        (("age", (30, 40), "sexx"), "Did you mean 'sex'"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(SianError, match=message):
        fitted().contrast(trial(), *arguments)
