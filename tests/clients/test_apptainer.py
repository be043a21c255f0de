"""Apptainer inside stoker's jobs, on real and on virtual nodes."""

import os
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize(("options", "tasks"), [("", 1), ("--rehearse -N2", 2)])
def test_apptainer_exec(box, options, tasks):
    # Outside the checkout, for the tests that run as nobody.
    tools = f"/var/tmp/stoker-apptainer-{os.geteuid()}"
    subprocess.run(
        ["flock", __file__, CHECKOUT / "scripts/conda-tools", tools, "apptainer=1.4.5"], check=True, umask=0o22
    )
    box.sh("tests/container/make-images images; stoker image create images/a.sqsh")
    inside = f"srun {tools}/bin/apptainer -s exec --no-home .local/share/enroot/a /bin/cat /etc/image"
    assert box.out(f"stoker run {options} --wrap '{inside}'").split() == ["one"] * tasks
