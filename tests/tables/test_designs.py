"""Splits under groups and times, and the leaks that are pointed out."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from commands import QUICK, TREES, record, refusal, settings, sian_plug
from helpers import LIGHT_XGBOOST, light, planted_pair, uniform
from sian_plug import Job, Problem, Rows, SIANClassifier, SianError, SIANRegressor, load
from sian_plug.contract.datasets import Table
from sian_plug.fitting.folds import folds_of
from sian_plug.fitting.preparation.data_options import DataOptions
from sian_plug.tables.rows.design import Design
from sian_plug.tables.rows.splits import hold_out_test, split_rows
from sian_plug_builtin import TreesBackend


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def visits(rows=600, seed=0):
    """Shuffled visits of patients who each come for a few days. `row` tells the rows apart."""
    rng = np.random.default_rng(seed)
    X, y = planted_pair(rows, seed)
    patient = rng.integers(60, size=rows)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(
        3 * patient + rng.integers(5, size=rows), "D"
    )
    return X.assign(row=np.arange(rows) + 0.5, patient=[f"p{n}" for n in patient], day=day, y=y)


def parts_of(frame, folds=1, **options):
    """For each fold, its training, validation and test rows."""
    sample = DataOptions("t", **options).parse(Table(frame, "y"))
    for fold in folds_of(sample, folds, Job()):
        split = fold.training.split
        every = split.train, split.validation, fold.test
        yield [frame.iloc[rows.X[:, 4].astype(int)] for rows in every]


def share_no_patient(parts):
    return all(set(a.patient).isdisjoint(b.patient) for a, b in combinations(parts, 2))


def run_from_early_to_late(parts):
    return all(a.day.max() < b.day.min() for a, b in combinations(parts, 2))


def test_test_rows_hold_each_classs_share_and_training_sees_every_class():
    y = np.repeat([0, 1, 2], [900, 99, 1])
    for seed in range(10):
        ((train, test),) = hold_out_test(y, stratify=True, seed=seed)
        assert sorted([*train, *test]) == list(range(1000))
        np.testing.assert_allclose(np.bincount(y[test], minlength=3), [180, 20, 0], atol=1)
        assert 2 in y[train]


@pytest.mark.parametrize("folds", [1, 3])
def test_no_group_is_on_both_sides_of_any_split(folds):
    every = list(parts_of(visits(), folds, groups="patient"))
    for parts in every:
        assert share_no_patient(parts) and sum(map(len, parts)) == 600
        assert len(parts[-1]) == pytest.approx(600 / (5 if folds == 1 else 3), abs=15)
    assert share_no_patient([parts[-1] for parts in every])


def test_test_and_validation_rows_are_the_latest_and_no_day_is_cut():
    for parts in parts_of(visits(), 2, time="day"):
        assert run_from_early_to_late(parts) and sum(map(len, parts)) == 600
        assert len(parts[-1]) == pytest.approx(120, abs=5)


def test_what_is_later_goes_by_the_instant_and_not_the_local_clock():
    frame = visits(200).assign(day=pd.date_range("2024-01-01", periods=200, freq="5min", tz="UTC"))
    zones = ["Asia/Tokyo", "America/St_Johns"] * 100
    frame["local"] = [
        day.tz_convert(zone).isoformat() for day, zone in zip(frame.day, zones, strict=True)
    ]
    (parts,) = parts_of(frame, time="local")
    assert run_from_early_to_late(parts)


def test_groups_and_time_hold_together_or_are_refused(caplog):
    frame = visits()
    (parts,) = parts_of(frame, groups="patient", time="day")
    assert share_no_patient(parts) and run_from_early_to_late(parts)
    assert sum(map(len, parts)) > 550 and "goes on past a split" in caplog.text
    with pytest.raises(SianError, match="groups run through the whole time"):
        list(parts_of(frame.assign(patient=frame.index % 7), groups="patient", time="day"))


def test_any_groups_leave_no_part_empty_and_a_rare_class_is_shared_out():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        sizes = rng.geometric(rng.choice([0.02, 0.5]), rng.integers(3, 12)) + 1
        groups = np.repeat(np.arange(len(sizes)), sizes)
        rows = Rows.of(groups[:, None] * 1.0, groups * 0.0, np.ones(len(groups)), 1)
        split = split_rows(rows, False, seed, Design(groups=groups))
        parts = split.train, split.validation
        assert all(parts) and sum(len(np.unique(part.X)) for part in parts) == len(sizes)

        groups = rng.permutation(1000) % 200
        y = (groups < 10) & (rng.random(1000) < 0.9)
        ((_, test),) = hold_out_test(y * 1.0, True, seed, design=Design(groups=groups))
        assert len(np.unique(groups[test][y[test]])) == 2


@pytest.mark.slow
@pytest.mark.parametrize("by_name", [True, False])
@pytest.mark.parametrize(("role", "column"), [("groups", "patient"), ("time", "day")])
def test_the_estimators_keep_to_the_design_in_every_fit(role, column, by_name):
    frame, seen = visits(), []

    @dataclass(frozen=True)
    class Spy(TreesBackend):
        def fit(self, problem: Problem, terms, job):
            seen.append(
                [frame.iloc[r.X[:, 4].astype(int)] for r in (problem.train, problem.validation)]
            )
            return super().fit(problem, terms, job)

    X = frame[[*"abcd", "row", *[column] * by_name]]
    model = SIANRegressor(**light() | {"selector": "loss", "backend": Spy()})
    model.fit(X, frame.y, **{role: column if by_name else frame[column].to_numpy()})
    assert len(seen) > 2
    assert all(map(share_no_patient if role == "groups" else run_from_early_to_late, seen))
    assert ("patient",) not in model.candidates_


@pytest.mark.slow
def test_groups_take_away_the_skill_that_is_only_memory():
    frame = visits()
    code = frame.patient.str[1:].astype(int)
    height, luck = np.random.default_rng(0).normal(size=(2, 60))
    frame.assign(a=height[code], y=luck[code])[["a", "b", "patient", "y"]].to_csv("t.csv")
    # With a light penalty, the trees learn each patient by heart.
    command = f"--data t.csv --target y {TREES} --drop patient --set trees.leaf_penalty=1"
    assert record(f"run {command}")["metrics"]["r2"] > 0.9
    assert record(f"run {command} --groups patient")["metrics"]["r2"] < 0.2
    cells = record(f"compare {command} --groups patient --folds 2")["cells"]
    assert [cell["metrics"]["r2"] < 0.2 for cell in cells] == [True, True]


@pytest.mark.slow
def test_a_design_that_cannot_hold_is_refused():
    frame = visits(100).assign(clock=[f"{row % 24}:30" for row in range(100)])
    frame.assign(few=frame.index % 2, gappy=frame.a.mask(frame.index == 7)).to_csv("t.csv")
    for options, message in [
        ("--groups few", "too few groups"),
        ("--time few", "too few different times"),
        ("--groups gappy", "a missing value in row 9, but every row needs a group"),
        ("--time patient", "can't be read as a date"),
        ("--time clock", "holds times of day"),
        ("--weights a", "none negative"),
        ("--groups y", "can't be a weight"),
        ("--groups patient --test t.csv", "both training rows and test rows"),
        ("--time day --test t.csv", "must be the latest"),
    ]:
        assert message in refusal(f"run --data t.csv --target y {options}")


@pytest.mark.slow
def test_rows_without_a_target_are_left_out_and_counted(caplog):
    X, y = planted_pair(200)
    gappy = y.mask(y.index % 10 == 0)
    whole = SIANRegressor(**light()).fit(X[gappy.notna()], gappy.dropna())
    model = SIANRegressor(**light()).fit(X, gappy)
    np.testing.assert_array_equal(model.predict(X), whole.predict(X))
    assert "left out: 20 of 200" in caplog.text
    X.assign(y=gappy).to_csv("t.csv", index=False, na_rep="?")
    result = sian_plug(f"run --data t.csv --target y {QUICK}")
    assert "left out: 20 of 200" in result.stderr and "On 36 test rows" in result.stdout


LEAKS = {
    "sum": (lambda X: X.a + 3 * X.d, ["a", "d"]),
    "product": (lambda X: X.a * X.d, ["a", "d"]),
    "logarithm of a sum": (lambda X: np.log(np.exp(3 * X.a) + np.exp(3 * X.d)), ["a", "d"]),
    "curve": (lambda X: np.sin(5 * X.c), ["c"]),
    "three features": (lambda X: X.a + X.b + X.c, None),
    "noisy": (lambda X: X.a + X.b + np.random.default_rng(1).normal(0, 0.2, len(X)), None),
}


@pytest.mark.parametrize("case", LEAKS)
def test_one_or_two_columns_that_determine_the_target_are_pointed_out(case):
    formula, expected = LEAKS[case]
    X = pd.DataFrame(uniform(2000, 12), columns=list("abcdefghijkl"))
    (fold,) = folds_of(DataOptions("t").parse(Table(X.assign(y=formula(X)), "y")), 1, Job())
    assert list(map(list, fold.training.leaks)) == ([expected] if expected else [])


@pytest.mark.slow
def test_a_leak_into_classes_is_told_and_stays_in_the_report(tmp_path, caplog):
    X, signal = planted_pair(400)
    y = signal > 0.5
    X["refund"] = X.d.where(y)  # only its gaps tell
    SIANClassifier(**light()).fit(X, y).save("m.sian")
    assert "'refund' all but determines the target" in caplog.text
    load("m.sian").report("m.html")
    assert "all but determines" in (tmp_path / "m.html").read_text()


@pytest.mark.slow
def test_the_riders_that_sum_to_the_count_are_pointed_out(public_tables):
    command = f"detect --data {public_tables}/hour.csv --target cnt --reference xgboost --K 1"
    command += f" {settings(LIGHT_XGBOOST)}"
    assert "Possible leak: casual and registered" in sian_plug(command).stdout
    assert record(f"{command} --drop casual,registered")["leaks"] == []
