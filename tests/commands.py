"""The command line, run in this process."""

import io
import json
import shlex

import pandas as pd
from typer.testing import CliRunner

from sian_plug.cli import app

QUICK = "--reference xgboost --backend trees --K 2"


def sian_plug(arguments, status=0):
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
