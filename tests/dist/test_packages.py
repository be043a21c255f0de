"""The tarball, the .deb and a build from git, each installed where there is no checkout."""

import os
import re
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
DIST = CHECKOUT / "dist"
EXAMPLES = """
cp -r "$1/share/doc/stoker/examples" .
stoker run examples/hello.sh
stoker run --rehearse examples/two-nodes/train.sh
man stoker sbatch
stoker engine stop
"""


def run(*command, **options):
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def shipped(pattern):
    [file] = DIST.glob(pattern)
    return file


def check_examples(installed, prefix, home):
    """As an ordinary user who sees the system's programs, that installation at `prefix`, and nothing else."""
    home.mkdir()
    (home / "passwd").write_text("ada:x:1000:1000::/home/ada:/bin/bash\n")
    command = "bwrap --unshare-user --unshare-pid --unshare-net --uid 1000 --gid 1000 --die-with-parent".split()
    for folder in ("/usr", "/bin", "/lib", "/lib64", "/etc"):
        command += ["--ro-bind-try", folder, folder]
    command += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--ro-bind", home / "passwd", "/etc/passwd"]
    command += ["--bind", home, "/home/ada", "--bind", installed, prefix, "--chdir", "/home/ada"]
    env = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": "/home/ada", "STOKER_ON": "local"}
    output = run(*command, "bash", "-ec", EXAMPLES, "bash", prefix, env=env, timeout=300)
    for sign in ("Job 1 runs on", "8 tasks on gpu", "STOKER-SBATCH(1)"):
        assert sign in output


def check_completions(share, zsh_folder):
    files = {
        "bash": "bash-completion/completions/stoker",
        "zsh": f"zsh/{zsh_folder}/_stoker",
        "fish": "fish/vendor_completions.d/stoker.fish",
    }
    for shell, name in files.items():
        assert (share / name).read_text() == run(DIST / "stoker", "completion", shell)


def test_the_tarball(tmp_path):
    prefix, elsewhere = tmp_path / "local", tmp_path / "elsewhere"
    prefix.mkdir()
    elsewhere.mkdir(0o700)
    (prefix / "share").symlink_to(elsewhere)
    (prefix / "bin").mkdir(0o700)
    run("tar", "-xf", shipped("*.tar.gz"), "--strip-components=1", "-C", prefix)
    assert (prefix / "share").is_symlink() and stat.S_IMODE((prefix / "bin").stat().st_mode) == 0o700
    assert (prefix / "bin/stoker").read_bytes() == (DIST / "stoker").read_bytes()
    assert "SQLite" in (prefix / "share/doc/stoker/LICENSES.txt").read_text()
    (prefix / "share").unlink()
    elsewhere.rename(prefix / "share")
    check_completions(prefix / "share", "site-functions")
    check_examples(prefix, "/home/ada/.local", tmp_path / "home")


@pytest.fixture
def root(tmp_path):
    """A root with no files, whose dpkg knows this machine's packages, Slurm's among them, and what they own."""
    database = tmp_path / "root/var/lib/dpkg"
    (database / "updates").mkdir(parents=True)
    (database / "info").mkdir()
    shutil.copy("/var/lib/dpkg/status", database)
    for file in (Path("/var/lib/dpkg/info/format"), *Path("/var/lib/dpkg/info").glob("*.list")):
        shutil.copy(file, database / "info")
    assert "installed" in dpkg(tmp_path / "root", "--status", "slurm-wlm")
    return tmp_path / "root"


def dpkg(root, *arguments):
    env = {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
    options = [f"--root={root}", "--log=/dev/null", "--force-not-root", "--no-triggers", "--path-include=*"]
    return run("dpkg", *options, *arguments, env=env)


def test_the_deb_beside_slurm(root, tmp_path):
    dpkg(root, "--install", shipped("*.deb"))
    assert "Status: install ok installed" in dpkg(root, "--status", "stoker")
    assert (root / "usr/bin/stoker").read_bytes() == (DIST / "stoker").read_bytes()
    assert "\nExecStart=/usr/bin/stoker " in (root / "usr/lib/systemd/system/stoker.service").read_text()
    check_completions(root / "usr/share", "vendor-completions")
    check_examples(root / "usr", "/opt/usr", tmp_path / "home")

    # With no script and nothing in /etc, it cannot start or enable anything.
    assert sorted(path.name for path in root.glob("var/lib/dpkg/info/stoker.*")) == ["stoker.list", "stoker.md5sums"]
    assert sorted(path.name for path in root.iterdir()) == ["usr", "var"]
    dpkg(root, "--remove", "stoker")
    assert [path for path in root.glob("usr/**/*") if "stoker" in path.name or not path.is_dir()] == []
    assert "Package: stoker\n" not in (root / "var/lib/dpkg/status").read_text()


def test_that_root_refuses_a_package_with_a_file_of_slurms(root, tmp_path):
    for folder in ("DEBIAN", "usr/bin"):
        (tmp_path / "rival" / folder).mkdir(0o755, parents=True)
    (tmp_path / "rival/usr/bin/sbatch").touch()
    (tmp_path / "rival/DEBIAN/control").write_text("Package: rival\nVersion: 1\nArchitecture: all\n")
    run("dpkg-deb", "--build", tmp_path / "rival")
    with pytest.raises(AssertionError, match="also in package slurm-client"):
        dpkg(root, "--install", tmp_path / "rival.deb")


def test_the_deb_asks_only_for_an_old_glibc():
    [minor] = re.fullmatch(r"libc6 \(>= 2\.(\d+)\)\n", run("dpkg-deb", "--field", shipped("*.deb"), "Depends")).groups()
    assert int(minor) <= 28


def test_a_build_from_a_git_url(tmp_path):
    """Of the last commit. After `make`, ccache has nearly all of it."""
    source, prefix = tmp_path / "stoker", tmp_path / "a prefix"
    run("git", "clone", "--depth=1", CHECKOUT.as_uri(), source)
    run("cmake", "-B", "build", "-G", "Ninja", cwd=source)
    run("cmake", "--build", "build", cwd=source)
    run("cmake", "--install", "build", "--prefix", prefix, cwd=source)
    manifest = (source / "build/install_manifest.txt").read_text().splitlines()
    assert sorted(manifest) == sorted(str(path) for path in prefix.rglob("*") if path.is_file())
    shutil.rmtree(source)
    check_examples(prefix, "/opt/stoker", tmp_path / "home")
