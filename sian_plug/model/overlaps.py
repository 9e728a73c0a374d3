"""Terms that share one effect, since they move with each other or against each other."""

from collections.abc import Sequence

import numpy as np

from sian_plug.contract.rows import Array, Rows
from sian_plug.contract.terms import Term

# Another term overlaps a term if they are this correlated, and it repeats or cancels this share.
LEAST_CORRELATION, LEAST_SHARE = 0.3, 0.1
MOST_OVERLAPS, MOST_COMPARED = 3, 500  # for a term, and among the largest terms
# Main effects form a group if they are this opposed, and cancel this share of the link's variance.
OPPOSED, LEAST_CANCELLED = -0.5, 0.05


class Overlaps:
    def __init__(self, parts: Array, rows: Rows, terms: Sequence[Term], variances: Array) -> None:
        largest = np.sort(np.argsort(-variances, kind="stable")[:MOST_COMPARED])
        self._terms = [terms[index] for index in largest]
        self._covariances = np.zeros((len(largest), len(largest)))
        for output in parts[:, largest].transpose(2, 1, 0):
            self._covariances += np.cov(output, aweights=rows.weight, ddof=0)
        self._correlations = _correlations(self._covariances)

    def of(self, term: Term) -> tuple[tuple[Term, float], ...]:
        """The terms that overlap one, with their correlations, the largest share first."""
        if term not in self._terms:
            return ()
        own = self._terms.index(term)
        correlations, sizes = self._correlations[own], np.abs(self._covariances[own])
        is_overlap = (np.abs(correlations) >= LEAST_CORRELATION) & (
            sizes >= LEAST_SHARE * sizes[own]
        )
        others = [k for k in np.argsort(-sizes) if is_overlap[k] and k != own][:MOST_OVERLAPS]
        return tuple((self._terms[k], float(correlations[k])) for k in others)

    def cancelling(self, total: float) -> list[Term]:
        """Groups of features whose main effects can only be read together."""
        groups = [[k] for k, term in enumerate(self._terms) if len(term) == 1]
        while len(groups) > 1:
            members = np.array([np.isin(np.arange(len(self._terms)), each) for each in groups])
            covariances = members @ self._covariances @ members.T
            cancelled = -2 * covariances * (_correlations(covariances) <= OPPOSED)
            if cancelled.max() <= LEAST_CANCELLED * total:
                break
            first, second = sorted(divmod(int(cancelled.argmax()), len(groups)))
            groups[first] += groups.pop(second)
        return [tuple(sorted(self._terms[k][0] for k in each)) for each in groups if len(each) > 1]


def _correlations(covariances: Array) -> Array:
    deviations = np.sqrt(np.where(covariances.diagonal() > 0, covariances.diagonal(), np.inf))
    return np.asarray(covariances / np.outer(deviations, deviations))
