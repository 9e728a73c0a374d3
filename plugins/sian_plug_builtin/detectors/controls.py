"""Controls, which give a comparison its lower and its upper bound."""

from zlib import crc32

import numpy as np

from sian_plug import Detector, Evidence, Strengths


class Random(Detector):
    """A control that ranks terms by chance.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(detector=Random())
    """

    name = "random"
    rests_on = "chance"

    def prepare(self, evidence: Evidence) -> Strengths:
        # All tables of a comparison have the same seeds. Mixing in the target gives each its own
        # ranking, so that a lucky one averages out.
        seed = int(evidence.rng.integers(2**32))
        content = evidence.X if evidence.y is None else evidence.y
        rng = np.random.default_rng([seed, crc32(content.tobytes())])
        return lambda terms: rng.random(len(terms))


class Truth(Detector):
    """A control that knows the dataset's true terms.

    It scores the true terms and their subsets 1, and all others 0. The search keeps exactly those
    terms, whatever `--beam` and `--theta` say. It refuses a table whose true terms are unknown.

    Examples
    --------
    >>> from sian_plug import detect
    >>> found = detect(data="planted", detector=Truth())
    """

    name = "truth"
    rests_on = "truth"

    def prepare(self, evidence: Evidence) -> Strengths:
        true = set(evidence.truth)
        return lambda terms: [float(term in true) for term in terms]
