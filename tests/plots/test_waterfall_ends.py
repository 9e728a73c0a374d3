"""A waterfall ends in the prediction on its own scale."""

import numpy as np
import pytest

from helpers import brief, planted_pair
from sian_plug import SIANClassifier, SIANRegressor

X, Y = planted_pair(300)


def ending(ax):
    return ax.get_yticklabels()[-1].get_text(), ax.texts[-1].get_text().strip()


@pytest.mark.parametrize(("classes", "shown"), [(2, None), (3, 0), (3, 1)])
def test_a_classifier_ends_in_a_probability(classes, shown):
    y = np.digitize(Y, np.quantile(Y, np.arange(1, classes) / classes))
    model = SIANClassifier(**brief(K=1)).fit(X, y)
    label = 1 if shown is None else shown
    expected = f"probability of y = {label}", f"{model.predict_proba(X[:1])[0, label]:.1%}"
    assert ending(model.plot_waterfall(X[:1], class_=shown)) == expected


def test_a_count_ends_in_an_amount_and_with_an_exposure_in_a_rate():
    counts = np.random.default_rng(0).poisson(np.exp(1 + X.a))
    model = SIANRegressor(**brief(K=1, objective="poisson")).fit(X, counts)
    assert ending(model.plot_waterfall(X[:1])) == ("predicted y", f"{model.predict(X[:1])[0]:.4g}")
    insured = X.assign(years=2.0)
    model.fit(insured, counts, exposure="years")
    rate = model.predict(insured[:1])[0] / 2
    assert ending(model.plot_waterfall(insured[:1])) == ("predicted y per years", f"{rate:.4g}")
