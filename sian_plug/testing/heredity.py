"""The suite for heredity rules."""

from itertools import combinations

from sian_plug.contract.detection import Heredity
from sian_plug.contract.terms import Term
from sian_plug.search.fis import MAX_CANDIDATES, take
from sian_plug.testing.cases import Watched
from sian_plug.testing.suite import Suite, blamed, require

FEATURES = [4, 1, 5, 2, 0, 3]  # strongest first, which is not in the order of their positions
STRONGEST = 4


class HereditySuite(Suite[Heredity]):
    def check_valid_terms(self) -> None:
        for order in (2, 3, 4):
            with blamed(f"At order {order}: "):
                self._candidates(_kept(order), order, Watched())
            with blamed(f"At order {order}, with no kept term: "):
                self._candidates([], order, Watched())

    def check_determinism(self) -> None:
        first, second = (list(self.plugin.candidates(_kept(3), [*FEATURES], 3)) for _ in range(2))
        require(
            list(map(tuple, first)) == list(map(tuple, second)),
            "The same kept terms gave other candidates, or another order of them. "
            "Use no randomness, and keep no state between calls.",
        )

    def check_inputs_left_alone(self) -> None:
        self._candidates(_kept(3), 3, watched := Watched())
        changed = " and ".join(watched.changed())
        require(not changed, f"It changed {changed}, which the search still needs. Work on a copy.")

    def check_planted_pair(self) -> None:
        pair = tuple(sorted(FEATURES[:2]))
        require(
            pair in self._candidates(_kept(2), 2, Watched()),
            f"The two strongest features were both kept, but their pair {pair} was not offered. "
            "`kept` and `features` hold positions of features, not ranks.",
        )

    def _candidates(self, kept: list[Term], order: int, watched: Watched) -> list[Term]:
        inputs = watched("`kept`", kept), watched("`features`", [*FEATURES])
        return take(self.plugin.candidates(*inputs, order), MAX_CANDIDATES, order, len(FEATURES))[0]


def _kept(order: int) -> list[Term]:
    return [tuple(sorted(term)) for term in combinations(FEATURES[:STRONGEST], order - 1)]
