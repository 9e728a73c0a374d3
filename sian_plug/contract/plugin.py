"""What every plugin has. A plugin is a frozen dataclass whose fields are its options."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

if TYPE_CHECKING:  # a problem holds an objective, which is a plugin
    from sian_plug.contract.problem import Job, Problem


@dataclass(frozen=True)
class Plugin:
    """The base class of every kind of plugin.

    The first line of a plugin's docstring is its summary in `sian-plug plugins`.
    """

    kind: ClassVar[str]
    name: ClassVar[str]
    # The heavy modules that the plugin's methods import. `compare` loads them before it starts
    # timing, and records their versions.
    imports: ClassVar[tuple[str, ...]] = ()

    def refusal(self, problem: Problem, job: Job) -> str | None:
        """Return the reason why this plugin can't serve a case, or None if it can.

        The core asks before the plugin does any work.
        """
        return None

    def with_plugins(self, make: Callable[[str, str | Plugin], Any]) -> Self:
        """Return this plugin with the names of its member plugins turned into instances.

        Only a plugin that is made of others overrides this. It calls `make(kind, name)` for each
        member, which is how the user's options reach the members.
        """
        return self

    def made_of(self) -> Sequence[Plugin]:
        """Return the member plugins, so that `compare` can track their code and options."""
        return ()


KINDS = (
    *("detector", "heredity", "reference", "selector", "backend"),
    *("objective", "baseline", "dataset", "scorer", "suite"),
)
