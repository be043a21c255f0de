"""What `cmake --install` puts in place, and the manual."""

import re
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def pages(installed):
    """Each page as a reader sees it. None may draw a warning."""
    rendered = {}
    for page in installed.glob("share/man/man1/*"):
        groff = ["groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=78n", page]
        done = subprocess.run(groff, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), page.name
        rendered[page.stem] = " ".join(done.stdout.split())
    return rendered


def test_it_runs_its_examples(box, installed):
    box.need_namespaces()
    env = {"PATH": f"{installed}/bin:/usr/bin:/bin"}
    box.sh(f"cp -r {installed}/share/doc/stoker/examples .")
    assert "Job 1 runs on" in box.out("stoker run examples/hello.sh", env=env)
    assert "8 tasks on gpu" in box.out("stoker run --rehearse examples/two-nodes/train.sh", env=env)


def test_nothing_has_a_name_of_slurms(installed):
    files = [path.relative_to(installed) for path in installed.rglob("*") if not path.is_dir()]
    shared = [path for path in files if not path.is_relative_to("share/doc/stoker")]
    assert len(shared) > 40
    assert [path for path in shared if not re.fullmatch(r"_?stoker([-.].*)?", path.name)] == []


def test_everybody_can_read_it(installed):
    assert [path for path in installed.rglob("*") if path.stat().st_mode & 0o026 != 0o004] == []


def test_the_unit_starts_the_installed_file(installed):
    unit = installed / "lib/systemd/system/stoker.service"
    assert f"\nExecStart={installed}/bin/stoker engine serve" in unit.read_text()


def test_man_finds_the_pages_beside_the_program(box, installed):
    page = box.out(f"PATH={installed}/bin:/usr/bin:/bin man stoker sbatch")
    assert page.startswith("STOKER-SBATCH(1)") and "--ntasks-per-node=N" in page


def test_each_page_says_all_that_help_does(installed, pages):
    def run(*words):
        return subprocess.check_output([installed / "bin/stoker", *words], text=True)

    verbs = re.findall(r"^  ([a-z]+)  ", run("--help"), re.M)
    slurms = re.search(r"^  (sacct .*)", run("--help"), re.M)[1].split()
    assert {f"stoker-{name}" for name in [*verbs, *slurms, "image-import", "cluster-init"]} < set(pages)
    for name, page in pages.items():
        assert set(re.findall(r"(stoker[\w-]*)\(1\)", page)) <= set(pages), name
        if name == "stoker":
            assert [command for command in verbs + slurms if f" {command} " not in page] == []
            continue
        for line in run(*name.split("-")[1:], "--help").partition("Slurm's other options")[0].splitlines():
            text = " ".join(line.replace("`", "").removeprefix("Usage:").split())
            assert text == "Example:" or text in page, name


def test_the_option_table_is_there_whole(pages):
    table = (CHECKOUT / "docs/options.md").read_text()
    rows = re.findall(r"^\| `(.+?)` \| ([a-z, ]+) \| (works|no meaning|refused) \|", table, re.M)
    assert len(rows) > 100
    for command in ("sbatch", "srun", "salloc"):
        parts = pages[f"stoker-{command}"].split("OPTIONS THAT ARE")
        sections = dict(zip(("works", "no meaning", "refused"), parts, strict=True))
        for flag, commands, verdict in rows:
            if commands == "all" or command in commands:
                assert f" {flag} ".replace("\\|", "|") in sections[verdict], command
    assert "Environment: SBATCH_PARTITION" in pages["stoker-sbatch"]


def test_one_page_from_the_single_file(box):
    assert box.out("stoker manual cluster init | man -l -").startswith("STOKER-CLUSTER-INIT(1)")
    assert box.out("SOURCE_DATE_EPOCH=86400 stoker manual cloud up").startswith(r".TH STOKER\-CLOUD 1 1970-01-02 ")


@pytest.mark.parametrize("arguments, status", [("sbtach", 2), ("-o ''", 2), ("-o man1 run", 2), ("-o bin/srun/x", 1)])
def test_manual_refuses(box, arguments, status):
    done = box.sh(f"stoker manual {arguments}", check=False)
    assert (done.returncode, done.stdout) == (status, "") and done.stderr
