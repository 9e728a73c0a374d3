from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture
def public_tables():
    if not SHARED.is_dir():
        pytest.skip("the public tables are not in ../shared/data")
    return SHARED
