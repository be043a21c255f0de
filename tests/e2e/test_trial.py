"""`stoker trial`, on a simulated machine with GPUs of several types."""

import json
import signal

import pytest
from harness import until

GIB = 1 << 30

# It lasts until its GPU has been sampled, however slow the machine is.
TRAIN = """#!/bin/bash
#SBATCH --gres=gpu:v100:4 --time=3-0 --array=5-9 --output=real.out
until stoker report --json $SLURM_JOB_ID | grep -q '"utilization_percent": [0-9]'; do sleep 0.2; done
echo "$* task $SLURM_ARRAY_TASK_ID, $SLURM_GPUS_ON_NODE GPU, $(squeue -hj $SLURM_JOB_ID -o %l)"
case $SLURM_JOB_NAME in *-t4) echo 'torch.OutOfMemoryError: CUDA out of memory.' >&2 ;; esac
"""


@pytest.fixture
def machine(box):
    box.env["FAKE_NVML_GPUS"] = "Tesla T4 16GB;NVIDIA L4 24GB;NVIDIA A100-SXM4-40GB;NVIDIA H100 80GB HBM3"
    box.env["FAKE_NVML_SCRIPT"] = "busy=5 mib=100 watts=30;busy=80 mib=23552 watts=70"
    box.configure(
        "NodeName=localhost CPUs=8\n"
        "PartitionName=p Nodes=ALL Default=YES DefMemPerCPU=128 AllowQos=normal"
        " TRESBillingWeights=CPU=1,GRES/gpu:a100=20\n"
    )
    return box


def test_recommends_the_smallest_type_with_headroom(machine):
    machine.write("train.sh", TRAIN)
    done = machine.sh("stoker trial --json --gpus h100,t4,b200,l4,a100 train.sh --gpus 7")
    found = json.loads(done.stdout)
    trials = {trial["type"]: trial for trial in found["trials"]}
    verdicts = {"h100": "fits", "t4": "out-of-gpu-memory", "b200": "refused", "l4": "tight", "a100": "fits"}
    assert {name: trial["verdict"] for name, trial in trials.items()} == verdicts
    assert found["directives"] == ["#SBATCH --gpus-per-node=a100:1"]
    assert "b200" in trials["b200"]["detail"] and "--rehearse" not in trials["b200"]["detail"]

    a100 = trials["a100"]
    assert (a100["gpu_memory_peak_bytes"], a100["gpu_memory_bytes"]) == (23 * GIB, 40 * GIB)
    assert (a100["gpu_utilization_percent"], a100["billing_per_hour"]) == (pytest.approx(80), 21)
    assert machine.read(a100["log"]) == "--gpus 7 task 5, 1 GPU, 15:00\n"
    assert "a100: job 4 ended as COMPLETED" in done.stderr
    assert not (machine.folder / "real.out").exists()


def test_ctrl_c_cancels_the_running_and_the_waiting(machine):
    trial = machine.start("stoker trial --gpus l4,a100 -c8 --time=5 --wrap 'sleep 600'")
    until(lambda: machine.out("squeue -h -o %t/%l -S i").split() == ["R/5:00", "PD/5:00"], "both trials")
    trial.send_signal(signal.SIGINT)
    table, _ = trial.communicate()
    assert trial.returncode == 130
    assert table.count("CANCELLED") == 2 and "cut short" in table
    assert machine.out("squeue -h") == ""


def test_virtual_gpus_and_failures_recommend_nothing(box):
    box.configure(
        "NodeName=a Gres=gpu:l4:1\nNodeName=b Gres=gpu:a100:1\n"
        "PartitionName=small Nodes=a Default=YES\nPartitionName=large Nodes=b\nSelectTypeParameters=CR_CPU\n"
    )
    table = box.out("stoker trial --gpus l4,a100 -p small,large --wrap true")
    assert table.count("virtual GPU") == 2 and "No type can be recommended" in table and "#SBATCH" not in table

    failed = box.sh("stoker trial --gpus l4,a100 --wrap 'exit 3'", check=False)
    assert failed.returncode == 1
    assert "exit code 3" in failed.stdout and "It would fit --partition=large" in failed.stdout


@pytest.mark.parametrize("arguments", ["x.sh", "--gpus 2 x.sh", "--gpus l4:1 x.sh", "--gpus l4"])
def test_misuse_shows_the_form(box, arguments):
    done = box.sh(f"stoker trial {arguments}", check=False)
    assert done.returncode == 2 and "--gpus l4,a100" in done.stderr
