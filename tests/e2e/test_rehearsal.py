"""`stoker run --rehearse`, and virtual nodes."""

import os

import pytest

SHOW = 'echo "$SLURM_PROCID $SLURM_LOCALID $(hostname) $SLURMD_NODENAME $SLURM_CPUS_PER_TASK $CUDA_VISIBLE_DEVICES"'


def test_the_demo_meets_over_tcp_by_node_name(box):
    box.need_namespaces()
    run = box.sh(f"ln -s {box.tree}/examples; stoker run --rehearse examples/two-nodes/train.sh")
    ranks = [f"rank {rank} on gpu00{rank // 4 + 1} with GPU {rank % 4}" for rank in range(8)]
    assert run.stdout.splitlines() == [
        "8 tasks on gpu[001-002] will meet at gpu001",
        *ranks,
        "all-reduce over 8 ranks: 36",
    ]
    assert "8 x a100 (virtual)" in run.stderr and "CUDA and ROCm calls will fail" in run.stderr


# Headers of the kinds that sites teach: nodes, tasks on each, CPUs a task, GPUs on each node.
@pytest.mark.parametrize(
    "header, nodes, tasks, cpus, gpus",
    [
        ("-A project_1 -p gpu -t 00:15:00 -N 1 -n 1 -c 10 --gres=gpu:v100:1 --mem=32G -o o_%j -e e_%j", 1, 1, "10", 1),
        ("-p gpumedium -t 24:00:00 -N 2 --ntasks-per-node=4 -c 32 --gres=gpu:a100:4 --mem=0  # all", 2, 4, "32", 4),
        ("--time 00-00:10:00 --partition genoa --gpus-per-node A100:1 --cpus-per-task 2 --mem 512MB", 1, 1, "2", 1),
        ("--partition=gpu --gpus-per-node=8 --ntasks-per-node=8 --output=%x_%j.out --error=%x_%j.err", 1, 8, "", 8),
        ("-N 2 --gpus-per-node=5 --ntasks-per-node=1 --exclusive --container-writable -o logs/%j/o", 2, 1, "", 5),
    ],
)
def test_each_task_sees_its_own_variables(box, header, nodes, tasks, cpus, gpus):
    box.need_namespaces()
    box.write("show", f"#!/bin/sh\n{SHOW}\n")
    box.write("job.sh", f"#!/bin/bash -e\n#SBATCH {header}\nmodule load site/1.0\nsrun --mpi=pmix ./show | sort -n\n")
    run = box.sh("stoker run --rehearse job.sh")
    devices = ",".join(map(str, range(gpus)))
    expected = [
        f"{node * tasks + local} {local} gpu00{node + 1} gpu00{node + 1} {cpus} {devices}"
        for node in range(nodes)
        for local in range(tasks)
    ]
    assert [line for line in run.stdout.splitlines() if line[0].isdigit()] == expected
    assert "`module load site/1.0`" in run.stdout + run.stderr


def test_a_named_cluster_accepts_and_refuses_as_it_would(box):
    rehearse = f"stoker run --rehearse --cluster {box.tree}/tests/lab-cluster"
    show = "echo $ROCR_VISIBLE_DEVICES $SLURM_CLUSTER_NAME; sinfo -h -p amd -o %C"
    assert box.out(f"{rehearse} -p amd --gpus=2 -c 4 --wrap '{show}'") == "0,1 lab\n4/28/0/32"
    refusal = box.sh(f"{rehearse} --gres=gpu:5 --wrap true", check=False)
    assert refusal.returncode == 1 and "--partition=amd" in refusal.stderr
    assert box.out("sinfo -h -o %R") == "local"


def test_goes_ahead_while_real_jobs_fill_the_machine(box):
    box.submit("--exclusive --wrap 'sleep 1000'")
    assert box.out("stoker run --rehearse -c 500 --wrap 'echo $SLURM_CPUS_ON_NODE'") == "500"


def test_login_shell_keeps_our_commands(box):
    box.write("job.sh", '#!/bin/bash -l\necho "$1 $(command -v srun)"\n')
    assert box.out("stoker run --rehearse job.sh 'a b'").splitlines()[-1].startswith(f"a b {box.folder}/home/state/")


def test_real_lmod_works_in_jobs(box):
    box.write("modules/tool/1.2.lua", 'setenv("TOOL_VERSION", "1.2")\n')
    box.write("job.sh", "#!/bin/bash -e\nmodule load tool/1.2\nsrun printenv TOOL_VERSION\n! module load absent\n")
    for how in ("", "--rehearse"):
        run = box.sh(f". /usr/share/lmod/lmod/init/bash; module use modules; stoker run {how} -e errors job.sh")
        assert run.stdout == "1.2\n" and "skipped" not in run.stderr


def test_a_real_one_node_cluster_enters_no_namespace(box):
    namespaces = "readlink /proc/self/ns/user /proc/self/ns/mnt /proc/self/ns/uts"
    assert box.out(f"srun {namespaces}") == box.out(namespaces)


def test_virtual_nodes_cannot_open_real_gpus(box):
    if os.geteuid() != 0:
        pytest.skip("a private /dev with a placeholder GPU needs root")
    box.write(
        "inside.sh",
        """
        echo real >/dev/nvidia0
        cat /dev/nvidia0
        stoker sandbox -- stoker run --rehearse --gpus=1 --wrap 'echo "[$(cat /dev/nvidia0)]"'
    """,
    )
    private_dev = "mkdir dev; mount -t tmpfs -o mode=777 dev dev; touch dev/null; mount --bind /dev/null dev/null"
    done = box.as_root(
        f"unshare --mount sh -ec '{private_dev}; mount --rbind dev /dev; exec \"$@\"' -", "bash inside.sh"
    )
    assert done.stdout == "real\n[]\n"


def test_without_namespaces_the_demo_still_runs_and_the_loss_is_told(box):
    box.need_namespaces()
    box.write(
        "inside.sh", f"ln -s {box.tree}/examples; stoker sandbox -- stoker run --rehearse examples/two-nodes/train.sh"
    )
    # The limits are those of this new user namespace alone.
    forbid = "echo 0 >/proc/sys/user/max_user_namespaces; echo 0 >/proc/sys/user/max_mnt_namespaces"
    run = box.sh(f"unshare --user --map-root-user sh -ec '{forbid}; bash inside.sh'")
    assert "will meet at 127.0.1.1" in run.stdout and "all-reduce over 8 ranks: 36" in run.stdout
    assert "forbids namespaces" in run.stderr


def test_a_step_gets_no_gpus_that_its_job_lacks(box):
    for wrong in ("-N1 -n1 --gpus=8", "--gres=gpu:h100:1"):
        run = box.sh(
            f"stoker run --rehearse -N2 --gpus=a100:8 --wrap 'srun -N1 -n1 true && srun {wrong} true'", check=False
        )
        assert run.returncode == 1 and run.stdout.count("Invalid generic resource") == 1


def test_what_a_rehearsal_submits_is_cancelled_and_counted(box):
    run = box.sh("stoker run --rehearse --wrap 'sbatch -d afterok:$SLURM_JOB_ID --wrap true'")
    assert "1 job that it submitted did not run" in run.stderr
