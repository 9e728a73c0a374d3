"""How well a method found a dataset's true terms."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score, roc_auc_score

from sian_plug.contract.selection import RankedTerms
from sian_plug.contract.terms import Term

Scores = dict[str, float | None]  # None for one that is undefined


def recovery(
    truth: Collection[Term],
    levels: Sequence[RankedTerms],
    kept: Collection[Term],
    features: int,
    K: int,
) -> dict[str, Scores]:
    """Recovery scores for each order up to K. `truth` and `kept` must include their subsets."""
    strengths = {
        ranked.order: dict(zip(ranked.terms, ranked.strengths, strict=True)) for ranked in levels
    }
    scores = {}
    for order in range(1, min(K, features) + 1) if truth else ():
        true, found = ({term for term in terms if len(term) == order} for terms in (truth, kept))
        scores[str(order)] = {
            **_ranking(true, strengths.get(order, {}), math.comb(features, order)),
            "precision": len(true & found) / len(found) if found else None,
            "recall": len(true & found) / len(true) if true else None,
        }
    return scores


def _ranking(true: set[Term], strengths: Mapping[Term, float], count: int) -> Scores:
    """Ranking scores over all `count` terms of an order. Unscored terms tie for last place."""
    # The unscored terms may be far too many to list, so one weighted entry stands for the true ones
    # and another for the false ones.
    missed = len(true - strengths.keys())
    labels = [*(term in true for term in strengths), True, False]
    ranks = [*rankdata(list(strengths.values())), 0, 0]
    weight = np.array([1] * len(strengths) + [missed, count - len(strengths) - missed], dtype=float)
    arguments = {"y_true": labels, "y_score": ranks, "sample_weight": weight}
    return {
        "auroc": float(roc_auc_score(**arguments)) if 0 < len(true) < count else None,
        "average_precision": float(average_precision_score(**arguments)) if true else None,
    }
