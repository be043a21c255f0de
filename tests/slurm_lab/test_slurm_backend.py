"""What only a real Slurm can do to stoker, as an ordinary user."""

import signal

import pytest
from tenant import Tenant

from fake_hardware import mi300x_node  # isort: skip
from harness import until  # isort: skip

BURN = """#!/usr/bin/python3
import os, sys, time
held = bytearray(b"x") * (100 << 20)
while time.process_time() < 1:
    pass
print("yes", file=open("burnt", "w"), flush=True)
while not os.path.exists("go"):
    time.sleep(0.05)
"""
FORGETFUL = """[ ! -e $here/forgotten ] || { echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1; }
exec $real "$@" """


@pytest.fixture
def user(slurm):
    with Tenant(slurm) as tenant:
        yield tenant


def samples(user, job):
    return [node["samples"] for node in user.reports(job)[0]["per_node"]]


def await_samples(user, job):
    before = samples(user, job)
    until(lambda: all(now > then + 1 for now, then in zip(samples(user, job), before, strict=True)), "more samples")


def test_each_node_has_its_own_figures(user):
    cards = mi300x_node(user.mkdir("sys"), cards=4)
    for number, card in enumerate(cards):
        card.set(watts=200, busy=20 * (number + 1))
    user.write("burn", BURN)
    user.script("srun -N1 -n1 --gpus=1 -w gpu002 ./burn", "--gpus=6 --acctg-freq=1")
    job = user.detach()
    user.line("burnt")
    await_samples(user, job)
    for number, card in enumerate(cards):
        card.draw(2000 + 500 * number)
    await_samples(user, job)
    user.write("go", "")
    user.follow(job)
    [report] = user.reports(job)
    assert [(gpu["node"], gpu["utilization_percent"], gpu["energy"]["joules"]) for gpu in report["gpus"]] == [
        (node, pytest.approx(20 * (number + 1)), pytest.approx(2000 + 500 * number, rel=0.01))
        for node, count in (("gpu001", 4), ("gpu002", 2))
        for number in range(count)
    ]
    first, second = report["per_node"]
    assert second["cpu"]["seconds"] >= 0.99 > first["cpu"]["seconds"]
    assert second["memory"]["peak_bytes"] > 100 << 20 > first["memory"]["peak_bytes"]


@pytest.mark.parametrize("shape", ["-p cpu", "-N2 -n4 --gpus-per-task=1", "-N2 --exclusive --gres=gpu:1"])
def test_the_script_sees_what_it_would_without_stoker(user, shape):
    """Except for what names the job or the moment."""
    user.script(
        """cat "$0"; basename "$0"; type -t inherited; ls /proc/self/fd; grep '^Sig[BI]' /proc/self/status; umask
        env | grep -vE '^(_|SLURM_(JOB_?ID|TASK_PID|JOB_SLUID|JOB_.*_TIME))=' | sort
        srun sh -c 'echo $SLURMD_NODENAME $SLURM_CPUS_ON_NODE $CUDA_VISIBLE_DEVICES' | sort""",
        f"{shape}\n--comment='a \"b\" \\\\ #c'",
    )
    before = "inherited() { :; }; export -f inherited; env odd-name=1"
    user.sh(f"{before} sbatch --wait -o log job.sh")
    plain = user.read("log")
    done = user.sh(f"{before} stoker run -o log job.sh")
    assert done.stdout == plain
    assert len(set(user.out("squeue --me -h -t all -S -i -o %k").splitlines()[:2])) == 1
    assert "no recording" not in done.stderr and "Only" not in done.stderr


def test_the_recorder_never_holds_up_the_script(user):
    """Its srun hangs until the script has run."""
    user.shim("sbatch", 'exec $real "$@"')
    user.shim("srun", "until [ -e $here/ran ]; do sleep 0.05; done; echo 'srun: error: no more steps' >&2; exit 1")
    user.script("touch ran; await go; exit 5", "-p cpu")
    job = user.detach()
    until(lambda: "no more steps" in " ".join(user.reports(job)[0]["notes"]), "the report to say why it is thin")
    user.write("go", "")
    assert user.follow(job) == ""
    assert user.job(job)["exit_code"] == 5


def test_the_job_runs_without_the_binary(user):
    user.write("job.py", "#!/usr/bin/python3\n#SBATCH -p cpu\nprint('ran')")
    user.sh("cp bin/stoker gone")
    job = int(user.out("./gone run --detach --hold job.py && rm gone"))
    user.sh(f"scontrol release {job}")
    assert user.follow(job) == "ran"
    assert "could not start" in user.out(f"stoker report {job}")


def test_the_job_runs_with_next_to_nothing_on_its_path(user):
    user.write("job.sh", "#!/bin/bash\necho $PATH")
    done = user.sh("stoker run -p cpu -J a/b -o 'logs/%x.out' --export=PATH=/nowhere job.sh")
    assert done.stdout == "/nowhere\n" and "no recording" not in done.stderr


def test_a_plug_ins_options_pass_through(user):
    user.shim("sbatch", """cp "${@: -1}" $here/sent; echo "$@" >$here/flags; echo enough >&2; exit 1""")
    user.script("true", "--container-image='a#b' --site-scratch 10G\n--gres=shard:2 --site-flag\n--bb 'size=1G x'")
    assert "enough" in user.sh("stoker run --force --site-colour=red --mem=1.5G job.sh", check=False).stderr
    assert user.read("sent").splitlines()[1:6] == [
        '#SBATCH "--container-image=a#b"',
        "#SBATCH --site-scratch=10G",
        "#SBATCH --gres=shard:2",
        "#SBATCH --site-flag",
        '#SBATCH "--bb=size=1G x"',
    ]
    assert "--site-colour=red --mem=1.5G" in user.read("flags")


def test_a_submission_that_timed_out_is_found_and_not_sent_again(user):
    user.shim(
        "sbatch",
        'echo >>$here/calls; $real "$@" >/dev/null\n'
        "echo 'sbatch: error: Batch job submission failed: Socket timed out on send/recv operation' >&2; exit 1",
    )
    done = user.sh("stoker run -p cpu --wrap 'echo once | tee -a runs'")
    assert (done.stdout, user.read("calls"), user.read("runs")) == ("once\n", "\n", "once\n")
    assert "Socket timed out" in done.stderr


def test_the_controller_is_stopped_and_started_mid_job(user, slurm):
    user.script("echo first; await stopped; echo second; await go; exit 4", "-p cpu")
    run = user.start("stoker run job.sh")
    assert run.stdout.readline() == "first\n"
    slurm.tool("stop", check=True)
    try:
        user.write("stopped", "")
        assert run.stdout.readline() == "second\n"
        until(lambda: "keeps asking" in run.stderr.readline(), "the outage to be reported")
        assert run.poll() is None
    finally:
        slurm.tool("start", check=True)
    user.write("go", "")
    _, remarks = run.communicate()
    assert run.returncode == 4 and "FAILED: exit code 4" in remarks


def test_a_cancel_that_did_not_get_through_is_tried_again(user):
    user.shim("sbatch", 'exec $real "$@"')
    refusal = "echo 'scancel: error: Unable to contact slurm controller (connect failure)' >&2; exit 1"
    user.shim("scancel", f'[ -e $here/tried ] || {{ touch $here/tried; {refusal}; }}; exec $real "$@"')
    user.script("echo started; await never", "-p cpu")
    run = user.start("stoker run job.sh", stdin=-1)
    assert run.stdout.readline() == "started\n"
    run.send_signal(signal.SIGINT)
    _, remarks = run.communicate("c\n")
    assert "could not be cancelled" in remarks and ") CANCELLED" in remarks


def test_a_watched_job_is_asked_about_ever_less_often(user):
    user.shim("sbatch", 'exec $real "$@"')
    user.shim("squeue", 'date +%s.%N >>$here/queries; exec $real "$@"')
    user.start("stoker run --hold --wrap true")
    until(lambda: len(user.read("queries").split()) >= 6, "six queries")
    times = [float(word) for word in user.read("queries").split()]
    assert times[5] - times[4] >= 4


def test_a_site_without_accounting_that_has_forgotten_the_jobs(user):
    user.shim("sbatch", 'exec $real "$@"')
    user.shim("sacct", "echo 'Slurm accounting storage is disabled' >&2; exit 1")
    for name in ("squeue", "scontrol"):
        user.shim(name, FORGETFUL)
    user.script("echo $1; trap 'exit 0' TERM; [ $1 != cancel ] || { echo yes >ready; await never; }; exit $1", "-p cpu")
    jobs = [user.detach(f"job.sh {how}") for how in ("0", "137", "cancel")]
    user.line("ready")
    held = user.detach("--hold job.sh")
    user.sh(f"stoker cancel {jobs[2]} {held}")
    until(lambda: not user.out("squeue --me -h"), "the jobs to end")
    user.write("forgotten", "")
    reports = user.reports(" ".join(map(str, jobs)))
    assert [one["state"] for one in reports] == ["COMPLETED", "FAILED", "CANCELLED"]
    assert reports[1]["exit_code"] == 137 and all(one["per_node"][0]["samples"] >= 2 for one in reports)
    assert user.out(f"stoker logs {jobs[1]}") == "137"
    assert (user.job(held)["state"], user.job(held)["exit_code"]) == ("UNKNOWN", None)
    assert len(user.out("stoker jobs").splitlines()) == 5


def test_a_log_is_found_though_accounting_learns_of_the_folder_late(user):
    job = user.submit("--wait -p cpu --wrap 'echo end'")
    until(lambda: user.out(f"sacct -nXP -j {job} -o state,workdir") == f"COMPLETED|{user.folder}", "accounting")
    user.shim("squeue", FORGETFUL)
    user.write("forgotten", "")
    user.shim("sacct", '[ ! -e $here/asked ] || exec $real "$@"\n$real "$@" | sed "s|$here||" && touch $here/asked')
    assert user.out(f"stoker logs {job}") == "end"


def test_a_job_that_was_not_ours_is_reported_from_accounting(user):
    user.write("burn", BURN)
    user.write("go", "")
    job = user.submit("--wait -p amd -c4 --gres=gpu:mi250x:2 --mem=3G --wrap 'srun ./burn; echo end'")
    user.shim("sbatch", 'exec $real "$@"')
    user.shim("squeue", FORGETFUL)
    user.write("forgotten", "")
    report = until(lambda: (one := user.reports(job)[0])["state"] == "COMPLETED" and one, "accounting")
    assert (report["cpu"]["count"], report["memory"]["requested_bytes"]) == (4, 3 << 30)
    assert report["cpu"]["seconds"] >= 0.99
    assert [(gpu["model"], gpu["virtual"], gpu["utilization_percent"]) for gpu in report["gpus"]] == [
        ("mi250x", False, None)
    ] * 2
    assert "not submitted through stoker" in report["notes"][0]
    assert user.out(f"stoker logs {job}") == "end"
