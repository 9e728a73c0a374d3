"""Weighs a term against its rivals: the terms that have another feature in place of one of its own.

Where two features are alike, a term with the wrong one passes the test in place of the true term.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from sian_plug import Array, Term
from sian_plug_builtin.confirming.probes import Probes
from sian_plug_builtin.confirming.working import WorkingModel

WEIGHED = 3  # rivals of each term, those that the scores favour most
SIGNALS = 4.0 ** np.arange(1, 9)[:, None]  # prior sizes of an effect, in squared standard errors


def chances(
    model: WorkingModel, probes: Probes, term: Term, features: set[int]
) -> dict[Term, float]:
    """The posterior chance that each of `term` and its rivals is the source of its effect."""
    score = model.standardized(model.score_without(term))
    swaps = {tuple(sorted({*term, j} - {i})) for i in term for j in features - {*term}}
    rough = {
        rival: probes.variances(rival) @ np.sum(probes.sums(rival, score) ** 2, axis=1)
        for rival in sorted(swaps.difference(model.interactions))
        if probes.count(rival)
    }
    terms = [term, *sorted(rough, key=lambda rival: -rough[rival])[:WEIGHED]]
    nets = {each: model.net(probes.columns(each), without=term) for each in terms}
    logs = [
        effect_of(sums, probes.variances(t), gram).log_evidence for t, (sums, gram) in nets.items()
    ]
    return dict(zip(terms, special.softmax(logs).tolist(), strict=True))


class Effect(NamedTuple):
    log_evidence: float  # the log Bayes factor against no effect
    size: float  # what to expect if there is one


def effect_of(
    sums: Array, variances: Array, gram: Array | None = None, corners: Array | None = None
) -> Effect:
    """The effect on some modes, in squared standard errors, over many prior sizes and shapes.

    Without an effect, each column of `sums` (modes, outputs) is normal with the covariance `gram`.
    None takes the modes as uncorrelated. The shapes are a jagged one, a smooth one, and any one of
    the `corners`, which are as likely together as each of those.
    """
    logs, sizes, outputs = [], [], sums.shape[1]
    for deviations in (np.sqrt(variances), variances):
        values, scaled = deviations**2, deviations[:, None] * sums
        if gram is not None:
            values, vectors = np.linalg.eigh(deviations[:, None] * gram * deviations)
            scaled = vectors.T @ scaled
        growth = 1 + SIGNALS * np.maximum(values, 0)  # (signals, modes)
        explained = SIGNALS * np.sum(scaled**2, axis=1) / growth
        logs.append(np.sum(explained - outputs * np.log(growth), axis=1) / 2)
        sizes.append(np.sum((1 - 1 / growth) * (explained + outputs), axis=1))
    if corners is not None:
        shared = corners if gram is None else corners @ gram
        norms = np.sum(corners**2, axis=1) + 1e-30
        growth = 1 + SIGNALS * np.maximum(np.sum(shared * corners, axis=1), 0) / norms
        explained = SIGNALS * np.sum((corners @ sums) ** 2, axis=1) / norms / growth
        each = (explained - outputs * np.log(growth)) / 2  # (signals, corners)
        logs.append(special.logsumexp(each, axis=1) - np.log(len(corners)))
        own = (1 - 1 / growth) * (explained + outputs)
        sizes.append(np.sum(special.softmax(each, axis=1) * own, axis=1))
    top = np.max(logs)
    weights = np.exp(np.subtract(logs, top))
    return Effect(float(top + np.log(weights.mean())), float(np.average(sizes, weights=weights)))
