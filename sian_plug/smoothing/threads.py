"""Runs batches of rows in threads, in place of BLAS's own threads.

NumPy and SciPy each bring a BLAS, whose idle threads take the cores from the other's. Batches are
summed in a fixed order, so the result doesn't depend on the number of threads.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Batch = TypeVar("Batch")
Value = TypeVar("Value")

_threads: ContextVar[int] = ContextVar("threads", default=1)


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401, so that its BLAS is found too

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def own_threads() -> Iterator[None]:
    """Hold BLAS to one thread, and let `in_threads` use as many as it had.

    Examples
    --------
    >>> from sian_plug import own_threads
    >>> with own_threads():
    ...     pass  # many small products of matrices, by NumPy and SciPy in turn
    """
    token = _threads.set(max([_threads.get(), *(each["num_threads"] for each in _blas().info())]))
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _threads.reset(token)


def in_threads(work: Callable[[Batch], Value], batches: Sequence[Batch]) -> Iterator[Value]:
    """Yield the `work` for each batch in order. Inside `own_threads`, several run at once.

    Parameters
    ----------
    work : callable
        It should spend its time in NumPy, which lets other threads run.
    batches : sequence
        Its arguments.

    Examples
    --------
    >>> from sian_plug import in_threads
    >>> list(in_threads(abs, [-1, 2]))
    [1, 2]
    """
    threads = min(_threads.get(), len(batches))
    if threads < 2:
        yield from map(work, batches)
        return
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(batches), 8 * threads):  # few at a time, which bounds the memory
            yield from pool.map(work, batches[start : start + 8 * threads])
