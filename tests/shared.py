"""Where the public corpora lie, for the tests that read them."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("SHARED_DATA", Path(__file__).parents[2] / "shared" / "data"))


def needs_shared_data(test):
    absent = pytest.mark.skipif(not DATA.is_dir(), reason=f"the public corpora are not in {DATA}")
    return pytest.mark.shared_data(absent(test))
