"""Results go to stdout; progress, notes and errors to stderr."""

import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from typing import IO, NoReturn, TypeVar

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TimeElapsedColumn

from sian_plug.contract.errors import SianError, each_note_once, notes, on_command_line
from sian_plug.contract.limits import MIB
from sian_plug.files.outputs import held_back
from sian_plug.fitting.timing import StageTimer
from sian_plug.report.sheets import plain

PLUGIN_FAILED, USER_MISTAKE = 1, 2
Shown = TypeVar("Shown")

stderr = Console(stderr=True)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        stderr.print(plain("Note: ", "yellow") + plain(record.getMessage()), soft_wrap=True)


@contextmanager
def working() -> Iterator[None]:
    """Show notes, send what plugins print to stderr, and report a `SianError` as one message."""
    handler = _Notes()
    notes.addHandler(handler)
    try:
        with redirect_stdout(sys.stderr), on_command_line(), each_note_once():
            yield
    except SianError as error:
        _fail(str(error))
    finally:
        notes.removeHandler(handler)


def _progress_bars() -> AbstractContextManager[Progress]:
    columns = "{task.description:<10}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    progress = Progress(*columns, console=stderr, transient=True, refresh_per_second=4)
    return progress if stderr.is_terminal else nullcontext(progress)  # unstarted, it shows nothing


@contextmanager
def watched_timer() -> Iterator[StageTimer]:
    """A timer that shows a progress bar for each stage, on a terminal."""
    bars: dict[str, TaskID] = {}
    with _progress_bars() as progress:

        def watch(stage: str, done: float) -> None:
            if stage not in bars:
                bars[stage] = progress.add_task(stage, total=1)
            progress.update(bars[stage], completed=done)

        yield StageTimer(watch)


@contextmanager
def watched_tasks() -> Iterator[Callable[[int, int, str], None]]:
    """One bar for a long run on a terminal, and elsewhere a line for each task, to suit a log."""
    with _progress_bars() as progress:
        bar = progress.add_task("starting", total=None)

        def watch(done: int, total: int, news: str) -> None:
            progress.update(bar, completed=done, total=total, description=f"{done}/{total} stages")
            if news and not stderr.is_terminal:
                stderr.print(plain(f"[{done}/{total}] {news}"), soft_wrap=True)

        yield watch


def show(
    record: Shown,
    as_json: bool,
    tables: Callable[[Console, Shown], None],
    plain_data: Callable[[Shown], object] = lambda record: record,
) -> None:
    if as_json:
        print_whole(json.dumps(plain_data(record), allow_nan=False).encode() + b"\n")
        return
    console = Console()
    with console.capture() as captured:
        tables(console, record)
    # The terminal's encoding may lack ±.
    print_whole(captured.get().encode(console.encoding, "backslashreplace"))


@contextmanager
def printing() -> Iterator[IO[bytes]]:
    """A file whose content goes to stdout, but only once it is complete."""
    with held_back() as content:
        try:
            yield content
            content.seek(0)
        except OSError as error:
            _fail(f"Can't hold the output in a temporary file: {error.strerror}. Give --out.")
        while block := content.read(MIB):
            print_whole(block)


def print_whole(content: bytes) -> None:
    """Write to stdout, and fail unless all of it arrives."""
    # This bypasses the buffer, which would retry a failed write at exit. A raw write may be
    # partial, hence the loop.
    stream, rest = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer), memoryview(content)
    try:
        sys.stdout.flush()
        while rest:
            rest = rest[stream.write(rest) or 0 :]
    except BrokenPipeError:
        raise  # the reader has closed the pipe, as `head` does; Typer exits quietly
    except OSError as error:
        _fail(f"Can't write the output: {error.strerror}.")


def _fail(message: str) -> NoReturn:
    stderr.print(plain("Error: ", "red") + plain(message), soft_wrap=True)
    raise typer.Exit(USER_MISTAKE) from None
