"""Tables with one difficulty each, whose terms are sized by the power of an oracle."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from sian_plug import Array, Dataset, SianError, Table, Term, bounded
from sian_plug_builtin.datasets.links import Link, encoded

if TYPE_CHECKING:
    import pandas as pd

    from sian_plug_builtin.datasets.effects import Columns, Effect

DESIGN_ROWS = 3000  # on which the function is drawn and measured
LEVEL, BINS = 0.05, 5  # of the oracle's test, and its bins of a number
SPREAD = 3  # the largest interaction's size over the smallest's
SPECIAL = 3  # one column in so many has the labels or the missing values
LABELS, MISSING_SHARE = 24, 0.3
CLASS_SHARES = {"classes": 0.5, "rare": 0.05}
TRIES = 1000


@dataclass(frozen=True)
class Challenge(Dataset):
    """Interactions of a chosen form on awkward columns, near the limit of what can be found.

    Half of the columns, up to ten, get main effects, whose variances sum to that of normal noise.

    An oracle sets the size of the interactions. It knows a term's features and all other terms, but
    not its shape. It makes a chi-square test on a grid of five bins a side, or of a category's
    labels, at the 5% level divided by the number of terms of that order. The weakest interaction is
    as large as this test needs to find it about half of the time, and the strongest is three times
    that. So with more `rows` the terms get fainter, and not easier. As in `overlay`, only the part
    that a term's subsets can't express counts as its size.

    The form `product` is one of random curves, as in `overlay`. The others are functions of the
    features' ranks u and v, which run from 0 to 1:

    - `corner` is 1 where both exceed 0.75, and `tail` is v − 0.5 where u exceeds 0.9.
    - `maximum` is max(u, v), `ratio` is u / (u + v), and `distance` is |u − v|.
    - `ring` is a wave around a point.
    - `gap` is v − 0.5 where u is missing. Every third column then has 30% missing values, mostly in
      place of its larger values.

    Parameters
    ----------
    form : str, default="product"
        The form of the interactions.
    order : int, default=2
        The number of features in each interaction, up to 4.
    terms : int, default=6
        The number of interactions.
    columns : {"normal", "skewed", "labels"}, default="normal"
        `skewed` is lognormal. With `labels`, every third column has 24 labels of uneven shares, and
        each interaction has one such column.
    features : int, default=12
        The number of columns.
    correlation : float, default=0.3
        The correlation of each column with the next, before it is skewed or cut into labels.
    source : str, default=""
        A file or a dataset's name, whose columns take the place of generated ones.
    target : {"normal", "heavy", "classes", "rare"}, default="normal"
        `normal` is normal noise, and `heavy` is Student's t with 3 degrees of freedom. `classes`
        gives two equal classes, and `rare` one of 5%.
    rows : int, default=3000
        The number of rows.
    strength : float, default=1.0
        Multiplies the size of every interaction.
    design : int, default=0
        Seeds the terms and their shapes.
    seed : int, default=0
        Seeds the rows and the noise. So all repeats have the same true terms.

    Examples
    --------
    >>> table = Challenge(form="maximum", terms=2, features=4, rows=500).load()
    >>> table.frame.shape, [len(term) for term in table.truth]
    ((500, 5), [1, 1, 2, 2])
    """

    name = "challenge"
    imports = ("scipy.stats",)
    form: Literal["product", "corner", "tail", "maximum", "ratio", "distance", "ring", "gap"] = (
        "product"
    )
    order: int = bounded(2, ge=2, le=4)
    terms: int = bounded(6, ge=0)
    columns: Literal["normal", "skewed", "labels"] = "normal"
    features: int = bounded(12, ge=2, le=2000)
    correlation: float = bounded(0.3, ge=0, le=0.99)
    source: str = ""
    target: Literal["normal", "heavy", "classes", "rare"] = "normal"
    rows: int = bounded(3000, ge=50)
    strength: float = bounded(1.0, gt=0)
    design: int = bounded(0, ge=0)
    seed: int = bounded(0, ge=0)

    def load(self) -> Table:
        from sian_plug import read_features

        real = read_features(self.source) if self.source else None
        if real is not None and self.rows > len(real):
            raise SianError(f"challenge.rows is {self.rows:,}, but its source has {len(real):,}.")
        design, rng = (np.random.default_rng([each, self.design]) for each in (0, 1 + self.seed))
        link = self._link(self._frame(real, DESIGN_ROWS, design), design)
        frame = self._frame(real, self.rows, rng)
        return link.table(frame, self._target(link(frame), rng), self.target in CLASS_SHARES)

    def _frame(
        self, real: pd.DataFrame | None, rows: int, rng: np.random.Generator
    ) -> pd.DataFrame:
        import pandas as pd
        from scipy.special import ndtr

        if real is None:
            Z, own = rng.normal(size=(rows, self.features)), np.sqrt(1 - self.correlation**2)
            for j in range(1, self.features):
                Z[:, j] = self.correlation * Z[:, j - 1] + own * Z[:, j]
            X = np.exp(1.5 * Z) if self.columns == "skewed" else Z
            frame = pd.DataFrame(X.round(4), columns=[f"x{j + 1}" for j in range(self.features)])
        else:
            frame = real.iloc[rng.permutation(len(real))[:rows]].reset_index(drop=True)
        for name in frame.columns[::SPECIAL]:
            if self.columns == "labels" and real is None:
                codes = (LABELS * ndtr(frame[name]) ** 1.5).astype(int).clip(upper=LABELS - 1)
                frame[name] = pd.Categorical.from_codes(codes, [f"c{k}" for k in range(LABELS)])
            if self.form == "gap":  # the larger a value, the likelier it is to be missing
                chance = 2 * MISSING_SHARE * frame[name].rank(pct=True)
                frame[name] = frame[name].mask(rng.random(len(frame)) < chance)
        return frame

    def _link(self, frame: pd.DataFrame, rng: np.random.Generator) -> Link:
        from scipy.optimize import brentq
        from scipy.special import expit

        from sian_plug_builtin.datasets.effects import Columns

        labels, X = encoded(frame)
        columns = Columns(X, (frame.dtypes == "category").to_numpy())
        mains = columns.effects(1, min(X.shape[1] // 2, 10), rng)
        effects = {term: each.times(len(mains) ** -0.5) for term, each in mains.items()}
        interactions = self._interactions(columns, rng)
        share = CLASS_SHARES.get(self.target)
        noise = (share * (1 - share)) ** -0.5 if share else 1  # on the scale of the link
        sizes = self.strength * noise * np.geomspace(1, SPREAD, len(interactions))
        for (term, each), size in zip(interactions.items(), sizes, strict=True):
            cells = [len(labels[frame.columns[j]]) or BINS for j in term]
            size *= _least_size(cells, math.comb(X.shape[1], len(term)), self.rows) / each.spread
            # Rounded, so that the last digits of a machine's linear algebra change no table.
            effects[term] = replace(each, spread=1.0).times(float(f"{size:.2g}"))
        link = Link(labels, effects)
        if not share:
            return link
        values = link(frame)
        intercept = brentq(lambda shift: expit(values + shift).mean() - share, -50, 50)
        return replace(link, intercept=round(intercept, 2))

    def _interactions(self, columns: Columns, rng: np.random.Generator) -> dict[Term, Effect]:
        """The effects, each with an own part of unit variance."""
        count, found = columns.X.shape[1], dict[Term, "Effect"]()
        is_special = self.form == "gap" or (self.columns == "labels" and not self.source)
        for _ in range(TRIES if self.order <= count else 0):
            if len(found) == self.terms:
                break
            drawn = rng.choice(count, self.order, replace=False).tolist()
            term = tuple(sorted(drawn))
            if term in found or (is_special and [j % SPECIAL for j in drawn].count(0) != 1):
                continue
            if self.form == "product":
                effect = columns.effect(term, rng)
            else:
                first = sorted(drawn, key=lambda j: is_special and j % SPECIAL > 0)
                effect = columns.effect_of_ranks(tuple(first), self.form, rng)
            if effect and effect.spread > 1e-6:
                found[term] = effect
        if len(found) < self.terms:
            raise SianError(
                f"Can't plant {self.terms} terms of order {self.order} and the form {self.form} on "
                f"these {count} columns. Lower challenge.terms."
            )
        return found

    def _target(self, link: Array, rng: np.random.Generator) -> Array:
        if self.target in CLASS_SHARES:
            return (link + rng.logistic(size=len(link)) > 0).astype(int)
        if self.target == "heavy":
            return (link + rng.standard_t(3, len(link)) / np.sqrt(3)).round(4)
        return (link + rng.normal(size=len(link))).round(4)


def _least_size(cells: list[int], candidates: int, rows: int) -> float:
    """The size, over the noise's, at which a chi-square's mean reaches its critical value."""
    from scipy.stats import chi2

    freedom = math.prod(count - 1 for count in cells)
    return math.sqrt((chi2.isf(LEVEL / candidates, freedom) - freedom) / rows)
