"""The plugin contract. A plugin is a frozen dataclass whose fields are its options."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from sian_plug.contract.objectives import Objective
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Array, Feature, Rows
from sian_plug.contract.terms import Term

if TYPE_CHECKING:
    import pandas as pd

State = dict[str, Any]  # JSON values and NumPy arrays, nested to any depth
Strengths = Callable[[Sequence[Term]], Iterable[float]]


@dataclass(frozen=True)
class Plugin:
    """The base class of every kind of plugin.

    The first line of a plugin's docstring is its summary in `sian-plug plugins`.
    """

    kind: ClassVar[str]
    name: ClassVar[str]
    # The heavy modules that the plugin's methods import. `compare` loads them before it starts
    # timing, and records their versions.
    imports: ClassVar[tuple[str, ...]] = ()

    def refusal(self, problem: Problem, job: Job) -> str | None:
        """Return the reason why this plugin can't serve a case, or None if it can.

        The core asks before the plugin does any work.
        """
        return None

    def with_plugins(self, make: Callable[[str, str | Plugin], Any]) -> Self:
        """Return this plugin with the names of its member plugins turned into instances.

        Only a plugin that is made of others overrides this. It calls `make(kind, name)` for each
        member, which is how the user's options reach the members.
        """
        return self

    def made_of(self) -> Sequence[Plugin]:
        """Return the member plugins, so that `compare` can track their code and options."""
        return ()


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


class BlackBox(ABC):
    """A fitted reference or baseline.

    A subclass implements `predict`. A reference's black box must survive `cloudpickle`.

    Attributes
    ----------
    trees : TreeEnsemble or None
        The model's trees, if its reference offers "trees".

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

    @abstractmethod
    def predict(self, X: Array) -> Array:
        """Return the link without the offset, as (rows, outputs), for `X` (rows, features)."""


class Reference(Plugin, ABC):
    """The base class of plugins that fit the black box which a detector probes.

    A subclass sets `name` and implements `fit`. Its dataclass fields are its options.

    Attributes
    ----------
    offers : frozenset of str
        What the black box offers to detectors: "smooth" if it has useful derivatives, and "trees"
        if it sets `BlackBox.trees`.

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


@dataclass(frozen=True)
class Evidence:
    """What a detector may look at: the black box, and rows that it was not trained on.

    A detector with ``rests_on = "rows"`` gets no black box, and every row but the test rows.

    Parameters
    ----------
    X : ndarray of shape (rows, features)
        Read-only floats. A category is one column of codes, and a missing value is NaN.
    y : ndarray of shape (rows,)
        The target, as numbers or class codes.
    weight : ndarray of shape (rows,)
        The weight of each row.
    features : tuple of Feature
        One for each column of `X`.
    objective : Objective
        The link and the loss.
    reference : BlackBox
        The fitted black box.
    rng : numpy.random.Generator
        A seeded generator. A detector must use no other randomness.
    truth : tuple of Term, default=()
        The true terms and their subsets. Only a detector with ``rests_on = "truth"`` gets them.
    offset : ndarray of shape (rows, outputs) or None, default=None
        The part of the link that is known already, such as the logarithm of an exposure.
    group : ndarray of shape (rows,) or None, default=None
        A whole number for each row. Rows that share one may depend on each other.

    Examples
    --------
    The core builds it and passes it to `Detector.prepare`:

    >>> def prepare(evidence):
    ...     X = evidence.sample(256)
    ...     link = evidence.reference.predict(X)  # (256, outputs)
    """

    X: Array
    y: Array
    weight: Array
    features: tuple[Feature, ...]
    objective: Objective
    reference: BlackBox
    rng: np.random.Generator
    truth: tuple[Term, ...] = ()
    offset: Array | None = None
    group: Array | None = None

    @property
    def rows(self) -> Rows:
        """The same rows, as a backend gets them."""
        shape = len(self.y), self.objective.outputs
        offset = np.zeros(shape) if self.offset is None else self.offset
        return Rows(self.X, self.y, self.weight, offset, self.group)

    def sample(self, count: int) -> Array:
        """Draw `count` rows of `X` in proportion to their weights, in random order.

        The sampling is systematic, so each row's count is within one of its expected count.
        """
        order = self.rng.permutation(len(self.X))
        ends = np.cumsum(self.weight[order])
        points = (np.arange(count) + self.rng.random()) / count * ends[-1]
        return self.X[self.rng.permutation(order[np.searchsorted(ends, points)])]


class Detector(Plugin, ABC):
    """The base class of plugins that score how strongly the features of a term interact.

    A subclass sets `name` and implements `prepare`. Its dataclass fields are its options.

    Attributes
    ----------
    rests_on : {"reference", "rows", "truth", "chance"}
        Where the strengths come from: the black box (the default), `X` and `y` alone, the dataset's
        true terms, or chance. Only the first needs a reference, and the last two are for controls.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import Detector, SIANRegressor
    >>> class Covariance(Detector):
    ...     name = "covariance"
    ...     rests_on = "rows"
    ...     def prepare(self, evidence):
    ...         X, y = np.nan_to_num(evidence.X), evidence.y - evidence.y.mean()
    ...         return lambda terms: [abs(X[:, term].prod(axis=1) @ y) for term in terms]
    >>> model = SIANRegressor(detector=Covariance())
    """

    kind = "detector"
    rests_on: ClassVar[Literal["reference", "rows", "truth", "chance"]] = "reference"

    def needs(self) -> frozenset[str]:
        """Return what a reference must offer to be accepted: any of "smooth" and "trees"."""
        return frozenset()

    @abstractmethod
    def prepare(self, evidence: Evidence) -> Strengths:
        """Return the function that scores terms. This is called once for each search.

        Returns
        -------
        callable
            It is called once for each order, with a list of that order's terms as sorted tuples of
            feature positions. It returns one finite float for each term. Larger is stronger, on any
            scale.
        """


class Heredity(Plugin, ABC):
    """The base class of rules that choose which terms to score, given those of the order below.

    A subclass sets `name` and implements `candidates`. Its dataclass fields are its options.

    Examples
    --------
    >>> from sian_plug import Heredity
    >>> class GrowStrongest(Heredity):
    ...     name = "grow-strongest"
    ...     def candidates(self, kept, features, order):
    ...         for term in kept[:1]:
    ...             yield from (tuple(sorted((*term, j))) for j in features if j not in term)
    >>> list(GrowStrongest().candidates([(2,), (0,)], [2, 0, 1], order=2))
    [(0, 2), (1, 2)]
    """

    kind = "heredity"

    @abstractmethod
    def candidates(
        self, kept: Sequence[Term], features: Sequence[int], order: int
    ) -> Iterable[Term]:
        """Yield the terms to score, the most promising first, since a cap may cut off the rest.

        Parameters
        ----------
        kept : sequence of Term
            The kept terms of `order − 1` features, strongest first.
        features : sequence of int
            The position of every feature, strongest first.
        order : int
            The number of features in each candidate.
        """


class Shapes(ABC):
    """A fitted backend: one shape function for each term.

    A subclass implements `contributions` and `state`.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import Shapes
    >>> class Products(Shapes):
    ...     def __init__(self, terms):
    ...         self.terms = terms
    ...     def contributions(self, X):
    ...         return np.stack([X[:, term].prod(axis=1) for term in self.terms], 1)[:, :, None]
    ...     def state(self):
    ...         return {"terms": self.terms}
    >>> Products([(0,), (0, 1)]).total_contribution(np.array([[2.0, 3.0]]))
    array([[8.]])
    """

    @abstractmethod
    def contributions(self, X: Array) -> Array:
        """Return each term's value at encoded rows `X`, as (rows, terms, outputs).

        A term's values must not depend on any feature outside the term.
        """

    def contribution(self, X: Array, index: int) -> Array:
        """Return term number `index` alone, as (rows, outputs). Override it if that is cheaper."""
        return self.contributions(X)[:, index]

    def total_contribution(self, X: Array) -> Array:
        """Return the sum of all terms, as (rows, outputs). Override it if that is cheaper."""
        return np.asarray(np.sum(self.contributions(X), axis=1, dtype=float))

    @abstractmethod
    def state(self) -> State:
        """Return everything that `Backend.restore` needs, as JSON values and NumPy arrays."""


class Backend(Plugin, ABC):
    """The base class of plugins that fit a shape function for each of some given terms.

    A subclass sets `name` and implements `fit` and `restore`. Its dataclass fields are its options.
    The core purifies the fitted terms, so they may overlap in any way.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import Backend, Shapes
    >>> def products(X, terms):
    ...     return np.stack([np.nan_to_num(X[:, term]).prod(axis=1) for term in terms], axis=1)
    >>> class Polynomial(Shapes):
    ...     def __init__(self, terms, slopes):
    ...         self.terms, self.slopes = terms, slopes
    ...     def contributions(self, X):
    ...         return products(X, self.terms)[:, :, None] * self.slopes
    ...     def state(self):
    ...         return vars(self)
    >>> class LeastSquares(Backend):
    ...     name = "least-squares"
    ...     def fit(self, problem, terms, job):
    ...         rows = problem.train
    ...         residual = rows.y[:, None] - rows.offset
    ...         return Polynomial(terms, np.linalg.lstsq(products(rows.X, terms), residual)[0])
    ...     @classmethod
    ...     def restore(cls, state):
    ...         return Polynomial(**state)
    """

    kind = "backend"

    @abstractmethod
    def fit(self, problem: Problem, terms: Sequence[Term], job: Job) -> Shapes:
        """Fit one shape function for each term.

        Parameters
        ----------
        problem : Problem
            It is standardized already, so the fit needs no intercept.
        terms : sequence of Term
            At least one term. The contributions must come in the same order.
        job : Job
            The seed, the device and the effort to spend.

        Returns
        -------
        Shapes
            Their contributions and the rows' offset add up to the link.
        """

    def refit(self, shapes: Shapes, problem: Problem, job: Job) -> Shapes:
        """Return `shapes`, updated to have learnt from the validation rows too.

        The core calls this after it has scored the result of `fit` on the validation rows. They are
        now part of `problem.train`. A backend that needs them to stop its fit doesn't override it.
        """
        return shapes

    def errors(self, shapes: Shapes, problem: Problem, job: Job) -> Shapes | None:
        """Return random draws of the error in `shapes`, or None if the backend can't give any.

        The core purifies the draws, and makes bands from their root mean square. `shapes` and
        `problem` are those of `refit`. The last axis of the returned contributions has the length
        outputs × draws, and the draws of each output are adjacent.
        """
        return None

    @classmethod
    @abstractmethod
    def restore(cls, state: State) -> Shapes:
        """Rebuild fitted shapes from their `state()`, in which tuples have become lists."""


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


@dataclass(frozen=True)
class Table:
    """A table with its target and, where they are known, its true terms.

    Parameters
    ----------
    frame : pandas.DataFrame
        The features and the target.
    target : str
        The name of the column to predict.
    task : {"regression", "classification"} or None, default=None
        None infers the task from the target.
    truth : tuple of tuple of str, default=()
        The true terms, each as a tuple of column names.
    test_rows : int, default=0
        How many of the last rows are the table's own test set. With 0, the core draws one.
    in_time : bool, default=False
        Whether the rows run from early to late, so that the latest must be held out.

    Examples
    --------
    >>> import pandas as pd
    >>> from sian_plug import Table
    >>> frame = pd.DataFrame({"a": [1, 2, 3], "b": [4, 5, 6], "y": [4, 10, 18]})
    >>> table = Table(frame, "y", "regression", truth=(("a", "b"),))
    """

    frame: pd.DataFrame
    target: str
    task: str | None = None
    truth: tuple[tuple[str, ...], ...] = ()
    test_rows: int = 0
    in_time: bool = False


class Dataset(Plugin, ABC):
    """The base class of tables that `--data` finds by name.

    A subclass sets `name` and implements `load`. Its dataclass fields are its options.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sian_plug import Dataset, Table
    >>> class Diabetes(Dataset):
    ...     name = "diabetes"
    ...     def load(self):
    ...         return Table(load_diabetes(as_frame=True).frame, "target")
    >>> Diabetes().load().frame.shape
    (442, 11)
    """

    kind = "dataset"

    @abstractmethod
    def load(self) -> Table:
        """Return the `Table`, which must be the same on every call."""


KINDS = ("detector", "heredity", "reference", "selector", "backend", "baseline", "dataset")
