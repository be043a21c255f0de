"""Every test runs the real binary, as the present user and, when that is root, again as an ordinary one."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import Box

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("STOKER_BUILD", CHECKOUT / "build"))
NOBODY = 65534


@pytest.fixture(scope="session")
def tree():
    """A copy of what the tests need, where an ordinary user can read it."""
    with tempfile.TemporaryDirectory(prefix="stoker-tree-") as folder:
        root = Path(folder)
        for name in ("examples", "docs", "tests"):
            shutil.copytree(CHECKOUT / name, root / name)
        shutil.copytree(BUILD / "tests/fakes", root / "fakes")
        (root / "bin").mkdir()
        shutil.copy(BUILD / "stoker", root / "bin")
        for path in (root, *root.rglob("*")):
            path.chmod(0o755)
        yield root


@pytest.fixture(scope="session")
def installed(tree):
    """The prefix of a `cmake --install`. Naming the component spares the manifest of the user's own."""
    command = ["cmake", "--install", BUILD, "--prefix", tree / "prefix", "--component", "Unspecified"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, umask=0o022)
    return tree / "prefix"


@pytest.fixture(params=[None, NOBODY] if os.geteuid() == 0 else [None], ids=lambda uid: "nobody" if uid else "self")
def box(request, tree):
    with Box(tree, request.param) as box:
        yield box


@pytest.fixture
def lab(box):
    """A box whose engine has the lab's four virtual nodes."""
    box.configure((box.tree / "tests/lab-cluster/slurm.conf").read_text() + "KillWait=1\n")
    box.write("home/gres.conf", (box.tree / "tests/lab-cluster/gres.conf").read_text())
    return box


@pytest.fixture(scope="session")
def images(tree):
    """The folder of tests/container/make-images."""
    if not all(map(shutil.which, ("busybox", "mksquashfs", "skopeo", "umoci"))):
        pytest.skip("needs the image tools: scripts/install-packages test")
    subprocess.run([CHECKOUT / "tests/container/make-images", tree / "images"], check=True)
    return tree / "images"


@pytest.fixture
def dock(lab, images):
    """The lab's cluster, with ./a.sqsh, `enroot`, and $IN for srun to run in that image."""
    lab.need_namespaces()
    lab.write("a.sqsh", (images / "a.sqsh").read_bytes())
    (lab.folder / "bin/enroot").symlink_to(lab.tree / "bin/stoker")
    lab.env |= {"IN": f"--container-image={lab.folder}/a.sqsh", "IMAGES": str(images)}
    return lab


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"nothing may skip in CI: {report.longrepr}"


def pytest_configure(config):
    config.addinivalue_line("markers", "unsanitized: cannot pass under ASan, so make test-sanitize leaves it out")
