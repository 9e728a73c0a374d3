"""Errors that a user can put right, the hints that go with them, and the logger for notes."""

import logging
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from pathlib import Path
from threading import get_ident

MOST_LISTED = 20
CORE = "sian_plug"
NOT_PLUGINS = {CORE, *sys.stdlib_module_names}

notes = logging.getLogger("sian_plug")  # tells the user something without stopping the work
_on_command_line = ContextVar("on_command_line", default=False)
_is_muted = ContextVar("is_muted", default=False)
# This is the first filter, so that a muted note doesn't count as given for `each_note_once`.
notes.addFilter(lambda record: not _is_muted.get())


class SianError(ValueError):
    """A mistake in the data, the options or a plugin; the message names the cause.

    It is a `ValueError`. The command line shows its message alone, without a traceback.

    Examples
    --------
    >>> from sian_plug import SianError, installed
    >>> try:
    ...     installed().get("backend", "tres")
    ... except SianError as error:
    ...     print(error)
    Unknown backend 'tres'. Did you mean 'trees'?
    """


class Refusal(SianError):
    """A case that a plugin can't serve. `compare` shows it as a skipped cell, not a failed one.

    Everywhere else it is an ordinary `SianError`.

    Examples
    --------
    A detector that scores only features and pairs:

    >>> from sian_plug import Refusal
    >>> def strengths(terms):
    ...     if len(terms[0]) > 2:
    ...         raise Refusal("This detector scores features and pairs only.")
    ...     return [1.0 for term in terms]
    >>> strengths([(0, 1)])
    [1.0]
    """


@contextmanager
def on_command_line() -> Iterator[None]:
    """Within this block, messages name the command's flags instead of Python's parameters."""
    token = _on_command_line.set(True)
    try:
        yield
    finally:
        _on_command_line.reset(token)


@contextmanager
def each_note_once() -> Iterator[None]:
    """Within this block no note is repeated, though every fold and cell may give the same one."""
    given: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        count = len(given)
        given.add(record.getMessage())
        return len(given) > count

    notes.addFilter(is_new)
    try:
        yield
    finally:
        notes.removeFilter(is_new)


@contextmanager
def kept_notes() -> Iterator[list[str]]:
    """Collect this thread's notes for a model, which holds no rows.

    So a note that quotes a row gives another wording, as in `extra={"kept": "..."}`.
    """
    kept: list[str] = []
    thread = get_ident()

    def keep(record: logging.LogRecord) -> bool:
        if record.thread == thread and (text := getattr(record, "kept", record.getMessage())):
            kept.extend({text} - {*kept})
        return True

    notes.addFilter(keep)
    try:
        yield kept
    finally:
        notes.removeFilter(keep)


@contextmanager
def without_notes() -> Iterator[None]:
    """Within this block notes are dropped, since they are about a fit that is only scored."""
    token = _is_muted.set(True)
    try:
        yield
    finally:
        _is_muted.reset(token)


def worded(for_command: str, for_python: str) -> str:
    """The wording of a message that suits the way in which sian-plug is being used."""
    return for_command if _on_command_line.get() else for_python


def option(name: str, value: str | None = None) -> str:
    """An option as the user would type it: `--dates dmy`, or `dates="dmy"`."""
    flag = "--" + name.replace("_", "-")
    return worded(flag, name) if value is None else worded(f"{flag} {value}", f'{name}="{value}"')


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` most likely stands for, if any is close."""
    by_folded = {other.casefold(): other for other in known}
    matches = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return by_folded[matches[0]] if matches else None


def unknown(what: str, name: str, known: Iterable[str]) -> SianError:
    """The error for a name that is not among `known`, with the nearest one as a hint."""
    names = list(known)
    if meant := nearest(name, names):
        hint = f"Did you mean {meant!r}?"
    elif names:
        more = ", …" if len(names) > MOST_LISTED else "."
        hint = f"Choose from {', '.join(names[:MOST_LISTED])}{more}"
    else:
        hint = "There are none."
    return SianError(f"Unknown {what} {name!r}. {hint}")


def explained(error: BaseException) -> str:
    """Describe an error in one line. An unexpected one also gets its place in the plugin's code."""
    if isinstance(error, SianError):
        return str(error)
    message = " ".join("".join(traceback.format_exception_only(error)).split())
    modules = [
        (frame.f_globals.get("__name__", "").partition(".")[0], frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    # The first package that the core calls is the plugin's. Deeper ones are its libraries.
    plugin = next((top for top, _, _ in modules if top not in NOT_PLUGINS), CORE)
    places = [f" ({Path(file).name}, line {line})" for top, file, line in modules if top == plugin]
    return message + "".join(places[-1:])
