"""Quick plugins that keep a log of their work in the current folder, and some that misbehave."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import threadpoolctl

from sian_plug import (
    Backend,
    Baseline,
    BlackBox,
    Dataset,
    Detector,
    Reference,
    Refusal,
    Shapes,
    hookimpl,
    notes,
)


def log(*words):
    with Path("log").open("a") as file:
        file.write(" ".join(map(str, words)) + "\n")


def log_rows(who, *tables):
    log(who, *(f"{value:.12f}" for X in tables for value in X[:, 0]))


@dataclass
class Polynomial(Shapes, BlackBox):
    terms: list
    coefficients: np.ndarray = None

    def products(self, X):
        return np.stack([X[:, term].prod(axis=1) for term in self.terms], axis=1)

    def fitted(self, rows):
        return Polynomial(self.terms, np.linalg.lstsq(self.products(rows.X), rows.y)[0])

    def contributions(self, X):
        return (self.products(X) * self.coefficients)[:, :, None]

    def predict(self, X):
        return self.contributions(X).sum(axis=1)

    def state(self):
        return vars(self)


def quadratic(who, problem):
    log_rows(who, problem.train.X, problem.validation.X)
    features = range(len(problem.features))
    terms = [term for order in (0, 1, 2) for term in combinations(features, order)]
    return Polynomial(terms).fitted(problem.train)


class Quadratic(Reference):
    name = "quadratic"

    def fit(self, problem, job):
        return quadratic("reference", problem)


class Rival(Baseline):
    name = "rival"

    def fit(self, problem, job):
        return quadratic("baseline", problem)


@dataclass(frozen=True)
class Products(Backend):
    name = "products"
    unused: int = 0

    def fit(self, problem, terms, job):
        if job.effort == 1:
            log_rows(self.name, problem.train.X, problem.validation.X)
        return Polynomial(list(terms)).fitted(problem.train)

    @classmethod
    def restore(cls, state):
        return Polynomial(**state)


class Twin(Products):
    name = "twin"


class Gated(Products):
    """Waits for the file `open`."""

    name = "gated"

    def fit(self, problem, terms, job):
        if not Path("open").exists():
            log("waiting", os.getpid())
        while not Path("open").exists():
            time.sleep(0.05)
        return super().fit(problem, terms, job)


class Sizes(Detector):
    name = "sizes"

    def prepare(self, evidence):
        log_rows("search", evidence.X)
        log("threads", max(pool["num_threads"] for pool in threadpoolctl.threadpool_info()))
        print("chatter")
        os.write(1, b"chatter from C\n")
        notes.warning("a note from a stage")
        fit = evidence.reference
        sizes = dict(zip(fit.terms, np.abs(fit.coefficients), strict=True))
        return lambda terms: [sizes.get(term, 0) for term in terms]


class Raises(Detector):
    name = "raises"

    def prepare(self, evidence):
        if not Path("mended").exists():
            np.linalg.inv(np.zeros((2, 2)))
        return lambda terms: np.ones(len(terms))


class Hangs(Detector):
    name = "hangs"

    def prepare(self, evidence):
        helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        log("waiting", os.getpid())
        log("waiting", helper.pid)
        time.sleep(600)


class Exits(Detector):
    name = "exits"

    def prepare(self, evidence):
        os._exit(7)


class Killed(Detector):
    name = "killed"

    def prepare(self, evidence):
        os.kill(os.getpid(), signal.SIGKILL)


class Writes(Detector):
    name = "writes"

    def prepare(self, evidence):
        evidence.X[:] = 0


class Moody(Detector):
    name = "moody"

    def needs(self):
        raise KeyError("mood")

    def prepare(self, evidence): ...


class Singles(Detector):
    name = "singles"
    rests_on = "rows"

    def prepare(self, evidence):
        def strengths(terms):
            if len(terms[0]) > 1:
                raise Refusal("It scores single features only.")
            return np.ones(len(terms))

        return strengths


class Huge(Baseline):
    name = "huge"

    def fit(self, problem, job):
        return Polynomial([(0,)], np.array([1e200]))


class Imports(Sizes):
    name = "imports"
    imports = ("fatal",)


class Lost(Dataset):
    name = "lost"

    def load(self):
        os._exit(3)


@hookimpl
def sian_plug_register(registry):
    detectors = Sizes, Raises, Hangs, Exits, Killed, Writes, Moody, Singles, Imports
    for plugin in (Quadratic, Rival, Products, Twin, Gated, Huge, Lost, *detectors):
        registry.add(plugin)
