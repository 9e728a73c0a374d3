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
from sian_plug.contract.interfaces import Plugin
from sian_plug.plugging.registry import Entry, fault_of

Kind = TypeVar("Kind", bound=Plugin)


@dataclass(frozen=True)
class Verdict:
    check: str
    status: Literal["passed", "skipped", "failed"]
    message: str | None = None


@dataclass(frozen=True)
class Check:
    """Calling it raises `AssertionError` on a fault, or `SkipTest` where it doesn't apply."""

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
        """Those of the base classes first, each in the order of its source."""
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
    """A copy, as another process of `compare` gets it."""
    try:
        return pickle.loads(cloudpickle.dumps(value))
    except Exception as error:
        raise AssertionError(
            f"{what} must survive pickling, to reach the other processes of `compare`. "
            f"Keep no open file, lock or generator in it. {explained(error)}"
        ) from error


@contextmanager
def blamed(circumstances: str) -> Iterator[None]:
    """Turn what a plugin raises into a fault that says in which circumstances it did."""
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
