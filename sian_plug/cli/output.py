"""Results go to stdout; progress, notes and errors to stderr."""

import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from io import TextIOWrapper
from pathlib import Path
from typing import Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TimeElapsedColumn

from sian_plug.errors import SianError, notes
from sian_plug.report.sheets import plain
from sian_plug.stages import Stages

PLUGIN_FAILED, USER_MISTAKE = 1, 2

stderr = Console(stderr=True)


class _Notes(logging.Handler):
    """Shows each note once, since every fold and cell of a comparison may give the same one."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (note := record.getMessage()) not in self._shown:
            self._shown.add(note)
            stderr.print(plain("Note: ", "yellow") + plain(note), soft_wrap=True)


@contextmanager
def working() -> Iterator[None]:
    """Show notes, keep whatever plugins print off stdout, and end a mistake with one message."""
    handler = _Notes()
    notes.addHandler(handler)
    try:
        with redirect_stdout(sys.stderr):
            yield
    except SianError as error:
        stderr.print(plain("Error: ", "red") + plain(str(error)), soft_wrap=True)
        raise typer.Exit(USER_MISTAKE) from None
    finally:
        notes.removeHandler(handler)


def _progress_bars() -> Progress:
    columns = "{task.description:<10}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    return Progress(
        *columns,
        console=stderr,
        transient=True,
        refresh_per_second=4,
        disable=not stderr.is_terminal,
    )


@contextmanager
def watched_stages() -> Iterator[Stages]:
    """Stages with a progress bar each, on a terminal."""
    bars: dict[str, TaskID] = {}
    with _progress_bars() as progress:

        def watch(stage: str, done: float) -> None:
            if stage not in bars:
                bars[stage] = progress.add_task(stage, total=1)
            progress.update(bars[stage], completed=done)

        yield Stages(watch)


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
    record: dict[str, Any], as_json: bool, tables: Callable[[Console, dict[str, Any]], None]
) -> None:
    if as_json:
        print(json.dumps(record, allow_nan=False))
        return
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # its encoding may lack ± or a name
    tables(Console(), record)


def require_writable(path: Path, *inputs: Path | str | None) -> None:
    """Refuse an output path before the work, not after it."""
    if path.is_dir():
        raise SianError(f"Can't write {path}: it is a folder.")
    if not path.parent.is_dir():
        raise SianError(f"Can't write {path}: there is no folder {path.parent}.")
    if path.exists() and any(
        each and Path(each).exists() and path.samefile(each) for each in inputs
    ):
        raise SianError(f"Writing {path} would overwrite an input. Choose another name.")
