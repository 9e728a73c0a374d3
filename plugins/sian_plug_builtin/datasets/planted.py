"""The table that is used when none is given."""

from dataclasses import dataclass

import numpy as np

from sian_plug import Dataset, Table, bounded

TRUTH = (("x1",), ("x2",), ("x9",), ("x1", "x2"), ("x3", "x4"), ("x5", "x6", "x7"))


@dataclass(frozen=True)
class Planted(Dataset):
    """Generated rows with two known pairs and a pure triple among ten features."""

    name = "planted"
    rows: int = bounded(8000, ge=10)
    noise: float = bounded(0.25, ge=0)  # its standard deviation
    seed: int = bounded(0, ge=0)

    def load(self) -> Table:
        import pandas as pd

        rng = np.random.default_rng(self.seed)
        names = [f"x{number}" for number in range(1, 11)]
        frame = pd.DataFrame(rng.uniform(-1, 1, (self.rows, len(names))), columns=names)
        x1, x2, x3, x4, x5, x6, x7, _, x9, _ = frame.to_numpy().T
        mains = x1 + np.sin(np.pi * x2) / 2 + x9**2
        interactions = 1.5 * x1 * x2 + x3 * np.cos(np.pi * x4) + 2.5 * x5 * x6 * x7
        frame["y"] = mains + interactions + rng.normal(0, self.noise, self.rows)
        return Table(frame, "y", "regression", TRUTH)
