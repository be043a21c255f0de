"""`stoker sandbox` and `stoker link`."""

import signal

import pytest
from harness import is_alive, until

BUSY = """
    sbatch -Q -o /dev/null --wrap 'trap "" TERM; echo $$ >job; sleep 1000'
    (setsid sleep 1000 & echo $! >daemon)
    stoker engine status --json | sed -n 's/.*"pid": \\([0-9]*\\).*/\\1/p' >engine
    until [ -s job ]; do sleep 0.02; done
    echo $$ >shell
"""


def leftovers(box):
    living = [name for name in ("job", "daemon", "engine", "shell") if is_alive(box.line(name))]
    return living + [path.name for path in box.folder.glob("stoker-sandbox-*")]


def test_exits_as_the_command_did_and_leaves_nothing(box):
    box.write("inside.sh", BUSY + "exit 9\n")
    assert box.sh("stoker sandbox -- bash inside.sh", check=False).returncode == 9
    assert leftovers(box) == [] and not (box.folder / "home").exists()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
def test_leaves_nothing_when_it_is_killed(box, how):
    box.write("inside.sh", BUSY + "sleep 1000\n")
    sandbox = box.start("stoker sandbox -- bash inside.sh")
    box.line("shell")
    sandbox.send_signal(how)
    assert sandbox.wait() in (128 + how, -how)
    until(lambda: not leftovers(box), "the clean-up")


def test_is_apart_from_the_engine_and_the_job_around_it(box):
    inner = f"stoker sandbox --cluster {box.tree}/tests/lab-cluster -- srun -N2 printenv SLURM_CLUSTER_NAME"
    assert box.out(f"stoker run --rehearse --wrap '{inner}'") == "lab\nlab"
    assert box.out("sacct -nX | wc -l") == "1"


def test_names_a_missing_cluster_or_command(box):
    assert "no slurm.conf in nowhere" in box.sh("stoker sandbox --cluster nowhere -- true", check=False).stderr
    assert box.sh("stoker sandbox -- no-such-command", check=False).returncode == 127


def test_link_installs_names_that_work_and_may_be_repeated(box):
    box.sh("stoker link tools && stoker link tools")
    assert box.out("tools/srun echo linked") == "linked"


def test_link_never_hides_or_replaces_a_real_slurm(box):
    real = box.write("site/sbatch", "#!/bin/sh\necho real\n")
    path = {"PATH": f"{box.folder}/first:{box.folder}/site:{box.env['PATH']}"}
    for folder, complaint in (("first", "would hide the real Slurm"), ("site", "is not stoker's")):
        refusal = box.sh(f"stoker link {folder}", check=False, env=path)
        assert refusal.returncode == 1 and complaint in refusal.stderr
    assert not (box.folder / "first").exists() and list(real.parent.iterdir()) == [real]
