"""What the generated tables share."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from sian_plug import Array, Dataset, Table, Term, bounded


@dataclass(frozen=True)
class Generated(Dataset):
    """Features x1, x2, … and a target y, which is a known signal plus normal noise.

    Parameters
    ----------
    rows : int, default=10_000
        The number of rows.
    noise : float, default=0.0
        The standard deviation of the noise.
    seed : int, default=0
        Seeds the table. The seed of a run doesn't change it.
    """

    rows: int = bounded(10_000, ge=10)
    noise: float = bounded(0.0, ge=0)
    seed: int = bounded(0, ge=0)

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> tuple[Array, Array, list[Term]]:
        """The features (rows, features), the signal (rows,), and the terms that it sums."""

    def load(self) -> Table:
        import pandas as pd

        rng = np.random.default_rng(self.seed)
        X, signal, terms = self.draw(rng)
        names = [f"x{j + 1}" for j in range(X.shape[1])]
        y = signal + rng.normal(0, self.noise, self.rows)
        truth = tuple(tuple(names[j] for j in term) for term in terms)
        return Table(pd.DataFrame(X, columns=names).assign(y=y), "y", "regression", truth)
