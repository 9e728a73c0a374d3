"""A detector is asked only for the orders that it scores, and is judged only on those."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pytest

from helpers import evidence_of, uniform
from sian_plug import Detector, Refusal, SianError, closure
from sian_plug.fitting.detection import SearchSettings, search_by
from sian_plug_builtin import Archipelago, Fraction

TRUE = [(57, 58), (3, 69)]


class Pairs(Detector):
    name = "pairs"
    orders = (2,)

    def prepare(self, evidence):
        def strengths(terms):
            assert {len(term) for term in terms} == {2}
            return [float(term in TRUE) for term in terms]

        return strengths


class Refuses(Detector):
    name = "refuses"

    def prepare(self, evidence):
        def strengths(terms):
            if len(terms[0]) != 2:
                raise Refusal("Pairs only.")
            return [float(term in TRUE) for term in terms]

        return strengths


@dataclass(frozen=True)
class Flat(Detector):
    name = "flat"
    slope: float = 0.0

    def prepare(self, evidence):
        return lambda terms: [-self.slope * t[0] if len(t) == 1 else t in TRUE for t in terms]


def searched(detector, features=70, **settings):
    evidence = evidence_of(lambda X: X[:, 0], uniform(20, features))
    return search_by(detector, evidence, Fraction(), SearchSettings(**{"K": 3} | settings))


@pytest.mark.parametrize("detector", [Pairs(), Refuses()])
def test_a_detector_of_pairs_gets_them_all_and_keeps_them_under_a_larger_k(detector, caplog):
    found = searched(detector)
    singles, pairs = found.levels
    assert sorted(pairs.terms) == list(combinations(range(70), 2))
    assert sorted(singles.terms[:4]) == [(3,), (57,), (58,), (69,)]
    assert "stopped after order 2" in caplog.text
    scores = found.recovery(closure([*TRUE, (0, 1, 2)]))
    assert scores["1"]["auroc"] is scores["3"]["auroc"] is None
    assert found.recovery(closure(TRUE))["2"]["auroc"] == scores["2"]["scored"] == 1


def test_features_that_all_tie_are_not_cut_by_the_beam():
    assert sorted(searched(Flat(), K=2).levels[1].terms[:2]) == sorted(TRUE)


def test_a_constant_reference_does_not_make_a_detector_probe_every_pair():
    evidence = evidence_of(lambda X: 0 * X[:, 0], uniform(20, 70))
    found = search_by(Archipelago(pairs=8), evidence, Fraction(), SearchSettings(K=2, beam=5))
    assert len(found.levels[1].terms) == 10


def test_scored_shows_the_true_terms_that_the_beam_hid():
    found = searched(Flat(slope=1), K=2, beam=59)
    assert found.recovery(closure(TRUE))["2"]["scored"] == 1 / 2


class Spends(Detector):
    name = "spends"
    takes_budget = True

    def prepare(self, evidence):
        def strengths(terms):
            evidence.reference.predict(np.zeros((10 * len(terms), 4)))
            return [sum(term) for term in terms]

        return strengths


def test_calls_are_the_rows_predicted_and_may_not_exceed_a_budget():
    assert (
        searched(Spends(), 4).calls == searched(Spends(), 4, budget=140).calls == 10 * (4 + 6 + 4)
    )
    with pytest.raises(SianError, match="asked for 140 predictions"):
        searched(Spends(), 4, budget=139)
