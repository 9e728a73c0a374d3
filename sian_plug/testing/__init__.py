"""One conformance suite for each kind of plugin. `sian-plug plugins check` runs the same one."""

from collections.abc import Iterable
from typing import Any

from sian_plug.contract.interfaces import Plugin
from sian_plug.plugging.options import configure
from sian_plug.plugging.registry import installed
from sian_plug.testing.backends import BackendSuite
from sian_plug.testing.black_boxes import BaselineSuite, reference_suite
from sian_plug.testing.datasets import DatasetSuite
from sian_plug.testing.detectors import DetectorSuite
from sian_plug.testing.heredity import HereditySuite
from sian_plug.testing.suite import Check, Verdict

__all__ = ["Check", "Verdict", "check_plugin", "checks_of", "parametrize_with_checks"]

DecompositionTask = (
    Plugin | type[Plugin] | str
)  # an instance, a class, or an installed `[KIND.]NAME`
SUITES: dict[str, Any] = {
    "detector": DetectorSuite,
    "heredity": HereditySuite,
    "reference": reference_suite,
    "backend": BackendSuite,
    "baseline": BaselineSuite,
    "dataset": DatasetSuite,
}


def checks_of(task: DecompositionTask) -> list[Check]:
    """The checks for a plugin of its kind. None has run yet."""
    found = installed().find(task) if isinstance(task, str) else task
    plugin = configure(found() if isinstance(found, type) else found, {})
    return list(SUITES[plugin.kind](plugin).checks())


def check_plugin(task: DecompositionTask) -> list[Verdict]:
    """Run every check, and raise an `AssertionError` that says what to change if any fails."""
    verdicts = [check.verdict() for check in checks_of(task)]
    if faults := [f"{each.check}: {each.message}" for each in verdicts if each.status == "failed"]:
        raise AssertionError("\n".join(faults))
    return verdicts


def parametrize_with_checks(subjects: Iterable[DecompositionTask]) -> Any:
    """A pytest decorator that gives a test the argument `check`, for it to call."""
    import pytest

    checks = [check for task in subjects for check in checks_of(task)]
    return pytest.mark.parametrize("check", checks, ids=str)
