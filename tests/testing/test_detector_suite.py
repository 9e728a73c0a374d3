"""The suite for detectors honours `orders` and `takes_budget`, and gives the core's evidence."""

import numpy as np
import pytest

from sian_plug import Detector, Refusal
from sian_plug.testing import check_plugin, checks_of
from sian_plug.testing.cases import PLAIN
from sian_plug_builtin.detectors.probing import Differences


def detector(count=lambda evidence, cost: 64, refused=(), sign=lambda evidence: 1, **declared):
    """Mixed differences on `count(evidence, cost)` pairs of rows."""

    def prepare(self, evidence):
        def strengths(terms):
            assert len(terms[0]) in self.orders
            if len(terms[0]) in refused:
                raise Refusal("not these")
            rows = count(evidence, len(terms) * 2 ** len(terms[0]))
            differences = Differences(evidence, evidence.sample(rows), evidence.sample(rows))
            return [sign(evidence) * each.mean() for each in differences.squares(terms)]

        return strengths

    body = {"__doc__": "A detector.", "name": "mine", "prepare": prepare}
    return type("Mine", (Detector,), body | declared)


def verdict(plugin, name):
    (check,) = (each for each in checks_of(plugin) if each.name == name)
    return check.verdict()


def sized(evidence, cost):
    return evidence.budget.samples(64, cost)


@pytest.mark.parametrize("orders", [(2,), (1, 2), {3, 2}, range(2, 6)], ids=str)
def test_a_detector_is_asked_only_for_its_orders_and_passes(orders):
    verdicts = {each.check: each.status for each in check_plugin(detector(orders=orders))}
    assert set(verdicts.values()) == {"passed"}
    assert ("triples" in verdicts) == (3 in orders)
    assert "budget" not in verdicts


def test_a_detector_may_refuse_single_features():
    assert {each.status for each in check_plugin(detector(refused=[1]))} == {"passed"}


@pytest.mark.parametrize("orders", [(), (1,), (3,), (2, 4), (0, 1, 2), 2, "2", (2.0,)], ids=repr)
def test_orders_that_no_search_can_follow_fail(orders):
    found = verdict(detector(orders=orders), "orders")
    assert (found.status, "`orders`" in found.message) == ("failed", True)


@pytest.mark.parametrize("orders", [(2,), (1, 2, 3)], ids=str)
def test_a_detector_that_sizes_its_samples_keeps_to_a_budget(orders):
    assert verdict(detector(sized, takes_budget=True, orders=orders), "budget").status == "passed"


@pytest.mark.parametrize(
    ("plugin", "advice"),
    [
        (detector(lambda e, cost: 4096, takes_budget=True), "--budget 20000: .*must ask"),
        (detector(lambda e, cost: 16, takes_budget=True), "must ask"),
        (detector(lambda e, cost: sized(e, 2), takes_budget=True), "must ask"),
        (
            detector(sized, sign=lambda e: -1 if e.budget.limit else 1, takes_budget=True),
            "--budget 20000: .*only .1, 2. interacts",
        ),
    ],
    ids=["ignores it", "fits in by luck", "understates its cost", "loses the pair"],
)
def test_a_fault_under_a_budget_fails(plugin, advice):
    (check,) = (each for each in checks_of(plugin) if each.name == "budget")
    with pytest.raises(AssertionError, match=advice):
        check()


@pytest.mark.parametrize("rests_on", ["reference", "rows", "truth"])
def test_the_evidence_has_the_rows_that_the_core_would_give(rests_on):
    seen = []

    def prepare(self, evidence):
        seen.append(evidence)
        return lambda terms: [float(term == (1, 2)) for term in terms]

    assert verdict(detector(prepare=prepare, rests_on=rests_on), "planted pair").status == "passed"
    (evidence,), problem = seen, PLAIN.problem()
    assert len(evidence.X) == (2000 if rests_on == "rows" else 600)
    if rests_on == "reference":
        np.testing.assert_array_equal(evidence.training.X, problem.train.X)
    else:
        assert evidence.training is None
