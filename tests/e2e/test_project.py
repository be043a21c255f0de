"""The checks that CI makes of the project can fail."""

import os
import re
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


@pytest.mark.parametrize("second, allowed", [("sched/b.cpp", False), ("keeper/b.cpp", True)])
def test_private_name_check(tmp_path, second, allowed):
    for source, parameter in (("sched/a.cpp", "int"), (second, "double")):
        (tmp_path / source).parent.mkdir(exist_ok=True)
        (tmp_path / source).write_text(f"namespace {{\nint half({parameter} x) {{ return x / 2; }}\n}}  // namespace\n")
    assert (subprocess.run([SCRIPTS / "check-private-names", tmp_path]).returncode == 0) == allowed


@pytest.mark.unsanitized  # its runtime needs more libraries
def test_library_check(tree):
    assert subprocess.run([SCRIPTS / "check-libraries", tree / "bin/stoker"]).returncode == 0
    assert subprocess.run([SCRIPTS / "check-libraries", tree / "fakes/libnvidia-ml.so.1"]).returncode == 1


@pytest.mark.unsanitized  # its runtime needs more libraries
def test_debians_build_is_too_new_to_ship(tree):
    def check(glibc):
        return subprocess.run([SCRIPTS / "check-libraries", tree / "bin/stoker", glibc], capture_output=True, text=True)

    assert check(os.confstr("CS_GNU_LIBC_VERSION").split()[1]).returncode == 0
    refusal = check("2.28")
    assert refusal.returncode == 1
    assert re.search(r"lacks GLIBC_2\.34:.* __libc_start_main", refusal.stderr)
    assert "GLIBC_2.3:" not in refusal.stderr  # versions are not decimals


def test_a_search_path_is_refused(tmp_path):
    program = tmp_path / "program"
    subprocess.run(["cc", "-xc", "-", "-Wl,-rpath,/opt/lib", "-o", program], input=b"int main() {}", check=True)
    refusal = subprocess.run([SCRIPTS / "check-libraries", program], capture_output=True, text=True)
    assert (refusal.returncode, refusal.stderr) == (1, f"{program} looks for libraries in: /opt/lib\n")
