"""The contract of references and baselines, which both fit a black box."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, cast

from sian_plug.contract.errors import Refusal
from sian_plug.contract.plugin import Plugin
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Array


@dataclass(frozen=True)
class TreeEnsemble:
    """A black box's trees, in a form that `shap.TreeExplainer` reads.

    Parameters
    ----------
    model : object
        The tree model, such as an XGBoost `Booster`.
    inputs : callable
        Turns encoded rows `X` into the input that `model` takes.
    scale : float, default=1.0
        The factor that turns the model's raw output into the link.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> from sian_plug import TreeEnsemble
    >>> tree = DecisionTreeRegressor().fit([[0.0], [1.0]], [0.0, 1.0])
    >>> trees = TreeEnsemble(tree, inputs=np.nan_to_num)
    """

    model: Any
    inputs: Callable[[Array], Any]
    scale: float = 1.0


@dataclass(frozen=True)
class NetWeights:
    """The weights of a black box that is a chain of dense layers, without its biases.

    They are as the net holds them, so they apply to its own scaled inputs and outputs.

    Parameters
    ----------
    layers : tuple of ndarray
        Each layer's matrix, of shape (units, inputs), the first layer first. The last has one unit
        for each output.
    owners : ndarray of shape (inputs,)
        For each input of the first layer, the position of the feature that it comes from. A feature
        may own several, such as one for each level.

    Examples
    --------
    A number and a category of two levels, which enter four hidden units:

    >>> import numpy as np
    >>> from sian_plug import NetWeights
    >>> weights = NetWeights((np.ones((4, 3)), np.ones((1, 4))), owners=np.array([0, 1, 1]))
    >>> weights.layers[0][:, weights.owners == 1].shape
    (4, 2)
    """

    layers: tuple[Array, ...]
    owners: Array


class _NoneUnlessSet:
    """A default of None that only instances see.

    A plain default would be inherited by a dataclass with a field of the same name, which could
    then have no required field after it.
    """

    def __get__(self, instance: object, owner: type | None = None) -> None:
        if instance is None:
            raise AttributeError("Only an instance has this attribute.")


class BlackBox(ABC):
    """A fitted reference or baseline.

    A subclass implements `predict`. A reference's black box must survive `cloudpickle`.

    Attributes
    ----------
    trees : TreeEnsemble or None
        The model's trees, if its reference offers "trees".
    weights : NetWeights or None
        The net's weights, if its reference offers "weights".

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import BlackBox
    >>> class Product(BlackBox):
    ...     def predict(self, X):
    ...         return X[:, [0]] * X[:, [1]]
    >>> Product().predict(np.array([[2.0, 3.0]]))
    array([[6.]])
    """

    trees: TreeEnsemble | None = None
    weights: NetWeights | None = cast(None, _NoneUnlessSet())

    @abstractmethod
    def predict(self, X: Array) -> Array:
        """Return the link without the offset, as (rows, outputs), for `X` (rows, features)."""

    def gradients(self, X: Array) -> Array:
        """Return the derivatives of `predict` at `X`, as (rows, features, outputs).

        They are in the link's units for each unit of the feature. A category and a missing value
        have no derivative, and get 0. Only a reference that offers "gradients" implements this.
        """
        raise Refusal(
            'This reference has no gradients. A detector asks for them with "gradients" in `needs`.'
        )


class Reference(Plugin, ABC):
    """The base class of plugins that fit the black box which a detector probes.

    A subclass sets `name` and implements `fit`. Its dataclass fields are its options.

    Attributes
    ----------
    offers : frozenset of str
        What the black box offers to detectors: "smooth" if small finite differences are useful,
        "gradients" if it implements `BlackBox.gradients`, and "trees" or "weights" if it sets that
        attribute of `BlackBox`.
    rests_on : {"rows", "truth"}
        What the black box is made from. The default is the rows. With "truth" it gets the dataset's
        own function in `Problem.signal`, and is refused where there is none.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import BlackBox, Reference
    >>> class Line(BlackBox):
    ...     def __init__(self, slopes):
    ...         self.slopes = slopes
    ...     def predict(self, X):
    ...         return np.nan_to_num(X) @ self.slopes
    >>> class LeastSquares(Reference):
    ...     name = "least-squares"
    ...     offers = frozenset({"smooth"})
    ...     def fit(self, problem, job):
    ...         rows = problem.train
    ...         residual = rows.y[:, None] - rows.offset
    ...         return Line(np.linalg.lstsq(np.nan_to_num(rows.X), residual)[0])
    """

    kind = "reference"
    offers: ClassVar[frozenset[str]] = frozenset()
    rests_on: ClassVar[Literal["rows", "truth"]] = "rows"

    @abstractmethod
    def fit(self, problem: Problem, job: Job) -> BlackBox:
        """Fit `problem.train`, and return a `BlackBox` that predicts in the target's own units.

        The problem is not standardized. Use `problem.validation` for early stopping.
        """


@dataclass(frozen=True)
class BestReference(Plugin):
    """A reference that stands for the best of several named references.

    Each one that the detector accepts is fitted, and the one with the lowest validation loss is
    probed. If even that one is not clearly better than a constant, the first is probed.

    Parameters
    ----------
    among : tuple of str, default=()
        The names of the references to fit.
    then : tuple of str, default=()
        The names of further references, which are fitted only if the last of `among` has clearly
        beaten the others.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from sian_plug import BestReference, SIANRegressor
    >>> @dataclass(frozen=True)
    ... class BestNet(BestReference):
    ...     name = "best-net"
    ...     among: tuple[str, ...] = ("mlp", "node")
    >>> model = SIANRegressor(reference=BestNet())
    """

    kind = "reference"
    among: tuple[str, ...] = ()
    then: tuple[str, ...] = field(default=(), kw_only=True)


class Baseline(Plugin, ABC):
    """The base class of models that `compare` benchmarks against the additive ones.

    A subclass sets `name` and implements `fit`. Its dataclass fields are its options.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import Baseline, BlackBox
    >>> class Flat(BlackBox):
    ...     def __init__(self, link):
    ...         self.link = link
    ...     def predict(self, X):
    ...         return np.tile(self.link, (len(X), 1))
    >>> class Constant(Baseline):
    ...     name = "constant"
    ...     def fit(self, problem, job):
    ...         return Flat(problem.objective.units(problem.train).constant)
    """

    kind = "baseline"

    @abstractmethod
    def fit(self, problem: Problem, job: Job) -> BlackBox:
        """Return a fitted `BlackBox` that predicts in the target's own units.

        `problem` has the same rows as a backend's `fit` gets, and is not standardized.
        """
