import shutil

import pytest
from recordings import DATA


@pytest.fixture
def copy(tmp_path):
    """Return a function that copies a recorded checkpoint's folder to where it may be changed."""
    return lambda name: shutil.copytree(DATA / "checkpoints" / name, tmp_path / name)
