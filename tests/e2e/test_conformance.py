"""The cases whose expected output was recorded from real Slurm."""

from pathlib import Path

import pytest

# The slow ones first, so that they run beside the rest.
CASES = sorted(
    (f"{path.parent.name}/{path.name}" for path in (Path(__file__).parents[1] / "conformance").glob("*/*-*.sh")),
    key=lambda name: ("/slow-" not in name, name),
)


@pytest.mark.parametrize("case", CASES)
def test_case(box, case):
    conformance = box.tree / "tests/conformance"
    report = box.out(f"{conformance}/run --stoker {box.tree}/bin/stoker {conformance}/{case}", timeout=300)
    assert report.endswith("1 passed, 0 failed")
