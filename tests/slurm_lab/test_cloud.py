"""`stoker cloud` from up to down, with real Slurm, munge and sshd on the machines of a mock Azure.

One cluster serves all the tests, in their order. Its administrator is an ordinary user.
"""

import base64
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import pytest
from conftest import CHECKOUT, EAGER, Lab

sys.path.append(str(CHECKOUT / "tests/e2e"))
from harness import PATIENCE_S  # noqa: E402
from mock_azure import CREDENTIALS, SECRET, Azure, Refusal  # noqa: E402
from mock_machines import Machines  # noqa: E402

NOBODY = 65534
HEADS = ["lab-login", "lab-scheduler"]
# The machines have no cgroups, and CPUs and memory only on paper. The rest makes Slurm quick.
SLURM_SETTINGS = [
    "ProctrackType=proctrack/linuxproc",
    "SlurmdParameters=config_overrides",
    EAGER,
    "SlurmctldParameters=power_save_interval=1",
    "SuspendTimeout=2",
    # The wait before a requeued job restarts. Any shorter, and the order to end its first run, which Slurm repeats
    # for a dozen seconds, reaches the new machine.
    "AuthInfo=cred_expire=20",
    "KillWait=1",
]
CLUSTER = """CloudName=lab
SuspendTime=2
RetryTime=0
CloudPartition=gpu Size=Standard_ND96isr_MI300X_v5 MaxNodes=2 Mpi=yes
CloudPartition=spot Size=NC4as_T4_v3 MaxNodes=1 Spot=yes
CloudUser=ada Key=ada.pub Admin=yes
"""


class Site:
    def __init__(self, top):
        self.top = top
        self.machines = Machines(top / "machines")
        self.azure = self.machines.azure = Azure(self.machines)
        self.azure.listen(self.machines.desk.socket())
        self.folder = top / "home/my 100% lab"
        self.folder.mkdir(parents=True)
        (top / "bin").mkdir()
        shutil.copy(Lab.stoker, top / "bin")
        for folder in (self.folder, self.folder.parent):
            os.chown(folder, NOBODY, NOBODY)
        settings = "".join(f"SlurmSetting={setting}\n" for setting in SLURM_SETTINGS)
        (self.folder / "stoker.conf").write_text(self.azure.settings() + settings + CLUSTER)
        self.desk("ssh-keygen -q -t ed25519 -N '' -f ada")
        self.said = ""

    def start(self, command):
        enter = f"nsenter --net --target {self.machines.desk.pid} --setuid {NOBODY} --setgid {NOBODY} bash -c"
        env = {"PATH": f"{self.top}/bin:/usr/bin:/bin", "HOME": str(self.folder.parent)} | CREDENTIALS
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([*enter.split(), command], cwd=self.folder, env=env, text=True, **streams)

    def desk(self, command, status=0):
        process = self.start(command)
        try:
            output, errors = process.communicate(timeout=4 * PATIENCE_S)
        finally:
            process.kill()
        assert process.returncode == status, f"{command}\n{output}{errors}{self.logs()}"
        self.said = output + errors
        return output.strip()

    def login(self, command, **options):
        return self.desk(f"stoker cloud ssh -- {shlex.quote(command)}", **options)

    def scheduler(self, command):
        return self.machines.sh("lab-scheduler", command).stdout.strip()

    def logs(self):
        text = "".join(path.read_text() for path in self.top.glob("machines/*/console"))
        if "lab-scheduler" in self.machines.running:
            text += self.scheduler(
                "tail -n 25 /var/log/slurm/*.log; sinfo -N -O NodeList,StateComplete:50,Reason; squeue"
            )
        return text

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def until(self, condition, what, cron=False):
        deadline = time.monotonic() + 2 * PATIENCE_S
        while not (value := condition()):
            assert time.monotonic() < deadline, f"gave up waiting for {what}\n{self.logs()}"
            if cron:
                self.run_cron()
            time.sleep(0.2)
        return value

    def run_cron(self):
        """The scheduler's cron job, as cron would start it."""
        path, line = self.scheduler("cat /etc/cron.d/stoker-cloud").splitlines()
        user, command = line.split(maxsplit=6)[5:]
        self.scheduler(
            f"setpriv --reuid {user} --regid {user} --init-groups env -i {path} sh -c {shlex.quote(command)}"
        )

    def submit(self, options, command="hostname"):
        return self.login(f"sbatch --parsable {options} --wrap {shlex.quote(command)}")

    def state(self, job):
        return self.scheduler(f"squeue -h -t all -j {job} -o %T")

    def finish(self, job, cron=False):
        self.until(lambda: self.state(job) == "COMPLETED", f"job {job}", cron)
        return self.login(f"cat slurm-{job}.out")

    def reason(self, node):
        return self.scheduler(f"sinfo -h -n {node} -o %E")

    def status(self):
        return json.loads(self.desk("stoker cloud status --json"))

    def has_only_heads(self):
        names = [self.azure.names(kind) for kind in ("virtualMachines", "disks", "networkInterfaces")]
        return names == [[head + suffix for head in HEADS] for suffix in ("", "-disk", "-nic")]

    def await_rest(self):
        """Nothing has leaked, and Slurm has every node ready to be started again."""
        states = "sinfo -hN -o %T | sort -u"
        self.until(lambda: self.has_only_heads() and self.scheduler(states) == "idle~", "the nodes to go")
        assert sorted(self.machines.running) == HEADS


@pytest.fixture(scope="module")
def site():
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the mock's machines are namespaces, which needs root")
    with tempfile.TemporaryDirectory(prefix="stoker-cloud-") as top:
        Path(top).chmod(0o755)
        site = Site(Path(top))
        try:
            yield site
        finally:
            site.azure.close()
            site.machines.close()


def test_an_image_whose_slurm_is_too_old_is_refused_and_leaves_nothing(site):
    site.edit("stoker.conf", "CloudName=lab\n", "CloudName=lab\nCloudImage=acme:hpc:old:latest\n")
    site.desk("stoker cloud up", status=1)
    site.edit("stoker.conf", "CloudImage=acme:hpc:old:latest\n", "")
    assert "acme:hpc:old:latest has Slurm 21.08.5" in site.said
    assert (site.azure.names(), site.machines.running) == ([], {})


def test_up_goes_on_after_being_killed(site):
    process = site.start("exec stoker cloud up")
    site.until(lambda: "lab-scheduler" in site.azure.names("virtualMachines"), "the scheduler")
    process.kill()
    process.communicate()
    assert "lab is ready, with Slurm 2" in site.desk("stoker cloud up")
    assert site.login("sinfo -h -o '%P %D %T %G'").splitlines() == ["gpu* 2 idle~ gpu:mi300x:8", "spot 1 idle~ gpu:1"]
    assert site.login("id -nG; pwd; sudo id -u").split() == ["ada", "video", "render", "/shared/home/ada", "0"]
    assert "nfs-kernel-server" in site.scheduler("cat /var/log/apt-get.asked")
    assert site.desk("stoker cloud ssh scheduler hostname") == "lab-scheduler"


def test_a_users_own_key_opens_the_login_node_but_not_the_scheduler(site):
    ssh = "ssh -F /dev/null -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o BatchMode=yes -i ada"
    assert site.desk(f"{ssh} ada@203.0.113.7 hostname") == "lab-login"
    site.desk(f"{ssh} -o ProxyCommand='{ssh} -W lab-scheduler:22 ada@203.0.113.7' ada@lab-scheduler true", status=255)
    assert "Permission denied" in site.said


def test_a_job_brings_up_two_nodes_which_go_when_it_has_run(site):
    report = "echo $(hostname) $ROCR_VISIBLE_DEVICES $(id -nG) $(stoker --version | cut -c1-6)"
    job = site.submit("-N 2 --gpus-per-node=8", f"srun sh -c '{report}' | sort")
    assert site.finish(job).splitlines() == [f"lab-gpu-{n} 0,1,2,3,4,5,6,7 ada video render stoker" for n in (1, 2)]
    site.await_rest()
    nodes = [
        body["properties"] for kind, _, body in site.azure.bodies if "hardwareProfile" in body.get("properties", {})
    ]
    assert [node["availabilitySet"]["id"].split("/")[-1] for node in nodes[-2:]] == ["lab-gpu"] * 2
    assert site.status()["node_hours"]["deleted"] > 0


def test_no_secret_is_in_a_request_or_a_log(site):
    sent = json.dumps(site.azure.bodies).encode()
    for _, _, body in site.azure.bodies:
        sent += base64.b64decode(body.get("properties", {}).get("osProfile", {}).get("customData", ""))
    logs = site.scheduler(
        "cat /var/log/stoker-node.log /var/log/slurm/*.log /var/lib/stoker-cloud/stoker.conf"
    ).encode()
    assert b"stoker-node prepare" in sent and b"lab-gpu-1: deleted" in logs
    munge = (site.folder / "private/munge.key").read_bytes()
    ssh_key = (site.folder / "private/ssh-key").read_bytes().splitlines()[-3]
    for secret in (munge, base64.b64encode(munge), munge.hex().encode(), ssh_key, SECRET.encode(), b"token-"):
        assert secret not in sent + logs
    assert site.login("cat /etc/munge/munge.key", status=1) == ""
    assert site.scheduler("find /var/lib/stoker-cloud -perm /o=r") == ""


def test_no_capacity_on_one_of_two_nodes(site):
    site.azure.lacks_capacity = lambda name: name == "lab-gpu-2"
    job = site.submit("-N 2", "srun hostname | sort")
    site.until(lambda: "no capacity (AllocationFailed)" in site.reason("lab-gpu-2"), "the reason")
    site.until(lambda: not [name for name in site.azure.names() if "gpu-2" in name], "the failed machine to go")
    site.azure.lacks_capacity = lambda name: False
    assert site.finish(job, cron=True).split() == ["lab-gpu-1", "lab-gpu-2"]
    site.await_rest()


def test_no_quota(site):
    site.azure.quota["lowPriorityCores"] = 0
    job = site.submit("-p spot")
    site.until(lambda: "no quota (OperationNotAllowed)" in site.reason("lab-spot-1"), "the reason")
    site.until(site.has_only_heads, "its interface to go")
    site.azure.quota["lowPriorityCores"] = 4
    assert site.finish(job, cron=True) == "lab-spot-1"
    site.await_rest()


def test_throttling_and_tokens_that_expire_midway(site):
    def expire(method, path):
        if method in ("PUT", "DELETE") and (method, path) not in expired:
            expired.add((method, path))
            site.azure.tokens.clear()

    expired = set()
    site.azure.throttles, site.azure.before = lambda count: count % 3 == 0, expire
    assert site.finish(site.submit("-p spot --gpus=1", "echo $CUDA_VISIBLE_DEVICES")) == "0"
    site.await_rest()
    site.azure.throttles, site.azure.before = lambda count: False, lambda *_: None
    assert {method for method, _ in expired} == {"PUT", "DELETE"}


def test_an_evicted_job_is_requeued_on_a_new_machine(site):
    job = site.submit("-p spot", 'echo run ${SLURM_RESTART_COUNT:-0}; [ -n "$SLURM_RESTART_COUNT" ] || sleep 600')
    site.until(lambda: site.scheduler(f"cat /shared/home/ada/slurm-{job}.out") == "run 0", "the first run")
    site.azure.evict("lab-spot-1")
    assert "Slurm counts on a machine that is gone" in site.desk("stoker cloud status")
    assert site.finish(job, cron=True).endswith("run 1")
    site.await_rest()


@pytest.mark.parametrize("method", ["PUT", "DELETE"])
def test_stoker_killed_while_azure_works(site, method):
    def kill_stoker(asked, path):
        if asked == method and path.endswith("/virtualMachines/lab-spot-1") and not killed.is_set():
            # Only that machine's processes are to be seen from its console.
            site.scheduler("kill -KILL $(pidof stoker)")
            killed.set()
            if method == "DELETE":
                raise Refusal(500, "InternalError")

    killed = threading.Event()
    site.azure.before = kill_stoker
    job = site.submit("-p spot")
    site.until(killed.is_set, "the kill")
    if method == "DELETE":
        site.until(lambda: site.status()["orphans"] == ["lab-spot-1"], "the orphan")
    assert site.finish(job, cron=True) == "lab-spot-1"
    site.until(site.has_only_heads, "the machine to go", cron=True)
    site.await_rest()


def test_reconcile_deletes_only_what_has_the_tag(site):
    site.azure.plant("lab", "Microsoft.Network/networkInterfaces", "lab-old-7-nic", tags={"stoker-cluster": "lab"})
    site.azure.plant("lab", "Microsoft.Compute/disks", "lab-gpu-9-disk", tags={"stoker-cluster": "other"})
    assert site.status()["orphans"] == ["lab-old-7"]
    site.desk("stoker cloud reconcile")
    assert "lab-old-7-nic" not in site.azure.names()
    del site.azure.resources[site.azure.named("lab-gpu-9-disk", "disks")["id"].lower()]


def test_keep_alive_holds_an_idle_node(site):
    assert site.desk("stoker cloud keep-alive -w 'lab-gpu-1'") == "Kept alive: lab-gpu-1"
    site.finish(site.submit("-N 2"))
    site.until(lambda: "lab-gpu-2" not in site.azure.names(), "the other node to go")
    assert site.scheduler("sinfo -h -n lab-gpu-1 -p gpu -o %T") == "idle"
    assert site.scheduler("stoker cloud keep-alive --remove -w lab-gpu-1") == "Kept alive: none"
    site.await_rest()


def test_with_suspend_time_off_nodes_come_and_go_by_hand(site):
    site.edit("stoker.conf", "SuspendTime=2", "SuspendTime=-1")
    assert "+SuspendTime=-1" in site.desk("stoker cloud scale")
    assert site.desk("stoker cloud resume --node-list='lab-gpu-[1-2]'") == "Up: lab-gpu-[1-2]"
    job = site.submit("-w lab-gpu-1", "until [ -e go-on ]; do sleep 0.1; done")
    site.until(lambda: site.state(job) == "RUNNING", "the job")
    site.desk("stoker cloud suspend -w lab-gpu-1", status=1)
    assert "jobs are running on lab-gpu-1" in site.said

    # A change reaches the running nodes, and stops no job.
    site.edit("stoker.conf", "MaxNodes=2", "MaxNodes=3")
    site.edit("stoker.conf", "CloudUser=ada", "CloudUser=bo Key=ada.pub\nCloudUser=ada")
    site.edit("slurm.conf", "PartitionName=spot", "MaxArraySize=77\nPartitionName=spot")
    site.desk("stoker cloud scale")
    assert site.login("srun -w lab-gpu-2 id -nG; sudo -n true || id -u").split() == ["bo", "video", "render", "20002"]
    assert site.login("scontrol show config | grep MaxArraySize; sinfo -h -p gpu -o %D").split()[2:] == ["77", "3"]
    site.edit("stoker.conf", "CloudUser=bo Key=ada.pub\n", "")
    site.login("touch go-on")
    site.finish(job)
    assert site.scheduler(f"squeue -h -t all -j {job} -O RestartCnt") == "0"

    site.edit("stoker.conf", "MaxNodes=3", "MaxNodes=1")
    site.desk("stoker cloud scale", status=1)
    assert "stoker cloud suspend --node-list lab-gpu-2" in site.said
    assert site.desk("stoker cloud suspend -w 'lab-gpu-[1-2]'") == "Deleted: lab-gpu-[1-2]"
    site.await_rest()


def test_a_bad_edit_leaves_slurm_running(site):
    site.edit("slurm.conf", "MaxArraySize=77", "MaxArraySize=many")
    site.desk("stoker cloud scale", status=1)
    assert "MaxArraySize" in site.said and "It runs on with the earlier one" in site.said
    site.edit("slurm.conf", "MaxArraySize=many\n", "")
    assert "is UP" in site.login("scontrol ping")


def test_slurmd_waits_for_a_driver_that_loads_late_and_the_prolog_is_there(site):
    site.machines.has_drivers = False
    site.edit("slurm.conf", "PartitionName=spot", "Prolog=/etc/slurm/prolog\nPartitionName=spot")
    (site.folder / "prolog").write_text("#!/bin/sh\r\necho ran >/tmp/prolog\r\n")
    site.desk("stoker cloud scale && stoker cloud resume --no-wait -w lab-spot-1")
    site.until(lambda: "lab-spot-1" in site.machines.listeners, "the machine")
    site.until(lambda: "/dev/nvidia0" in site.machines.sh("lab-spot-1", "cat /var/log/stoker-node.log").stdout, "it")
    assert site.machines.sh("lab-spot-1", "pidof slurmd; mknod /dev/nvidia0 c 240 0").stdout == ""
    site.machines.has_drivers = True
    site.desk("stoker cloud resume -w lab-spot-1")
    assert site.login("srun -p spot cat /tmp/prolog") == "ran"


def test_a_node_whose_machines_never_join_is_not_bought_for_ever(site):
    site.edit(
        "stoker.conf",
        "CloudUser=ada",
        "CloudPartition=old Size=D4as_v5 MaxNodes=1 Image=acme:hpc:old:latest\nCloudUser=ada",
    )
    site.desk("stoker cloud scale")
    started = site.machines.started
    for reason in ["has Slurm 21.08.5"] * 3 + ["its last machines did not join"]:
        site.desk("stoker cloud resume -w lab-old-1", status=1)
        assert reason in site.said
    assert site.machines.started == started + 3


def test_the_folder_runs_in_a_sandbox(site):
    assert site.desk("stoker sandbox --cluster . -- srun -G 8 hostname") == "lab-gpu-1"


def test_the_portal_is_tunnelled(site):
    process = site.start("exec stoker cloud ssh --portal=8700")
    try:
        url = next(word for line in process.stdout for word in line.split() if word.startswith("http://"))
        assert "lab-gpu-1" in site.desk(f"curl -sSfL -b '' {shlex.quote(url)}")
    finally:
        process.terminate()
        process.communicate()
    site.until(lambda: not site.machines.sh("lab-login", "pidof stoker").stdout, "the portal to end")


def test_through_a_bastion(site):
    """The stand-in for `az` asks the mock for the tunnel, which leads to the login node's private address."""

    def relay(source, target):
        with source:
            while data := source.recv(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def serve(listener):
        while True:
            near, far = listener.accept()[0], site.machines.running["lab-login"].socket()
            far.connect(("10.0.0.5", 22))
            for ends in ((near.dup(), far), (far.dup(), near)):
                threading.Thread(target=lambda ends=ends: suppress_os_errors(relay, *ends), daemon=True).start()

    def suppress_os_errors(work, *arguments):
        try:
            work(*arguments)
        except OSError:
            pass

    def open_tunnel(_, path):
        if path.startswith("/tunnel/"):
            assert site.azure.named("lab-bastion", "bastionHosts")["properties"]["enableTunneling"]
            assert f"{site.azure.named('lab-login')['id']}/" in path
            listener = site.machines.desk.socket()
            listener.bind(("127.0.0.1", int(path.split("/")[-1])))
            listener.listen()
            threading.Thread(target=serve, args=(listener,), daemon=True).start()

    az = site.top / "bin/az"
    az.write_text(
        '#!/bin/bash\n[[ "${*:1:3}" == "network bastion tunnel" ]] || exit 2\n'
        "[[ $* =~ resource-id\\ ([^ ]+).*--port\\ ([0-9]+) ]] || exit 2\n"
        f"curl -s {site.azure.url}/tunnel${{BASH_REMATCH[1]}}/${{BASH_REMATCH[2]}}\nsleep 600\n"
    )
    az.chmod(0o755)
    site.azure.before = open_tunnel
    site.machines.running["lab-login"].ip("link delete eth1")
    site.edit("stoker.conf", "CloudName=lab", "CloudName=lab Bastion=yes")
    site.desk("stoker cloud scale")
    assert site.azure.names("publicIPAddresses") == ["lab-bastion-ip", "lab-gateway-ip"]
    assert site.azure.named("lab", "networkSecurityGroups")["properties"]["securityRules"] == []
    assert site.desk("stoker cloud ssh scheduler hostname") == "lab-scheduler"


def test_down_leaves_nothing(site):
    site.desk("stoker cloud resume -w lab-gpu-1")
    site.desk("echo lab | stoker cloud down")
    assert (site.azure.names(), site.machines.running) == ([], {})
    assert not (site.folder / "private/munge.key").exists()
