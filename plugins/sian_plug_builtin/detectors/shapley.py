"""The detector `shap`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sian_plug import Array, Detector, Evidence, Strengths, Term, TreeEnsemble, bounded
from sian_plug_builtin.detectors.probing import Differences, link_variance, within_budget


@dataclass(frozen=True)
class Shap(Detector):
    """Mean absolute Shapley values and Shapley interaction indices.

    The index is that of Grabisch and Roubens (1999), and strengths are in standard deviations of
    the link. They come about in one of two ways, which define different quantities, so compare
    strengths only within an order.

    - For single features and pairs of a tree reference, TreeSHAP gives exact values. An absent
      feature is averaged out by the trees' node weights. Those are sums of the loss's Hessians, so
      they are proportional to row counts only for unweighted squared error.
    - Everything else is sampled from the interventional game, in which an absent feature takes its
      value from another row.

    Parameters
    ----------
    rows : int, default=64
        The number of rows that are explained by sampling.
    draws : int, default=8
        The number of coalitions drawn for each of them. With few, strengths are biased upwards.
    tree_rows : int, default=128
        The number of rows that are explained by TreeSHAP. A budget doesn't limit these.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(detector=Shap(draws=32))
    """

    name = "shap"
    takes_budget = True
    imports = ("shap",)
    rows: int = bounded(64, ge=1)
    draws: int = bounded(8, ge=1)
    tree_rows: int = bounded(128, ge=1)

    def prepare(self, evidence: Evidence) -> Strengths:
        trees = evidence.reference.trees
        deviation = np.sqrt(link_variance(evidence))

        def sizes(indices: Iterable[Array]) -> list[float]:
            return [
                np.linalg.norm(evidence.objective.identified(index), axis=1).mean() / deviation
                for index in indices
            ]

        def sampled(rows: int) -> Strengths:
            game = SampledGame(evidence, evidence.sample(rows), self.draws)
            return lambda terms: sizes(game.indices(terms))

        by_sampling = within_budget(evidence, sampled, self.rows, self.draws)
        tree_rows = evidence.sample(self.tree_rows)

        def strengths(terms: Sequence[Term]) -> Iterable[float]:
            if trees is not None and len(terms[0]) <= 2:
                return sizes(tree_indices(trees, tree_rows, terms))
            return by_sampling(terms)

        return strengths


def tree_indices(trees: TreeEnsemble, X: Array, terms: Sequence[Term]) -> Iterator[Array]:
    """The exact index (rows, outputs) of each of some single features, or of some pairs."""
    import shap

    # With background data, shap's interaction values are silently all zero.
    explainer = shap.TreeExplainer(trees.model, feature_perturbation="tree_path_dependent")
    if len(terms[0]) == 1:
        values = explainer.shap_values(trees.inputs(X), check_additivity=False)
    else:
        # shap shares a pair's index between its two cells of the matrix.
        values = 2 * explainer.shap_interaction_values(trees.inputs(X))
    for term in terms:
        yield trees.scale * values[:, *term].reshape(len(X), -1).astype(float)


class SampledGame:
    """The game v(S) = E_b f(x on S, b elsewhere), with the same draws for every term.

    The index of A is the mean of Δ_A v(S) when each other feature joins S with a probability p
    that is itself uniform on (0, 1): integrating over p gives Shapley's weights.
    """

    def __init__(self, evidence: Evidence, X: Array, draws: int) -> None:
        x = np.repeat(X, draws, axis=0)
        b = evidence.sample(len(x))
        # One p from each of `draws` equal strata lowers the variance.
        p = (np.tile(np.arange(draws), len(X)) + evidence.rng.random(len(x))) / draws
        joined = evidence.rng.random(x.shape) < p[:, None]
        # Flipping A's features in or out of a drawn coalition gives Δ_A v up to its sign.
        # Seen that way, all terms share their corners.
        self._flips = Differences(evidence, np.where(joined, x, b), np.where(joined, b, x))
        self._signs = np.where(joined, 1.0, -1.0)
        self._shape = (len(X), draws, -1)

    def indices(self, terms: Sequence[Term]) -> Iterator[Array]:
        """The estimated index (rows, outputs) of each term."""
        for signed in self._flips.scaled(terms, self._signs):
            yield signed.reshape(self._shape).mean(axis=1)
