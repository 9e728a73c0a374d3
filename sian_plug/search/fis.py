"""Feature interaction selection: the one search that every detector and heredity rule share.

It follows Algorithm 1 of Enouen and Liu (2022).
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from sian_plug.contract.detection import Heredity, Strengths
from sian_plug.contract.errors import Refusal, SianError, notes
from sian_plug.contract.limits import MOST_CANDIDATES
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
    scan: Callable[[int], Iterable[Term]] | None = None,
) -> list[RankedTerms]:
    """Score each order up to K, and keep the terms over `theta`, or else the top `beam`.

    A detector may refuse single features, and terms larger than pairs. Without ranked features
    there is nothing for a heredity rule to go by, so it then gets all pairs. One that can `scan`
    every pair names the best of them itself.
    """

    def ranked(terms: list[Term], capped: bool = False) -> RankedTerms:
        scores = score(strengths, terms)
        kept = min(beam, len(terms)) if theta is None else sum(s > theta for s in scores.values())
        progress(len(terms[0]) / K)
        return _in_order(scores, kept, capped)

    singles: list[Term] = [(feature,) for feature in range(n_features)]
    try:
        levels = [ranked(singles)]
    except Refusal:
        if min(K, n_features) == 1:
            return [_in_order(dict.fromkeys(singles, 0.0), n_features)]
        pairs = ranked(*take(combinations(range(n_features), 2), MOST_CANDIDATES, 2, n_features))
        levels = [_by_strongest_pair(pairs, singles), pairs]
    for order in range(len(levels) + 1, min(K, n_features) + 1):
        features = [feature for (feature,) in levels[0].terms]
        is_scanned = bool(scan and order == 2)
        offered = (
            scan(max_candidates)
            if scan and is_scanned
            else heredity.candidates(levels[-1].kept_terms, features, order)
        )
        candidates, capped = take(offered, max_candidates, order, n_features)
        if not candidates:
            break
        try:
            levels.append(replace(ranked(candidates, capped), is_scanned=is_scanned))
        except Refusal as refusal:
            if order == 2:
                raise
            notes.warning(f"The search stopped after order {order - 1}. {refusal}")
            break
    return levels


def _in_order(scores: Mapping[Term, float], kept: int, capped: bool = False) -> RankedTerms:
    ranking = sorted(scores, key=lambda term: -scores[term])
    return RankedTerms(ranking, [scores[term] for term in ranking], kept, capped)


def _by_strongest_pair(pairs: RankedTerms, singles: list[Term]) -> RankedTerms:
    """Every feature, kept, with the strength of its strongest pair."""
    scores = dict.fromkeys(singles, pairs.strengths[-1])
    for pair, strength in zip(pairs.terms[::-1], pairs.strengths[::-1], strict=True):
        scores |= {(feature,): strength for feature in pair}
    return _in_order(scores, len(singles))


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
