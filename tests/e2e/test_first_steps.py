"""What somebody meets who types a site's guide into stoker, on a machine without GPUs."""

import json

import pytest

TOO_BIG = ["--gpus=1", "--partition=gpu --gres=gpu:v100:1 --cpus-per-task=5000"]


def in_sandbox(box, cluster, script, **options):
    box.write("inside.sh", script)
    return box.sh(f"stoker sandbox --cluster {box.tree}/examples/clusters/{cluster} -- bash -e inside.sh", **options)


@pytest.mark.parametrize("request_", TOO_BIG)
def test_slurms_commands_point_to_virtual_nodes(box, request_):
    assert "`stoker run --rehearse`" in box.sh(f"sbatch {request_} --wrap true", check=False).stderr
    for command in ("srun", "salloc"):
        assert "`stoker sandbox --cluster DIR`" in box.sh(f"{command} -I {request_} true", check=False).stderr
    assert "option of `stoker run`" in box.sh("sbatch --rehearse --wrap true", check=False).stderr


def test_they_do_not_where_that_is_no_help(box):
    assert "stoker run" not in box.sh("sbatch --dependency=afterok:99 --wrap true", check=False).stderr
    refusal = in_sandbox(box, "puhti", "sbatch --gres=gpu:5 --wrap true", check=False)
    assert "not available" in refusal.stderr and "--rehearse" not in refusal.stderr


@pytest.mark.parametrize("shell", ["bash -e", "bash -el"])
def test_a_rehearsal_gets_past_nvidia_smi(box, shell):
    query = "nvidia-smi --query-gpu=index,name,memory.used"
    box.write(
        "job.sh",
        f"#!/bin/{shell}\nnvidia-smi\nsrun nvidia-smi -L | wc -l\n"
        f"{query} --format csv,noheader\n{query} --format=csv | head -1\n",
    )
    assert box.out("stoker run --rehearse --gpus-per-node=A100:2 -e errors job.sh").splitlines() == [
        "GPU 0: virtual GPU",
        "GPU 1: virtual GPU",
        "2",
        "0, virtual GPU, [N/A]",
        "1, virtual GPU, [N/A]",
        "index, name, memory.used",
    ]


@pytest.mark.parametrize(
    ("gpus", "found"), [("--gpus=mi250x:1", "rocm-smi"), ("--gpus=a100:1", "nvidia-smi"), ("", "")]
)
def test_only_the_right_vendors_tool_finds_gpus(box, gpus, found):
    box.write("job.sh", "#!/bin/sh\nfor tool in nvidia-smi rocm-smi; do ! $tool >/dev/null || echo $tool; done\n")
    assert box.out(f"stoker run --rehearse {gpus} -e errors job.sh") == found


def test_a_sandbox_on_paper_has_the_stand_ins(box):
    box.write("job.sh", "#!/bin/bash -e\nmodule purge\nnvidia-smi\n")
    done = in_sandbox(box, "nesi", "module spider CUDA; sbatch -W -o out -e errors --gpus-per-node L4:1 job.sh")
    assert "skipped `module spider CUDA`" in done.stderr
    assert box.read("out") == "GPU 0: virtual GPU\n"


def test_real_nodes_have_no_stand_ins(box):
    box.write("mixed/slurm.conf", "NodeName=localhost\nNodeName=sim\nPartitionName=p Nodes=ALL Default=YES\n")
    box.sh("stoker run --rehearse --gpus=1 --wrap true")
    for way in ("", "stoker sandbox --", "stoker sandbox --cluster mixed --"):
        assert "rehearsal-bin" not in box.out(f"{way} srun printenv PATH")


def test_trial_takes_a_type_in_any_case(box):
    done = in_sandbox(box, "nesi", "stoker trial --json --gpus l4,H100,b200 --wrap true")
    verdicts = {trial["type"]: trial["verdict"] for trial in json.loads(done.stdout)["trials"]}
    assert verdicts == {"L4": "virtual", "H100": "virtual", "b200": "refused"}


def test_diff_says_when_an_error_has_no_repair(box):
    box.write("job.sh", "#!/bin/bash\n#SBATCH --ntasks-per-node=4 --gpus=4\nsrun torchrun --nproc_per_node=4 a.py\n")
    done = box.sh("stoker check --diff job.sh", check=False)
    assert (done.returncode, done.stdout) == (1, "") and "without --diff" in done.stderr
    box.write("job.sh", "#!/bin/bash\n#SBATCH --time=1\ntrue\n")
    assert box.sh("stoker check --diff job.sh").stderr == ""


def test_a_launcher_that_is_not_executable_is_named(box):
    box.sh("echo true >launcher.sh")
    assert "chmod +x" in " ".join(box.sh("stoker run --wrap 'srun ./launcher.sh'", check=False).stderr.split())
