"""Hashes of all that a stage's result depends on: data, options, seed and code."""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.metadata import packages_distributions, version
from inspect import getfile
from pathlib import Path
from typing import Any

import numpy as np

from sian_plug.folds import Fold
from sian_plug.interfaces import Plugin
from sian_plug.options import options_of
from sian_plug.registry import DISTRIBUTION

CORE_LIBRARIES = ("numpy", "pandas", "scipy", "sklearn")
CODE = (".py", *EXTENSION_SUFFIXES)


def digest(*parts: Any) -> str:
    """Of bytes and arrays by their content, and of anything else by its `repr`."""
    total = hashlib.sha256()
    for part in parts:
        content = np.ascontiguousarray(part).data if isinstance(part, np.ndarray) else part
        is_binary = isinstance(content, bytes | memoryview)
        total.update(hashlib.sha256(content if is_binary else repr(part).encode()).digest())
    return total.hexdigest()


def fold_digest(fold: Fold) -> str:
    study, job = fold.study, fold.job
    parts = (*vars(study.split).values(), fold.test)
    arrays = (array for rows in parts for array in vars(rows).values())
    return digest(study.schema, study.target, study.truth, job.seed, job.device, *arrays)


def plugin_digest(plugin: Plugin) -> str:
    libraries = versions(plugin.imports)
    return digest(plugin.kind, plugin.name, options_of(plugin), source_digest(plugin), libraries)


def source_digest(plugin: Plugin) -> str:
    """Of the packages that define a plugin and its base classes, the core among them.

    The modules beside them that they import count too, unless they are another distribution's.
    """
    tops = {kind.__module__.partition(".")[0] for kind in type(plugin).__mro__}
    pending = [_root(top) for top in tops - sys.stdlib_module_names]
    digests = {}
    while pending:
        if (root := pending.pop()) not in digests:
            digests[root], siblings = _read(root)
            pending += siblings
    return digest(*sorted(digests.values()))


def versions(modules: Iterable[str]) -> dict[str, str]:
    """Those of the distributions that hold some modules, and of the core's own."""
    tops = {module.partition(".")[0] for module in (*CORE_LIBRARIES, *modules)}
    names = {name for top in tops for name in _distributions().get(top, ())}
    return {name: _version(name) for name in (DISTRIBUTION, *sorted(names))}


_distributions, _version = cache(packages_distributions), cache(version)


def _root(top: str) -> Path:
    """The folder or file of a top package."""
    module = sys.modules[top]
    return Path(next(iter(getattr(module, "__path__", [])), None) or getfile(module))


@cache
def _read(root: Path) -> tuple[str, list[Path]]:
    """The digest of a package's code, and the modules of its own that lie beside it."""
    files = sorted(root.rglob("*")) if root.is_dir() else [root]
    code = [f.read_bytes().replace(b"\r\n", b"\n") for f in files if f.name.endswith(CODE)]
    owners = set(_distributions().get(root.stem, ()))
    names = {name for source in code for name in _imported(source)}
    own = (name for name in names if set(_distributions().get(name, ())) <= owners)
    places = (root.parent / f"{name}{ending}" for name in own for ending in ("", ".py"))
    return digest(*code), [place for place in places if place.exists()]


def _imported(source: bytes) -> Iterator[str]:
    """The top packages that some code imports, anywhere in it."""
    with suppress(SyntaxError, ValueError):  # an extension, or a file that nothing imports
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]
