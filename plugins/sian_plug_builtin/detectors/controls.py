"""The floor and the ceiling of a comparison."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np

from sian_plug import Detector, Evidence, Strengths


@dataclass(frozen=True)
class Random(Detector):
    """A control that ranks terms by chance."""

    name = "random"
    rests_on = "chance"

    def prepare(self, evidence: Evidence) -> Strengths:
        # Tables share their seeds. With one ranking for all, its luck would never average out.
        seed = int(evidence.rng.integers(2**32))
        rng = np.random.default_rng([seed, crc32(evidence.y.tobytes())])
        return lambda terms: rng.random(len(terms))


@dataclass(frozen=True)
class Truth(Detector):
    """A control that knows the dataset's true terms."""

    name = "truth"
    rests_on = "truth"

    def prepare(self, evidence: Evidence) -> Strengths:
        true = set(evidence.truth)
        return lambda terms: [float(term in true) for term in terms]
