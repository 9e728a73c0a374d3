"""A zip file of JSON and NumPy arrays. Reading one runs no code from it."""

import io
import json
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from sian_plug.contract.errors import SianError
from sian_plug.contract.limits import MOST_MODEL_BYTES, require_unpacked_size
from sian_plug.files.outputs import writing

INDEX = "model.json"
ARRAY_KEY = "$array"
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError),
    *(KeyError, TypeError, ValueError, RuntimeError, MemoryError),
)


def write_archive(path: Path, content: dict[str, Any]) -> None:
    """Store JSON values and arrays, nested to any depth."""
    with writing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:

        def store(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            if not isinstance(value, np.ndarray) or value.dtype.hasobject:
                raise SianError(
                    f"Can't save a {type(value).__name__}: a backend's state may hold only "
                    "JSON values and NumPy arrays of numbers."
                )
            name = f"arrays/{len(archive.filelist)}.npy"
            with archive.open(name, "w", force_zip64=True) as member:
                np.save(member, value, allow_pickle=False)
            return {ARRAY_KEY: name}

        index = json.dumps(content, default=store)
        with archive.open(INDEX, "w") as member:
            member.write(index.encode())


def read_archive(path: Path) -> Any:
    try:
        file = path.open("rb")
    except OSError as error:
        raise SianError(f"Can't read {path}: {error.strerror}.") from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
            require_unpacked_size(path, sum(sizes.values()), MOST_MODEL_BYTES)

            def read(name: str) -> bytes:
                # The size limit holds, since no member is read twice or past its stated size.
                with archive.open(name) as member:
                    return member.read(sizes.pop(name) + 1)

            def fetch(value: dict[str, Any]) -> Any:
                if value.keys() != {ARRAY_KEY}:
                    return value
                # Reading it whole verifies the member's checksum before its header is trusted.
                return np.load(io.BytesIO(read(value[ARRAY_KEY])), allow_pickle=False)

            return json.loads(read(INDEX), object_hook=fetch)
    except SianError:
        raise
    except DAMAGE as error:
        raise damaged(path) from error


def damaged(path: Path) -> SianError:
    return SianError(f"{path} is cut off, damaged, or not a sian-plug model.")
