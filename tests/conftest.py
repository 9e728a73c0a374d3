import gc
from pathlib import Path

import pytest

from rig import Rig

SHARED = Path(__file__).parents[2] / "shared" / "data"


def pytest_collection_finish():
    # Or every full garbage collection would go through all that the libraries have imported.
    gc.freeze()


@pytest.fixture
def public_tables():
    if not SHARED.is_dir():
        pytest.skip("the public tables are not in ../shared/data")
    return SHARED


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """No test touches the user's own cache or tables."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    monkeypatch.delenv("SIAN_PLUG_DATA", raising=False)
    return folder / "sian-plug"


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)
