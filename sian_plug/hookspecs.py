"""The one hook through which a package offers its plugins."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from sian_plug.registry import Registry

PROJECT = "sian_plug"  # also the entry-point group

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def sian_plug_register(registry: Registry) -> None:
    """Call `registry.add(cls)` for each plugin class of the package."""
