"""A backend whose covariance is known exactly, and models with bands that are fitted with it."""

from dataclasses import dataclass

import numpy as np

from helpers import Known
from sian_plug import Backend, Selection, Selector, Shapes, SIANRegressor


def basis(X, term, levels):
    """All products of 1, x and a gap's indicator, or of a category's indicators.

    It spans the term's subsets too, so the terms overlap, and only purification tells them apart.
    """
    products = np.ones((len(X), 1))
    for j in term:
        x = X[:, j]
        own = x == np.arange(levels[j])[:, None] if levels[j] else [x * 0 + 1, x]
        own = np.nan_to_num(np.column_stack([*own, np.isnan(x)]))
        products = np.einsum("ri,rj->rij", products, own).reshape(len(X), -1)
    return products


class Linear(Shapes):
    def __init__(self, terms, levels, coefficients):
        self.terms, self.levels, self.coefficients = terms, levels, coefficients

    def contributions(self, X):
        return np.stack([self.contribution(X, index) for index in range(len(self.terms))], axis=1)

    def contribution(self, X, index):
        return basis(X, self.terms[index], self.levels) @ self.coefficients[index]

    def state(self):
        return vars(self)


def solved(problem, terms):
    """The least-squares fit, and draws whose mean outer product is exactly its covariance."""
    rows, levels = problem.train, [feature.levels for feature in problem.features]
    bases = [basis(rows.X, term, levels) for term in terms]
    u, s, vt = np.linalg.svd(np.hstack(bases), full_matrices=False)
    rank = (s > 1e-9 * s[0]).sum()
    u, root = u[:, :rank], vt[:rank].T / s[:rank]
    y = rows.y[:, None] - rows.offset
    sigma = np.linalg.norm(y - u @ (u.T @ y)) / np.sqrt(len(rows) - rank)
    ends = np.cumsum([each.shape[1] for each in bases])[:-1]
    return [
        Linear(terms, levels, np.split(coefficients, ends))
        for coefficients in (root @ (u.T @ y), sigma * np.sqrt(rank) * root)
    ]


@dataclass(frozen=True)
class LeastSquares(Backend):
    """Ordinary least squares."""

    name = "least-squares"

    def fit(self, problem, terms, job):
        return solved(problem, terms)[0]

    def refit(self, shapes, problem, job):
        return self.fit(problem, shapes.terms, job)

    def errors(self, shapes, problem, job):
        return solved(problem, shapes.terms)[1]

    @classmethod
    def restore(cls, state):
        return Linear(**state)


@dataclass(frozen=True)
class Given(Selector):
    """The given terms."""

    name = "given"
    terms: object = ()

    def select(self, problem, candidates, backend, job):
        return Selection(self.terms)


def least_squares(X, y, terms, backend=None):
    """A model of exactly these terms, fitted on all the rows."""
    return SIANRegressor(
        reference=Known(lambda X: np.nan_to_num(X).prod(axis=1)),
        heredity="none",
        selector=Given(terms),
        backend=backend or LeastSquares(),
        K=max(map(len, terms)),
    ).fit(X, y)
