"""`stoker cluster init` and `doctor` on fake hardware, with scripts in place of Slurm and munge."""

import json

import pytest
from fake_hardware import infiniband_port, mi300x_node, put, two_sockets

INIT = "stoker cluster init --controller localhost"
A100 = "NVIDIA A100-SXM4-40GB"


@pytest.fixture
def admin(box):
    box.write("bin/slurmd", "#!/bin/sh\necho slurm-wlm 24.11.5\n")
    box.write("bin/munge", "#!/bin/sh\necho MUNGE:credential:\n")
    box.write("bin/unmunge", "#!/bin/sh\ngrep -q credential\n")
    box.write("bin/sdiag", '#!/bin/sh\necho "sdiag output at noon ($(($(date +%s) - ${LEAD:-0})))"\n')
    box.sys = box.folder / "sys"
    return box


def edit(box, name, old, new):
    assert old in box.read(name)
    box.write(name, box.read(name).replace(old, new))


def test_detected_hardware_becomes_a_cluster_that_runs_in_a_sandbox(admin):
    sockets = two_sockets(admin.sys)
    for number, card in enumerate(mi300x_node(admin.sys)):
        put(card.folder / "local_cpulist", sockets[number // 4])
    done = admin.sh(f"umask 077; {INIT} 'my cluster'")
    assert "Wrote my cluster: 1 node, 8 GPUs" in done.stdout
    assert "found no cgroups" in done.stderr
    assert [line.split(maxsplit=2)[2] for line in admin.read("my cluster/gres.conf").splitlines()[1:]] == [
        "Type=mi300x File=/dev/dri/renderD[128,136,144,152] Cores=0-3 Flags=amd_gpu_env",
        "Type=mi300x File=/dev/dri/renderD[160,168,176,184] Cores=4-7 Flags=amd_gpu_env",
    ]
    assert "CgroupPlugin=disabled" in admin.read("my cluster/cgroup.conf")
    assert admin.out("stat -c %a 'my cluster/slurm.conf'") == "644"
    job = "srun --gres=gpu:mi300x:2 sh -c 'echo $ROCR_VISIBLE_DEVICES/$CUDA_VISIBLE_DEVICES'"
    assert admin.out(f"stoker sandbox --cluster 'my cluster' -- {job}") == "0,1/"


def test_cgroups_are_used_where_systemd_has_them(admin):
    put(admin.sys / "fs/cgroup/cgroup.controllers", "cpuset cpu io memory pids")
    (admin.sys / "fs/cgroup/system.slice").mkdir()
    assert admin.sh(f"{INIT} c").stderr == ""
    assert "ConstrainDevices=yes" in admin.read("c/cgroup.conf")
    assert "proctrack/cgroup" in admin.read("c/slurm.conf")


def test_a_second_run_shows_the_change_and_keeps_edits_and_a_backup(admin):
    init = f"{INIT} --size nd96isr_h100_v5 --health-check c --nodes"
    admin.sh(f"{init} 'gpu-[1-2]'")
    edit(admin, "c/slurm.conf", "gpu:h100:8", "gpu:h100:8 Features=fast")
    edit(admin, "c/slurm.conf", "ReturnToService=2", "ReturnToService=0\nKillWait=9")
    edited = admin.read("c/slurm.conf")
    assert admin.out(f"{init} 'gpu-[1-2]'").startswith("Nothing to change")

    assert "\n+PartitionName=main Nodes=gpu-[1-3] " in admin.out(f"{init} 'gpu-[1-3]' --dry-run")
    assert admin.read("c/slurm.conf") == edited
    assert "\n+NodeName=gpu-[1-3] " in admin.out(f"{init} 'gpu-[1-3]'")
    assert admin.read("c/slurm.conf") == edited.replace("[1-2]", "[1-3]")
    assert admin.read("c/slurm.conf.~1~") == edited
    assert "--infiniband 'gpu-[1-3]=8'" in admin.read("c/health-check")
    assert admin.out("stoker sandbox --cluster c -- sinfo -h -o '%D %f'") == "3 fast"

    admin.sh(f"{init} 'gpu-[1-3]' --replace")
    assert "KillWait" not in admin.read("c/slurm.conf")
    assert "KillWait" in admin.read("c/slurm.conf.~2~")


def test_nothing_is_written_over_strangers_files_or_into_a_broken_whole(admin):
    admin.write("theirs/slurm.conf", "ClusterName=theirs\n")
    assert "stoker did not write it" in admin.sh(f"{INIT} theirs", check=False).stderr
    assert admin.out("ls -A theirs") == "slurm.conf"

    init = f"{INIT} --size ND96asr_v4 c --nodes"
    admin.sh(f"{init} 'n[1-2]'")
    admin.write("c/slurm.conf", edited := admin.read("c/slurm.conf") + "PartitionName=mine Nodes=n2\n")
    refused = admin.sh(f"{init} n1", check=False)
    assert refused.returncode == 1
    assert 'there is no node "n2"' in refused.stderr
    assert admin.read("c/slurm.conf") == edited


@pytest.mark.parametrize(
    ("options", "status", "phrase"),
    [
        ("--size ND96 --nodes n1", 2, "ND96isr_MI300X_v5"),
        ("--size ND96asr_v4", 2, "go together"),
        ("--size ND96asr_v4 --nodes 'n[1-'", 2, "--nodes"),
        ("--name $'a\\nProlog=x'", 2, "cannot be the name of a cluster"),
        ("--hosts 'a;b'", 2, "not a host's address"),
        ("--slurm new", 2, "not a release"),
        ("--slurm 21.08.5", 1, "Slurm 21.08 is too old"),
        ("--on slurm", 2, "--on"),
    ],
)
def test_bad_requests_are_refused(admin, options, status, phrase):
    refused = admin.sh(f"{INIT} c {options}", check=False)
    assert (refused.returncode, refused.stdout) == (status, "")
    assert phrase in refused.stderr
    assert not (admin.folder / "c").exists()


@pytest.mark.parametrize("action", ["", "import", "init", "doctor"])
def test_each_action_has_its_help(box, action):
    text = box.out(f"stoker cluster {action} --help")
    assert text.startswith(f"Usage: stoker cluster {action}")
    assert "Example:" in text


def declare(box, gres, files, devices):
    box.write("c/slurm.conf", f"SlurmctldHost=localhost\nNodeName=localhost Gres={gres}\n")
    box.write("c/gres.conf", f"Name=gpu File={box.folder}/dev/{files}\n")
    box.mkdir("dev/dri")
    for name in devices:
        (box.folder / "dev" / name).symlink_to("/dev/null")


def troubles(box, options="", **env):
    done = box.sh(f"stoker cluster doctor --cluster c --node localhost --json {options}", check=False, env=env)
    report = json.loads(done.stdout)
    found = [one for one in report["findings"] if one["level"] in ("warning", "fault")]
    assert done.returncode == (not report["healthy"]) == any(one["level"] == "fault" for one in found)
    assert all(one["fix"] for one in found)
    return {f"{one['level']} {one['check']}": one["message"] for one in found}


def test_the_doctor_finds_what_ails_an_nvidia_node(admin):
    declare(admin, "gpu:2", "nvidia[0-1]", ["nvidia0", "nvidia1", "nvidiactl"])
    put(admin.sys / "module/nvidia/version", "550.54.15")
    library = admin.write("lib/libcuda.so.550.54.15", "")
    library.with_name("libcuda.so.1").symlink_to(library)
    admin.env["LD_LIBRARY_PATH"] += f":{library.parent}"
    admin.env["FAKE_NVML_GPUS"] = f"{A100};{A100}"
    assert troubles(admin) == {}
    assert admin.out("stoker cluster doctor --cluster c --node localhost").endswith("localhost: 0 faults, 0 warnings.")

    lost = troubles(admin, FAKE_NVML_GPUS=f"{A100};!15")
    assert "1 GPU found, 2 declared: NVIDIA GPU 1 is lost" in lost["fault gpus"]
    assert "version mismatch" in troubles(admin, FAKE_NVML_INIT="18")["warning driver"]
    assert list(troubles(admin, LEAD="-600")) == ["fault clock"]
    put(admin.sys / "module/nvidia/version", "535.1")
    (admin.folder / "dev/nvidiactl").unlink()
    admin.write("bin/munge", "#!/bin/sh\necho 'munge: Error: no socket' >&2; exit 6\n")
    assert troubles(admin) == {
        "fault devices": f"there is no {admin.folder}/dev/nvidiactl",
        "warning driver": "NVIDIA's driver is 535.1, but libcuda is 550.54.15",
        "fault munge": "munge: Error: no socket",
    }


def test_the_doctor_knows_the_spare_render_files_of_an_mi300x_and_counts_ports(admin):
    mi300x_node(admin.sys, cards=2)
    declare(admin, "gpu:2", "dri/renderD[128-129]", ["kfd", *(f"dri/renderD{minor}" for minor in range(128, 144))])
    put(admin.sys / "module/amdgpu/version", "6.8.5")
    put(admin.folder / "rocm/.info/version", "6.2.0")
    admin.env["ROCM_PATH"] = str(admin.folder / "rocm")
    assert troubles(admin) == {
        "fault devices": f"gres.conf names {admin.folder}/dev/dri/renderD129, where there is no GPU"
    }
    edit(admin, "c/gres.conf", "128-129", "128,136")
    assert troubles(admin, "--infiniband 'other[1-2]=8'") == {}

    infiniband_port(admin.sys, "mlx5_ib0")
    infiniband_port(admin.sys, "mlx5_ib1", state="1: DOWN")
    infiniband_port(admin.sys, "mlx5_an0", link_layer="Ethernet")
    assert troubles(admin, "--infiniband 2")["fault infiniband"] == "1 of 2 ports active: mlx5_ib1:1 is DOWN"


def test_the_doctor_says_when_it_cannot_tell_which_node_this_is(admin):
    admin.write("c/slurm.conf", "SlurmctldHost=127.0.0.1\nNodeName=far[1-2]\n")
    refused = admin.sh("stoker cluster doctor --cluster c", check=False)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "--node which of these this machine is: far[1-2]" in refused.stderr
