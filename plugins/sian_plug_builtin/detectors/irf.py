"""The detector `irf`."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sian_plug import Array, Detector, Evidence, Strengths, Term, bounded
from sian_plug_builtin.detectors.binning import sampled_problem

# The paper's random intersection trees: their number, their depth, and the children of a node.
INTERSECTION_TREES, DEPTH, CHILDREN = 500, 5, 2


@dataclass(frozen=True)
class IRF(Detector):
    """How stably a term lies on the paths of iteratively reweighted forests. It uses the rows.

    In iterative random forests (Basu, Kumbier, Brown and Yu, 2018), each forest draws the features
    of its splits by their importance in the forest before. With the last weights, a forest is grown
    on each of several bootstraps. The strength is the share of those in which random intersection
    trees find the term on the paths to a class's leaves. It suits Boolean rules, and misses
    features that have no main effect.

    It departs from the paper as follows.

    - The intersection trees are not drawn. The chance that they keep a term follows exactly from
      its prevalence on the paths, and the expected number of bootstraps is rounded. A term also
      counts as found within a larger set.
    - Many terms are found in every bootstrap or in none, and the paper leaves them tied. Here
      `ties` orders them, and importance orders single features. That adds less than one bootstrap.
    - The forests are far smaller than the paper's 500 trees. XGBoost grows them, on 32 bins of
      each feature. A category's levels are ordered by their mean target, and missing values come
      first. A split tries at least two features.
    - The leaves that count are those above the mean of the target, or of the second class. With
      more classes, each has its own trees against the rest, and a term takes its best strength.

    Parameters
    ----------
    iterations : int, default=5
        The number of sets of feature weights, of which the first is uniform.
    trees : int, default=20
        The number of trees in each forest that gives new weights.
    bootstraps : int, default=20
        The number of bootstraps.
    bootstrap_trees : int, default=6
        The number of trees in each bootstrap's forest.
    leaf_rows : int, default=2
        The fewest rows in a leaf, counted by their weights.
    ties : {"contrast", "prevalence"}, default="contrast"
        `contrast` is how far the leaves' values are from additive in the sides that their paths
        take of the term's features. `prevalence` is the paper's measure of how often the features
        share a path, which is also high for features that have only main effects.
    rows : int, default=10_000
        The most rows to use. A wide table gives fewer, so that there are at most 10 million cells.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(detector=IRF(trees=500, bootstrap_trees=500))
    """

    name = "irf"
    rests_on = "rows"
    imports = ("xgboost", "scipy.sparse")
    iterations: int = bounded(5, ge=1)
    trees: int = bounded(20, ge=1)
    bootstraps: int = bounded(20, ge=1)
    bootstrap_trees: int = bounded(6, ge=1)
    leaf_rows: int = bounded(2, ge=1)
    ties: Literal["contrast", "prevalence"] = "contrast"
    rows: int = bounded(10_000, ge=100)

    def prepare(self, evidence: Evidence) -> Strengths:
        from sian_plug_builtin.detectors.forests import Grower, Paths, importance

        problem, features = sampled_problem(evidence, self.rows), len(evidence.features)
        grower, rows = Grower(problem, self.leaf_rows, evidence.rng), np.arange(len(problem.train))
        weights = np.full(features, 1 / features)
        for _ in range(self.iterations - 1):
            weights = importance(grower.grow(rows, weights, self.trees), features)

        found, importances = [], np.zeros(features)
        for _ in range(self.bootstraps):
            sample = evidence.rng.choice(rows, len(rows))
            forest = grower.grow(sample, weights, self.bootstrap_trees)
            found.append([Paths.of(trees, features) for trees in forest])
            importances += importance(forest, features) / self.bootstraps
        outputs = [Paths.joined(parts) for parts in zip(*found, strict=True)]

        def strength(term: Term, paths: Paths) -> float:
            prevalence = paths.prevalence(term)
            if len(term) == 1:
                tie = importances[term[0]]
            else:
                tie = paths.contrast(term) if self.ties == "contrast" else prevalence.mean()
            # However large the tie-breaker is, it adds less than one bootstrap.
            return (round(survival(prevalence).sum()) + tie / (1 + tie)) / self.bootstraps

        return lambda terms: [max(strength(term, paths) for paths in outputs) for term in terms]


def survival(prevalence: Array) -> Array:
    """The chance that a set lasts to a leaf of any intersection tree (Shah and Meinshausen, 2014).

    Each node draws a path. The set lasts below a node if that path holds it and it lasts below one
    of the node's children.
    """
    lasts = prevalence
    for _ in range(DEPTH - 1):
        lasts = prevalence * (1 - (1 - lasts) ** CHILDREN)
    return 1 - (1 - lasts) ** INTERSECTION_TREES
