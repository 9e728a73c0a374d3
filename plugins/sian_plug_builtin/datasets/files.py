"""Where a public table's files come from: the user's folder, the cache, or one download."""

import gzip
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import urlopen

from platformdirs import user_cache_path

from sian_plug import SianError, notes

VARIABLE = "SIAN_PLUG_DATA"
TIMEOUT = 30  # seconds of silence from a server
DAMAGE = (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error)


def cache() -> Path:
    return user_cache_path("sian-plug") / "data"


def folders() -> list[Path]:
    """Where to look, the user's own folder first."""
    own = os.environ.get(VARIABLE)
    if own and not Path(own).expanduser().is_dir():
        raise SianError(f"{VARIABLE} names {own}, which is not a folder.")
    return [Path(own).expanduser(), cache()] if own else [cache()]


def local_file(name: str) -> Path | None:
    """The file of this name in one of the folders, gzipped or not."""
    paths = (folder / each for folder in folders() for each in (name, f"{name}.gz"))
    return next((path for path in paths if path.is_file()), None)


def download_error(source: str, error: Exception, files: str) -> SianError:
    return SianError(
        f"Can't download {source} ({getattr(error, 'reason', error)}). Put {files} in "
        f"{folders()[0]}, or name the folder that has it in {VARIABLE}."
    )


@contextmanager
def opened(names: Sequence[str], url: str) -> Iterator[list[Any]]:
    """The named files of the zip archive at `url`, open for reading bytes.

    A download enters the cache only if the caller finds nothing wrong with them.
    """
    paths: list[Any] = list(filter(None, map(local_file, names)))
    with ExitStack() as stack:
        if len(paths) == len(names):
            stack.enter_context(_damage_reported(" or ".join(map(str, paths))))
        else:
            path, origin = stack.enter_context(_archive(url, names))
            stack.enter_context(_damage_reported(origin))
            root = zipfile.Path(stack.enter_context(zipfile.ZipFile(path)))
            members = {member.name.removesuffix(".gz"): member for member in root.iterdir()}
            if lacking := set(names) - members.keys():
                raise ValueError(f"it holds no {min(lacking)}")
            paths = [members[name] for name in names]
        files = [stack.enter_context(path.open("rb")) for path in paths]
        yield [
            stack.enter_context(gzip.open(file)) if path.name.endswith(".gz") else file
            for path, file in zip(paths, files, strict=True)
        ]


@contextmanager
def _archive(url: str, names: Sequence[str]) -> Iterator[tuple[Path, str]]:
    """The archive on disk, and how to name it in an error."""
    name = PurePosixPath(unquote(urlsplit(url).path)).name
    if found := local_file(name):
        yield found, str(found)
        return
    notes.warning(f"Downloading {url} to {cache()}.")
    with ExitStack() as stack:
        try:
            cache().mkdir(parents=True, exist_ok=True)
            draft = Path(stack.enter_context(TemporaryDirectory(dir=cache()))) / name
            with urlopen(url, timeout=TIMEOUT) as response, draft.open("wb") as file:
                shutil.copyfileobj(response, file)
        except (OSError, ValueError, HTTPException) as error:
            raise download_error(url, error, f"{name}, or {' and '.join(names)} from it,") from None
        yield draft, f"The download of {url}"
        draft.replace(cache() / name)


@contextmanager
def _damage_reported(origin: str) -> Iterator[None]:
    """Turn any failure to read a table into an error that names its `origin`."""
    try:
        yield
    except DAMAGE as error:
        raise SianError(f"{origin} is not the expected table: {str(error).strip()}.") from None
