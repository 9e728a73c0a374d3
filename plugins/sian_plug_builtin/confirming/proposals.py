"""Picks the candidates that are worth fitting and testing, by a quick, lenient forward search."""

from collections.abc import Callable, Sequence

import numpy as np

from sian_plug import Array, Term
from sian_plug_builtin.confirming.probes import MOST_PROBES, SIZES, Probes
from sian_plug_builtin.confirming.statistic import LEAST_NEW, ROUNDING
from sian_plug_builtin.confirming.thresholds import Thresholds
from sian_plug_builtin.confirming.working import WorkingModel

MOST_COLUMNS = 500  # of the candidates that one search weighs against each other
# A quick log p-value is a bound, and a few modes show only part of a term's gain.
LOG_LENIENCY, SEEN_GAIN = 3.0, 0.5
CLOSE = 0.7  # a runner-up has at least this share of the winner's log p-value


def proposals(
    model: WorkingModel,
    probes: Probes,
    candidates: Sequence[Term],
    thresholds: Thresholds,
    inflation: Callable[[Term], float] = lambda term: 1.0,
) -> tuple[list[Term], list[Term]]:
    """The terms that look significant in turn: those that gain enough, and then the others.

    `inflation` gives a further factor on the variance of a term's sums.
    """
    if not candidates:
        return [], []
    forward = _Forward(model, probes, candidates, thresholds, inflation)
    large: list[Term] = []
    close: list[Term] = []
    while True:
        log_ps = forward.significant(SEEN_GAIN * thresholds.least_gain)
        # A close second that is insignificant beside the best may still be the true term, so
        # propose it too, and let the joint fit decide.
        large += [term for term in close if term not in log_ps][:1]
        if not log_ps:
            break
        best, *others = sorted(log_ps, key=lambda term: (len(term), log_ps[term]))
        close = [t for t in others if len(t) == len(best) and log_ps[t] < CLOSE * log_ps[best]]
        large.append(forward.take(best))
    small = []
    while log_ps := forward.significant(0):
        small.append(forward.take(min(log_ps, key=log_ps.__getitem__)))
    return list(dict.fromkeys(large)), small


def screened(
    model: WorkingModel, probes: Probes, candidates: Sequence[Term], thresholds: Thresholds
) -> dict[Term, int]:
    """The candidates, the most promising first, each with the number of probes that suits it."""
    score = model.standardized(model.score)
    best = {term: _best_size(probes.sums(term, score)) for term in candidates}
    ranked = sorted(best, key=lambda term: best[term][0] + thresholds.log_tests(term))
    return {term: best[term][1] for term in ranked}


class _Forward:
    """The scores of the most promising candidates, net of the model and of those taken so far."""

    def __init__(
        self,
        model: WorkingModel,
        probes: Probes,
        candidates: Sequence[Term],
        thresholds: Thresholds,
        inflation: Callable[[Term], float],
    ) -> None:
        ranked = screened(model, probes, candidates, thresholds)
        sizes = [min(probes.count(term), max(SIZES[-2], size)) for term, size in ranked.items()]
        ends = zip(ranked, sizes, np.cumsum(sizes).tolist(), strict=True)
        self._own = {
            term: slice(end - size, end) for term, size, end in ends if end <= MOST_COLUMNS
        }
        columns = np.vstack(
            [probes.columns(t, own.stop - own.start) for t, own in self._own.items()]
        )
        self._uneven = {
            term: inflation(term) * model.unevenness(columns[own])
            for term, own in self._own.items()
        }
        self._sums, self._gram = model.net(columns)
        self._thresholds, self._count, self._unit = (
            thresholds,
            len(model.interactions),
            model.unit_gain,
        )

    def significant(self, least_gain: float) -> dict[Term, float]:
        """The quick log p-values of the terms that come near the threshold and gain this much."""
        log_ps = {}
        for term, own in self._own.items():
            white = self._whitening(own) @ self._sums[own]
            log_p = _best_size(white / self._uneven[term] ** 0.5)[0]
            threshold = self._thresholds.log_threshold(term, self._count)
            if (
                log_p < min(threshold + LOG_LENIENCY, 0)
                and self._unit * np.sum(white**2) >= least_gain
            ):
                log_ps[term] = log_p
        return log_ps

    def take(self, term: Term) -> Term:
        """Project a term out of the others."""
        own = self._own.pop(term)
        whitening = self._whitening(own)
        shared = self._gram[:, own] @ whitening.T
        self._sums -= shared @ (whitening @ self._sums[own])
        self._gram -= shared @ shared.T
        self._count += 1
        return term

    def _whitening(self, own: slice) -> Array:
        gram = self._gram[own, own]
        sizes = np.linalg.eigvalsh(gram)  # rounding can take them below zero
        ridge = LEAST_NEW - min(sizes[0], 0) + ROUNDING * np.abs(sizes).max()
        return np.linalg.inv(np.linalg.cholesky(gram + ridge * np.eye(len(gram))))


def _best_size(sums: Array) -> tuple[float, int]:
    """About the least log p-value of the first few `sums` (modes, outputs), and their number."""
    sizes = np.minimum([*SIZES, MOST_PROBES], len(sums))
    squares = np.maximum(np.cumsum(sums**2, axis=0)[sizes - 1].max(axis=1), sizes)
    log_ps = (sizes - squares + sizes * np.log(squares / sizes)) / 2  # Chernoff's bound
    return float(log_ps.min()), int(sizes[log_ps.argmin()])
