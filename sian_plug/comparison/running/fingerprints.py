"""Hashes of all that a stage's result depends on: data, options, seed and code."""

import ast
import hashlib
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.metadata import packages_distributions, version
from inspect import getfile
from pathlib import Path
from typing import Any
from uuid import uuid4

import cloudpickle
import numpy as np

from sian_plug.contract.black_boxes import Reference
from sian_plug.contract.plugin import Plugin
from sian_plug.fitting.stage import Stage
from sian_plug.plugging.maker import with_parts
from sian_plug.plugging.options import has_only_options, options_of
from sian_plug.plugging.registry import DISTRIBUTION, PROJECT

CORE_LIBRARIES = ("numpy", "pandas", "scipy", "sklearn")
CODE = (".py", *EXTENSION_SUFFIXES)


def digest(*parts: Any) -> str:
    """Hash bytes and arrays by their content, and anything else by its `repr`."""
    total = hashlib.sha256()
    for part in parts:
        content = np.ascontiguousarray(part).data if isinstance(part, np.ndarray) else part
        is_binary = isinstance(content, bytes | memoryview)
        total.update(hashlib.sha256(content if is_binary else repr(part).encode()).digest())
    return total.hexdigest()


class Fingerprints:
    """Hashes a value by its content. The hash of a stage is the key under which it is stored.

    Many stages share their rows, so each object is read only once.
    """

    def __init__(self) -> None:
        # Each object is kept alive, so that its id can't be reused for another.
        self._known: dict[int, tuple[object, str]] = {}
        self._this_run = uuid4()

    def __call__(self, value: Any) -> str:
        if id(value) not in self._known:
            self._known[id(value)] = value, digest(*self._parts(value))
        return self._known[id(value)][1]

    def _for_this_run(self, value: Any) -> str:
        """A hash that no other run will repeat."""
        return digest(cloudpickle.dumps(value), self._this_run)

    def _parts(self, value: Any) -> Iterable[Any]:
        if isinstance(value, Stage) and any(
            isinstance(each, Reference) and each.rests_on == "truth" for each in value.plugins
        ):
            yield self._for_this_run(value.training.signal)  # the rows don't fix this function
        if isinstance(value, Plugin):
            for each in with_parts(value):
                yield each.kind, each.name, options_of(each)
                yield source_digest(each), versions(each.imports)
                # No file says what such a plugin will do, so no later run may trust its results.
                if not all(map(_is_in_a_file, type(each).__mro__)) or not _is_plain(each):
                    yield self._for_this_run(each)
        elif is_dataclass(value):
            yield type(value).__name__
            yield from (
                self(getattr(value, field.name)) for field in fields(value) if field.compare
            )
        elif isinstance(value, dict | tuple):
            yield from map(self, value.items() if isinstance(value, dict) else value)
        else:
            # A function's name is enough, since every plugin's hash covers the core's source.
            yield value.__qualname__ if callable(value) else value


def source_digest(plugin: Plugin) -> str:
    """Hash the source of the packages that define a plugin and its base classes.

    The core is among them. Sibling modules that they import are hashed too, unless those belong to
    another distribution.
    """
    tops = {
        kind.__module__.partition(".")[0] for kind in filter(_is_in_a_file, type(plugin).__mro__)
    }
    pending = [_root(top) for top in tops - sys.stdlib_module_names]
    digests = {}
    while pending:
        if (root := pending.pop()) not in digests:
            digests[root], siblings = _read(root)
            pending += siblings
    return digest(*sorted(digests.values()))


def forget_sources() -> None:
    """Read each package again when it is next hashed, since it may have been edited."""
    _read.cache_clear()


def _is_in_a_file(kind: type) -> bool:
    """False for a class of a notebook, the main script or a function, or one since reloaded."""
    module = sys.modules.get(kind.__module__)
    is_importable = kind.__module__ != "__main__" and getattr(module, "__spec__", None)
    return bool(is_importable) and getattr(module, kind.__qualname__, None) is kind


def _is_plain(value: Any) -> bool:
    """Whether `repr` tells all about an option's value."""
    if isinstance(value, Plugin):
        return has_only_options(value) and _is_plain(options_of(value))
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float | Path | Enum | None)


def versions(modules: Iterable[str]) -> dict[str, str]:
    """The versions of the distributions that provide `modules`, the core and its libraries."""
    tops = {module.partition(".")[0] for module in (*CORE_LIBRARIES, *modules)}
    names = {name for top in tops for name in _distributions().get(top, ())}
    return {name: installed_version(name) for name in (DISTRIBUTION, *sorted(names))}


_distributions, installed_version = cache(packages_distributions), cache(version)


def _root(top: str) -> Path:
    """The folder or file of a top package."""
    module = sys.modules[top]
    return Path(next(iter(getattr(module, "__path__", [])), None) or getfile(module))


@cache
def _read(root: Path) -> tuple[str, list[Path]]:
    """The hash of a package's code, and the sibling modules of its distribution that it imports."""
    files = sorted(root.rglob("*")) if root.is_dir() else [root]
    code = [f.read_bytes().replace(b"\r\n", b"\n") for f in files if f.name.endswith(CODE)]
    if root.name == PROJECT:  # the core imports no sibling, and parsing it takes half a second
        return digest(*code), []
    owners = set(_distributions().get(root.stem, ()))
    names = {name for source in code for name in _imported(source)}
    own = (name for name in names if set(_distributions().get(name, ())) <= owners)
    places = (root.parent / f"{name}{ending}" for name in own for ending in ("", ".py"))
    return digest(*code), [place for place in places if place.exists()]


@cache
def _imported(source: bytes) -> set[str]:
    """The top packages that some code imports, anywhere in it."""
    modules = []
    with suppress(SyntaxError, ValueError):  # an extension, or a file that nothing imports
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                modules += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                modules.append(node.module)
    return {module.partition(".")[0] for module in modules}
