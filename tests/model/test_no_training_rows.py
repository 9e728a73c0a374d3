"""A saved model holds no training rows. Knots, bins, ranges and bases are of one feature each."""

import json
import re
import zipfile
from functools import cache

import numpy as np
import pytest
from xgboost import Booster

from helpers import BACKENDS, Known, brief, planted_pair
from model.least_squares import least_squares
from sian_plug import Rows, SIANRegressor
from sian_plug.files.archive import read_archive

X, Y = (each.to_numpy() for each in planted_pair())
# The whole table, and the training and validation rows.
ROW_COUNTS = {len(X), 680, 120}
MOST_KNOTS = 256
KNOTS = ".knots", ".bins.lows", ".bins.middles", ".bins.highs"


@cache
def fitted(backend):
    if backend == "least-squares":
        return least_squares(X, Y, [(0,), (1, 2)])
    reference = Known(lambda X: X[:, 0] + 2 * X[:, 1] * X[:, 2])
    return SIANRegressor(**brief(backend, reference=reference)).fit(X, Y)


def stored(backend, folder):
    """All that the file holds: its JSON, with the arrays in their places."""
    fitted(backend).save(folder / "m.sian")
    return read_archive(folder / "m.sian")


def standardized_target(backend):
    """The target as the backend was given it."""
    model = fitted(backend).model_
    return model.objective.standardize(Rows.of(X, Y, np.ones(len(Y)), 1), model.units).y


def leaves(value, path=""):
    """Each array, text and number, with the keys that lead to it."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from leaves(each, f"{path}.{key}")
    elif isinstance(value, list):
        for each in value:
            yield from leaves(each, path)
    elif value is not None:
        yield path, value


def readings(value):
    """The sequences of numbers that an array or a text can be read as."""
    if isinstance(value, np.ndarray) and value.dtype != np.uint8:
        yield value.ravel()
        return
    content = value.encode() if isinstance(value, str) else value.tobytes()
    yield np.array(re.findall(rb"-?\d+\.\d+(?:e-?\d+)?", content), float)
    if not isinstance(value, str):
        # A booster is bytes, in which a number may start anywhere and have either byte order.
        for dtype in map(np.dtype, ("<f4", ">f4", "<f8", ">f8")):
            for start in range(dtype.itemsize):
                yield np.frombuffer(content, dtype, (len(content) - start) // dtype.itemsize, start)


def holds(numbers, private):
    """Whether one number is exactly a private one, or two neighbours are as float32.

    A single float32 proves nothing, since a few of a booster's many weights match by chance.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        numbers = numbers.astype(float)
        short = numbers.astype(np.float32)
    plausible = (abs(short) > 1e-6) & (abs(short) < 10)  # the rest need no search
    matches = np.zeros(len(short), bool)
    matches[plausible] = np.isin(short[plausible], private.astype(np.float32))
    neighbours = matches[1:] & matches[:-1] & (short[1:] != short[:-1])
    return neighbours.any() or np.isin(numbers[matches], private).any()


def leaks(content, backend):
    """The keys under which some of the training rows are stored."""
    targets = np.r_[Y, standardized_target(backend)]
    everything = np.r_[targets, X.ravel()]
    found, plain_numbers = set(), {}
    for path, value in leaves(content):
        if not isinstance(value, np.ndarray | str):
            plain_numbers.setdefault(path, []).append(value)
            continue
        # Knots are sorted, each feature's on their own, so they don't tell which share a row.
        are_knots = path.endswith(KNOTS) and np.ndim(value) == 1 and len(value) <= MOST_KNOTS
        private = targets if are_knots and (np.diff(value) > 0).all() else everything
        # One entry for each row gives rows away however they are encoded.
        if ROW_COUNTS & set(np.shape(value)) or any(holds(n, private) for n in readings(value)):
            found.add(path)
    for path, numbers in plain_numbers.items():
        is_range = path.endswith((".span", ".largest")) and len(numbers) <= 2 * X.shape[1]
        # The base levels are medians. They are stored as pairs of a position and a value.
        are_bases = path == ".bases" and np.isin(X, numbers).sum(axis=1).max() == 1
        if holds(np.array(numbers), targets if is_range or are_bases else everything):
            found.add(path)
    return found


@pytest.mark.slow
@pytest.mark.parametrize("backend", BACKENDS)
def test_the_file_is_json_and_arrays_with_no_training_rows(backend, tmp_path):
    content = stored(backend, tmp_path)
    assert leaks(content, backend) == set()

    # Nothing else is in the file, so all of it was searched.
    arrays = sum(isinstance(value, np.ndarray) for _, value in leaves(content))
    with zipfile.ZipFile(tmp_path / "m.sian") as archive:
        assert archive.namelist() == [*(f"arrays/{n}.npy" for n in range(arrays)), "model.json"]


def test_bands_hold_no_training_rows(tmp_path):
    content = stored("least-squares", tmp_path)
    assert len(content["bands"]) == 4
    assert leaks(content, "least-squares") == set()


PLANTED = {
    "a row": lambda: X[7],
    "a row as float32": lambda: X[7].astype(np.float32),
    "a row in the JSON": lambda: X[7].tolist(),
    "a row as float32 in the JSON": lambda: X[7].astype(np.float32).tolist(),
    "a row as text": lambda: ",".join(map(str, X[7])),
    "a row as bytes": lambda: np.frombuffer(b"abc" + X[7].tobytes() + bytes(8), np.uint8),
    "one target": lambda: Y[7],
    "sorted targets": lambda: np.sort(Y[:5]),
    "standardized targets as float32": lambda: standardized_target("mlp")[:2].astype(np.float32),
    "ranks": lambda: X[:680].argsort(axis=0).T,
}


@pytest.mark.slow
@pytest.mark.parametrize("leak", PLANTED)
def test_a_planted_leak_is_found_even_among_the_knots(leak, tmp_path):
    content = stored("mlp", tmp_path)
    content["backend"]["state"] |= {"more": PLANTED[leak](), "knots": PLANTED[leak]()}
    assert leaks(content, "mlp") == {".backend.state.more", ".backend.state.knots"}


def test_a_row_planted_as_the_base_levels_is_found(tmp_path):
    content = stored("mlp", tmp_path) | {"bases": [[j, x] for j, x in enumerate(X[7].tolist())]}
    assert leaks(content, "mlp") == {".bases"}


@pytest.mark.parametrize("place", ["weights", "attribute"])
def test_a_leak_planted_in_the_booster_is_found(place, tmp_path):
    content = stored("trees", tmp_path)
    state = content["backend"]["state"]
    model = json.loads(Booster(model_file=bytearray(state["booster"])).save_raw("json"))
    if place == "weights":
        model["learner"]["gradient_booster"]["model"]["trees"][0]["base_weights"][:4] = X[7]
    else:
        model["learner"]["attributes"]["row"] = str(X[7].tolist())
    booster = Booster(model_file=bytearray(json.dumps(model).encode()))
    state["booster"] = np.frombuffer(booster.save_raw("ubj"), np.uint8)
    assert leaks(content, "trees") == {".backend.state.booster"}
