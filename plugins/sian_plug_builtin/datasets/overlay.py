"""Known terms, planted on the columns of a real table."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from sian_plug import Array, Dataset, SianError, Table, Term, bounded

if TYPE_CHECKING:
    import pandas as pd

    from sian_plug_builtin.datasets.effects import Effect

TYPICAL_COUNT, LARGEST_COUNT = 4, 1e15
# The variance of the noise on the link's scale: normal, logistic, and that of a count's logarithm.
NOISE = {"regression": 1, "classification": math.pi**2 / 3, "counts": 1 / TYPICAL_COUNT}
SIZE_RATIO = 3  # of the largest standard deviation that a term may draw to the smallest


@dataclass(frozen=True)
class Link:
    """The planted terms and their sum, at the rows of any DataFrame with the table's columns."""

    labels: dict[str, tuple[Any, ...]]  # of each feature, in order; a number has none
    effects: Mapping[Term, Callable[[Array], Array]]
    intercept: float = 0.0

    def __call__(self, frame: pd.DataFrame) -> Array:
        return sum(self.terms(frame).values(), np.full(len(frame), self.intercept))

    def terms(self, frame: pd.DataFrame) -> dict[tuple[str, ...], Array]:
        """What each term adds. Only the columns that are in a term need to be there."""
        names = list(self.labels)
        X = np.zeros((len(frame), len(names)), order="F")
        for j in {j for term in self.effects for j in term}:
            X[:, j] = _numbers(frame[names[j]], self.labels[names[j]])
        return {tuple(names[j] for j in term): each(X) for term, each in self.effects.items()}


@dataclass(frozen=True)
class Overlay(Dataset):
    """Random main effects, pairs and triples, planted on the columns of any file or dataset.

    A term is a product of one curve for each of its features: a wave, a step or a kink in a
    number's ranks, or a random value for each label. An interaction is scaled by the part that its
    subsets can't express on these rows, and drawn again if that part is slight.

    Parameters
    ----------
    source : str or Dataset, default=""
        A file, or a dataset or its name. Without one, the columns are those of scikit-learn's 442
        diabetes patients (Efron, Hastie, Johnstone and Tibshirani).
    drop : tuple of str, default=()
        Columns to leave out, such as a file's own target. A dataset's target is always left out.
    rows : int or None, default=None
        How many rows to sample, without replacement. None takes all.
    mains : int or None, default=None
        The number of main effects. None gives one to half of the columns.
    pairs : int, default=3
        The number of pairs.
    triples : int, default=1
        The number of triples.
    objective : {"regression", "classification", "counts"}, default="regression"
        Whether y has normal noise, is one of two classes, or is a Poisson count.
    signal : float, default=0.7
        The share of the variance that the terms explain, on the scale of the link.
    interaction_share : float, default=0.33
        The share of the terms' own variances that belongs to the pairs and triples.
    seed : int, default=0
        Seeds the table. The seed of a run doesn't change it.

    Examples
    --------
    >>> table = Overlay(source="planted", rows=500, mains=2, pairs=1, triples=1).load()
    >>> table.frame.shape, [len(term) for term in table.truth]
    ((500, 11), [1, 1, 2, 3])
    """

    name = "overlay"
    source: str | Dataset = ""
    drop: tuple[str, ...] = ()
    rows: int | None = bounded(None, ge=10)
    mains: int | None = bounded(None, ge=0)
    pairs: int = bounded(3, ge=0)
    triples: int = bounded(1, ge=0)
    objective: Literal["regression", "classification", "counts"] = "regression"
    signal: float = bounded(0.7, ge=0, lt=1)
    interaction_share: float = bounded(0.33, gt=0, lt=1)
    seed: int = bounded(0, ge=0)

    def with_plugins(self, make: Callable[[str, Any], Any]) -> Self:
        from sian_plug import installed

        source = self.source
        if isinstance(source, str):
            if source not in installed().names("dataset") or Path(source).is_file():
                return self
            if source == self.name:
                raise SianError("overlay.source must be a file or another dataset.")
        return replace(self, source=make("dataset", source))

    def made_of(self) -> Sequence[Dataset]:
        return [self.source] if isinstance(self.source, Dataset) else []

    def load(self) -> Table:
        frame, link = self._plant()
        terms = link.terms(frame)
        y = self._target(sum(terms.values(), np.zeros(len(frame))))
        target = "y"
        while target in frame:
            target += "_"
        task = "classification" if self.objective == "classification" else "regression"
        loss = "poisson" if self.objective == "counts" else None
        frame = frame.assign(**{target: y})
        return Table(frame, target, task, tuple(terms), signal=link, objective=loss)

    def planted(self) -> tuple[pd.DataFrame, dict[tuple[str, ...], Array]]:
        """Return the features, and what each true term adds to the link at each of their rows."""
        frame, link = self._plant()
        return frame, link.terms(frame)

    def _plant(self) -> tuple[pd.DataFrame, Link]:
        from sian_plug_builtin.datasets.effects import Columns

        rng = np.random.default_rng(self.seed)
        frame = self._sample(rng)
        labels, X = encoded(frame)
        columns = Columns(X, (frame.dtypes == "category").to_numpy())
        count = math.ceil(frame.shape[1] / 2) if self.mains is None else self.mains
        mains = columns.effects(1, count, rng)
        interactions = columns.effects(2, self.pairs, rng) | columns.effects(3, self.triples, rng)
        effects = _sized(mains, 1 - self.interaction_share, rng)
        effects |= _sized(interactions, self.interaction_share, rng)
        intercept = math.log(TYPICAL_COUNT) if self.objective == "counts" else 0.0
        if not effects or not self.signal:
            return frame, Link(labels, {}, intercept)
        variance = NOISE[self.objective] * self.signal / (1 - self.signal)
        scale = np.sqrt(variance / np.var(sum(each(X) for each in effects.values())))
        return frame, Link(labels, {t: each.times(scale) for t, each in effects.items()}, intercept)

    def _sample(self, rng: np.random.Generator) -> pd.DataFrame:
        """Rows of the source in random order, with the columns that vary among them."""
        from sian_plug import read_features

        frame = read_features(self.source or _Diabetes(), self.drop)
        if self.rows and self.rows > len(frame):
            raise SianError(f"overlay.rows is {self.rows:,}, but its source has {len(frame):,}.")
        frame = frame.iloc[rng.permutation(len(frame))[: self.rows]].reset_index(drop=True)
        frame = frame.loc[:, frame.nunique() > 1]
        if frame.empty:
            raise SianError("The source of overlay has no column left to plant on.")
        return frame

    def _target(self, link: Array) -> Array:
        rng = np.random.default_rng(self.seed).spawn(1)[0]
        if self.objective == "regression":
            return link + rng.normal(size=len(link))
        if self.objective == "classification":
            return (link + rng.logistic(size=len(link)) > 0).astype(int)
        if link.max() > math.log(LARGEST_COUNT):
            raise SianError("These counts would be too large to draw. Lower overlay.signal.")
        return rng.poisson(TYPICAL_COUNT * np.exp(link))


class _Diabetes(Dataset):
    """Real, correlated columns that are at hand without a network."""

    name = "diabetes"

    def load(self) -> Table:
        from sklearn.datasets import load_diabetes

        return Table(load_diabetes(as_frame=True, scaled=False).frame, "target")


def encoded(frame: pd.DataFrame) -> tuple[dict[str, tuple[Any, ...]], Array]:
    """Each column's labels, if it has any, and the rows as numbers."""
    labels = {n: tuple(c.cat.categories) if c.dtype == "category" else () for n, c in frame.items()}
    return labels, np.column_stack([_numbers(frame[name], labels[name]) for name in frame])


def _numbers(column: pd.Series, labels: tuple[Any, ...]) -> Array:
    """A column's numbers, or the codes of its labels. A gap or an unknown label is NaN."""
    if labels:
        column = column.astype(object).map({label: code for code, label in enumerate(labels)})
    return column.to_numpy(float, na_value=np.nan)


def _sized(
    effects: dict[Term, Effect], variance: float, rng: np.random.Generator
) -> dict[Term, Effect]:
    """Effects of unit size, given random sizes whose squares sum to `variance`."""
    sizes = SIZE_RATIO ** rng.uniform(size=len(effects))
    return {
        term: effect.times(size, math.sqrt(variance / (sizes @ sizes)))
        for (term, effect), size in zip(effects.items(), sizes, strict=True)
    }
