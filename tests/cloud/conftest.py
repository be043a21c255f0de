import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS), str(TESTS / "e2e")]
from e2e.conftest import pytest_runtest_makereport, tree  # noqa: E402, F401
