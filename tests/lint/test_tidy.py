"""scripts/tidy finds what it should, for all its precompiled headers and its memory of what passed."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
CLEAN = "#include <string>\ninline bool is_blank(const std::string& text) { return text.empty(); }\n"
FAULTY = CLEAN.replace("text.empty()", "text.size() == 0")


@pytest.fixture
def tidy(tmp_path):
    """Writes files in an empty project with our checks and tools, and checks the first."""
    for folder in ("scripts", "packaging"):
        shutil.copytree(CHECKOUT / folder, tmp_path / folder)
    for folder in ("build", "build-dist"):
        (CHECKOUT / folder).mkdir(exist_ok=True)
        (tmp_path / folder).symlink_to(CHECKOUT / folder)
    for folder in ("src", "tests"):
        (tmp_path / folder).mkdir()
    for checks in (".clang-tidy", "tests/.clang-tidy"):
        shutil.copy(CHECKOUT / checks, tmp_path / checks)

    def run(files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        env = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
        done = subprocess.run(tmp_path / "scripts/tidy", input=[*files][0], env=env, capture_output=True, text=True)
        return done.stderr if done.returncode else None

    return run


def test_a_change_to_a_header_is_checked(tidy):
    assert tidy({"src/a.cpp": "#include <a.h>\n", "src/a.h": CLEAN}) is None
    findings = tidy({"src/a.cpp": "#include <a.h>\n", "src/a.h": FAULTY})
    assert "src/a.h:2" in findings
    assert "readability-container-size-empty" in findings


def test_tests_are_checked(tidy):
    assert "readability-container-size-empty" in tidy({"tests/a_test.cpp": FAULTY})


def test_what_old_glibc_lacks_is_found(tidy):
    if not shutil.which("micromamba"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("its headers are installed with micromamba")
    findings = tidy({"src/a.cpp": "#include <unistd.h>\nvoid shed() { closefrom(3); }\n#include <sys/pidfd.h>\n"})
    assert "undeclared identifier 'closefrom'" in findings
    assert "'sys/pidfd.h' file not found" in findings
