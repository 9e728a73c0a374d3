"""Where stages run: on this machine, or on a Dask cluster. Both isolate each in the same way."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import cloudpickle
from joblib import cpu_count

from sian_plug.comparison.running.isolation import isolated, kill_all
from sian_plug.comparison.running.outcomes import Outcome
from sian_plug.contract.errors import SianError, explained, notes

MOST_DEFAULT_JOBS = 8  # each holds a fold, and perhaps a share of the GPU
CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Workers:
    executor: Executor
    slots: Callable[[], int]  # how many stages can run at once, just now
    imports: Sequence[str]
    timeout: float | None

    def submit(self, call: Callable[[], Any]) -> Future[Outcome]:
        return self.executor.submit(isolated, cloudpickle.dumps(call), self.imports, self.timeout)


def collect(future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except (Exception, CancelledError) as error:
        return Outcome("failed", reason=f"Its worker failed: {explained(error)}")


@contextmanager
def local(jobs: int | None, imports: Sequence[str], timeout: float | None) -> Iterator[Workers]:
    cores = cpu_count()
    count = jobs or min(cores, MOST_DEFAULT_JOBS)
    if count > cores:
        notes.warning(f"{count} jobs share {cores} cores, which stretches the times they report.")
    # The threads only wait, each for a process.
    with ThreadPoolExecutor(count) as executor:
        try:
            yield Workers(executor, lambda: count, imports, timeout)
        finally:
            executor.shutdown(wait=False, cancel_futures=True)
            kill_all()


@contextmanager
def cluster(address: str, imports: Sequence[str], timeout: float | None) -> Iterator[Workers]:
    try:
        from distributed import Client, rpc
    except ImportError:
        raise SianError(
            "--scheduler needs `pip install distributed`, which is the extra sian-plug[dask]."
        ) from None

    async def ping() -> None:
        async with rpc(address) as scheduler:
            await scheduler.identity()

    try:
        # A client's own timeout doesn't cover a port that accepts and then stays silent.
        asyncio.run(asyncio.wait_for(ping(), CONNECT_SECONDS))
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        reason = str(error) or f"no answer in {CONNECT_SECONDS} s"
        raise SianError(f"Can't reach a Dask scheduler at {address}: {reason}.") from None

    def slots() -> int:
        try:
            threads = sum(client.nthreads().values())
        except (OSError, RuntimeError, AttributeError):
            raise SianError(
                f"The Dask scheduler at {address} is gone. Run the command again to resume."
            ) from None
        if not threads:
            notes.warning(f"The Dask scheduler at {address} has no worker; waiting for one.")
        return max(threads, 1)

    with client:
        yield Workers(client.get_executor(pure=False), slots, imports, timeout)
