"""The dataset `lss`."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sian_plug import Array, SianError, Term, bounded
from sian_plug_builtin.datasets.generated import TOO_MANY_FEATURES, Formula, Generated


@dataclass(frozen=True)
class LSS(Generated):
    """Boolean threshold rules on uniform features: the locally spiky and sparse model.

    Behr, Wang, Li and Yu (2022) study iterative random forests on this model. Its features are
    uniform on (0, 1), and those of each term are drawn at random. y is the number of terms whose
    features all lie below a threshold, plus noise. The threshold is
    `(1 − (1 − coverage)^(1 / terms))^(1 / order)`.

    Parameters
    ----------
    terms : int, default=2
        The number of terms.
    order : int, default=3
        The number of features in each term.
    overlap : int, default=0
        How many features each term shares with the next. It must be less than `order`.
    coverage : float, default=0.5
        The share of the rows in which at least one term holds. Overlap or correlation moves the
        real share away from this.

    Examples
    --------
    >>> table = LSS(rows=100, terms=3, order=2).load()
    >>> table.frame.shape, [len(term) for term in table.truth]
    ((100, 21), [2, 2, 2])
    """

    name = "lss"
    noise: float = bounded(0.5, ge=0)
    features: int = bounded(20, lt=TOO_MANY_FEATURES)
    terms: int = bounded(2, ge=1)
    order: int = bounded(3, ge=1)
    overlap: int = bounded(0, ge=0)
    coverage: float = bounded(0.5, ge=0.01, le=0.99)

    def draw(self, rng: np.random.Generator) -> tuple[Array, Formula, list[Term]]:
        if self.overlap >= self.order:
            raise SianError(
                f"lss.overlap can't be {self.overlap}: it must be less than lss.order, "
                f"which is {self.order}."
            )
        step = self.order - self.overlap
        needed = self.terms * step + self.overlap
        self.require_features(needed, f"lss.terms={self.terms} with lss.order={self.order}")
        # The terms have a stream of their own, so that more rows sample the same function.
        terms_rng, rows_rng = rng.spawn(2)
        # Not the first columns, which would flatter a detector that leaves ties in their order.
        chain = terms_rng.permutation(self.features).tolist()
        terms = sorted(tuple(sorted(chain[k * step :][: self.order])) for k in range(self.terms))
        # No term holds with probability (1 − threshold^order)^terms.
        threshold = (1 - (1 - self.coverage) ** (1 / self.terms)) ** (1 / self.order)
        X = rows_rng.uniform(size=(self.rows, self.features))
        return X, partial(_rules_that_hold, terms, threshold), terms


def _rules_that_hold(terms: list[Term], threshold: float, X: Array) -> Array:
    return np.sum([(X[:, term] < threshold).all(axis=1) for term in terms], axis=0, dtype=float)
