"""Neural interaction detection (Tsang, Cheng and Liu, 2018)."""

from dataclasses import dataclass

import numpy as np

from sian_plug import Detector, Evidence, Registry, Strengths, Term, hookimpl


@dataclass(frozen=True)
class NID(Detector):
    """Reads interactions off the weights of a neural reference."""

    name = "nid"
    orders = range(2, 13)
    takes_budget = True  # it predicts no rows, so it keeps to any
    greedy: bool = True

    def needs(self) -> frozenset[str]:
        return frozenset({"weights"})

    def prepare(self, evidence: Evidence) -> Strengths:
        weights = evidence.reference.weights
        assert weights is not None  # `needs` sees to that
        first, *later = (np.abs(layer) for layer in weights.layers)  # each (units, inputs)

        # A first-layer unit's influence is the weight of all paths from it to the outputs.
        influence = np.ones(evidence.objective.outputs)
        for layer in reversed(later):
            influence = influence @ layer

        # A feature with several inputs, such as a category, enters a unit by its heaviest.
        entries = np.zeros((len(evidence.features), len(first)))  # (features, units)
        np.maximum.at(entries, weights.owners, first.T)
        ranked = -np.sort(-entries, axis=0)

        def strength(term: Term) -> float:
            # Features interact in a unit only as far as the weakest of them enters it.
            weakest = entries[list(term)].min(axis=0)
            if self.greedy and len(term) > 2:
                # Above pairs, a unit counts only for the term of its heaviest features.
                weakest = weakest * (weakest >= ranked[len(term) - 1])
            return float(influence @ weakest)

        return lambda terms: [strength(term) for term in terms]


@hookimpl
def sian_plug_register(registry: Registry) -> None:
    registry.add(NID)
