"""The mock Azure's machines: namespaces with a private root, on a bridge of their own, that run their customData.

The administrator's desk is one more network namespace. It reaches only the login node, by its public address.
"""

import base64
import ctypes
import json
import shlex
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mock_azure import PUBLIC_ADDRESS, SIZES

BOOT = Path(__file__).parent / "machine/boot"
PATH = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
CLONE_NEWNET = 0x40000000


class Space:
    """A network namespace, and maybe others, which last as long as their first process has its input."""

    def __init__(self, *command, errors=None):
        self.process = subprocess.Popen(
            ["unshare", "--net", *(command or ["sh", "-c", "echo && exec cat"])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=PATH,
        )
        self.pid = self.process.pid
        self.process.stdout.readline()
        self.ip("link set lo up")

    def ip(self, *lines):
        command = ["nsenter", "--net", "--target", str(self.pid), "ip", "-batch", "-"]
        subprocess.run(command, input="\n".join(lines) + "\n", text=True, check=True, env=PATH)

    def socket(self):
        def make():
            with open(f"/proc/{self.pid}/ns/net") as space:
                assert ctypes.CDLL(None).setns(space.fileno(), CLONE_NEWNET) == 0
            return socket.socket()

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(make).result()

    def end(self):
        self.process.stdin.close()
        self.process.wait()
        self.process.stdout.close()


def cloud_init(profile, files):
    """Writes the files that cloud-init would, and a script of the rest of its work."""
    heading, _, text = base64.b64decode(profile["customData"]).decode().partition("\n")
    config = json.loads(text)
    assert heading == "#cloud-config" and set(config) == {"write_files", "runcmd"}
    for file in config["write_files"]:
        path = files / file["path"].lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(file["content"])
        path.chmod(int(file["permissions"], 8))
    user, [key] = profile["adminUsername"], profile["linuxConfiguration"]["ssh"]["publicKeys"]
    lines = [
        f"useradd -m -s /bin/bash -p '*' {user}",
        f"echo {shlex.quote(key['keyData'])} | install -D -m 600 -o {user} /dev/stdin {key['path']}",
        f"echo '{user} ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/90-cloud-init-users",
        "service ssh start",
        *config["runcmd"],
    ]
    (files / "cloud-init.sh").write_text("exec >&2\n" + "\n".join(lines) + "\n")


class Machines:
    def __init__(self, folder):
        self.folder = folder
        self.azure = None
        self.running = {}
        self.listeners = {}
        self.started = 0
        self.has_drivers = True
        (folder / "nfs/shared").mkdir(parents=True)
        self.desk, self.network = Space(), Space()
        self.network.ip("link add bridge0 up type bridge")

    def start(self, machine, interface):
        name, facts = machine["name"], machine["properties"]
        self.started += 1
        folder = self.folder / f"{name}.{self.started}"
        (folder / "memory").mkdir(parents=True)
        cloud_init(facts["osProfile"], folder / "files")
        size = facts["hardwareProfile"]["vmSize"]
        gpus = [f"dri/renderD{128 + 8 * i}" if "MI300X" in size else f"nvidia{i}" for i in range(SIZES[size][3])]
        (folder / "gpus").write_text("".join(f"/dev/{gpu}\n" for gpu in gpus if self.has_drivers))
        if facts["storageProfile"]["imageReference"]["sku"] == "old":
            (sinfo := folder / "files/usr/local/sbin/sinfo").write_text("#!/bin/sh\necho slurm-wlm 21.08.5\n")
            sinfo.chmod(0o755)

        with open(folder / "console", "w") as console:
            spaces = "--mount --uts --ipc --pid --fork --kill-child".split()
            space = self.running[name] = Space(*spaces, BOOT, folder, name, errors=console)
        address = interface["properties"]["ipConfigurations"][0]["properties"]
        self.network.ip(f"link add port{self.started} up master bridge0 type veth peer name eth0 netns {space.pid}")
        # The same address has the same card each time, as in Azure, where no neighbour is left with a stale one.
        card = "02:00:" + ":".join(f"{int(part):02x}" for part in address["privateIPAddress"].split("."))
        space.ip(f"address add {address['privateIPAddress']}/20 dev eth0", f"link set eth0 address {card} up")
        if "publicIPAddress" in address:
            link = f"out{self.started}"
            self.desk.ip(f"link add {link} up type veth peer name eth1 netns {space.pid}")
            self.desk.ip(f"address add 203.0.113.1/24 dev {link}")
            space.ip(f"address add {PUBLIC_ADDRESS}/24 dev eth1", "link set eth1 up")
        self.listeners[name] = self.azure.listen(space.socket(), name)
        space.process.stdin.write(b"go\n")
        space.process.stdin.flush()

    def stop(self, name):
        if space := self.running.pop(name, None):
            space.end()
            server = self.listeners.pop(name)
            server.shutdown()
            server.server_close()

    def close(self):
        for name in list(self.running):
            self.stop(name)
        self.desk.end()
        self.network.end()

    def sh(self, name, command):
        """As root, at the machine's console."""
        pid = self.running[name].pid
        first = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0]
        enter = ["nsenter", "--target", first, "--mount", "--uts", "--ipc", "--net", "--pid", "bash", "-c", command]
        return subprocess.run(enter, capture_output=True, text=True, stdin=subprocess.DEVNULL, env=PATH, timeout=120)
