"""The error for anything that a user can put right, hints to go with it, and notes."""

import logging
from collections.abc import Iterable
from difflib import get_close_matches

MOST_LISTED = 20

notes = logging.getLogger("sian_plug")  # what a user should know, though the work goes on


class SianError(ValueError):
    """A mistake in the data, the options or a plugin; the message names the cause."""


def unknown(what: str, name: str, known: Iterable[str]) -> SianError:
    """The error for a name that is not among `known`, with the nearest one as a hint."""
    names = list(known)
    by_folded = {other.casefold(): other for other in names}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5):
        hint = f"Did you mean {by_folded[nearest[0]]!r}?"
    elif names:
        more = ", …" if len(names) > MOST_LISTED else "."
        hint = f"Choose from {', '.join(names[:MOST_LISTED])}{more}"
    else:
        hint = "There are none."
    return SianError(f"Unknown {what} {name!r}. {hint}")
