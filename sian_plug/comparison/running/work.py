"""What a stage's own process does: check its code, run it, and pack the result for the store."""

import pickle
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

import cloudpickle
import numpy as np

from sian_plug.comparison.running.fingerprints import source_digest, versions
from sian_plug.contract.errors import SianError
from sian_plug.contract.plugin import Plugin
from sian_plug.fitting.stage import Stage
from sian_plug.fitting.timing import StageTimer

Result = dict[str, Any]


def carry_out(
    stage: Stage, sources: Sequence[tuple[Plugin, str]], is_last: bool, *earlier: Result
) -> Result:
    """A stage's result, with the seconds and library versions of all that led to it.

    The last stage of a cell gives plain data. Any other result is pickled, so that only the
    processes of later stages load the plugins in it.
    """
    for plugin, expected in sources:
        if source_digest(plugin) != expected:
            raise SianError(
                f"The code of the {plugin.kind} {plugin.name}, or of sian-plug, was edited "
                "during the run, or differs on this worker. Restart a worker after an upgrade."
            )
        for module in plugin.imports:
            with suppress(ImportError):  # the plugin may refuse, and name what to install
                import_module(module)
    stage.require_consent()
    timer = StageTimer()
    value = stage.run(timer, *(pickle.loads(each["pickle"].tobytes()) for each in earlier))
    result = value if is_last else {"pickle": np.frombuffer(cloudpickle.dumps(value), np.uint8)}

    # Times are kept by stage, so that a stage which several others need is counted once.
    seconds: dict[str, dict[str, float]] = {}
    libraries = versions(module for plugin, _ in sources for module in plugin.imports)
    for each in earlier:
        seconds |= each["seconds"]
        libraries |= each["versions"]
    return {**result, "seconds": seconds | {stage.label: timer.each}, "versions": libraries}
