"""What differs between a model and its refit, judged on the new rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np
from scipy import sparse, special, stats

from sian_plug.contract.rows import Array, Rows
from sian_plug.contract.terms import Term
from sian_plug.model.additive import Model
from sian_plug.model.components import histogram_of
from sian_plug.model.contrasts import summed_link
from sian_plug.model.values import translated

LEVEL = 0.05  # the false discovery rate among the terms that are said to have changed
SAMPLE = 100  # rows that stand for a range of a feature
# By a term's order: where its numbers are cut, as quantiles, and how many of its labels count.
CUTS = {1: (0.05, 0.25, 0.5, 0.75, 0.95), 2: (0.25, 0.75), 3: (0.5,), 4: (0.5,)}
LABELS = {1: 1000, 2: 20, 3: 6, 4: 3}
PERCENTILES = 5, 50, 95


@dataclass(frozen=True)
class TermChange:
    term: Term  # in the new model
    old_term: Term
    size: float  # the standard deviation of the difference between its two fits
    p_value: float | None  # adjusted; None if the models can't say how sure they are

    @property
    def is_clear(self) -> bool:
        return self.p_value is not None and self.p_value <= LEVEL


@dataclass(frozen=True)
class Difference:
    old: Model
    new: Model
    terms: list[TermChange]  # the clearest first
    moves: dict[str, float]  # of the predictions, by the names of their mean and percentiles

    @classmethod
    def of(cls, old: Model, new: Model, old_X: Array, rows: Rows) -> Difference:
        """`old_X` holds the new model's `rows` as the old one encodes them."""
        positions = {feature.name: j for j, feature in enumerate(old.schema.features)}
        terms = {
            each.term: tuple(positions[name] for name in new.schema.names(each.term))
            for each in new.components
        }
        tests = _Tests(old, new, old_X, rows.X, terms)
        raw = {term: p for term in terms if (p := tests.p_value(term)) is not None}
        adjusted = dict(
            zip(raw, np.ravel(stats.false_discovery_control([*raw.values()])), strict=True)
        )

        def change(term: Term) -> TermChange:
            change = new.component(term, rows.X) - old.component(terms[term], old_X)
            p_value = float(adjusted[term]) if term in adjusted else None
            return TermChange(
                term, terms[term], float(rows.variance(change).mean() ** 0.5), p_value
            )

        changes = sorted(map(change, terms), key=lambda each: (not each.is_clear, -each.size))
        return cls(old, new, changes, _moves(old, new, old_X, rows))

    @property
    def additions(self) -> list[tuple[Term, float]]:
        """The interactions that the new rows would add, with their adjusted p-values."""
        shown = self.new.purification.terms
        return [
            (each.term, each.p_value) for each in self.new.history.tests if each.term not in shown
        ]


def _moves(old: Model, new: Model, old_X: Array, rows: Rows) -> dict[str, float]:
    """New over old under a log link, and otherwise new less old. Rows count by any exposure."""
    weight = rows.weight * (np.exp(rows.offset[:, 0]) if new.exposures else 1)
    shares = weight
    if new.target.classes:
        shifts = new.probabilities(rows.X) - old.probabilities(old_X)
        moves = shifts[:, 1] if len(new.target.classes) == 2 else np.abs(shifts).max(axis=1)
    else:
        moves = new.objective.mean(new.link(rows.X) - old.link(old_X))[:, 0]
    if old.baseline and new.baseline:
        moves = moves * new.baseline.over(old.baseline)
    elif new.objective.link == "log":  # so that the mean is the ratio of the totals
        shares = weight * old.amounts(old_X)
    ends = np.percentile(moves, PERCENTILES, weights=weight, method="inverted_cdf")
    named = {f"{share}%": float(end) for share, end in zip(PERCENTILES, ends, strict=True)}
    return {"mean": float(np.average(moves, weights=shares)), **named}


class _Tests:
    """Both models predict the same made-up rows, so that a shift of the population is no change.

    A main effect is set against its mean in each range of its feature, and an interaction by the
    mixed differences of those. The two fits are taken as independent.
    """

    def __init__(
        self, old: Model, new: Model, old_X: Array, X: Array, terms: dict[Term, Term]
    ) -> None:
        self._old, self._new, self._old_X, self._X, self._terms = old, new, old_X, X, terms
        self._order = np.lexsort(X.T)  # so that the order of the rows doesn't matter

    def p_value(self, term: Term) -> float | None:
        """Bonferroni's, over the term's ranges."""
        if not (self._old.covariance and self._new.covariance) or len(term) not in CUTS:
            return None
        rng = np.random.default_rng(0)
        ranges = [[rng.choice(each, SAMPLE) for each in self._ranges(j, len(term))] for j in term]
        if min(map(len, ranges)) < 3:
            return None
        # The last of a feature's ranges is all of it.
        sides = (np.hstack([np.eye(len(own) - 1), -np.ones((len(own) - 1, 1))]) for own in ranges)
        weights = sparse.csr_array(reduce(sparse.kron, [*sides, np.full((1, SAMPLE), 1 / SAMPLE)]))
        donors, others = np.hstack([*product(*ranges)]), rng.choice(self._order, SAMPLE)

        def summed(model: Model, X: Array, own: Term) -> tuple[Array, Array, float]:
            made = X[np.resize(others, donors.shape[1])]
            made[:, own] = X[donors.T, own]
            return summed_link(model, own[0], made, weights)

        before, old_error, old_freedom = summed(self._old, self._old_X, self._terms[term])
        after, error, freedom = summed(self._new, self._X, term)
        z = np.abs(after - before) / (np.hypot(old_error, error) + 1e-300)
        p_value = 2 * z.size * special.stdtr(min(old_freedom, freedom), -z.max())
        return None if np.isnan(p_value) else min(float(p_value), 1.0)

    def _ranges(self, j: int, order: int) -> list[Array]:
        """The rows in each range of a feature, and then in all, where both models saw some."""
        (k,), X = self._terms[(j,)], self._X[self._order]
        (column,), x = self._old.schema.columns_for([k]), X[:, j]
        if column.kind == "category":
            known = translated(X, self._new.schema, self._old.schema)[:, k]
            codes = np.where(~np.isnan(known) & (x < LABELS[order]), x, np.nan)  # by frequency
        else:
            knots = histogram_of(self._old.histograms, (k,)).grid.axes[0].knots
            x = np.where((knots[0] <= x) & (x <= knots[-1]), x, np.nan)
            if np.isnan(x).all():
                return []
            cuts = np.nanquantile(x, CUTS[order], method="inverted_cdf")
            codes = np.searchsorted(cuts, x) + 0 * x
            if len(np.unique(codes[~np.isnan(x)])) < 2:  # most rows have the highest value
                codes = (x == np.nanmax(x)) + 0 * x
        if not column.fills:  # the old model has seen missing values too
            codes = np.where(np.isnan(X[:, j]), -1, codes)
        is_known = ~np.isnan(codes)
        ranges = [self._order[codes == each] for each in np.unique(codes[is_known])]
        return ranges and [*ranges, self._order[is_known]]
