"""The command line, run in this process."""

import io
import json
import pickle
import shlex
from functools import cache

import pandas as pd
from typer.testing import CliRunner

from helpers import LIGHT, LIGHT_XGBOOST
from sian_plug.cli import app
from sian_plug.cli.output import USER_MISTAKE
from sian_plug.comparison.running.isolation import isolated


def settings(options):
    return " ".join(f"--set {name}={value}" for name, value in options.items())


TREES = "--reference xgboost --backend trees --K 2"
QUICK = f"{TREES} {settings(LIGHT['trees'] | LIGHT_XGBOOST)}"  # the same as `helpers.light()`


@cache
def start_fork_server():
    """Start the server from which `compare` forks its stages, with the libraries of all tests.

    A process has one, which would load only the libraries of its first comparison. Every stage of
    a later one would then spend seconds on loading the rest.
    """
    libraries = ["shap", "sklearn.linear_model", "torch", "torch._dynamo", "xgboost"]
    isolated(pickle.dumps(dict), libraries, timeout=None)


def sian_plug(arguments, status=0):
    if arguments.startswith("compare") and status != USER_MISTAKE:
        start_fork_server()
    result = CliRunner().invoke(app, shlex.split(arguments), catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def record(arguments):
    return json.loads(sian_plug(f"{arguments} --json").stdout)


def predictions(arguments):
    return pd.read_csv(io.StringIO(sian_plug(f"predict {arguments}").stdout))


def refusal(arguments):
    """The one message of a user's mistake."""
    errors = sian_plug(arguments, status=2).stderr.split("Error: ")[1:]
    assert len(errors) == 1
    return errors[0]
