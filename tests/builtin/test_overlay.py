"""The dataset overlay, against least squares and counts that share no code with it."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from sian_plug import SianError, installed, read_features
from sian_plug.comparison.running.fingerprints import Fingerprints
from sian_plug.contract.problem import Job
from sian_plug.fitting.folds import folds_of
from sian_plug.fitting.preparation.data_options import DataOptions
from sian_plug.plugging.maker import PluginMaker
from sian_plug_builtin.datasets.overlay import Overlay


@pytest.fixture
def saved(tmp_path):
    def save(**columns):
        pd.DataFrame(columns).to_csv(tmp_path / "source.csv", index=False)
        return str(tmp_path / "source.csv")

    return save


def made(**options):
    addressed = {name if "." in name else f"overlay.{name}": v for name, v in options.items()}
    return PluginMaker(installed(), addressed).make("dataset", "overlay")


def own_variance(values, frame, term):
    """What is left after a mean for each value of each subset. Exact for discrete columns."""
    subsets = [list(each) for each in combinations(term, len(term) - 1)]
    cells = [pd.get_dummies(frame.groupby(each, dropna=False).ngroup()) for each in subsets]
    design = np.hstack(cells).astype(float)
    return np.var(values - design @ np.linalg.lstsq(design, values)[0])


def test_the_default_needs_no_file_and_follows_its_seed():
    table = Overlay().load()
    assert table.frame.shape == (442, 11)
    assert [len(term) for term in table.truth] == [1] * 5 + [2] * 3 + [3]
    assert table.frame.equals(Overlay().load().frame)
    assert table.truth != Overlay(seed=1).load().truth


@pytest.mark.parametrize("seed", range(3))
def test_each_term_depends_on_its_features_alone_and_has_its_share(saved, seed):
    rng = np.random.default_rng(0)
    a, c, d = rng.integers(5, size=(3, 4000))
    b = np.where(rng.random(4000) < 0.6, a, c)
    label, gappy = rng.choice(list("pqrs"), 4000), np.where(d == 2, np.nan, d)
    source = saved(a=a, b=b, c=c, label=label, gappy=gappy)
    frame, effects = Overlay(source, mains=4, pairs=5, triples=2, seed=seed).planted()
    assert (frame.label.dtype, frame.gappy.isna().sum()) == ("category", np.sum(d == 2))
    own = {}
    for term, values in effects.items():
        alike = pd.Series(values).groupby([frame[name] for name in term], dropna=False)
        assert (alike.max() - alike.min()).max() < 1e-12
        own[term] = own_variance(values, frame, term) if len(term) > 1 else values.var()
        assert own[term] > 0.25 * values.var()
    sizes = np.array([variance for term, variance in own.items() if len(term) > 1])
    assert sizes.sum() / sum(own.values()) == pytest.approx(0.33, abs=0.015)
    assert 1.5 < sizes.max() / sizes.min() < 9.5


def test_columns_that_are_additive_together_carry_no_pair(saved):
    rng = np.random.default_rng(0)
    x, other = rng.normal(size=(2, 2000))
    source = saved(x=x, twin=np.exp(x + rng.normal(0, 0.01, 2000)), other=other)
    assert Overlay(source, mains=0, pairs=2, triples=0).load().truth == (
        ("x", "other"),
        ("twin", "other"),
    )
    with pytest.raises(SianError, match=r"3 pairs on 3 usable columns.*overlay\.pairs"):
        Overlay(source, pairs=3, triples=0).load()
    apart = saved(low=(x < -0.5) * 1, high=(x > 0.5) * 1)
    with pytest.raises(SianError, match=r"overlay\.pairs"):
        Overlay(apart, pairs=1, triples=0).load()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("objective", "noise", "mean", "variance"),
    [
        ("regression", 1, lambda link: link, np.ones_like),
        ("classification", np.pi**2 / 3, expit, lambda mean: mean * (1 - mean)),
        ("counts", 1 / 4, lambda link: 4 * np.exp(link), lambda mean: mean),
    ],
)
def test_the_target_is_drawn_from_the_planted_link(objective, noise, mean, variance):
    dataset = Overlay("planted", objective=objective, signal=0.4)
    link, table = sum(dataset.planted()[1].values()), dataset.load()
    assert link.var() / (link.var() + noise) == pytest.approx(0.4)
    residual = (table.frame.y - mean(link)) / np.sqrt(variance(mean(link)))
    assert (residual.mean(), residual.std()) == pytest.approx((0, 1), abs=0.05)
    assert abs(np.corrcoef(residual, link)[0, 1]) < 0.04
    assert (table.task == "classification") == (objective == "classification")


@pytest.mark.parametrize(
    ("objective", "intercept"), [("regression", 0), ("classification", 0), ("counts", np.log(4))]
)
def test_the_pickled_signal_is_the_link_that_the_target_is_drawn_from(objective, intercept):
    dataset = Overlay(objective=objective)
    table = dataset.load()
    link = pickle.loads(pickle.dumps(table.signal))(table.frame.iloc[:, ::-1])
    assert link == pytest.approx(intercept + sum(dataset.planted()[1].values()))
    if objective == "regression":
        noise = Overlay(signal=0).load().frame.y
        assert link == pytest.approx((table.frame.y - noise).to_numpy())


def test_the_signal_takes_rows_that_mix_real_values_and_gaps(saved):
    rng = np.random.default_rng(0)
    a, b = rng.integers(4, size=(2, 3000))
    source = saved(a=a, gappy=np.where(b == 2, np.nan, b), label=rng.choice([*"pqr", ""], 3000))
    table = Overlay(source, mains=3, pairs=2, triples=1).load()
    X = table.frame.drop(columns="y")
    # Every combination occurs among the real rows, so the target's own mean is the answer.
    noiseless = table.frame.y - Overlay(source, signal=0).load().frame.y
    known = X.assign(link=noiseless).drop_duplicates(list(X)).astype({"label": object})
    mixed = pd.DataFrame({name: rng.permutation(known[name].to_numpy()) for name in X})
    expected = mixed.merge(known, how="left").link.to_numpy()
    assert table.signal(mixed) == pytest.approx(expected)
    recoded = mixed.astype({"label": pd.CategoricalDtype(["r", "q", "new", "p"])})
    assert table.signal(recoded) == pytest.approx(expected)
    assert table.signal(mixed.assign(label="new")) == pytest.approx(
        table.signal(mixed.assign(label=None))
    )


def test_the_signal_joins_real_values_by_lines_and_is_level_beyond_them(saved):
    table = Overlay(saved(a=np.arange(200) % 5), mains=1, pairs=0, triples=0).load()
    real = table.signal(pd.DataFrame({"a": range(5)}))
    new = table.signal(pd.DataFrame({"a": [-3, 0.5, 1.5, 2.5, 3.5, 9, np.nan]}))
    assert new[:-1] == pytest.approx([real[0], *(real[1:] + real[:-1]) / 2, real[4]])
    assert real.min() <= new[-1] <= real.max()


def test_without_a_signal_no_term_is_true():
    assert Overlay(signal=0).load().truth == Overlay(mains=0, pairs=0, triples=0).load().truth == ()


def test_a_dataset_gives_its_own_options_and_rows_but_not_its_target():
    frame = made(source="f3", rows=250, **{"f3.rows": 300}).load().frame
    source = installed().get("dataset", "f3")(rows=300).load().frame
    assert list(frame) == list(source)
    assert frame.x1.nunique() == 250
    assert len(frame.merge(source, on=list(frame.columns[:-1]))) == 250
    assert not frame.y.isin(source.y).any()


def test_a_file_from_a_spreadsheet_is_read_as_the_core_reads_it(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "export.csv"
    sizes, days = rng.uniform(1, 9, 200).round(2), pd.date_range("2021-01-13", periods=200)
    columns = {
        "Nr": range(1, 201),
        "Größe": sizes,
        "Land": "DE",
        "Tag": days.strftime("%d.%m.%Y"),
        "y": rng.choice(["rot", "grün", ""], 200),
        "Preis": rng.normal(size=200),
    }
    text = pd.DataFrame(columns).to_csv(sep=";", decimal=",", index=False)
    path.write_text(f"Bericht;;;;;\n{text}", encoding="cp1252")
    features = read_features(path, ["preis"])
    assert list(features) == ["Größe", "Tag.month", "Tag.day", "Tag.weekday", "y"]
    np.testing.assert_allclose(features["Größe"], sizes)
    assert list(features.y.astype(object).fillna("")) == list(columns["y"])
    table = made(source=str(path), drop="Preis", mains=5, triples=0).load()
    assert (list(table.frame), table.target) == ([*features, "y_"], "y_")


def test_stored_stages_are_not_reused_after_the_source_changes(saved):
    def key(a, b):
        table = Overlay(saved(a=a, b=b), pairs=1, triples=0).load()
        (fold,) = folds_of(DataOptions("overlay").parse(table), 1, Job())
        return Fingerprints()(fold)

    a, b = np.random.default_rng(0).normal(size=(2, 200))
    # Doubling keeps the ranks, and so the target.
    assert key(a, b) == key(a, b) != key(2 * a, b)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": "wyne"}, "Did you mean 'wine'"),
        ({"source": "overlay"}, "another dataset"),
        ({"drop": "bmx"}, "Did you mean 'bmi'"),
        ({"drop": "age,sex,bmi,bp,s1,s2,s3,s4,s5,s6"}, "no column left"),
        ({"rows": 443}, "its source has 442"),
        ({"mains": 11}, r"Lower overlay\.mains"),
        ({"pairs": -1}, "pairs can't be -1"),
        ({"signal": 1}, "signal can't be 1"),
        ({"objective": "poisson"}, "'counts'"),
        ({"objective": "counts", "signal": 0.9999}, r"Lower overlay\.signal"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(SianError, match=message):
        made(**options).load()
