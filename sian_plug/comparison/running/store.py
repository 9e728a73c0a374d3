"""Finished stages on disk, one file each, so that a run can resume."""

import hmac
import secrets
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from sian_plug.comparison.running.outcomes import Outcome
from sian_plug.contract.errors import SianError
from sian_plug.files.archive import read_archive, write_archive
from sian_plug.files.outputs import require_writable, writing
from sian_plug.plugging.registry import DISTRIBUTION


class Store:
    """Stores the results of stages. One that is missing, damaged or untrusted is computed again.

    The result of any stage but a cell's last is a pickle, and loading a pickle runs code. A folder
    of results may come from anybody, so each pickle is signed with this user's secret, and one
    without that signature is never loaded.
    """

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder or user_cache_path(DISTRIBUTION) / "stages"
        try:
            self.folder.mkdir(0o777 if folder else 0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SianError(f"Can't write {self.folder}: {error.strerror}.") from None
        require_writable(self._path("trial"))

    def get(self, key: str) -> Outcome | None:
        with suppress(SianError, KeyError, TypeError, AttributeError):
            stored = read_archive(self._path(key))
            if hmac.compare_digest(stored["signature"], self._signature(key, stored["result"])):
                return Outcome("ok", stored["result"], notes=stored["notes"], cached=True)
        return None

    def put(self, key: str, outcome: Outcome) -> None:
        signature = self._signature(key, outcome.result)
        content = {"result": outcome.result, "notes": outcome.notes, "signature": signature}
        write_archive(self._path(key), content)

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._path(key).unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.zip"

    def _signature(self, key: str, result: dict[str, Any]) -> str:
        if "pickle" not in result:
            return ""
        return hmac.digest(self._secret, key.encode() + result["pickle"].tobytes(), "sha256").hex()

    @cached_property
    def _secret(self) -> bytes:
        path, fresh = user_cache_path(DISTRIBUTION) / "private" / "secret", secrets.token_bytes()
        # If the secret can't be kept in the user's cache, it lasts for this run only.
        with suppress(OSError, SianError):
            if path.exists():
                return path.read_bytes() or fresh
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with writing(path) as file:
                file.write(fresh)
        return fresh
