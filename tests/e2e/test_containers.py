"""The --container-* options."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import Tmux, until

CHECKOUT = Path(__file__).resolve().parents[2]
TWO_BY_TWO = "-N2 --ntasks-per-node=2"
HERE = "--container-mounts=.:/here --container-workdir=/here"
NAP = "while :; do sleep 0.05; done"


def refusal(box, command):
    done = box.sh(command, check=False)
    assert done.returncode != 0, done.stdout
    return done.stderr


def test_a_node_has_one_container_for_all_its_tasks(dock):
    # The first task is gone before the others look.
    script = "[ $SLURM_LOCALID = 0 ] && hostname >/tmp/first && exit; "
    script += "until [ -s /tmp/first ]; do sleep 0.02; done; cat /tmp/first"
    assert (
        sorted(dock.out(f"srun -N2 --ntasks-per-node=3 $IN sh -c '{script}'").split())
        == ["gpu001"] * 2 + ["gpu002"] * 2
    )


def test_the_images_variables_win_unless_they_are_kept(dock):
    show = "sh -c 'echo $GREETING/$OWN/$LANG/$PATH/$PWD/$FROM_ENTRY'"
    dock.env |= {"GREETING": "mine", "OWN": "own", "LANG": "C"}
    assert dock.out(f"srun $IN {show}") == "from the image/own///bin//work/"
    assert (
        dock.out(f"srun $IN --container-env=GREETING,LANG --container-workdir=/etc {show}") == "mine/own/C//bin//etc/"
    )


def test_the_entrypoint_runs_once_on_each_node_when_asked(dock):
    done = dock.sh(
        f"srun {TWO_BY_TWO} $IN --container-entrypoint --container-entrypoint-log sh -c 'echo $PWD $FROM_ENTRY'"
    )
    assert done.stderr.split() == ["entered"] * 2
    assert len(set(done.stdout.splitlines())) == 2 and len(re.findall(r"^/etc \d+$", done.stdout, re.M)) == 4


def test_mounts(dock):
    dock.write("data/a", "a\n")
    mounts = f"./data:/rw,./data:/ro:ro+rprivate,tmpfs:/fast,{dock.folder}/data/a,umount:/sys"
    script = f"echo b >/rw/b; touch /fast/c; cat /ro/b {dock.folder}/data/a; ls /sys; touch /ro/c /c"
    done = dock.sh(f"srun $IN --container-mounts={mounts} sh -c '{script}'", check=False)
    assert (done.stdout, done.stderr.count("Read-only")) == ("b\na\n", 2)
    assert dock.out("srun $IN ls -d /rw /ro /bin 2>/dev/null", check=False) == "/bin"


def test_home_and_root(dock):
    who = "sh -c 'echo $(whoami) $HOME; ls $HOME/a.sqsh'"
    me = dock.out("whoami")
    assert dock.out(f"srun $IN --container-mount-home {who}").split() == [me, str(dock.folder), f"{dock.folder}/a.sqsh"]
    assert dock.out(f"srun $IN --container-mount-home --container-remap-root {who}").split() == [
        "root",
        "/root",
        "/root/a.sqsh",
    ]
    assert "a.sqsh" not in dock.out(f"ENROOT_MOUNT_HOME=y srun $IN --no-container-mount-home {who}", check=False)
    dock.sh("srun $IN --container-remap-root --container-writable chown 12:34 /etc/image")


def test_writes_stay_only_under_a_name_or_when_saved(dock):
    change = (
        "--container-writable sh -c 'rm -r /locked; mkdir /locked; echo two >/etc/image; cat /etc/image; ls /locked'"
    )
    assert dock.out(f"srun $IN {change}; srun $IN cat /etc/image") == "two\none"
    assert (
        dock.out(f"srun $IN --container-name=n {change}; srun --container-name=n cat /etc/image; enroot list")
        == "two\ntwo\npyxis_n"
    )
    assert (
        dock.sh(
            "srun $IN --container-save=b.sqsh --container-writable sh -c 'echo b >/b; exit 3'", check=False
        ).returncode
        == 3
    )
    assert dock.out("srun --container-image=./b.sqsh cat /b") == "b"
    assert dock.out("ls -A .cache/enroot/stoker | grep work- || true") == ""


def test_an_image_is_unpacked_again_only_when_it_has_changed(dock):
    dock.write("bin/unsquashfs", '#!/bin/sh\necho >>$HOME/unpacked\nexec /usr/bin/unsquashfs "$@"\n')
    dock.sh("srun $IN true; srun $IN true; srun $IN --container-save=a.sqsh --container-writable touch /new")
    assert dock.read("unpacked") == "\n"
    assert dock.out("srun $IN ls /new; ls .cache/enroot/stoker/unpacked | wc -l") == "/new\n1"


def test_a_step_joins_a_named_container_that_is_running(dock):
    dock.write(
        "job.sh",
        f"""#!/bin/bash -e
        srun --overlap $IN --container-name=n {HERE} sh -c 'echo joined >/tmp/mark; touch up; {NAP}' &
        until [ -e up ]; do sleep 0.02; done
        enroot list -f | grep -c 'pyxis_n .* sh'
        srun --overlap --container-name=n:exec --container-mounts=/etc:/x cat /tmp/mark
        srun --overlap --container-name=n:no_exec ls /tmp
        kill %1
    """,
    )
    done = dock.sh("stoker run -Q job.sh")
    assert done.stdout.splitlines()[:3] == [
        "1",
        "stoker: ignoring --container-mounts, since the container is running already",
        "joined",
    ]
    assert "mark" not in done.stdout
    assert "is not running" in refusal(dock, "srun --container-name=n:exec true")
    assert "already exists" in refusal(dock, "srun $IN --container-name=n:create true")


def test_unshared_namespaces(dock):
    assert (
        dock.out("srun -n2 $IN --container-unshare=net sh -c 'grep -c : /proc/net/dev; ip link | grep -c UP'").split()
        == ["1"] * 4
    )


def test_a_batch_script_runs_inside(dock):
    dock.write("job.sh", '#!/bin/sh\n#SBATCH --container-image=./a.sqsh\ncat /etc/image; echo "$PWD $1"; exit 4\n')
    done = dock.sh("stoker run job.sh word", check=False)
    assert (done.returncode, done.stdout) == (4, "one\n/work word\n")


@pytest.mark.parametrize("more", ["", "--container-writable --container-save=b.sqsh"])
def test_signals_reach_a_batch_script_once(dock, more):
    dock.write("job.sh", f"#!/bin/sh\ntrap 'echo got' USR1\ntrap 'touch /b; exit 5' USR2\necho up\n{NAP}\n")
    job = dock.submit(f"$IN {more} -o log job.sh")
    dock.line("log")
    for count, flag in enumerate(("--batch", "--full"), 1):
        dock.sh(f"scancel {flag} --signal=USR1 {job}")
        until(lambda count=count: dock.read("log").count("got") >= count)
    dock.sh(f"scancel --batch --signal=USR2 {job}")
    assert (dock.finish(job)["exit_code"], dock.read("log").count("got")) == (5, 2)
    assert not more or dock.out("unsquashfs -l b.sqsh b").endswith("/b")


def test_options_are_handed_on_and_have_fallbacks(dock):
    assert dock.out("salloc -Q $IN --container-workdir=/etc srun cat image") == "one"
    assert dock.out("stoker run --container-writable --wrap 'srun hostname; srun $IN touch /new'") == "gpu001"
    fallback = "PYXIS_CONTAINER_IMAGE=./a.sqsh PYXIS_CONTAINER_WORKDIR=/bin"
    assert dock.out(f"{fallback} srun pwd; {fallback} srun --container-workdir=/etc pwd") == "/bin\n/etc"
    assert "ignoring --container-workdir" in dock.sh("srun --container-workdir=/x true").stderr


def test_usr1_reaches_a_task_and_its_end_is_reported_as_outside(dock):
    job = dock.submit(f"""-o log --wrap "srun -n2 $IN sh -c 'trap \\"echo got; exit 7\\" USR1; echo up; {NAP}'" -n2""")
    until(lambda: dock.read("log").count("up") == 2)
    dock.sh(f"scancel --signal=USR1 {job}")
    assert (dock.finish(job)["exit_code"], dock.read("log").count("got")) == (7, 2)
    assert "Segmentation fault" in refusal(dock, "srun $IN sh -c 'kill -SEGV $$'")


def test_a_task_is_metered(dock):
    dock.sh("stoker run $IN --mem=200 --wrap 'dd if=/dev/zero of=/dev/null bs=64M count=200'")
    [job] = json.loads(dock.out("stoker report --json"))["jobs"]
    assert job["memory"]["peak_bytes"] > 60 * 2**20 and job["cpu"]["seconds"] > 0.05


def test_launch_gives_each_node_one_container(dock):
    rank = "sh -c 'echo $RANK $(hostname) $(cat /etc/image) $(readlink /proc/self/ns/mnt); sleep 0.2'"
    for command in (
        f"salloc -Q -N2 --gres=gpu:2 stoker launch $IN {rank}",
        f"salloc -Q -N2 --gres=gpu:2 $IN stoker launch {rank}",
    ):
        ranks = sorted(line.split() for line in dock.out(command).splitlines())
        assert [rank[:3] for rank in ranks] == [[str(n), f"gpu00{1 + n // 2}", "one"] for n in range(4)]
        assert ranks[0][3] == ranks[1][3] and ranks[2][3] == ranks[3][3]


@pytest.mark.parametrize("more", ["", "--container-remap-root"])
@pytest.mark.parametrize(("library", "mpi"), [("openmpi", "pmix"), ("mpich", "pmi2")])
def test_an_all_reduce_runs_across_containers(dock, library, mpi, more):
    subprocess.run([f"mpicc.{library}", CHECKOUT / "tests/e2e/mpi/ranks.c", "-o", dock.folder / "ranks"], check=True)
    inside = (
        f"--container-image=$IMAGES/hollow.sqsh --container-mounts=/usr,/etc/alternatives,/etc/openmpi {HERE} {more}"
    )
    done = dock.sh(f"srun {TWO_BY_TWO} --mpi={mpi} {inside} ./ranks 4", env={"TMPDIR": "/tmp"})
    assert sorted(done.stdout.splitlines()) == [f"{n} sum=10 gpu00{1 + n // 2} {n % 2}/2" for n in range(4)]
    assert "CMA" not in done.stderr


def test_a_two_node_job_in_a_container_made_beforehand(dock):
    dock.write("train/venv/torchrun", '#!/bin/bash\necho "$(hostname) $PWD $*"\n')
    dock.write(
        "train/launcher.sh",
        '#!/bin/bash\nPATH=venv:$PATH\ntorchrun --nnodes=2 --rdzv_backend=c10d '
        '--rdzv_endpoint="$HEAD" --nproc_per_node=5 main.py\n',
    )
    dock.write(
        "job.sh",
        """#!/bin/bash -e
#SBATCH --nodes=2 --gpus-per-node=5 --ntasks-per-node=1 --container-writable
export HEAD=$(scontrol show hostnames | head -n1)
srun --container-name torch --container-mounts "$PWD/train:/workspace,/dev/no-fabric:/dev/no-fabric" \\
    --container-workdir /workspace --container-mount-home ./launcher.sh
""",
    )
    done = dock.sh("enroot create -n pyxis_torch a.sqsh; stoker run --rehearse job.sh")
    assert done.stdout.count("this machine has no /dev/no-fabric") == 1
    assert len(set(re.findall(r"^(\S+) /workspace --nnodes=2", done.stdout, re.M))) == 2


def test_working_in_a_container_by_hand(dock):
    dock.sh("enroot create -n pyxis_torch a.sqsh")
    with Tmux(dock) as tmux:
        tmux.enter("srun --gpus=1 --pty bash --norc")
        tmux.enter("enroot start --mount $(pwd):/workspace pyxis_torch")
        tmux.expect("^entered")
        tmux.enter("echo $CUDA_VISIBLE_DEVICES >/workspace/made; echo nap$((1 + 1)); sleep 1000")
        tmux.expect("nap2")
        until(
            lambda: (
                "sleep"
                in dock.out(
                    "ps -o comm= --ppid $(enroot list --json | tr -dc '0-9\\n' | grep . | tail -1)", check=False
                )
            )
        )
        tmux.do("send-keys", "C-c")
        tmux.enter("echo back$?; exit")
        tmux.expect("back130")
        assert dock.read("made") == "0\n"
        tmux.enter("echo out$((1 + 1)); exit")
        until(lambda: not dock.out("squeue -h"))
        tmux.enter("srun --container-name=torch --pty sh -c 'tty; stty size'")
        tmux.expect(r"^/dev/pts/\d+\n24 80")


@pytest.fixture
def gpu_box(box, images):
    """Runs commands with three GPUs, whose device files are placeholders in a /dev of their own."""
    box.need_namespaces()
    box.env |= {"FAKE_NVML_GPUS": "NVIDIA L4;NVIDIA L4;NVIDIA L4", "IN": f"--container-image={images}/a.sqsh"}
    box.write(
        "bin/with-gpus",
        """#!/bin/bash -e
        mkdir -p dev; mount -t tmpfs tmpfs dev; mkdir dev/{pts,shm,infiniband,dri}
        touch dev/{null,zero,urandom,nvidia{0,1,2,ctl,-uvm},kfd,dri/renderD128,infiniband/uverbs0}
        for name in null zero urandom shm pts; do mount --rbind /dev/$name dev/$name; done
        mount --rbind dev /dev
        trap 'stoker engine stop' EXIT
        bash -ec "$1"
    """,
    )
    return lambda command: box.sh('unshare -Urm with-gpus "$COMMAND"', env={"COMMAND": command}).stdout.split()


def test_only_the_jobs_gpus_are_inside(box, gpu_box):
    look = "sh -c 'cd /dev; ls -d nvidia[0-9] dri/* 2>/dev/null; echo [$CUDA_VISIBLE_DEVICES]; "
    look += "ls infiniband nvidiactl >/dev/null'"
    hold = "salloc -Q --gpus=1 --mem=1 --no-shell"
    assert gpu_box(f"srun $IN {look}; {hold}; srun --gpus=2 --mem=1 $IN {look}; scancel --me") == [
        "[]",
        "nvidia1",
        "nvidia2",
        "[0,1]",
    ]
    by_hand = f"CUDA_VISIBLE_DEVICES=2 stoker image start ${{IN#*=}} {look}"
    assert gpu_box(by_hand) == ["entered", "nvidia2", "[0]"]
    assert gpu_box("srun --gpus=1 $IN sh -c 'exec 3</dev/ptmx; ls /dev/pts'") == ["0", "ptmx"]


def test_the_driver_comes_from_cdi_or_is_found(box, gpu_box):
    look = "srun --gpus=1 $IN sh -c 'cat ${LD_LIBRARY_PATH##*:}/libcuda.so.1 /usr/bin/nvidia-smi'"
    for place in ("found", "listed"):
        box.write(f"{place}/libcuda.so.550.1", f"{place}\n")
        box.write(f"{place}/nvidia-smi", f"{place}-smi\n")
        os.symlink("libcuda.so.550.1", box.folder / place / "libcuda.so.1")
    box.env |= {"STOKER_CDI_PATH": str(box.mkdir("cdi")), "PATH": f"{box.env['PATH']}:{box.folder}/found"}
    box.env["LD_LIBRARY_PATH"] = f"{box.folder}/found:{box.env['LD_LIBRARY_PATH']}"
    assert gpu_box(look) == ["found", "found-smi"]
    box.write(
        "cdi/nvidia.yaml",
        f"""kind: nvidia.com/gpu
containerEdits:
  deviceNodes:
  - path: /dev/nvidiactl
    hostPath: /dev/nvidiactl
  mounts:
  - containerPath: /usr/lib/libcuda.so.550.1
    hostPath: {box.folder}/listed/libcuda.so.550.1
    options: [ro, bind]
  - hostPath: "{box.folder}/listed/nvidia-smi"
    containerPath: "/usr/bin/nvidia-smi"
""",
    )
    assert gpu_box(look) == ["listed", "listed-smi"]


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ("--container-image=./b.sqsh true", "stoker image import"),
        ("--container-image=a.sqsh true", "write ./a.sqsh"),
        ("--container-image=~/a.sqsh true", "no shell has filled in the ~"),
        ("--container-image=a.tar true", "docker-archive:a.tar"),
        ("--container-image=a.sif true", "apptainer exec"),
        ("--container-name=b true", "stoker image create -n pyxis_b"),
        ("$IN --container-mounts=data:/data true", "begin with / or a dot"),
        ("$IN --container-mounts=/nowhere:/data true", "Make it first"),
        ("$IN --container-mounts=./a.sqsh:/etc true", "A file goes on a file"),
        ("$IN --container-workdir=/nowhere true", "mount one there"),
        ("$IN --container-save=nowhere/b.sqsh true", "folder that exists"),
        ("$IN --container-writable --container-readonly true", "Keep one"),
        ("$IN --container-image=./b.sqsh true", "Keep one"),
        ("$IN python3", "The container lacks it"),
    ],
)
def test_what_is_wrong_is_said_once_with_its_remedy(dock, options, remedy):
    said = refusal(dock, f"srun -N1 -n{1 if 'python' in options else 3} {options}")
    assert said.count(remedy) == 1, said


def test_launch_refuses_a_bare_image_before_it_starts_anything(dock):
    said = refusal(dock, "salloc -Q -N2 --gres=gpu:1 stoker launch --container-image=a.sqsh true")
    assert (said.count("write ./a.sqsh"), "srun" in said) == (1, False)


def test_the_tasks_of_an_array_make_one_named_container(dock):
    dock.sh(
        "sbatch --wait -a 0-3 $IN --container-name=n --container-writable --wrap 'touch /work/$SLURM_ARRAY_TASK_ID'"
    )
    assert dock.out("srun --container-name=n ls").split() == ["0", "1", "2", "3"]


@pytest.mark.parametrize("helper", ["unsquashfs", "mksquashfs"])
def test_a_job_cancelled_in_unpacking_or_saving_keeps_the_old_image(dock, helper):
    dock.write(f"bin/{helper}", f'#!/bin/sh\n/usr/bin/{helper} "$@"\necho >$HOME/half\nexec sleep 1000\n')
    dock.write("b.sqsh", "old")
    job = dock.submit("$IN -o log --container-writable --container-save=b.sqsh --wrap true")
    until(lambda: dock.read("half"))
    dock.sh(f"scancel {job}")
    dock.finish(job)
    assert (dock.read("b.sqsh"), "was interrupted" in dock.read("log")) == ("old", True)
    assert dock.out("find . -name '.stoker-work-*'") == ""


def test_a_missing_device_is_an_error_outside_a_rehearsal(box, images):
    box.need_namespaces()
    assert "--rehearse" in refusal(
        box, f"srun --container-image={images}/a.sqsh --container-mounts=/dev/no-fabric true"
    )


def test_a_step_that_exports_nothing_keeps_sruns_home_and_settings(dock):
    dock.env |= {
        "ENROOT_CACHE_PATH": f"{dock.folder}/elsewhere",
        "ENROOT_ROOTFS_WRITABLE": "y",
        "ENROOT_MOUNT_HOME": "y",
    }
    assert dock.out("srun --export=NONE $IN sh -c 'touch /new && ls $HOME/a.sqsh'") == f"{dock.folder}/a.sqsh"
    assert (dock.folder / "elsewhere/stoker/stage").is_dir()


def test_home_can_be_kept(dock):
    assert dock.out("srun $IN --container-remap-root --container-env=HOME sh -c 'echo $HOME'") == str(dock.folder)


def test_the_image_and_the_mounts_are_found_from_where_the_tasks_start(dock):
    dock.sh("mkdir sub; mv a.sqsh sub")
    assert dock.out("srun -D sub --container-image=./a.sqsh --container-mounts=.:/here ls /here") == "a.sqsh"


def test_the_image_of_a_step_that_waits_stays_in_the_cache(dock):
    waiting = dock.start("srun --hold $IN cat /etc/image")
    until(lambda: dock.out("squeue -h -o %i"))
    dock.sh("enroot prune; scontrol release $(squeue -h -o %i)")
    assert waiting.communicate()[0] == "one\n"


@pytest.mark.parametrize(
    ("options", "remedy", "level"),
    [
        ("--container-image=a.sqsh", "write ./a.sqsh", "error"),
        ("--container-image=localhost/Torch", "small letters", "error"),
        ("--container-image=./a.sqsh --container-mounts=data:/data", "begin with / or a dot", "error"),
        ("--container-image=./a.sqsh --container-mounts=/etc:/data:rx", "nosuid", "warning"),
        ("--container-image=./a.sqsh --container-writable --container-readonly", "Keep one", "error"),
    ],
)
def test_what_must_fail_is_refused_at_submission_and_found_by_check(box, options, remedy, level):
    box.write("header.sh", f"#!/bin/bash\n#SBATCH {options}\npython a.py\n")
    box.write("step.sh", f"#!/bin/bash\nsrun {options} python a.py\n")
    for command in ("sbatch header.sh", f"salloc {options} true", "stoker run header.sh"):
        assert remedy in refusal(box, command), command
    for script in ("header.sh", "step.sh"):
        said = box.sh(f"stoker check {script}", check=False).stdout
        assert remedy in " ".join(said.split()) and f"{level}:" in said, said


@pytest.mark.parametrize(
    ("step", "signature"),
    [
        ("srun --container-image=./b.sqsh true", "image-missing"),
        ("srun --container-image=a.sqsh true", "image-missing"),
        ("truncate -s 9999 a.sqsh; srun $IN true", "image-missing"),
        ("srun --container-image=oci:nowhere true", "image-missing"),
        ("srun --container-name=b true", "image-name"),
        ("srun $IN --container-name=b true; srun $IN --container-name=b:create true", "image-name"),
        ("srun $IN --container-mounts=/nowhere true", "image-setup"),
        ("srun $IN --container-mounts=./a.sqsh:/etc true", "image-setup"),
        ("srun $IN --container-workdir=/nowhere true", "image-setup"),
        ("srun $IN --container-save=nowhere/b.sqsh true", "image-setup"),
        ("ENROOT_CACHE_PATH=/proc/none srun $IN true", "image-disk"),
        ("PATH=$PWD/bin enroot create a.sqsh", "image-machine"),
    ],
)
def test_why_names_what_went_wrong_with_a_container(dock, step, signature):
    dock.write("job.sh", f"#!/bin/bash\n{step}\n")
    dock.sh("sbatch --wait job.sh", check=False)
    assert f'"{signature}"' in dock.out("stoker why --json", check=False)
