"""A plugin's options: its dataclass fields, converted and checked by their annotations."""

import math
from collections.abc import Mapping
from copy import copy
from dataclasses import field, fields, replace
from typing import Annotated, Any, TypeVar, get_origin, get_type_hints

import numpy as np

from sian_plug.contract.errors import SianError, unknown
from sian_plug.contract.plugin import Plugin

Value = TypeVar("Value")
AnyPlugin = TypeVar("AnyPlugin", bound=Plugin)


def bounded(default: Value, **bounds: float) -> Value:
    """Declare a plugin's numeric option with limits, which are checked before the plugin runs.

    Parameters
    ----------
    default : number, tuple of numbers or None
        The option's default. The limits apply to each item of a tuple.
    **bounds : float
        Any of `gt`, `ge`, `lt` and `le`.

    Returns
    -------
    dataclasses.Field
        A field for the plugin's dataclass.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from sian_plug import bounded
    >>> @dataclass(frozen=True)
    ... class Options:
    ...     share: float = bounded(0.5, gt=0, le=1)
    >>> Options()
    Options(share=0.5)
    """
    return field(default=default, metadata={"bounds": bounds})


def options_of(plugin: Plugin) -> dict[str, Any]:
    return {option.name: getattr(plugin, option.name) for option in fields(plugin) if option.init}


def has_only_options(plugin: Plugin) -> bool:
    """Whether a dataclass made its `__init__`, so that its options are all that it was given."""
    maker = next(kind for kind in type(plugin).__mro__ if "__init__" in vars(kind))
    return "__dataclass_fields__" in vars(maker)


def storable(value: Any) -> Any:
    """An option as JSON values. One that has no such form is kept as text, for the record."""
    if isinstance(value, Plugin):
        return {"kind": value.kind, "name": value.name, "options": storable(options_of(value))}
    if isinstance(value, Mapping):
        return {str(key): storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return storable(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    return value if isinstance(value, str | int | None) else f"<{type(value).__name__}>"


def configure(plugin: AnyPlugin, changes: Mapping[str, Any]) -> AnyPlugin:
    """Apply `changes`, which may be given as text, to a plugin's options, and check all options."""
    options = options_of(plugin)
    for name in changes:
        if name not in options:
            raise unknown(f"option of {plugin.kind} {plugin.name}", name, options)
    options.update(changes)
    hints = get_type_hints(type(plugin), include_extras=True)
    bounds = {option.name: option.metadata.get("bounds", {}) for option in fields(plugin)}
    for name, value in options.items():
        label = f"{plugin.kind}.{plugin.name}.{name}"
        options[name] = checked(label, value, hints[name], **bounds[name])
    if has_only_options(plugin):
        return replace(plugin, **options)
    configured = copy(plugin)  # a new one would lack whatever its own __init__ was given
    vars(configured).update(options)
    return configured


def checked(label: str, value: Any, hint: Any, **bounds: Any) -> Any:
    """`value` converted to the type `hint`, or an error that names `label`."""
    import pydantic  # here, to keep `--help` quick

    if get_origin(hint) in (tuple, list) and isinstance(value, str):
        value = value.split(",")
    config = pydantic.ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    try:
        # The value goes in a list, since pydantic takes no config for a type that is a dataclass.
        items = pydantic.TypeAdapter(list[hint], config=config).validate_python([value])
        if bounds:
            numbers = items[0] if isinstance(items[0], tuple | list) else items
            within = Annotated[float, pydantic.Field(**bounds)]
            pydantic.TypeAdapter(list[within | None]).validate_python(numbers)
    except pydantic.ValidationError as error:
        reason = error.errors()[0]["msg"].removeprefix("Input ")
        raise SianError(f"{label} can't be {value!r}: it {reason}.") from None
    return items[0]
