"""Small problems, exact references and light settings that the tests share."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

from sian_plug import BlackBox, Evidence, Feature, Problem, Reference, Rows, Selector, SIANRegressor
from sian_plug.contract.families import Logistic, Softmax, SquaredError

DETECTORS = ["archipelago", "shap", "hessian"]
HEREDITY_RULES = ["fraction", "strong", "weak", "none"]
BACKENDS = ["mlp", "node", "trees", "spline"]
OBJECTIVES = [SquaredError(), Logistic(), Softmax(3)]

# Fewer steps than the defaults, for tests that need a fit but not the best one.
LIGHT = {
    "mlp": {"backend.mlp.steps": 250},
    "node": {"backend.node.steps": 250},
    "trees": {"trees.rounds": 120, "trees.learning_rate": 0.2, "trees.patience": 20},
    "spline": {"spline.draws": 16},
}
LIGHT_XGBOOST = {
    "reference.xgboost.rounds": 80,
    "reference.xgboost.learning_rate": 0.2,
    "reference.xgboost.patience": 20,
}
LIGHT_REFERENCES = {
    "xgboost": LIGHT_XGBOOST,
    "mlp": {"reference.mlp.steps": 250},
    "auto": LIGHT_XGBOOST | {"reference.mlp.steps": 250, "reference.node.steps": 50},
}


def light(backend="trees", **parameters):
    """Parameters for an estimator that fits in under a second."""
    reference = str(parameters.get("reference", "xgboost"))  # an instance has its own options
    options = LIGHT[backend] | LIGHT_REFERENCES.get(reference, {})
    defaults = {"backend": backend, "reference": "xgboost", "K": 2, "options": options}
    return defaults | parameters


def brief(backend="trees", **parameters):
    """The same with a few steps only, for tests that ask nothing of the quality of a fit."""
    chosen = light(backend, **parameters)
    few = {name: 30 for name in chosen["options"] if name.endswith((".steps", ".rounds"))}
    return chosen | {"options": chosen["options"] | few}


class Function(BlackBox):
    def __init__(self, function):
        self.function, self.rows_seen = function, []

    def predict(self, X):
        self.rows_seen.append(X)
        return np.asarray(self.function(X), dtype=float).reshape(len(X), -1)


@dataclass(frozen=True)
class Known(Reference):
    """A given function as the reference."""

    name = "known"
    function: object = None

    def fit(self, problem, job):
        return Function(self.function)


@dataclass(frozen=True)
class Given(Selector):
    """A selector that gives a fixed answer."""

    name = "given"
    answer: object = None

    def select(self, problem, candidates, backend, job):
        return self.answer


def numbers(count):
    return tuple(Feature(f"x{j}") for j in range(count))


def evidence_of(reference, X, features=None, weight=None, objective=None, seed=0):
    return Evidence(
        X=X,
        y=np.zeros(len(X)),
        weight=np.ones(len(X)) if weight is None else weight,
        features=features or numbers(X.shape[1]),
        objective=objective or SquaredError(),
        reference=reference if isinstance(reference, BlackBox) else Function(reference),
        rng=np.random.default_rng(seed),
    )


def strengths_of(detector, evidence, terms):
    """Each term's strength, asked for order by order as the search does."""
    strengths, found = detector.prepare(evidence), {}
    for order in sorted({len(term) for term in terms}):
        level = [term for term in terms if len(term) == order]
        found.update(zip(level, strengths(level), strict=True))
    return found


def all_terms(features, most):
    return [term for k in range(1, most + 1) for term in combinations(range(features), k)]


def uniform(rows, columns, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (rows, columns))


def sampled(objective, link, rng):
    mean = objective.mean(link)
    if objective.name == "softmax":
        return (rng.random((len(link), 1)) > mean.cumsum(axis=1)).sum(axis=1)
    return {
        "squared_error": lambda: rng.normal(mean),
        "poisson": lambda: rng.poisson(mean),
        "gamma": lambda: rng.gamma(2, mean / 2),
        "logistic": lambda: rng.random(mean.shape) < mean,
    }[objective.name]()[:, 0]


def mixed_problem(objective, rows=600, seed=0):
    """Three numbers and a category of four levels, all with gaps, and uneven weights."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(rows, 3)), rng.integers(4, size=rows)])
    signal = X[:, 0] * X[:, 1] + np.where(X[:, 3] % 2, X[:, 2], -X[:, 2]) + X[:, 0]
    X[rng.random(X.shape) < 0.05] = np.nan
    if isinstance(objective, SquaredError):
        y = 50 + 10 * signal
    else:
        y = np.digitize(signal, [0] if objective.outputs == 1 else [-0.6, 0.6]).astype(float)
    data = Rows.of(X, y, rng.uniform(0.5, 2, rows), objective.outputs)
    cut = rows * 4 // 5
    return Problem(data[:cut], data[cut:], (*numbers(3), Feature("kind", 4)), objective)


def planted_pair(rows=800, seed=0):
    """y = a + 2·b·c + noise, with a feature d that does nothing."""
    X = pd.DataFrame(uniform(rows, 4, seed), columns=list("abcd"))
    return X, X.a + 2 * X.b * X.c + np.random.default_rng(seed + 1).normal(0, 0.1, rows)


def mixed_table(rows=900, seed=0):
    """A table as users have them, and a signal with the pair size × colour."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": rng.uniform(-1, 1, rows),
            "colour": rng.choice(["red", "NA", "blue"], rows),
            "age": rng.normal(size=rows),
            "member": rng.random(rows) < 0.5,
        }
    )
    signal = X["size"] * X.colour.map({"red": 3, "NA": 0, "blue": -3}) + X.member
    X.loc[rng.random(rows) < 0.1, "age"] = np.nan
    return X, signal + 1.5 * X.age.isna() + rng.normal(0, 0.1, rows)


def interactions(model):
    """The selected interactions of a fitted estimator, the most important first."""
    pairs = zip(model.terms_, model.implied_, strict=True)
    return [term for term, implied in pairs if len(term) > 1 and not implied]


def read_workbook(path, **options):
    """By another library than the one that sian-plug reads with."""
    return pd.read_excel(path, engine="openpyxl", **options)


def install(site, name, source):
    """Lay a module with an entry point out in `site`, as pip would."""
    (site / f"{name}.py").write_text(source)
    info = site / f"{name}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[sian_plug]\n{name} = {name}\n")


AWKWARD = ["<script>", r"$x\oops$", "[/bold]", "温度"]


def awkward_table():
    """Names and labels that markup would take for its own, with a triple among them."""
    X = pd.DataFrame(uniform(2500, 4), columns=AWKWARD)
    X[AWKWARD[3]] = np.array(AWKWARD)[np.arange(len(X)) % 4]
    X[AWKWARD[2]] = np.where(X[AWKWARD[2]] > 0, "</svg>", "_a&b")
    first, second, third, fourth = (X[name] for name in AWKWARD)
    y = first * second + first * (third == "_a&b") * (fourth == "温度") * 4 + second
    return X, y.rename("<b>$y$")


@cache
def awkward_model():
    X, y = awkward_table()
    return SIANRegressor(**light(K=3)).fit(X, y), X
