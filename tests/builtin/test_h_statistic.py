import numpy as np
import pytest
from sklearn.inspection import partial_dependence
from sklearn.neural_network import MLPRegressor

from helpers import evidence_of, strengths_of, uniform
from sian_plug_builtin import HStatistic


def test_it_gives_the_variance_shares_of_a_known_function():
    def f(X):
        return X[:, 0] + X[:, 1] + X[:, 0] * X[:, 1] + 3 * X[:, 2] * X[:, 3] * X[:, 4]

    # The variances of the four summands are 3, 3, 1 and 3 ninths.
    shares = {(0,): 0.3, (2,): 0, (0, 1): 0.1, (0, 2): 0, (2, 3): 0, (2, 3, 4): 0.3, (0, 1, 2): 0}
    detector = HStatistic(rows=1500, background=200)
    found = strengths_of(detector, evidence_of(f, uniform(4000, 5)), shares)
    assert found == pytest.approx(shares, abs=0.03)


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
def test_the_original_form_matches_scikit_learns_partial_dependence():
    pytest.importorskip("sklearn", "1.7")  # for custom_values
    X = uniform(20, 3)
    net = MLPRegressor(max_iter=100, random_state=0).fit(X, X[:, 0] * X[:, 1] + X[:, 2])

    def dependence(*features):
        values = {j: X[:, j] for j in features}
        grid = partial_dependence(net, X, features, custom_values=values)["average"][0]
        at_rows = np.diag(grid) if len(features) == 2 else grid
        return at_rows - at_rows.mean()

    both = dependence(0, 1)
    expected = ((both - dependence(0) - dependence(1)) ** 2).sum() / (both**2).sum()
    detector = HStatistic(rows=20, background=20, over="term")
    assert strengths_of(detector, evidence_of(net.predict, X), [(0, 1)]) == {
        (0, 1): pytest.approx(expected)
    }


@pytest.mark.parametrize("over", ["link", "term"])
def test_idle_features_get_nothing(over):
    evidence = evidence_of(lambda X: 1e6 + X[:, 0], uniform(100, 3))
    assert strengths_of(HStatistic(over=over), evidence, [(1, 2)]) == {(1, 2): pytest.approx(0)}
