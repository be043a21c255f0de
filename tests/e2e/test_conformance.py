"""The cases whose expected output was recorded from real Slurm."""

from pathlib import Path

import pytest

# The slow ones first, so that they run beside the rest.
CASES = sorted(
    (path.name for path in (Path(__file__).parents[1] / "conformance/cases").glob("*-*.sh")),
    key=lambda name: (not name.startswith("slow-"), name),
)


@pytest.mark.parametrize("case", CASES)
def test_case(box, case):
    conformance = box.tree / "tests/conformance"
    report = box.out(f"{conformance}/run --stoker {box.tree}/bin/stoker {conformance}/cases/{case}", timeout=300)
    assert report.endswith("1 passed, 0 failed")
