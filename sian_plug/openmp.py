"""Keeps fits that share cores from stalling each other."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

SPIN_COUNT = "GOMP_SPINCOUNT"


@contextmanager
def short_spins() -> Iterator[None]:
    """Have any OpenMP runtime that loads meanwhile put its idle threads to sleep soon.

    GNU OpenMP's idle threads spin 300,000 times before they sleep. A fit is many short parallel
    steps, so two fits on the same cores would spend nearly all their time spinning. A runtime reads
    the variable once, as scikit-learn, XGBoost or torch loads it, so it need not stay set.
    """
    if SPIN_COUNT in os.environ or "OMP_WAIT_POLICY" in os.environ:  # the user's choice stands
        yield
        return
    os.environ[SPIN_COUNT] = "1000"
    try:
        yield
    finally:
        os.environ.pop(SPIN_COUNT, None)
