"""Imported by the fork server alone: it loads, once, the libraries that its children will use."""

import os
from contextlib import suppress
from importlib import import_module

for module in os.environ.get("SIAN_PLUG_PRELOAD", "").split():
    with suppress(Exception):  # the stage that needs it will say what is wrong
        import_module(module)
