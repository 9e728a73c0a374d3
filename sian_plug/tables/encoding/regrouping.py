"""The user's caps on numbers and merges of labels, from the forms in which they are given."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from math import isfinite
from typing import Any

from sian_plug.contract.errors import SianError, option, unknown, worded
from sian_plug.tables.cells import label
from sian_plug.tables.notation.levels import loose, spellings_of

Cap = tuple[float | None, float | None]
Merge = str | tuple[str, ...]  # as text, its labels have plus signs between them


def caps_of(given: Any) -> dict[str, Cap]:
    return {str(name): _cap(name, ends) for name, ends in _by_column("cap", given).items()}


def merges_of(given: Any) -> dict[str, list[Merge]]:
    """A column has one list of labels, or a list of such lists."""

    def merges(own: Any) -> list[Merge]:
        if not isinstance(own, list | tuple):
            return [str(own)]
        if own and all(isinstance(each, list | tuple) for each in own):
            return [merge for each in own for merge in merges(each)]
        texts = [label(each) or "" for each in own]
        return [*texts] if len(texts) == 1 else [tuple(texts)]

    return {str(name): merges(own) for name, own in _by_column("merge", given).items()}


def merged_labels(
    name: str, merges: Sequence[Merge], known: Sequence[str]
) -> tuple[tuple[str, str], ...]:
    """Each label that is merged, with the level that it joins."""
    spellings, joined = spellings_of(known), dict[str, str]()

    def find(text: str) -> str | None:
        code = known.index(text) if text in known else spellings.get(loose(text))
        return None if code is None else known[code]

    def ways(text: str) -> Iterator[tuple[str, ...]]:
        """A label may hold a plus sign itself, as 65+ does."""
        for end in (i for i, character in enumerate(f"{text}+") if character == "+"):
            if find(first := text[:end]):
                rests = ways(text[end + 1 :]) if end < len(text) else [()]
                yield from ((first, *rest) for rest in rests)

    for merge in merges:
        texts = next(ways(merge), tuple(merge.split("+"))) if isinstance(merge, str) else merge
        if stray := [text for text in texts if not find(text)]:
            raise unknown(f"label of {name!r} in {option('merge')}:", stray[0], known)
        members = list(dict.fromkeys(str(find(text)) for text in texts))
        if len(members) < 2 or joined.keys() & members or "+".join(members) in known:
            raise SianError(
                f"{option('merge')} takes two labels or more that are in no other merge and make a "
                f"new one, and has {merge!r} for {name!r}."
            )
        joined |= dict.fromkeys(members, "+".join(members))
    return tuple(joined.items())


def _by_column(name: str, given: Any) -> Mapping[Any, Any]:
    if not isinstance(given, Mapping | None):
        example = {"cap": '{"age": (18, 70)}', "merge": '{"health": ["fair", "poor"]}'}[name]
        raise SianError(f"{name} must be a dict such as {example}, not {given!r}.")
    return given or {}


def _cap(name: object, given: Any) -> Cap:
    ends: Collection[Any] = given.split(":") if isinstance(given, str) else given
    with suppress(TypeError, ValueError):
        low, high = (None if end in (None, "") else float(end) for end in ends)
        known = [end for end in (low, high) if end is not None]
        if known and all(map(isfinite, known)) and (len(known) < 2 or known[0] < known[1]):
            return low, high
    form = worded("18:70, 18: or :70", "(18, 70) or (None, 70)")
    raise SianError(
        f"{option('cap')} takes a low and a higher number, such as {form}, and has {given!r} for "
        f"{name!r}."
    )
