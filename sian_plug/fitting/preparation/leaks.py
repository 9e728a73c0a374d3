"""Finds leaks: features that, alone or in a pair, nearly determine the target.

Sums and products of any two numbers are found by least squares. Other functions are found by
nearest neighbours, among the features that predict best alone. Both are judged on held-out rows.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import rankdata

from sian_plug.contract.hazards import Cox
from sian_plug.contract.problem import Problem
from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term

# A leak leaves less than this share of the target's variance unexplained. Classification gets a
# larger share, since nearest neighbours misclassify some rows at the borders between classes.
MOST_UNEXPLAINED, MOST_UNEXPLAINED_CLASS = 0.01, 0.03
MOST_ROWS, MOST_HELD_OUT, FEWEST_HELD_OUT = 4000, 1000, 15
NEIGHBOURS = 3
MOST_PAIRED, MOST_SUMMED = 8, 1000  # features


def leaks(problem: Problem) -> list[Term]:
    """Every single feature that nearly determines the target, or else the best pair that does."""
    train, objective = problem.train[:MOST_ROWS], problem.objective
    rows = train + problem.validation[:MOST_HELD_OUT]
    # A small table has few validation rows, so training rows fill the held-out ones up to a third.
    cut = min(len(train), len(rows) - min(len(rows) // 3, MOST_HELD_OUT))
    if min(cut, len(rows) - cut) < FEWEST_HELD_OUT:
        return []
    if objective.has_classes:
        amounts, bar = [], MOST_UNEXPLAINED_CLASS
        answers = [np.equal.outer(rows.y, np.unique(rows.y)).astype(float)]
    else:
        amounts, bar = [rows.y], MOST_UNEXPLAINED
        if isinstance(objective, Cox):  # whose offset stands for the length of follow-up
            amounts.append(rankdata(rows.offset[:, 0]))
        elif rows.offset.any():
            amounts.append(rows.y / np.exp(rows.offset[:, 0]))
        # Both the values and their ranks must be predicted. With values alone a few large targets
        # would decide, and with ranks alone the many small ones.
        answers = [np.column_stack([rankdata(y), y / (np.abs(y).max() or 1)]) for y in amounts]
    places = [
        _places(x, feature.is_category)
        for x, feature in zip(rows.X.T, problem.features, strict=True)
    ]

    def by_neighbours(term: Term) -> float:
        points = np.column_stack([places[j] for j in term])
        near = KDTree(points[:cut]).query(points[cut:], NEIGHBOURS)[1]
        return min(_unexplained(each[near].mean(axis=1), each[cut:]) for each in answers)

    alone = {(j,): by_neighbours((j,)) for j in range(len(places))}
    ranked = [j for (j,) in sorted(alone, key=alone.__getitem__)]
    numbers = sorted([j for j in ranked if not problem.features[j].is_category][:MOST_SUMMED])
    lines = [found for y in amounts for found in _best_lines(rows.X, numbers, y, cut)]
    found = {term for term, share in [*alone.items(), *lines] if share < bar}
    if singles := sorted(term for term in found if len(term) == 1):
        return list(singles)
    pairs = [(pair, by_neighbours(pair)) for pair in combinations(sorted(ranked[:MOST_PAIRED]), 2)]
    term, share = min([*lines, *pairs], key=lambda each: each[1], default=((), 1.0))
    return [term] if share < bar else []


def leak_warning(names: Sequence[str], target: str) -> str:
    subject, ending = " and ".join(map(repr, names)), "s" * (len(names) == 1)
    return (
        f"{subject} all but determine{ending} the target {target!r}. That is a leak, unless "
        f"{'it is' if ending else 'they are'} known before the target is."
    )


def _places(x: Array, is_category: bool) -> Array:
    """Coordinates for neighbours: ranks from 0 to 1, with labels and missing values far apart."""
    places = x if is_category else rankdata(x, nan_policy="omit") / len(x)
    return np.nan_to_num(places, nan=-1.0)


def _unexplained(guess: Array, truth: Array) -> float:
    """The share of the variance that `guess` leaves unexplained, in the worst column."""
    errors, variances = ((guess - truth) ** 2).mean(axis=0), truth.var(axis=0)
    varies = np.ptp(truth, axis=0) > 0
    return float((errors[varies] / variances[varies]).max()) if varies.any() else 1.0


def _best_lines(X: Array, numbers: list[int], y: Array, cut: int) -> Iterator[tuple[Term, float]]:
    """The best linear fits on one feature and on two, of the values and of their logarithms."""
    with np.errstate(all="ignore"):
        for form in (np.asarray, lambda values: np.log(np.abs(values))):
            values = np.ma.masked_invalid(form(np.column_stack([X[:, numbers], y])))
            values = values / np.abs(values).max(axis=0)
            known = ~np.ma.getmaskarray(values)
            scores = ((values - values.mean(axis=0)) / values.std(axis=0)).filled(0)
            r = np.corrcoef(scores[:cut], rowvar=False).reshape(len(numbers) + 1, -1)
            among, with_y = r[:-1, :-1], r[-1, :-1]
            # R² on two predictors, from their correlations.
            both = with_y**2 + with_y[:, None] ** 2 - 2 * np.outer(with_y, with_y) * among
            for r2 in (with_y**2, np.triu(both / np.maximum(1 - among**2, 1e-9), 1)):
                if not np.nan_to_num(r2).any():
                    continue
                chosen = [int(j) for j in np.unravel_index(np.nanargmax(r2), r2.shape)]
                usable = np.asarray(known[:, [*chosen, -1]].all(axis=1))
                if len(set(chosen)) == len(chosen) and usable[cut:].mean() > 0.5:
                    share = _unexplained_by_line(scores[:, chosen], scores[:, -1], usable, cut)
                    yield tuple(numbers[j] for j in chosen), share


def _unexplained_by_line(X: Array, y: Array, usable: Array, cut: int) -> float:
    design, is_early = np.column_stack([X, np.ones(len(X))]), np.arange(len(X)) < cut
    slopes = np.linalg.lstsq(design[usable & is_early], y[usable & is_early])[0]
    late = usable & ~is_early
    return _unexplained(design[late] @ slopes[:, None], y[late, None])
