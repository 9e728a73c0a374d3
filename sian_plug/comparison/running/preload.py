"""Imported by the fork server alone, which does once what every stage's process would repeat."""

import gc
import os
from contextlib import suppress
from importlib import import_module
from importlib.metadata import distribution

from sian_plug.comparison import cells
from sian_plug.comparison.running import scheduler
from sian_plug.comparison.running.fingerprints import source_digest, versions
from sian_plug.plugging.registry import DISTRIBUTION, PROJECT, Registry

# Whatever is loaded here reaches every stage, and no time limit applies to loading it. So only
# sian-plug's own plugins and dependencies are preloaded, and a stage loads any others itself.
TRUSTED = ("scipy", "shap", "sklearn", "torch", "xgboost")

built_ins = Registry(distribution(DISTRIBUTION).entry_points.select(group=PROJECT))
modules = [m for m in os.environ["SIAN_PLUG_PRELOAD"].split() if m.partition(".")[0] in TRUSTED]
for module in modules:
    with suppress(Exception):  # the stage that needs it will say what is wrong
        import_module(module)

# These calls fill caches, which then describe the code in memory even if the packages are upgraded
# while the worker runs.
versions([scheduler.__name__, cells.__name__, *modules])
for entry in built_ins.entries.values():
    source_digest(entry.plugin())

# Otherwise a child's garbage collector would visit, and so copy, all of the server's memory.
gc.freeze()
