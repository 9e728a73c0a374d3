"""Feature interaction selection: the one search that every detector and heredity rule share.

It follows Algorithm 1 of Enouen and Liu (2022).
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from sian_plug.contract.detection import Heredity, Strengths
from sian_plug.contract.errors import SianError
from sian_plug.contract.selection import RankedTerms
from sian_plug.contract.terms import Term

BEAM = 50
MAX_CANDIDATES = 2000


def search(
    strengths: Strengths,
    heredity: Heredity,
    n_features: int,
    K: int,
    theta: float | None = None,
    beam: int = BEAM,
    max_candidates: int = MAX_CANDIDATES,
    progress: Callable[[float], None] = lambda done: None,
) -> list[RankedTerms]:
    """Score each order up to K, and keep the terms over `theta`, or else the top `beam`."""
    levels: list[RankedTerms] = []
    candidates: list[Term] = [(feature,) for feature in range(n_features)]
    capped = False
    for order in range(1, min(K, n_features) + 1):
        if levels:
            features = [feature for (feature,) in levels[0].terms]
            offered = heredity.candidates(levels[-1].kept_terms, features, order)
            candidates, capped = take(offered, max_candidates, order, n_features)
        if not candidates:
            break
        scores = score(strengths, candidates)
        ranking = sorted(candidates, key=lambda term: -scores[term])
        kept = min(beam, len(ranking)) if theta is None else sum(s > theta for s in scores.values())
        levels.append(RankedTerms(ranking, [scores[term] for term in ranking], kept, capped))
        progress(order / K)
    return levels


def take(
    offered: Iterable[Term], most: int, order: int, n_features: int
) -> tuple[list[Term], bool]:
    """The first `most` distinct terms on offer, and whether there were more."""
    taken: set[Term] = set()
    for features in offered:
        term = tuple(sorted({int(feature) for feature in features}))
        if len(term) != order or term[0] < 0 or term[-1] >= n_features:
            raise SianError(
                f"The heredity rule offered {features}, which is not {order} different "
                f"positions below {n_features}."
            )
        if len(taken) == most and term not in taken:
            return sorted(taken), True
        taken.add(term)
    return sorted(taken), False


def score(strengths: Strengths, terms: Sequence[Term]) -> dict[Term, float]:
    """The strength of each term, checked against the contract."""
    answer = strengths(list(terms))
    scores = np.array(list(answer) if np.iterable(answer) else answer, dtype=float)
    if scores.shape != (len(terms),):
        raise SianError(
            f"The detector must give one strength for each of {len(terms)} terms, "
            f"but gave values of shape {scores.shape}."
        )
    if not np.isfinite(scores).all():
        first = int(np.argmin(np.isfinite(scores)))
        raise SianError(
            f"The detector must give finite strengths, but gave {scores[first]} "
            f"for the term {terms[first]}."
        )
    return dict(zip(terms, scores.tolist(), strict=True))
