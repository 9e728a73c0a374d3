"""Hashes of all that a stage's result depends on: data, options, seed and code."""

import hashlib
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.metadata import packages_distributions, version
from inspect import getmodule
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

    Modules that lie beside one of those and that it imports count too, unless pip put them there.
    """
    modules = [module for kind in type(plugin).__mro__ if (module := getmodule(kind))]
    roots = {root for module in modules if (root := _root(module))}
    folders = {root.parent for root in roots if "site-packages" not in root.parts}
    for module in modules:
        if module.__name__.partition(".")[0] not in sys.stdlib_module_names:
            imported = (_root(getmodule(value)) for value in list(vars(module).values()))
            roots |= {root for root in imported if root and root.parent in folders}
    return digest(*sorted(map(_code_digest, roots)))


def versions(modules: Iterable[str]) -> dict[str, str]:
    """Those of the distributions that hold some modules, and of the core's own."""
    tops = {module.partition(".")[0] for module in (*CORE_LIBRARIES, *modules)}
    names = {name for top in tops for name in _distributions().get(top, ())}
    return {name: _version(name) for name in (DISTRIBUTION, *sorted(names))}


_distributions, _version = cache(packages_distributions), cache(version)


def _root(module: Any) -> Path | None:
    """The folder or file of a module's top package; None for the standard library."""
    top = module and module.__name__.partition(".")[0]
    if not top or top in sys.stdlib_module_names or top not in sys.modules:
        return None
    places = getattr(sys.modules[top], "__path__", None) or [getattr(module, "__file__", None)]
    return Path(place) if (place := next(iter(places))) else None


@cache
def _code_digest(root: Path) -> str:
    return digest(*(file.read_bytes().replace(b"\r\n", b"\n") for file in _code_files(root)))


def _code_files(root: Path) -> Iterator[Path]:
    files = sorted(root.rglob("*")) if root.is_dir() else [root]
    return (file for file in files if file.name.endswith(CODE) and file.is_file())
