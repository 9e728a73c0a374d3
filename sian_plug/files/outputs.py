"""Writing output: a file is replaced only by a complete one, and a stream is written into."""

import mimetypes
import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO
from uuid import uuid4

from sian_plug.contract.errors import SianError
from sian_plug.contract.limits import MIB

# A descriptor that the shell opened is written into and not replaced, even if it is a plain file.
DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/\w+/fd/\d+")
ANY_WRITE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def require_writable(path: Path, *inputs: Path | str | None) -> None:
    """Refuse an output path before the work, not after it."""
    with _failures_named(path):
        if not path.parent.is_dir():
            raise SianError(f"Can't write {path}: there is no folder {path.parent}.")
        _require_unprotected(path)
        if path.is_file() and any(each and _is_same(path, each) for each in inputs):
            raise SianError(f"Writing {path} would overwrite an input. Choose another name.")
        if not _is_stream(path):
            # Only a trial write can tell, since permissions don't reveal a read-only or full disk.
            with _draft_of(path) as draft:
                draft.write_bytes(b"\n")


def require_page_name(path: Path) -> None:
    """Refuse a name that promises another format than HTML."""
    if mimetypes.guess_type(path.name) not in ((None, None), ("text/html", None)):
        raise SianError(
            f"Can't write {path}: a report is an HTML page, so end its name in .html. A browser "
            "can print it as a PDF."
        )


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """Open a file whose content reaches `path` only once it is complete."""
    with _failures_named(path):
        _require_unprotected(path)
        if _is_stream(path):
            with held_back() as content:
                yield content
                content.seek(0)
                with path.open("ab") as stream:
                    shutil.copyfileobj(content, stream)
            return
        with _draft_of(path) as draft:
            with draft.open("xb") as file:
                if path.exists():
                    draft.chmod(path.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(os.path.realpath(path))


def held_back() -> IO[bytes]:
    """A place for what a stream will get once it is complete: in memory, or on disk if large."""
    return SpooledTemporaryFile(4 * MIB)


def write_text(path: Path, text: str) -> None:
    with writing(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def _require_unprotected(path: Path) -> None:
    if path.is_dir():
        raise SianError(f"Can't write {path}: it is a folder.")
    # The mode counts too, since access() lets root write anything.
    if path.exists() and not (path.stat().st_mode & ANY_WRITE and os.access(path, os.W_OK)):
        raise SianError(f"Can't write {path}: it is read-only.")


def _is_same(path: Path, other: Path | str) -> bool:
    return os.path.exists(other) and path.samefile(other)  # noqa: PTH110, as `other` may be no path


def _is_stream(path: Path) -> bool:
    """Whether `path` is a pipe, a device or an open descriptor, none of which may be replaced."""
    return bool(DESCRIPTOR.fullmatch(str(path))) or (path.exists() and not path.is_file())


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    """An unused name in the folder of the file that `path` resolves to."""
    draft = Path(os.path.realpath(path)).with_name(f".{uuid4().hex}.part")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _failures_named(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SianError(f"Can't write {path}: {error.strerror or error}.") from None
