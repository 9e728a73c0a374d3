"""Measure bands, plain effects and small experiments, beside a GLM or an ANOVA."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import expit, logit

import simulated
from harness import (
    LEAST_COVERAGE,
    QUICK_ROWS,
    Results,
    Setting,
    Target,
    in_parallel,
    main,
    over_draws,
    span,
)
from real import shown
from sian_plug import SIANClassifier, SIANRegressor, compare

SIZES = range(5)  # of an effect, in standard errors
WIDEST = 1.2  # times a GLM's interval
FAMILIES = {"logistic": sm.families.Binomial(), "poisson": sm.families.Poisson()}


@dataclass(frozen=True)
class Study:
    """The link is the effect times the column `x`, plus what the `others` add."""

    x: np.ndarray
    others: pd.DataFrame
    rest: np.ndarray
    objective: str
    labels: np.ndarray | None = None  # the feature, if it isn't `x` itself


def _uniform(rng: np.random.Generator, rows: int, count: int = 1) -> pd.DataFrame:
    return pd.DataFrame(rng.uniform(-1, 1, (rows, count))).add_prefix("a")


def two_labels(rng: np.random.Generator) -> Study:
    """A trial of 400 patients, with one covariate."""
    others, x = _uniform(rng, 400), np.arange(400) % 2
    return Study(x, others, others.a0, "logistic", np.array(["control", "new"])[x])


def confounded(rng: np.random.Generator) -> Study:
    """Two labels that follow one of ten faint covariates."""
    others = _uniform(rng, 300, 10)
    x = 1 * (others.a0.to_numpy() + rng.normal(0, 0.4, 300) > 0)
    return Study(x, others, 0.4 * others.a0, "squared_error", np.array(["no", "yes"])[x])


def faint_slope(rng: np.random.Generator) -> Study:
    others = _uniform(rng, 400, 2)
    return Study(rng.uniform(-1, 1, 400), others, others.a0, "squared_error")


def rare_label(rng: np.random.Generator) -> Study:
    """Counts, where one of five labels has 25 rows of 1,000."""
    others, labels = _uniform(rng, 1000), np.repeat(list("pqrst"), [300, 250, 225, 200, 25])
    return Study(1 * (labels == "t"), others, 0.5 * others.a0 - 0.7, "poisson", labels)


def interval(make: Callable[[np.random.Generator], Study], size: int, seed: int) -> list[float]:
    """The coverage and the mean width of our band, and then of the GLM's, where x is not 0."""
    study = make(rng := np.random.default_rng([size, seed]))
    family = FAMILIES.get(study.objective, sm.families.Gaussian())
    feature = study.x if study.labels is None else study.labels
    own = pd.get_dummies(pd.DataFrame({"x": feature}), drop_first=True, dtype=float)
    own = (own - own.mean()).to_numpy()
    design = np.column_stack([own, study.others, np.ones(len(own))])
    weights = family.weights(family.fitted(np.asarray(study.rest)))
    error = np.sqrt(np.linalg.inv((design.T * weights) @ design).diagonal()[own.shape[1] - 1])
    truth = size * error * (study.x - study.x.mean())

    link, X = truth + np.asarray(study.rest), study.others.assign(x=feature)
    if study.objective == "logistic":
        model = SIANClassifier().fit(X, y := 1 * (rng.random(len(X)) < expit(link)))
    else:
        y = rng.poisson(np.exp(link)) if study.objective == "poisson" else rng.normal(link)
        model = SIANRegressor(objective=study.objective).fit(X, y)
    glm, count = sm.GLM(y, design, family).fit(), own.shape[1]
    reach = 1.96 * np.sqrt(np.sum(own @ glm.cov_params()[:count, :count] * own, axis=1))
    bands = model.band("x", X).to_numpy().T, own @ glm.params[:count] + [-reach, reach]
    return [
        float(np.mean(values[study.x != 0]))
        for low, high in bands
        for values in ((low <= truth) & (truth <= high), high - low)
    ]


def intervals(setting: Setting) -> Results:
    studies = {
        "Two labels, in a trial of 400 patients": two_labels,
        "Two labels that follow one of ten covariates": confounded,
        "A label with 25 of 1,000 rows, for counts": rare_label,
        "A faint slope on 400 rows": faint_slope,
    }
    for title, make in studies.items():
        draws = [
            over_draws(partial(interval, make, size), 200, setting) for size in setting.some(SIZES)
        ]
        ours, width, theirs, their_width = np.mean(draws, axis=1).T
        yield {
            "Effect": title,
            "Our coverage": span(ours, ".1%"),
            "A GLM's": span(theirs, ".1%"),
            "Our width over the GLM's": span(width / their_width, ".2f"),
            "Draws of each size": len(draws[0]),
        }
        yield Target(f"a coverage of 92% ({title})", min(ours) >= LEAST_COVERAGE)
        yield Target(
            f"at most {WIDEST} times the width ({title})", max(width / their_width) <= WIDEST
        )


def two_arms(objective: str, counts: tuple[int, int]) -> list[float]:
    """The ends of our interval and of a GLM's, for so many events in two arms of 100 rows."""
    X = _uniform(np.random.default_rng(counts), 200, 2).assign(new=np.repeat([0, 1], 100))
    y = 1 * (np.tile(np.arange(100), 2) < np.repeat(counts, 100))
    if y.sum() < 2:  # too few to fit, so they are counted as covering for both
        return [-np.inf, np.inf] * 2
    is_binary = objective == "logistic"
    model = SIANClassifier(K=1) if is_binary else SIANRegressor(K=1, objective=objective)
    ours = model.set_params(independent=True).fit(X, y).contrast(X, "new", (0, 1)).iloc[0]
    with warnings.catch_warnings(action="ignore"):  # of separation
        glm = sm.GLM(y, sm.add_constant(X), FAMILIES[objective]).fit()
    return [ours.low, ours.high, *glm.conf_int().loc["new"]]


def rare_events(setting: Setting) -> Results:
    """Each likely pair of counts is fitted once, and is then weighed by its chance."""
    tables = list(product(range(2, 4) if setting.quick else range(24), range(10)))
    risks = list(product((0.02, 0.05, 0.1), (0.03, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0001)))
    chances = np.array([stats.binom.pmf(tables, 100, each).prod(axis=1) for each in risks])
    chances /= chances.sum(axis=1, keepdims=True)
    for objective, link in (("logistic", logit), ("poisson", np.log)):
        ends = np.array(in_parallel(partial(two_arms, objective), tables))
        truth = np.diff(link(risks))[:, :, None]
        is_covered = (ends[:, ::2] <= truth) & (truth <= ends[:, 1::2])
        ours, theirs = np.einsum("rt,rtm->mr", chances, is_covered)
        row = {"Our coverage": span(ours, ".1%"), "A GLM's": span(theirs, ".1%")}
        yield {"Objective": f"`{objective}`", **row}
        yield Target(f"a coverage of 92% under {objective}", min(ours) >= LEAST_COVERAGE)


def two_by_three(size: float, seed: int) -> tuple[bool, bool]:
    """Whether we and an ANOVA find an effect of `size` in one cell, with 6 rows a cell."""
    X = pd.DataFrame({"a": np.repeat(list("pq"), 18), "b": np.tile(list("stu"), 12)})
    mean = (X.a == "p") + 1.0 * (X.b == "s") + size * ((X.a == "p") & (X.b == "u"))
    y = np.random.default_rng(seed).normal(mean)
    both, mains = (smf.ols(each, X.assign(y=y)).fit() for each in ("y ~ a * b", "y ~ a + b"))
    return bool(shown(SIANRegressor().fit(X, y))), both.compare_f_test(mains)[1] < 0.05


def experiment(setting: Setting) -> Results:
    for size in (0, 1.5, 2.3):
        draws = over_draws(partial(two_by_three, size), 400, setting)
        ours, theirs = np.mean(draws, axis=0)
        yield {
            "Standard deviations added to one cell": size,
            "We show an interaction": f"{ours:.1%}",
            "An ANOVA does": f"{theirs:.1%}",
            "Draws": len(draws),
        }
        if size:
            yield Target(f"90% of an ANOVA's power at a size of {size}", ours >= 0.9 * theirs)
        else:
            yield Target("at most 5% of false alarms", ours <= 0.05)


def grouped_bands(setting: Setting) -> Results:
    table = simulated.People(QUICK_ROWS // 3 if setting.quick else simulated.PEOPLE)
    draws = len(setting.seeds(30))
    results = compare(table, groups="person", backend="spline", K=2, folds=1, repeats=draws)
    covered = results.summary["shapes.coverage.mean"].item()
    title = "Overdispersed counts of 4,400 people, given `groups`"
    yield {"Tables": title, "Coverage": f"{covered:.1%}", "Draws": draws}
    yield Target("a coverage of 92%", covered >= LEAST_COVERAGE)


if __name__ == "__main__":
    main(__doc__, grouped_bands, intervals, rare_events, experiment)
