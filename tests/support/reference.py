"""The public reference tables, which are not part of this repository."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("REFERENCE_DATA", ROOT.parent / "shared" / "data"))


def reference_file(name):
    path = DATA / name
    if not path.exists():
        pytest.skip(f"{name} is not here: set REFERENCE_DATA to a folder of the reference tables")
    return path
