"""Imported by the fork server alone: it loads, once, the libraries that its children will use."""

import os
from contextlib import suppress
from importlib import import_module

from sian_plug.comparison import cells
from sian_plug.comparison.running import work
from sian_plug.comparison.running.fingerprints import source_digest, versions
from sian_plug.contract.plugin import Plugin

# Whatever is loaded here reaches every stage, and no time limit applies to loading it. So only
# sian-plug's own dependencies are preloaded, and a stage loads any other library itself.
TRUSTED = ("scipy", "shap", "sklearn", "torch", "xgboost")

modules = [m for m in os.environ["SIAN_PLUG_PRELOAD"].split() if m.partition(".")[0] in TRUSTED]
for module in modules:
    with suppress(Exception):  # the stage that needs it will say what is wrong
        import_module(module)

# These calls fill caches, which then describe the code in memory even if the packages are upgraded
# while the worker runs.
versions([work.__name__, cells.__name__, *modules])
source_digest(Plugin())
