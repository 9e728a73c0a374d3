"""What the suites share. A suite's checks are its methods that are named `check_…`."""

import inspect
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar
from unittest import SkipTest

import cloudpickle

from sian_plug.contract.errors import Refusal, explained
from sian_plug.contract.plugin import Plugin
from sian_plug.plugging.registry import Entry, fault_of

Kind = TypeVar("Kind", bound=Plugin)


@dataclass(frozen=True)
class Verdict:
    """The outcome of one conformance check.

    Attributes
    ----------
    check : str
        The name of the check.
    status : {"passed", "skipped", "failed"}
        The outcome.
    message : str or None
        What to change if the check failed, or why it was skipped.

    Examples
    --------
    >>> from sian_plug.testing import checks_of
    >>> checks_of("heredity.weak")[0].verdict()
    Verdict(check='definition', status='passed', message=None)
    """

    check: str
    status: Literal["passed", "skipped", "failed"]
    message: str | None = None


@dataclass(frozen=True)
class Check:
    """One conformance check of one plugin, as `checks_of` returns it.

    Calling it raises `AssertionError` on a fault, or `unittest.SkipTest` if it doesn't apply.

    Attributes
    ----------
    plugin : plugin instance
        The plugin that is checked.
    name : str
        The name of the check, such as "determinism".

    Examples
    --------
    >>> from sian_plug.testing import checks_of
    >>> check = checks_of("heredity.weak")[0]
    >>> print(check)
    heredity.weak-definition
    >>> check()
    """

    plugin: Plugin
    name: str
    _run: Callable[[], None]

    def __str__(self) -> str:
        return f"{self.plugin.kind}.{self.plugin.name}-{self.name.replace(' ', '-')}"

    def __call__(self) -> None:
        try:
            with blamed(""):
                self._run()
        except Refusal as refusal:
            raise SkipTest(str(refusal)) from None

    def verdict(self) -> Verdict:
        """Run the check, and return its outcome as a `Verdict` instead of raising."""
        try:
            self()
        except SkipTest as reason:
            return Verdict(self.name, "skipped", str(reason))
        except AssertionError as fault:
            return Verdict(self.name, "failed", str(fault))
        return Verdict(self.name, "passed")


class Suite(Generic[Kind]):
    def __init__(self, plugin: Kind) -> None:
        self.plugin = plugin

    def checks(self) -> Iterator[Check]:
        """The suite's checks: those of its base classes first, each in the order of definition."""
        names = dict.fromkeys(name for kind in reversed(type(self).__mro__) for name in vars(kind))
        for name in names:
            if name.startswith("check_"):
                label = name.removeprefix("check_").replace("_", " ")
                yield Check(self.plugin, label, getattr(self, name))

    def check_definition(self) -> None:
        kind = type(self.plugin)
        require(not (fault := fault_of(kind)), f"{kind.__name__} {fault}.")
        # A dataclass without a docstring gets its signature as one.
        summary = Entry(kind, "").summary
        require(
            bool(summary) and not summary.startswith(f"{kind.__name__}("),
            "Give the class a docstring: its first line is the summary in `sian-plug plugins`.",
        )
        require(
            not isinstance(inspect.getattr_static(kind, "imports"), str),
            "Make `imports` a tuple of module names, not one string.",
        )
        travelled(self.plugin, "The plugin")


def require(condition: Any, advice: str) -> None:
    if not condition:
        raise AssertionError(advice)


def travelled(value: Any, what: str) -> Any:
    """Pickle and unpickle a value, as `compare` does to send it to another process."""
    try:
        return pickle.loads(cloudpickle.dumps(value))
    except Exception as error:
        raise AssertionError(
            f"{what} must survive pickling, to reach the other processes of `compare`. "
            f"Keep no open file, lock or generator in it. {explained(error)}"
        ) from error


@contextmanager
def blamed(circumstances: str) -> Iterator[None]:
    """Turn a plugin's exception into an `AssertionError` that starts with `circumstances`."""
    try:
        yield
    except (Refusal, SkipTest):
        raise
    except (Exception, SystemExit) as error:
        message = (
            str(error) if isinstance(error, AssertionError) and str(error) else explained(error)
        )
        if isinstance(error, ValueError) and "read-only" in message:
            message = f"It writes to an array that other stages share. Copy it first. {message}"
        raise AssertionError(f"{circumstances}{message}") from error
