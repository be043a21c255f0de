"""Debian's munged, slurmctld and slurmd, started from the files of `stoker cluster init`.

Two machines, each with namespaces of its own in which Slurm's usual folders are empty, and /dev has placeholders.
Only each other is on their network.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from fake_hardware import infiniband_port, mi300x_node, put, two_sockets
from harness import PATIENCE_S, until

INIT = "stoker cluster init --hosts head,amd1 --health-check /etc/slurm"
BOOT = """
hostname "$NAME"
ip link set lo up
for file in hosts resolv.conf group; do mount --bind "$SITE/$file" "/etc/$file"; done
for folder in /dev /run /root /etc/slurm /etc/munge /usr/local/bin /sys/fs/cgroup /var/{lib,log}/{slurm,munge}; do
  mount -t tmpfs -o mode=755 none "$folder"
done
mount --bind "$SITE/slurm" /etc/slurm
mkdir /dev/{dri,shm} /run/{munge,sshd} /var/lib/slurm/slurm{ctld,d} /root/.ssh
ln -s /proc/self/fd /dev/fd
mknod -m 666 /dev/null c 1 3
mknod -m 666 /dev/urandom c 1 9
minor=0
for device in $DEVICES; do mknod -m 660 "/dev/$device" c 240 $((minor++)); chgrp video "/dev/$device"; done
chown -R slurm: /var/{lib,log}/slurm
install -m 400 "$SITE/munge.key" /etc/munge
chown -R munge: /etc/munge /run/munge /var/{lib,log}/munge
setpriv --reuid=munge --regid=munge --clear-groups munged

printf '#!/bin/sh\\nexec env %s %s "$@"\\n' "$HARDWARE" "$SITE/stoker" >/usr/local/bin/stoker
chmod 755 /usr/local/bin/stoker
printf 'IdentityFile %s\\nStrictHostKeyChecking no\\nControlPath /run/ssh-%%h\\n' "$SITE/key" >/root/.ssh/config
/usr/sbin/sshd -f /dev/null -h "$SITE/key" -o "AuthorizedKeysFile $SITE/key.pub" -o StrictModes=no -o "SetEnv $HARDWARE"
echo up
read -r _
"""


class Machine:
    def __init__(self, site, name, devices, hardware=""):
        self.name, self.sys = name, site / name
        hardware += f" STOKER_SYSFS={self.sys} LD_LIBRARY_PATH={site}/fakes ROCM_PATH={site}/rocm"
        self.env = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root"}
        self.holder = subprocess.Popen(
            [*"unshare --net --mount --uts --ipc --pid --mount-proc --kill-child bash -ec".split(), BOOT],
            env=self.env | {"NAME": name, "SITE": str(site), "DEVICES": devices, "HARDWARE": hardware},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self.holder.stdout.readline() == "up\n"
        self.pid = subprocess.check_output(["pgrep", "-P", str(self.holder.pid)], text=True).strip()

    def switch_off(self):
        """Every process ends with the first of its namespace."""
        self.holder.communicate("\n", timeout=PATIENCE_S)

    def sh(self, command, check=True):
        done = subprocess.run(
            ["nsenter", "-t", self.pid, "-n", "-m", "-u", "-i", "-p", "bash", "-c", f"cd /run; {command}"],
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=2 * PATIENCE_S,
        )
        assert not check or done.returncode == 0, f"{command}: exit {done.returncode}\n{done.stdout}{done.stderr}"
        return done.stdout.strip()

    def state(self, node):
        return self.sh(f"sinfo -h -n {node} -o '%T %E'", check=False)

    def doctor(self, options=""):
        findings = json.loads(self.sh(f"stoker cluster doctor --json {options}", check=False))["findings"]
        return {one["check"]: one for one in reversed(findings)}


class Site:
    def __init__(self, cleanup):
        self.folder = folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="stoker-init-")))
        folder.chmod(0o755)
        build = Path(os.environ.get("STOKER_BUILD", Path(__file__).resolve().parents[2] / "build"))
        shutil.copy(build / "stoker", folder)
        shutil.copytree(build / "tests/fakes", folder / "fakes")
        (folder / "slurm").mkdir()
        put(folder / "hosts", "127.0.0.1 localhost\n10.9.0.1 head\n10.9.0.2 amd1")
        put(folder / "resolv.conf", "nameserver 127.0.0.1")
        put(folder / "group", "root:x:0:\nvideo:x:44:\n" + subprocess.getoutput("getent group slurm munge"))
        put(folder / "munge.key", os.urandom(128))
        put(folder / "rocm/.info/version", "6.2.0")
        subprocess.run(["ssh-keygen", "-qted25519", "-N", "", "-f", folder / "key"], check=True)

        self.head = Machine(folder, "head", "nvidiactl nvidia0", "FAKE_NVML_GPUS=A100")
        cleanup.callback(self.head.switch_off)
        self.amd = Machine(folder, "amd1", "kfd " + " ".join(f"dri/renderD{minor}" for minor in range(128, 192)))
        cleanup.callback(self.amd.switch_off)
        put(self.head.sys / "module/nvidia/version", "550.54.15")
        put(self.amd.sys / "module/amdgpu/version", "6.8.5")
        self.cards = mi300x_node(self.amd.sys)
        subprocess.run(
            f"ip link add eth0 netns {self.head.pid} type veth peer eth0 netns {self.amd.pid}".split(), check=True
        )
        for number, machine in enumerate((self.head, self.amd), 1):
            machine.sh(f"ip address add 10.9.0.{number}/24 dev eth0 && ip link set eth0 up")

    def start(self):
        self.head.sh("slurmctld && slurmd")
        self.amd.sh("slurmd")
        until(lambda: self.head.state("head,amd1") == "idle none", "both nodes to register")

    def append(self, line):
        with (self.folder / "slurm/slurm.conf").open("a") as file:
            print(line, file=file)


@pytest.fixture
def site():
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the machines are namespaces, which need root")
    with contextlib.ExitStack() as cleanup:
        yield Site(cleanup)


def test_slurm_starts_from_the_untouched_files_and_runs_gpu_jobs(site):
    assert "2 nodes, 9 GPUs" in site.head.sh(INIT)
    site.start()
    show = "sh -c 'echo $(hostname) $CUDA_VISIBLE_DEVICES/$ROCR_VISIBLE_DEVICES'"
    assert site.head.sh(f"srun --gres=gpu:a100:1 {show}") == "head 0/"
    assert site.head.sh(f"srun --gres=gpu:mi300x:8 {show}") == "amd1 /0,1,2,3,4,5,6,7"
    assert site.head.sh(INIT).startswith("Nothing to change")

    levels = {check: one["level"] for check, one in site.amd.doctor("--user root").items()}
    assert [check for check, level in levels.items() if level != "ok"] == ["memlock", "infiniband"]
    assert site.amd.doctor("--user nobody")["groups"]["fix"].endswith("usermod -aG video nobody")
    site.amd.sh("sed 's/^video.*/&nobody/' /etc/group >group && cat group >/etc/group")
    assert site.amd.doctor("--user nobody")["groups"]["level"] == "ok"

    infiniband_port(site.amd.sys, "mlx5_ib0")
    site.amd.sh("prlimit --pid $(cat slurmd.pid) --memlock=65536")
    assert site.amd.doctor()["memlock"]["message"] == "slurmd may lock only 64 KiB"

    site.amd.sh("munged --stop")
    assert site.amd.doctor()["munge"]["level"] == "fault"
    site.amd.sh("echo x >>/etc/munge/munge.key; setpriv --reuid=munge --regid=munge --clear-groups munged")
    findings = site.amd.doctor()
    assert (findings["munge"]["level"], findings["controller"]["level"]) == ("ok", "fault")


def test_the_health_check_drains_a_node_and_resumes_only_what_it_drained(site):
    # At an interval of 1 the controller never gets round to pinging a node that has been resumed.
    site.head.sh(f"{INIT} && sed -i s/Interval=300/Interval=3/ /etc/slurm/slurm.conf")
    site.start()
    gpu = site.amd.sys / "class/kfd/kfd/topology/nodes/9/properties"
    healthy = gpu.read_bytes()
    gpu.unlink()
    until(lambda: site.head.state("amd1").startswith("drained stoker doctor: 7 GPUs found, 8 declared"), "the drain")
    assert site.head.state("head") == "idle none"
    put(gpu, healthy)
    until(lambda: site.head.state("amd1") == "idle none", "the node to be resumed")

    site.head.sh("scontrol update NodeName=amd1 State=DRAIN Reason='new fan'")
    site.amd.sh("/etc/slurm/health-check")
    gpu.unlink()
    assert "7 GPUs found" in site.amd.sh("/etc/slurm/health-check", check=False)
    assert site.head.state("amd1") == "drained new fan"


def test_a_node_that_boots_with_a_fault_registers_as_drained(site):
    site.head.sh(f"{INIT} && slurmctld")
    until(lambda: site.head.state("amd1"), "the controller")
    site.amd.sh("rm /dev/kfd; slurmd")
    until(lambda: site.head.state("amd1") == "drained stoker doctor: there is no /dev/kfd", "the drain")


def test_slurm_binds_gpus_to_the_sockets_that_a_second_run_found(site):
    site.head.sh(INIT)
    site.append("SlurmdParameters=config_overrides")  # this machine has not the sockets
    sockets = two_sockets(site.amd.sys)
    for card in site.cards:
        put(card.folder / "local_cpulist", sockets[1])
    assert "Cores=4-7" in site.head.sh(INIT)
    site.start()
    assert site.head.sh("sinfo -h -n amd1 -o %G") == "gpu:mi300x:8(S:1)"
    job = "srun --gpus=mi300x:1 -c2 --gres-flags=enforce-binding sh -c 'scontrol -d show job $SLURM_JOB_ID'"
    assert "CPU_IDs=4-5" in site.head.sh(job)


def test_nothing_is_written_unless_every_host_answers(site):
    said = site.head.sh("! stoker cluster init --hosts root@amd1:22,head:2222 c 2>&1 && test ! -e c")
    assert "head port 2222: Connection refused" in said
    said = site.head.sh("! stoker cluster init --hosts amd1,10.9.0.2 c 2>&1 && test ! -e c")
    assert "two of the hosts call themselves amd1" in said


def test_the_controller_takes_the_files_of_a_cloud_size(site):
    site.head.sh("stoker cluster init --size ND96isr_MI300X_v5 --nodes amd1 /etc/slurm && slurmctld")
    until(lambda: site.head.sh("sinfo -h -o '%c %G'", check=False) == "96 gpu:mi300x:8", "the controller")
    assert set(site.head.doctor()) == {"names", "munge", "controller", "clock"}
    assert site.head.doctor()["controller"]["level"] == "ok"
