"""`stoker why` on jobs that really fail in the sandbox, PyTorch's among them."""

import json

import pytest
from explain.failures.cases import CASES


@pytest.mark.parametrize("name", CASES)
def test_the_cause_is_named(box, sandbox, name):
    box.need_namespaces()
    box.write("job.sh", CASES[name].script)
    answer = sandbox("cp tests/explain/failures/*.* .; sbatch -Q --wait job.sh || true; stoker why --json")
    CASES[name].check(json.loads(answer))
