"""How well a method found a dataset's true terms."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score, roc_auc_score

from sian_plug.contract.selection import RankedTerms
from sian_plug.contract.terms import Term

Scores = dict[str, float | None]  # None for one that is undefined
OF_THE_RANKING = ("auroc", "average_precision", "precision_at_k", "scored")


def recovery(
    truth: Collection[Term],
    levels: Sequence[RankedTerms],
    kept: Collection[Term] | None,
    features: int,
    K: int,
    declined: Collection[int] = (),
) -> dict[str, Scores]:
    """Recovery scores for each order up to K.

    `kept` holds the fitted model's terms, and is None if there is no model. It and `truth` must
    include their subsets. The orders that the detector `declined` get no scores of the ranking.
    """
    strengths = {
        ranked.order: dict(zip(ranked.terms, ranked.strengths, strict=True)) for ranked in levels
    }
    scores = {}
    for order in range(1, min(K, features) + 1) if truth else ():
        true, found = ({t for t in terms if len(t) == order} for terms in (truth, kept or ()))
        ranking: Scores = dict.fromkeys(OF_THE_RANKING)
        if true and order not in declined:
            ranking = _ranking(true, strengths.get(order, {}), math.comb(features, order))
        scores[str(order)] = ranking | {
            "precision": len(true & found) / len(found) if found else None,
            "recall": len(true & found) / len(true) if true and kept is not None else None,
        }
    return scores


def _ranking(true: set[Term], strengths: Mapping[Term, float], count: int) -> Scores:
    """Ranking scores over all `count` terms of an order. Unscored terms tie for last place."""
    # The unscored terms may be far too many to list, so one weighted entry stands for the true ones
    # and another for the false ones.
    missed = len(true - strengths.keys())
    labels = np.array([*(term in true for term in strengths), True, False])
    ranks = np.array([*rankdata(list(strengths.values())), 0, 0])
    weight = np.array([1] * len(strengths) + [missed, count - len(strengths) - missed], dtype=float)
    arguments = {"y_true": labels, "y_score": ranks, "sample_weight": weight}

    # The top k, where k terms are true. Those that tie for the last places share them evenly.
    descending = np.argsort(-ranks)
    cut = ranks[descending][np.searchsorted(weight[descending].cumsum(), len(true))]
    above, tied = weight * (ranks > cut), weight * (ranks == cut)
    hits = above @ labels + (len(true) - above.sum()) * (tied @ labels) / tied.sum()
    return {
        "auroc": float(roc_auc_score(**arguments)) if len(true) < count else None,
        "average_precision": float(average_precision_score(**arguments)),
        "precision_at_k": float(hits / len(true)),
        "scored": 1 - missed / len(true),
    }
