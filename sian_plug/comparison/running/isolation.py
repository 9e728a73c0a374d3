"""Runs a stage in a process of its own, so that it can crash or be killed and harm no other.

Each process gets one thread. That avoids oversubscribing the cores. It also keeps a result
independent of how many stages run at once, since the order of a sum depends on the thread count.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from types import ModuleType
from typing import Any

import cloudpickle

from sian_plug.comparison.running.outcomes import Outcome, outcome_of

POOLS = ("OMP", "MKL", "OPENBLAS", "BLIS", "NUMBA", "NUMEXPR", "RAYON")
ENVIRONMENT = {
    **{f"{pool}_NUM_THREADS": "1" for pool in POOLS},
    "VECLIB_MAXIMUM_THREADS": "1",
    "LOKY_MAX_CPU_COUNT": "1",  # for scikit-learn's n_jobs=-1
    "PYTHONHASHSEED": "0",
    "PYTHONSAFEPATH": "1",  # or a shap.py in the current folder would be preloaded
}
# The fork server has loaded torch when it forks, which Apple's Metal (MPS) doesn't survive.
START_METHOD = "spawn" if sys.platform in ("darwin", "win32") else "forkserver"
HAS_PROCESS_GROUPS = hasattr(os, "killpg")

# Starting a process polls all the others, which is not safe from several threads.
_lock = threading.Lock()
_children: set[BaseProcess] = set()
_preloaded: list[str] = []  # the modules that this process has asked a fork server to load


def isolated(call: bytes, imports: Sequence[str], timeout: float | None) -> Outcome:
    """The outcome of a pickled call. Only the child unpickles it, and so only it loads plugins."""
    context: Any = multiprocessing.get_context(START_METHOD)
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_serve, args=(call, sender))
    with receiver:
        with _lock, sender, _environment(ENVIRONMENT | _preloading(imports)):
            # A Dask worker is a daemon process, which is not allowed to have children. Lifting that
            # is safe, since these children end when their parent does.
            multiprocessing.current_process().daemon = False
            context.set_forkserver_preload([f"{__package__}.preload"])
            with _without_main():
                child.start()
            _children.add(child)
        try:
            if not wait([receiver, child.sentinel], timeout):
                return Outcome("failed", reason=f"It timed out after {timeout:g} s.")
            with suppress(EOFError, OSError):
                if receiver.poll():
                    outcome: Outcome = receiver.recv()
                    return outcome
            wait([child.sentinel], 5)  # to get its own exit status before it is killed
        finally:
            _kill(child)
    return Outcome("failed", reason=f"Its process died: {_cause_of_death(child.exitcode)}.")


def _preloading(imports: Sequence[str]) -> dict[str, str]:
    """The variable that tells a new fork server what to load. One that lacks a library is retired.

    Otherwise every stage of a notebook's later comparisons would spend seconds on loading torch.
    """
    lacking = {name.partition(".")[0] for name in imports} - {*_preloaded}
    if lacking and not _children:
        _preloaded.extend(sorted(lacking))
        # Python has no public way to do this. The old server ends once its pipe is closed.
        server = getattr(sys.modules.get("multiprocessing.forkserver"), "_forkserver", None)
        if server and server._forkserver_pid:
            os.close(server._forkserver_alive_fd)
            server._forkserver_pid = None
    _preloaded.extend(name for name in imports if "." in name and name not in _preloaded)
    return {"SIAN_PLUG_PRELOAD": " ".join(_preloaded)}


def kill_all() -> None:
    for child in list(_children):
        _kill(child)


def _kill(child: BaseProcess) -> None:
    with _lock:
        if child in _children:
            _children.remove(child)
            _kill_group(child.pid)
            child.kill()
            child.join()


def _kill_group(leader: int | None) -> None:
    """Kill a child along with the processes that its plugin started."""
    if HAS_PROCESS_GROUPS and leader:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"exit status {status}"
    hint = ", perhaps for lack of memory" if -status == signal.SIGKILL else ""
    return f"{signal.Signals(-status).name}{hint}"


@contextmanager
def _environment(changes: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in changes if name in os.environ}
    os.environ.update(changes)
    try:
        yield
    finally:
        for name in changes:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def _without_main() -> Iterator[None]:
    """Keep a child from running the user's script again. Its classes travel in the pickle."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _serve(call: bytes, sender: Connection) -> None:
    if HAS_PROCESS_GROUPS:
        os.setsid()
    os.dup2(2, 1)  # stdout is for results, whatever a plugin prints
    threading.Thread(target=_end_with_parent, daemon=True).start()
    outcome = outcome_of(lambda: pickle.loads(call)())
    sys.stdout.flush()
    # A table may hold a function of the user's main module, which plain pickle can't send back.
    packed = outcome_of(lambda: cloudpickle.dumps(outcome))
    sender.send_bytes(packed.result or pickle.dumps(packed))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        _kill_group(os.getpid())
        os._exit(1)
