"""Preemption, reservations, reconfiguring and the habits of partitions."""

import json
import os
import signal

import pytest
from harness import until
from server import people, server  # noqa: F401

NODE = "KillWait=1\nDefMemPerCPU=100\nNodeName=n CPUs=8 RealMemory=8000 Gres=gpu:4\n"
MAIN = "PartitionName=main Nodes=ALL Default=YES PriorityTier=2\n"
TIERS = f"{NODE}{MAIN}PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\nPartitionName=spot Nodes=ALL"
GATE = "until [ -e go ]; do sleep 0.05; done"
RESERVE = "scontrol create reservation Duration=60 Users=$(id -un)"


def why(box, job):
    return box.sh(f"stoker why {job}", check=False).stdout.replace("\n", " ").replace("  ", " ")


def cause(box, job):
    return json.loads(box.sh(f"stoker why --json {job}", check=False).stdout)["cause"]


def test_a_job_checkpoints_in_its_grace_time_and_runs_again_though_the_engine_is_killed(box):
    box.configure(f"{TIERS} GraceTime=600\n")
    box.write(
        "train",
        f"#!/bin/sh\n[ -e saved ] && exec echo resumed\ntrap 'echo >saved; {GATE}; exit 0' TERM\n"
        "echo >up\nwhile :; do sleep 0.05; done\n",
    )
    victim = box.submit("-p spot --gpus=4 -o log --open-mode=append --wrap 'srun ./train'")
    until(lambda: box.read("up"))
    winner = box.submit("--gpus=4 --wrap true")
    until(lambda: box.read("saved"))
    box.kill_engine()
    assert f"to make room for job {winner}: partition main has a higher PriorityTier than spot" in cause(box, victim)
    assert f"preempted job {victim}, and waits" in why(box, winner)
    box.write("go", "")
    assert box.finish(winner)["state"] == "COMPLETED"
    assert box.finish(victim)["state"] == "COMPLETED"
    assert box.read("log").endswith("resumed\n")
    assert box.out(f"sacct -nPXD -j {victim} -o State").split() == ["PREEMPTED", "COMPLETED"]
    assert "An earlier run was preempted" in why(box, victim)


def test_a_new_engine_ends_the_grace_time(box):
    box.configure(f"{TIERS} GraceTime=2 PreemptMode=CANCEL\n")
    victim = box.submit("-p spot --gpus=4 -o log --wrap 'echo >up; sleep 1000'")
    until(lambda: box.read("up"))
    winner = box.submit("--gpus=1 --wrap true")
    box.kill_engine()
    assert box.finish(winner)["state"] == "COMPLETED"
    assert box.job(victim)["state"] == "PREEMPTED"
    assert "DUE TO PREEMPTION" in box.read("log")
    assert "PreemptMode is CANCEL" in why(box, victim)


def test_the_warning_can_be_the_signal_that_the_job_asked_for(box):
    box.configure(f"PreemptParameters=send_user_signal\n{TIERS} GraceTime=600 PreemptMode=CANCEL\n")
    script = 'trap "echo warned; exit" USR1; echo >up; while :; do sleep 0.05; done'
    victim = box.submit(f"-p spot --gpus=4 -o log --signal=B:USR1 --wrap '{script}'")
    until(lambda: box.read("up"))
    box.sh("srun --gpus=1 true")
    assert (box.job(victim)["state"], box.read("log")) == ("PREEMPTED", "warned\n")


def test_an_srun_that_is_preempted_says_so(box):
    box.configure(f"{TIERS}\n")
    srun = box.start("srun -p spot --gpus=4 sh -c 'echo >up; sleep 1000'")
    until(lambda: box.read("up"))
    box.sh("srun --gpus=1 true")
    assert "DUE TO PREEMPTION" in srun.communicate()[1] and srun.returncode != 0
    assert box.job(1)["state"] == "PREEMPTED"


def test_a_qos_that_is_changed_or_read_back_holds_for_jobs_that_already_run(box):
    box.configure(f"{NODE}{MAIN}PreemptType=preempt/qos\nPreemptMode=OFF\n")
    box.sh("stoker sacctmgr -i add qos low && stoker sacctmgr -i add qos high Preempt=low")
    older, younger = (box.submit("--qos=low --gpus=2 --wrap 'sleep 1000'") for _ in range(2))
    first = box.submit("--qos=high --gpus=2 --wrap 'sleep 1000'")
    assert box.out(f"squeue -h -j {first} -o %T") == "PENDING"
    box.sh("stoker sacctmgr -i modify qos low set PreemptMode=cancel")
    assert box.finish(younger)["state"] == "PREEMPTED"
    box.kill_engine()
    box.sh("srun --qos=high --gpus=2 true")
    assert "QOS high preempts low" in cause(box, older)


@pytest.mark.parametrize("limit", ["MaxJobsPU=2", "MaxTRESPU=gres/gpu=2", "GrpTRESMins=gres/gpu=25"])
def test_nobody_gives_way_to_a_job_that_a_limit_will_hold(box, limit):
    box.configure(f"{NODE}{MAIN}PreemptType=preempt/qos\nPreemptMode=CANCEL\nAccountingStorageEnforce=safe\n")
    box.sh(f"stoker sacctmgr -i add qos low GraceTime=600 && stoker sacctmgr -i add qos high Preempt=low {limit}")
    victims = [box.submit(f"--qos=low --gpus=1 --wrap '{GATE}'") for _ in range(4)]
    for minutes in range(10, 14):
        box.submit(f"--qos=high --gpus=1 --time={minutes} --wrap true")
    assert ["to make room" in why(box, job) for job in victims].count(True) == 2
    box.write("go", "")
    until(lambda: not box.out("squeue -h"), "all to have run")


def test_an_array_that_preempts_under_a_limit_takes_only_what_it_may_use(box):
    box.configure(f"{NODE}{MAIN}PreemptType=preempt/qos\nPreemptMode=CANCEL\nAccountingStorageEnforce=limits\n")
    box.sh("stoker sacctmgr -i add qos low && stoker sacctmgr -i add qos high Preempt=low MaxJobsPU=2")
    box.submit("--qos=low --array=1-4 --gpus=1 --wrap 'sleep 1000'")
    box.submit("--qos=high --array=1-6 --gpus=1 --wrap 'sleep 1000'")
    running = "squeue -h --qos={} -t running -o %K"
    until(lambda: len(box.out(running.format("high")).split()) == 2)
    assert len(box.out(running.format("low")).split()) == 2


def test_why_names_the_victim_first_among_those_in_the_way(box):
    box.configure(f"{TIERS} GraceTime=600\n")
    *_, youngest = (box.submit("-p spot --gpus=1 --wrap 'sleep 1000'") for _ in range(4))
    details = json.loads(box.out(f"stoker why --json {box.submit('--gpus=1 --wrap true')}", check=False))["details"]
    assert details[1].startswith(f"Job {youngest} of") and "ends by" in details[1]


def test_a_reservation_outlives_the_engine_and_the_configuration(box):
    box.configure(NODE + MAIN)
    assert box.out(f"{RESERVE} Res=class StartTime=now TRES=gres/gpu=3") == "Reservation created: class"
    outside = box.submit("--gpus=2 -t 5 --wrap true")
    box.kill_engine()
    box.sh("scontrol reconfigure")
    assert box.out("srun --reservation=class --gpus=3 printenv SLURM_JOB_RESERVATION") == "class"
    assert "Reservation class has what it needs until" in why(box, outside)
    until(lambda: box.sh("scontrol delete reservation class", check=False).returncode == 0)
    assert box.finish(outside)["state"] == "COMPLETED"
    assert box.out("stoker engine stop >&2; sinfo -T") == "No reservations in the system"


def test_the_end_of_a_reservation_ends_its_jobs(box):
    box.sh(f"{RESERVE} Res=r StartTime=now-1minute Nodes=ALL")
    running, waiting = (box.submit("--reservation=r --exclusive --wrap 'sleep 1000'") for _ in range(2))
    assert box.out("scontrol update ReservationName=r EndTime=now+1") == "Reservation updated."
    assert box.finish(running)["state"] == "TIMEOUT"
    assert "reservation r" in cause(box, running)
    assert f"scontrol release {waiting}" in why(box, waiting)


def test_reconfiguring_keeps_the_engine_its_jobs_and_its_drains(box):
    box.configure(f"{NODE}NodeName=bad\n{MAIN}")
    job = box.submit(f"--gpus=4 --wrap '{GATE}'")
    waiting = box.submit("--gpus=4 --wrap 'hostname >host'")
    box.sh("scontrol update NodeName=bad State=DRAIN Reason=fan")
    engine = box.engine_pid()

    box.configure(f"{NODE}{MAIN}PartitionName=more Nodes=nowhere\n")
    refusal = box.sh("scontrol reconfigure", check=False)
    assert refusal.returncode == 1 and "slurm.conf:5" in refusal.stderr and "stays as it was" in refusal.stderr
    assert box.out("sinfo -hN -o %N").split() == ["bad", "n"]

    box.configure(f"{NODE}NodeName=bad\nNodeName=added CPUs=2 RealMemory=999 Gres=gpu:4\n{MAIN}")
    box.sh("for i in 1 2 3; do scontrol reconfigure & pids+=($!); done; for p in ${pids[@]}; do wait $p || exit; done")
    assert box.finish(waiting)["nodes"] == ["added"]
    assert box.out("sinfo -hR -o '%N %E'") == "bad fan"
    assert (box.engine_pid(), box.job(job)["state"]) == (engine, "RUNNING")


def test_the_engine_answers_while_its_configuration_is_slow_to_come(box):
    box.configure(NODE + MAIN)
    box.sh("squeue")
    engine = box.engine_pid()
    box.sh("mkfifo home/more")
    box.configure(f"{NODE}{MAIN}Include more\n")
    os.kill(engine, signal.SIGHUP)
    with open(box.folder / "home/more", "w") as more:  # opens when the reader has
        assert box.out("srun echo served; sinfo -h -o %R").split() == ["served", "main"]
        more.write("PartitionName=late Nodes=ALL\n")
    until(lambda: box.out("sinfo -h -o %R").split() == ["main", "late"])
    box.configure(NODE + MAIN)


def test_short_jobs_go_to_the_debug_partition_and_each_kind_to_its_own(box):
    partitions = "PartitionName=debug Nodes=ALL MaxTime=30 MaxCPUsPerNode=2\nPartitionName=shell Nodes=ALL\n"
    box.configure(NODE + MAIN + partitions)
    box.write("home/stoker.conf", "DebugPartition=debug\nInteractivePartitions=shell\nBatchPartitions=main\n")
    chosen = {"-t 29": "debug", "-t 30": "main", "": "main", "-t 5 -p main": "main", "-t 5 -c 4": "main"}
    for options, partition in chosen.items():
        assert box.out(f"squeue -h -o %P -j {box.submit(f'--hold {options} --wrap true')}") == partition, options
    assert box.out("srun -p main,shell printenv SLURM_JOB_PARTITION") == "shell"
    refusal = box.sh("srun true", check=False).stderr
    assert "main is for batch jobs only" in refusal and "--partition=debug or --partition=shell" in refusal
    assert "interactive jobs only. Use srun or salloc" in box.sh("sbatch -p shell --wrap true", check=False).stderr

    box.write("home/stoker.conf", "BatchPartitions=mian\n")
    assert 'no partition "mian"' in box.sh("scontrol reconfigure", check=False).stderr


def test_across_users(server):  # noqa: F811
    root, ann, bo = server.root, server.ann, server.bo
    root.configure(f"{TIERS} PreemptMode=CANCEL\nPartitionName=staff Nodes=ALL AllowGroups={server.video}\n")
    server.start()
    for command in ("scontrol reconfigure", f"{RESERVE} StartTime=now Nodes=ALL", "scontrol delete Res=r"):
        assert "Only an administrator" in ann.sh(command, check=False).stderr
    root.sh(f"scontrol reconfigure; {RESERVE} Res=r Users={ann.name} StartTime=now TRES=gres/gpu=1")
    assert root.out(f"setpriv --reuid={ann.uid} --regid={ann.uid} --init-groups srun -p staff id -un") == ann.name
    assert "group not permitted" in bo.sh("srun -p staff true", check=False).stderr
    assert "Access denied to requested reservation" in bo.sh("srun --reservation=r true", check=False).stderr

    victim = ann.submit("-p spot --gpus=3 --wrap 'sleep 1000'")
    bo.sh("srun --gpus=1 true")
    assert ann.job(victim)["state"] == "PREEMPTED"
    ann.sh("srun --reservation=r --gpus=1 true")
