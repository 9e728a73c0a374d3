"""The error for anything that a user can put right, hints to go with it, and notes."""

import logging
from collections.abc import Iterable
from difflib import get_close_matches

MOST_LISTED = 20

notes = logging.getLogger("sian_plug")  # what a user should know, though the work goes on


class SianError(ValueError):
    """A mistake in the data, the options or a plugin; the message names the cause."""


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
