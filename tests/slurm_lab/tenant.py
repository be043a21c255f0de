"""An ordinary user of the lab's cluster, with a home and a copy of stoker in it."""

import json
import shlex
import shutil
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
sys.path.append(str(CHECKOUT / "tests/e2e"))
from harness import Box, until  # noqa: E402

NOBODY = 65534
IP = shutil.which("ip", path="/usr/sbin:/usr/bin:/sbin:/bin")
# In a script: waits until the test has made that file.
AWAIT = 'await() { for _ in $(seq 1200); do [ -e "$1" ] && return; sleep 0.05; done; exit 99; }'


class Tenant(Box):
    """With `on` of "local", the same user has stoker's own engine, and the same nodes as virtual ones."""

    def __init__(self, lab, on="slurm"):
        super().__init__(CHECKOUT, NOBODY)
        self.lab, self.on = lab, on
        shutil.rmtree(self.folder / "bin")
        shutil.copy(lab.stoker, self.mkdir("bin"))
        self.env |= {"PATH": f"{self.folder}/bin:/usr/bin:/bin", "STOKER_ON": on, "LD_LIBRARY_PATH": ""}
        if on == "local":
            for name in ("slurm.conf", "gres.conf"):
                self.write(f"home/{name}", (CHECKOUT / "tests/lab-cluster" / name).read_text())
            for name in ("sbatch", "scancel", "scontrol", "squeue"):
                (self.folder / "bin" / name).symlink_to("stoker")
        else:
            # Found by itself, as on a login node.
            self.env |= {"STOKER_ON": "", "SLURM_CONF": f"/var/tmp/slurm-lab-{lab.env['LAB']}/slurm.conf"}

    def __exit__(self, *details):
        if self.on == "slurm":
            # A job's recorder writes into the folder until the job has gone.
            past_shims = "/usr/bin/scancel --me; /usr/bin/squeue --me -h"
            until(lambda: not self.sh(past_shims, check=False).stdout, "the jobs to end")
        super().__exit__(*details)

    def _how(self, env):
        return {"cwd": self.folder, "env": self.env | (env or {})}

    def _in_lab(self, command):
        become = f"setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups"
        return f"{IP} netns exec {self.lab.env['LAB']} {become} bash -c {shlex.quote(command)}"

    def sh(self, command, **options):
        return super().sh(f"exec {self._in_lab(command)}", **options)

    def start(self, command, **options):
        return super().start(self._in_lab(f"exec {command}"), **options)

    def script(self, body, header=""):
        directives = "".join(f"#SBATCH {line}\n" for line in header.splitlines())
        self.write("job.sh", f"#!/bin/bash\n{directives}{AWAIT}\n{body}\n")

    def detach(self, arguments="job.sh"):
        return int(self.out(f"stoker run --detach {arguments}"))

    def reports(self, subject):
        return json.loads(self.out(f"stoker report --json {subject}"))["jobs"]

    def follow(self, job):
        """Its log, once it has ended."""
        return self.out(f"stoker logs -f {job}")

    def shim(self, name, body):
        """Puts a script in front of one of Slurm's commands, which it finds as $real."""
        self.write(f"bin/{name}", f"#!/bin/bash\nreal=/usr/bin/{name} here={self.folder}\n{body}\n")
