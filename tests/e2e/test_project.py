"""The checks that CI makes of the project can fail."""

import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"


@pytest.mark.parametrize(
    "source, include, allowed",
    [
        ("engine/a.cpp", '"keeper/b.h"', True),
        ("keeper/a.cpp", '"engine/b.h"', False),
        ("sched/a.cpp", '"wire/b.h"', False),
        ("base/a.h", "<model/b.h>", False),
        ("base/a.h", '"../cli/b.h"', False),
        ("elsewhere/a.h", '"base/b.h"', False),
    ],
)
def test_layer_check(tmp_path, source, include, allowed):
    (tmp_path / source).parent.mkdir()
    (tmp_path / source).write_text(f"#include <vector>\n#include {include}\n")
    assert (subprocess.run([SCRIPTS / "check-layers", tmp_path]).returncode == 0) == allowed


def test_library_check(tree):
    assert subprocess.run([SCRIPTS / "check-libraries", tree / "bin/stoker"]).returncode == 0
    assert subprocess.run([SCRIPTS / "check-libraries", tree / "fakes/libnvidia-ml.so.1"]).returncode == 1
