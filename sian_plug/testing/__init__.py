"""One conformance suite for each kind of plugin. `sian-plug plugins check` runs the same one."""

from collections.abc import Iterable
from typing import Any

from sian_plug.contract.plugin import Plugin
from sian_plug.plugging.options import configure
from sian_plug.plugging.registry import installed
from sian_plug.testing.backends import BackendSuite
from sian_plug.testing.black_boxes import BaselineSuite, reference_suite
from sian_plug.testing.datasets import DatasetSuite
from sian_plug.testing.detectors import DetectorSuite
from sian_plug.testing.heredity import HereditySuite
from sian_plug.testing.judging import ScorerSuite, SuiteSuite
from sian_plug.testing.objectives import ObjectiveSuite
from sian_plug.testing.selectors import SelectorSuite
from sian_plug.testing.suite import Check, Verdict

__all__ = ["Check", "Verdict", "check_plugin", "checks_of", "parametrize_with_checks"]

Subject = Plugin | type[Plugin] | str  # an instance, a class, or an installed `[KIND.]NAME`
SUITES: dict[str, Any] = {
    "detector": DetectorSuite,
    "heredity": HereditySuite,
    "reference": reference_suite,
    "selector": SelectorSuite,
    "backend": BackendSuite,
    "objective": ObjectiveSuite,
    "baseline": BaselineSuite,
    "dataset": DatasetSuite,
    "scorer": ScorerSuite,
    "suite": SuiteSuite,
}


def checks_of(subject: Subject) -> list[Check]:
    """List the conformance checks for a plugin, without running them.

    Parameters
    ----------
    subject : plugin instance, plugin class or str
        The plugin, or the `[KIND.]NAME` of an installed one.

    Returns
    -------
    list of Check
        The checks for the plugin's kind.

    Examples
    --------
    >>> from sian_plug.testing import checks_of
    >>> [check.name for check in checks_of("heredity.weak")]
    ['definition', 'valid terms', 'determinism', 'inputs left alone', 'planted pair']
    """
    found = installed().find(subject) if isinstance(subject, str) else subject
    plugin = configure(found() if isinstance(found, type) else found, {})
    return list(SUITES[plugin.kind](plugin).checks())


def check_plugin(subject: Subject) -> list[Verdict]:
    """Run every conformance check on a plugin.

    Parameters
    ----------
    subject : plugin instance, plugin class or str
        The plugin, or the `[KIND.]NAME` of an installed one.

    Returns
    -------
    list of Verdict
        One for each check, each either passed or skipped.

    Raises
    ------
    AssertionError
        If any check fails. The message says what to change.

    Examples
    --------
    >>> from sian_plug.testing import check_plugin
    >>> from sian_plug_builtin import Fraction
    >>> {verdict.status for verdict in check_plugin(Fraction(tau=0.25))}
    {'passed'}
    """
    verdicts = [check.verdict() for check in checks_of(subject)]
    if faults := [f"{each.check}: {each.message}" for each in verdicts if each.status == "failed"]:
        raise AssertionError("\n".join(faults))
    return verdicts


def parametrize_with_checks(subjects: Iterable[Subject]) -> Any:
    """Make a pytest decorator that runs a test once for each check of each plugin.

    Parameters
    ----------
    subjects : iterable of plugin instance, plugin class or str
        The plugins, or the `[KIND.]NAME` of installed ones.

    Returns
    -------
    pytest.MarkDecorator
        It gives the test the argument `check`, which the test must call.

    Examples
    --------
    >>> from sian_plug.testing import parametrize_with_checks
    >>> @parametrize_with_checks(["heredity.weak", "heredity.strong"])
    ... def test_conformance(check):
    ...     check()
    """
    import pytest

    checks = [check for subject in subjects for check in checks_of(subject)]
    return pytest.mark.parametrize("check", checks, ids=str)
