"""The page of a refit in Chromium."""

import numpy as np
import pandas as pd
import pytest
from reader import PHONE, numbers

from sian_plug import SIANRegressor


@pytest.mark.slow
def test_it_draws_each_terms_old_and_new_effect(opened, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"<b>": rng.choice(["p", "q"], 600, p=[0.7, 0.3]), "x": rng.normal(size=600)})
    is_q, noise = X["<b>"] == "q", rng.normal(0, 0.1, (2, 600))
    model = SIANRegressor(K=1).fit(X, is_q + X.x + noise[0])
    model.refit(X, 3 * is_q + X.x + noise[1]).changes_.report(path := tmp_path / "changes.html")
    reader = opened(path, PHONE)
    reader.draw_all()
    assert "Changed by more than chance: <b>." in reader.text("#conclusion")
    plots = reader.page.locator("#terms .plot")
    assert plots.count() == 2
    readings = reader.walk(plots.first)
    effects = [numbers(each[1])[0] for each in (own.lines for own in readings) if "= q" in each[0]]
    assert effects == pytest.approx([1, 3], abs=0.05)
