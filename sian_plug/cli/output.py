"""Results go to stdout; progress, notes and errors to stderr."""

import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TimeElapsedColumn

from sian_plug.errors import SianError, notes
from sian_plug.report.terminal import plain
from sian_plug.stages import Stages

USER_MISTAKE = 2

stderr = Console(stderr=True)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        stderr.print(plain("Note: ", "yellow") + plain(record.getMessage()), soft_wrap=True)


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


@contextmanager
def watched_stages() -> Iterator[Stages]:
    """Stages with a progress bar each, on a terminal."""
    columns = "{task.description:<10}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bars: dict[str, TaskID] = {}
    with Progress(
        *columns,
        console=stderr,
        transient=True,
        refresh_per_second=4,
        disable=not stderr.is_terminal,
    ) as progress:

        def watch(stage: str, done: float) -> None:
            if stage not in bars:
                bars[stage] = progress.add_task(stage, total=1)
            progress.update(bars[stage], completed=done)

        yield Stages(watch)


def show(
    record: dict[str, Any], as_json: bool, tables: Callable[[Console, dict[str, Any]], None]
) -> None:
    if as_json:
        print(json.dumps(record, allow_nan=False))
    else:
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
