"""Finds the installed plugins. A broken one is recorded and stops no other."""

import inspect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points

import pluggy

from sian_plug.contract.errors import SianError, notes, unknown
from sian_plug.contract.plugin import KINDS, Plugin

DISTRIBUTION = "sian-plug"
PROJECT = "sian_plug"  # also the entry-point group

KIND_IS_TAKEN = (
    "has an option named `kind`, which says what kind of plugin it is; rename the option"
)

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


class Hooks:
    """The one hook through which a package offers its plugins."""

    @hookspec
    def sian_plug_register(self, registry: "Registry") -> None:
        """Call `registry.add(cls)` for each plugin class of the package."""


@dataclass(frozen=True)
class Entry:
    """A plugin class and the package that it came from."""

    plugin: type[Plugin]
    package: str

    @property
    def summary(self) -> str:
        return inspect.cleandoc(self.plugin.__doc__ or "").partition("\n")[0]


@dataclass(frozen=True)
class Broken:
    """An entry point that did not load in full, and why."""

    entry_point: str
    error: str


class Registry:
    """Plugin classes by kind and name. `installed()` returns the one that the core uses.

    The kinds are "detector", "heredity", "reference", "selector", "backend", "objective",
    "baseline", "dataset", "scorer" and "suite".

    Parameters
    ----------
    points : iterable of importlib.metadata.EntryPoint, default=()
        The entry points to load. Each one's hook `sian_plug_register` is called with the registry.

    Attributes
    ----------
    entries : dict
        For each (kind, name), the class as `plugin`, with its `package` and `summary`.
    broken : list
        Each failure to load, with its `entry_point` and `error`.

    Examples
    --------
    >>> from sian_plug import Registry, hookimpl
    >>> from sian_plug_builtin import Weak
    >>> @hookimpl
    ... def sian_plug_register(registry):
    ...     registry.add(Weak)
    >>> registry = Registry()
    >>> sian_plug_register(registry)
    >>> registry.names("heredity")
    ['weak']
    """

    def __init__(self, points: Iterable[EntryPoint] = ()) -> None:
        self.entries: dict[tuple[str, str], Entry] = {}
        self.broken: list[Broken] = []
        self._entry_point = self._package = ""
        # The built-ins load first, so that no other package can take over one of their names.
        for point in sorted(points, key=lambda p: (_package(p) != DISTRIBUTION, _package(p))):
            self._load(point)

    def add(self, plugin: type[Plugin]) -> None:
        """Register a plugin class. An invalid or duplicate one is recorded in `broken`."""
        if fault := fault_of(plugin):
            self._report(f"{getattr(plugin, '__name__', plugin)} {fault}")
        elif holder := self.entries.get((plugin.kind, plugin.name)):
            self._report(
                f"duplicate {plugin.kind} {plugin.name!r}: the one from {holder.package} is used"
            )
        else:
            self.entries[plugin.kind, plugin.name] = Entry(plugin, self._package)

    def names(self, kind: str) -> list[str]:
        """Return the names of the plugins of one kind."""
        return [name for its_kind, name in self.entries if its_kind == kind]

    def get(self, kind: str, name: str) -> type[Plugin]:
        """Return the plugin class of this kind and name, or raise `SianError` if there is none."""
        if (kind, name) not in self.entries:
            raise unknown(kind, name, self.names(kind))
        return self.entries[kind, name].plugin

    def matches(self, address: str) -> list[type[Plugin]]:
        """Return the classes that `[KIND.]NAME` may stand for, or raise `SianError` if none."""
        kind, _, name = address.rpartition(".")
        if kind:
            if kind not in KINDS:
                raise unknown("kind of plugin", kind, KINDS)
            return [self.get(kind, name)]
        if not (kinds := [kind for kind in KINDS if (kind, name) in self.entries]):
            raise unknown("plugin", name, dict.fromkeys(name for _, name in self.entries))
        return [self.get(kind, name) for kind in kinds]

    def find(self, address: str) -> type[Plugin]:
        """Return the one class that `[KIND.]NAME` stands for, or else raise `SianError`."""
        plugin, *others = self.matches(address)
        if others:
            raise ambiguous([plugin, *others])
        return plugin

    def note_broken(self) -> None:
        """Log a warning for each entry point that failed to load."""
        for broken in self.broken:
            notes.warning(f"The plugin entry point {broken.entry_point} is broken: {broken.error}")

    def _load(self, point: EntryPoint) -> None:
        self._entry_point, self._package = f"{point.name} = {point.value}", _package(point)
        # Each entry point has its own manager. In a shared one, an exception would stop the rest.
        manager = pluggy.PluginManager(PROJECT)
        manager.add_hookspecs(Hooks)
        try:
            manager.register(point.load())
            manager.check_pending()
            if not manager.hook.sian_plug_register.get_hookimpls():
                self._report("it has no function sian_plug_register marked with @hookimpl")
            manager.hook.sian_plug_register(registry=self)
        except (Exception, SystemExit) as error:
            self._report(f"{type(error).__name__}: {error}")

    def _report(self, error: str) -> None:
        self.broken.append(Broken(self._entry_point, error))


def ambiguous(plugins: Sequence[Plugin | type[Plugin]]) -> SianError:
    """The error for a bare name that several plugins have."""
    choices = " or ".join(f"{plugin.kind}.{plugin.name}" for plugin in plugins)
    return SianError(f"Several plugins are named {plugins[0].name!r}. Give the kind: {choices}.")


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.module


def hides_its_kind(plugin: object) -> bool:
    """Whether a class gives `kind` another value than its base class did."""
    if not (isinstance(plugin, type) and issubclass(plugin, Plugin)):
        return False
    kinds = [vars(each)["kind"] for each in plugin.__mro__ if "kind" in vars(each)]
    return bool(kinds) and kinds[0] != kinds[-1]


def fault_of(plugin: object) -> str | None:
    """The reason why `plugin` is not a valid plugin class, or None if it is one."""
    if hides_its_kind(plugin):
        return KIND_IS_TAKEN
    if not (
        isinstance(plugin, type)
        and issubclass(plugin, Plugin)
        and getattr(plugin, "kind", None) in KINDS
    ):
        *others, last = map(str.capitalize, KINDS)
        return f"is not a subclass of {', '.join(others)} or {last}"
    name = getattr(plugin, "name", None)
    if not isinstance(name, str) or not name or set(name) & set(".,= "):
        return "needs a `name` without dots, commas, equals signs or spaces"
    hints = inspect.get_annotations(plugin).values()
    has_fields = any("ClassVar" not in str(hint) for hint in hints)
    if has_fields and "__dataclass_fields__" not in vars(plugin):
        return "needs @dataclass(frozen=True) for its fields to be options"
    try:
        plugin()
    except Exception as error:
        return f"can't be made with its default options: {error}"
    return None


@cache
def installed() -> Registry:
    """Return the plugins of every installed package. They are loaded on the first call.

    Returns
    -------
    Registry
        The same object on every call.

    Examples
    --------
    >>> from sian_plug import installed
    >>> installed().get("backend", "trees").__name__
    'TreesBackend'
    """
    return Registry(entry_points(group=PROJECT))
