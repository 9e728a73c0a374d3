"""Help in which a flag shows no value. Typer 0.30 would print `--json <bool>`."""

from typing import Any

from typer.core import TyperCommand, TyperGroup


class _BareFlags:
    def get_params(self, context: Any) -> Any:
        parameters = super().get_params(context)  # type: ignore[misc]
        for parameter in parameters:
            if getattr(parameter, "is_flag", False):
                parameter.metavar = ""
        return parameters


class Command(_BareFlags, TyperCommand):
    pass


class Group(_BareFlags, TyperGroup):
    pass
