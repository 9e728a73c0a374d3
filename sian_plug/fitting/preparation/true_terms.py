"""A generated table's function, split into its true terms and purified as a model's are."""

from functools import cached_property

import numpy as np

from sian_plug.contract.rows import Array, Rows
from sian_plug.contract.terms import Term
from sian_plug.fitting.preparation.training_set import TrainingSet
from sian_plug.model.purification import MOST_PURIFIED_ROWS, Purification, purify
from sian_plug.smoothing.sampling import thinned

ANCHORS = 16
ROUNDING = 1e-6  # of the function's range


class TrueTerms:
    """Splits the function by inclusion and exclusion around some rows, called anchors.

    That is exact for a sum of the terms, whatever the anchor. The mean over anchors that are spread
    evenly through each column is nearly pure already, which matters because purification moves
    only what its grids can follow.
    """

    def __init__(self, training: TrainingSet) -> None:
        self._training, self._terms = training, sorted(training.truth, key=len)

    def __call__(self, X: Array) -> dict[Term, Array] | None:
        """Each term at `X`, or None if the function is unknown or is no sum of the terms."""
        signal = self._training.signal
        if signal is None or not self._terms or signal.lacking():
            return None
        raw, link = self._raw(X), signal.predict(X)
        if not np.ptp(link - raw.sum(axis=1)) <= ROUNDING * np.ptp(link):
            return None
        parts = self._purification.apply(raw, X)
        return dict(zip(self._purification.terms, parts.transpose(1, 0, 2), strict=True))

    @cached_property
    def _rows(self) -> Rows:
        training = self._training
        return thinned(training.split.both, training.target.objective, MOST_PURIFIED_ROWS)

    @cached_property
    def _anchors(self) -> Array:
        """A Latin hypercube of the columns' own values."""
        ranks = ((np.arange(ANCHORS) + 0.5) / ANCHORS * len(self._rows)).astype(int)
        return np.random.default_rng(0).permuted(np.sort(self._rows.X, axis=0)[ranks], axis=0)

    @cached_property
    def _purification(self) -> Purification:
        features = self._training.schema.features
        return purify(self._raw(self._rows.X), self._terms, self._rows, features)

    def _raw(self, X: Array) -> Array:
        """The terms as (rows, terms, 1), without the constant."""
        signal, anchors = self._training.signal, self._anchors
        assert signal
        parts: dict[Term, Array] = {(): signal.predict(anchors).mean(axis=0)}
        for term in self._terms:
            values, rows = np.unique(X[:, term], axis=0, return_inverse=True)
            mixed = np.repeat(anchors, len(values), axis=0)
            mixed[:, term] = np.tile(values, (ANCHORS, 1))
            mean = signal.predict(mixed).reshape(ANCHORS, -1, 1).mean(axis=0)[rows.ravel()]
            parts[term] = mean - sum(part for lower, part in parts.items() if {*lower} < {*term})
        return np.stack([parts[term] for term in self._terms], axis=1)
