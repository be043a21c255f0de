"""`stoker web` on real Slurm, from a login node and over ssh. The tests' own requests come from inside the lab."""

import ctypes
import re

import pytest
from tenant import Tenant
from test_ssh import laptop, site  # noqa: F401

from harness import until  # isort: skip
from portal import HOSTILE, Portal, Tab, promtool  # isort: skip


@pytest.fixture
def tab(slurm):
    def enter(namespace):
        assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0

    promtool()
    with open("/proc/thread-self/ns/net") as outside, open(f"/run/netns/{slurm.env['LAB']}") as inside:
        enter(inside)
        try:
            with Tab() as tab:
                yield tab
        finally:
            enter(outside)


@pytest.fixture
def user(slurm):
    with Tenant(slurm) as tenant:
        yield tenant


def test_a_job_from_the_queue_to_the_history(user, tab):
    user.script("echo first; await end; python3 -c 'import nil'", "-N2 --gpus-per-node=3")
    job = int(user.out('stoker run --detach --force --hold -J "$BAD" job.sh', env={"BAD": HOSTILE}))
    with Portal(user) as portal:
        tab.open(portal.address("/queue"))
        tab.expect("<script>window.hacked.* JobHeldUser", "#waiting-jobs")
        tab.follow("#waiting-jobs a")
        tab.steer(f"Release job {job}")
        tab.expect("^first$", ".lines")
        tab.follow("header a[href^='/queue']")
        tab.expect(r"gpu\[001-002\] 6 ", "#running-jobs")
        tab.follow("header a")
        tab.expect("Free GPUs 10 of 16")
        tab.expect(f"gpu002 mixed powered on .* a100 3 / 4 .* {job} <script>", "[data-key=gpu002]")
        assert (
            portal.metrics("stoker_job_info")['stoker_node_gpus_used{node="gpu001",type="a100",virtual="false"}'] == 3
        )

        tab.follow("[data-key=gpu002] a")
        user.write("end", "")
        tab.expect("FAILED", "h1")
        tab.expect("lacks a Python module", "#diagnosis")
        tab.expect("^first Traceback.*'nil'$", ".lines")
        tab.expect("Busy CPUs", ".plots")
        assert tab.complaints() == [] and tab.value("window.hacked") is None

        portal.expect("/history", f"{job} <script>.* FAILED nobody .* 1–1 of 1 On Slurm", q="hacked")
        portal.expect("/usage", r"CO₂e nobody \d+ ")
        assert portal.metrics("stoker_gpu_seconds_total")['stoker_finished_jobs_total{state="failed"}'] >= 1


def test_hold_cancel_and_a_job_that_comes_later(user, tab):
    first = user.submit("--hold --wrap true")
    with Portal(user) as portal:
        assert portal.ask(f"/jobs/{first + 1}").status == 404
        job = user.submit("--begin=now+1hour --array=1-3 --wrap true")
        portal.expect(f"/jobs/{job}", "Array .* 3 PENDING")
        tab.open(portal.address(f"/jobs/{first}"))
        tab.expect("held", "#diagnosis")
        tab.steer(f"Cancel job {first}")
        tab.expect("CANCELLED", "h1")
        tab.open(portal.address("/queue"))
        tab.steer(f"Hold job {job}_[1-3]")
        until(lambda: user.out(f"squeue -h -j {job} -o %r") == "JobHeldUser")


def test_another_users_job_is_seen_but_not_read_or_steered(slurm, user, tab):
    log = user.folder / "theirs"
    job = int(slurm.sh(f"sbatch --parsable -p cpu -J theirs -o {log} --wrap 'echo private; sleep 600'", "/").stdout)
    try:
        user.line("theirs")
        with Portal(user) as portal:
            portal.expect("/queue", f"{job} theirs root cpu")
            assert "theirs" not in portal.ask("/queue", whose="mine").text
            tab.open(portal.address(f"/jobs/{job}"))
            tab.expect("RUNNING .* another user's job")
            assert tab.count(".steering, .log") == 0
            assert portal.ask(f"/jobs/{job}/log").text == f"job {job} is another user's\n"
            refusal = portal.ask(f"/jobs/{job}/cancel", "POST")
            assert refusal.status == 409 and "denied" in refusal.text
    finally:
        slurm.sh(f"scancel {job}", "/")


def test_power_states_and_a_controller_that_stops_answering(user, tab):
    # The lab has no power saving, so the marks that Slurm puts after a state are added on the way.
    marks = r"/gpu001/s/\(idle\|mixed\|allocated\)/idle~/; /gpu002/s/\(idle\|mixed\|allocated\)/allocated#/"
    user.shim("sinfo", f'[ -e $here/down ] && echo "sinfo: error: no luck" >&2 && exit 1; $real "$@" | sed \'{marks}\'')
    for name in ("sbatch", "squeue", "sacct", "scontrol", "scancel"):
        user.shim(name, 'exec $real "$@"')
    with Portal(user) as portal:
        tab.open(portal.url)
        tab.expect("2 not powered on .* gpu001 idle powered off .* gpu002 allocated powering up")
        assert 'stoker_node_info{node="gpu001",state="idle",power="off"}' in portal.metrics()
        user.write("down", "")
        # The controller is asked again at once after an order, and otherwise as seldom as once a minute.
        assert portal.ask("/jobs/9999/hold", "POST").status == 409
        tab.expect("This is as of .* Free GPUs")
        assert tab.count(".trouble") == 1
        assert [name for name in portal.metrics("stoker_up 0") if "node" in name] == []


@pytest.mark.parametrize("far_end", ["local", "slurm"])
def test_over_ssh_on_one_login(laptop, site, tab, far_end):  # noqa: F811
    laptop.far.profile(far_end)
    laptop.script("echo from afar; await never")
    logins = site.login.logins()
    job = int(laptop.out(f"stoker run {laptop.on} --detach -J remote job.sh"))
    until(lambda: laptop.sh(f"stoker logs {job} {laptop.on}", check=False).stdout, "the job to start")
    with Portal(laptop, f"--port=0 {laptop.on}") as portal:
        tab.open(portal.address("/queue"))
        tab.expect(f"{job} remote {laptop.far.name} ", "#running-jobs")
        tab.follow("#running-jobs a")
        tab.expect("^from afar$", ".lines")
        tab.expect("does not look hung", "#diagnosis")
        tab.steer(f"Cancel job {job}")
        tab.expect("CANCELLED", "h1")
        portal.expect("/history", f"{job} remote CANCELLED {re.escape(laptop.far.name)}")
        assert tab.complaints() == []
    assert site.login.logins() == logins + 1
