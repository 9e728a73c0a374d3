"""A reference is the black box that a detector probes.

A detector that only probes can find only what the black box has learnt, so there the reference
matters more than the detector. Some detectors need a reference that offers smooth predictions,
gradients or weights, and `shap` makes use of one that offers trees.

The nets get indicator columns for categories and missing values. Their training keeps a running
average of the weights, and returns the average that had the lowest validation loss.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from sian_plug import BestReference, BlackBox, Job, Problem, Reference, bounded
from sian_plug_builtin.boosting.options import BoostingOptions
from sian_plug_builtin.neural.options import TrainingOptions

FEWEST_ROUNDS = 100  # of the reference xgboost


@dataclass(frozen=True)
class AutoReference(BestReference):
    """Takes the best of XGBoost, an MLP and, where the MLP clearly wins, NODE.

    This is the default. It fits each reference in `among` that the detector accepts, and takes the
    one with the lowest validation loss. If that one doesn't beat a constant by three standard
    errors, it takes the first instead. Where `run` needs it only for its score, and you have set
    none of its options, only the first is fitted.

    Parameters
    ----------
    among : tuple of str, default=("xgboost", "mlp")
        The references to fit.
    then : tuple of str, default=("node",)
        References that are also tried, but only if the last of `among` beats a constant and each of
        the others by three standard errors. Changing `among` drops this default.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(reference=AutoReference(among=("xgboost", "node")))
    """

    name = "auto"
    among: tuple[str, ...] = ("xgboost", "mlp")  # trees first: they do better on a faint signal
    then: tuple[str, ...] = ("node",)  # slower, and the most faithful to a smooth function

    def with_plugins(self, make: Callable[[str, Any], Any]) -> Self:
        """Drop the default `then` if the user has changed `among` and not `then`."""
        is_own_list = self.among != AutoReference.among and self.then == AutoReference.then
        return replace(self, then=()) if is_own_list else self


class Exact(Reference):
    """The function that generated the table, which leaves a detector only its own error.

    It fits nothing, and offers smooth predictions. It refuses a table that has no such function,
    another target, task or objective than the table's own, and a table from which a column that the
    function needs was dropped.

    Examples
    --------
    >>> from sian_plug import detect
    >>> found = detect(data="planted", reference=Exact(), detector="archipelago", K=2)
    """

    name = "exact"
    rests_on = "truth"
    offers = frozenset({"smooth"})  # as far as the function is: it has no steps of a fit's making

    def refusal(self, problem: Problem, job: Job) -> str | None:
        return None if problem.signal else "it needs a dataset that knows its own function"

    def fit(self, problem: Problem, job: Job) -> BlackBox:
        assert isinstance(problem.signal, BlackBox)
        return problem.signal


class XGBoostReference(BoostingOptions, Reference):
    """Gradient-boosted trees with early stopping.

    On a faint signal, early stopping would leave a tree or two, in which nothing can be detected. A
    longer run overfits, but only a true interaction recurs from tree to tree. So it keeps at least
    100 rounds, and shrinks their sum to suit the validation rows. It offers its trees.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(reference=XGBoostReference(depth=4))
    """

    name = "xgboost"
    offers = frozenset({"trees"})

    def fit(self, problem: Problem, job: Job) -> BlackBox:
        from sian_plug_builtin.boosting.training import BoostedTrees

        return BoostedTrees(problem, self, job, FEWEST_ROUNDS)


@dataclass(frozen=True)
class MLPReference(TrainingOptions, Reference):
    """A smooth dense net with a sparsity penalty on its inputs.

    It offers smooth predictions, gradients and its weights.

    Parameters
    ----------
    hidden : tuple of int, default=(128, 64, 64)
        The widths of the hidden layers.
    input_penalty : float, default=1.0
        The L1 penalty on the first layer's weights, which is divided by the number of rows.
    activation : {"silu", "relu"}, default="silu"
        The hidden layers' function: `silu`, or `relu`, which is not smooth.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(reference=MLPReference(hidden=(64, 64)))
    """

    name = "mlp"
    offers = frozenset({"smooth", "gradients", "weights"})
    learning_rate: float = bounded(0.02, gt=0)
    weight_decay: float = bounded(0.01, ge=0)
    hidden: tuple[int, ...] = bounded((128, 64, 64), ge=1)
    input_penalty: float = bounded(1.0, ge=0)
    activation: Literal["silu", "relu"] = "silu"

    def __post_init__(self) -> None:
        if self.activation == "relu":  # its second derivatives are zero almost everywhere
            object.__setattr__(self, "offers", self.offers - {"smooth"})

    def fit(self, problem: Problem, job: Job) -> BlackBox:
        from sian_plug_builtin.neural.black_boxes import Dense, NeuralBlackBox

        net = Dense(self.hidden, self.activation, self.input_penalty)
        return NeuralBlackBox(net, problem, self, job)


@dataclass(frozen=True)
class NodeReference(TrainingOptions, Reference):
    """Layers of differentiable oblivious trees over all features.

    This is NODE (Popov et al., 2020). It offers smooth predictions and gradients.

    Parameters
    ----------
    layers : int, default=2
        The number of layers. Each reads the features and the layers before it.
    trees : int, default=32
        The number of trees in each layer.
    depth : int, default=3
        The depth of each tree, up to 10.
    leaf_penalty : float, default=0.08
        The L1 penalty on the leaves, which is divided by the number of rows.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(reference=NodeReference(trees=64))
    """

    name = "node"
    offers = frozenset({"smooth", "gradients"})
    learning_rate: float = bounded(0.03, gt=0)
    weight_decay: float = bounded(0.01, ge=0)
    layers: int = bounded(2, ge=1)
    trees: int = bounded(32, ge=1)
    depth: int = bounded(3, ge=1, le=10)
    leaf_penalty: float = bounded(0.08, ge=0)

    def fit(self, problem: Problem, job: Job) -> BlackBox:
        from sian_plug_builtin.neural.black_boxes import Forest, NeuralBlackBox

        forest = Forest(self.layers, self.trees, self.depth, self.leaf_penalty)
        return NeuralBlackBox(forest, problem, self, job)
