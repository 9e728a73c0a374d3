"""Known terms, planted on the columns of a real table."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from sian_plug import Array, Dataset, SianError, Table, Term, bounded
from sian_plug_builtin.datasets.links import Link, encoded

if TYPE_CHECKING:
    import pandas as pd

    from sian_plug_builtin.datasets.effects import Effect

TYPICAL_COUNT, LARGEST_COUNT = 4, 1e15
# The variance of the noise on the link's scale: normal, logistic, and that of a count's logarithm.
NOISE = {"regression": 1, "classification": math.pi**2 / 3, "counts": 1 / TYPICAL_COUNT}
SIZE_RATIO = 3  # of the largest standard deviation that a term may draw to the smallest


@dataclass(frozen=True)
class Overlay(Dataset):
    """Random main effects, pairs and triples, planted on the columns of any file or dataset.

    A method can do well on independent uniform features and still show many false interactions on a
    real table, where a pair stands in for a correlated one. This dataset keeps a real table's
    columns and draws a new target `y`, or `y_` if that name is taken. Use it to see how far a
    method can be trusted on columns like your own:

    ```sh
    sian-plug compare --data overlay --set overlay.source=my.csv --set overlay.drop=price
    ```

    A file is read as usual: identifiers and constant columns are left out, and a date becomes its
    calendar features. `compare` reuses no stored stage once the source has changed.

    A term is a product of one standardized curve for each of its features. A number's curve is a
    wave, a step or a kink in its ranks, with equal chances. Each label gets a random value, and so
    do a column's missing values.

    Such a product need not be an interaction: on two nearly identical columns it is a function of
    either. So it is regressed on flexible functions of its subsets, and what is left is its *own
    part*. The term is drawn again if that part has under 30% of its variance, or lies on very few
    rows (a kurtosis over 20). The own parts' standard deviations are then set at random, and differ
    by a factor of up to 3. It is an error to ask for more terms than the columns can carry.

    In Python, `Overlay(...).planted()` returns the features and each term's values at their rows.

    Parameters
    ----------
    source : str or Dataset, default=""
        A file, or a dataset or its name, whose own options then apply. The default is the 442
        diabetes patients of Efron, Hastie, Johnstone and Tibshirani, from scikit-learn.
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
        `regression` adds standard normal noise. `classification` draws two classes from the
        log-odds. `counts` draws Poisson counts of about 4, which are fitted with `poisson`.
    signal : float, default=0.7
        The share of the variance that the terms explain, on the scale of the link. There the noise
        has a variance of 1, of π²/3 for classes, and of about 1/4 for counts.
    interaction_share : float, default=0.33
        The share of the terms' own variances that belongs to the pairs and triples. By default, an
        additive model gets most of the way.
    seed : int, default=0
        Seeds the rows, the terms and the noise. `--seed` doesn't change them.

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
        y = self._target(sum(link.terms(frame).values(), np.zeros(len(frame))))
        table = link.table(frame, y, has_classes=self.objective == "classification")
        return replace(table, objective="poisson") if self.objective == "counts" else table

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


def _sized(
    effects: dict[Term, Effect], variance: float, rng: np.random.Generator
) -> dict[Term, Effect]:
    """Effects of unit size, given random sizes whose squares sum to `variance`."""
    sizes = SIZE_RATIO ** rng.uniform(size=len(effects))
    return {
        term: effect.times(size, math.sqrt(variance / (sizes @ sizes)))
        for (term, effect), size in zip(effects.items(), sizes, strict=True)
    }
