"""An ordinary user imports a site that enforces accounts and limits. Its twin then judges as it does."""

import copy
import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from test_differential import generate, is_mishandled

SEED = int(os.environ.get("SEED", 1))
COUNT = int(os.environ.get("COUNT", 200)) // 10
AS_USER = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]

CONFIGURATION = """
AccountingStorageEnforce=associations,limits,qos
Licenses=matlab:4
PartitionName=short Nodes=gpu[001-002] MaxTime=120 DefaultTime=90 DefCpuPerGPU=2 TRESBillingWeights=CPU=1,GRES/gpu=10
PartitionName=staff Nodes=cpu001 AllowGroups=daemon
PartitionName=booked Nodes=cpu001 ReqResv=YES
PartitionName=paid Nodes=amd001 AllowAccounts=physics AllowQos=strict,lax Hidden=YES OverSubscribe=EXCLUSIVE
"""

ADMINISTRATION = """set -e
sacctmgr -i add qos of_short MaxTRESPerJob=gres/gpu=2,billing=30 MaxWall=60
sacctmgr -i add qos strict Flags=DenyOnLimit MaxWall=120 MaxTRESPerJob=cpu=16,mem=100G,gres/gpu:a100=3 \
  MaxTRESPerNode=gres/gpu=2 MaxSubmitJobsPerUser=5
sacctmgr -i add qos lax MaxWall=120 MaxTRESPerUser=gres/gpu=4,node=1 MaxTRESMins=cpu=600
sacctmgr -i add qos big Flags=DenyOnLimit,OverPartQOS,PartitionTimeLimit MinTRES=gres/gpu=2 \
  MaxTRESPerJob=gres/gpu=6 GrpTRES=cpu=40
sacctmgr -i add qos paused,others MaxJobsPerUser=0
sacctmgr -i add account physics,biology,geology
sacctmgr -i add user nobody account=physics,biology defaultaccount=biology qos=normal,strict,lax,big,paused
sacctmgr -i add user daemon account=geology
sacctmgr -i modify user nobody where account=physics set DefaultQOS=lax qos=strict,lax
sacctmgr -i modify user nobody where account=biology set MaxWall=600 MaxTRES=gres/gpu=7
scontrol update PartitionName=short QOS=of_short
scontrol update NodeName=cpu001 Comment=$'no Gres=gpu:9\\n   RealMemory=1\\n\\nNodeName=fake'
"""

# Each breaks at most one limit, so the two must also name the same one.
CHOSEN = """
-n1; -A nope; -A geology; -A PHYSICS -q STRICT; -A physics -q normal; -q nope; -q others; -q paused
-p staff; -p booked; -p paid; -p paid -q strict; -p paid -A physics -t5; -L matlab:4; -L matlab:5
-p short; -p short -t60; -p short -q strict; -p short -G3 -t5; -p short -G2 -c11 -t5; -p short -G4 -t5 -q big
-p debug -q lax; -p debug -q big -G2 -t100; -q lax -c8 -t100; -q lax -N2 -t5; -q lax -N1-2 -t5; -q lax -t121
-q strict -t121; -q strict -c17; -q strict --exclusive -p cpu; -q strict --mem=0; -q strict --mem=100G
-q strict --gres=gpu:3; -q strict -N2 --gres=gpu:2; -q strict -N2 --gres=gpu:a100:2; -q strict -a 1-6
-t601 --mem=300G; -q lax -t121 --mem=300G; -q lax -t5 -N2 -C amd
-q big; -q big -G2 -n41; -q big -G7; -q big -G2 -t601; -t601; -G8
-t601 --gres=gpu:5; -q lax -t5 --gres=gpu:5; -q lax -t5 -N2 --gres=gpu:5
-d afterok:99999; --gres=gpu:1 --gpus-per-node=1
"""


class Site:
    def __init__(self, lab, folder):
        self.lab, self.folder = lab, folder

    def sh(self, command, inside):
        prefix = [Path(__file__).resolve().parents[1] / "slurm-lab", "run"] if inside else []
        env = self.lab.env | {"HOME": str(self.folder), "TMPDIR": str(self.folder)}
        argv = [*prefix, *AS_USER, "bash", "-c", command]
        result = subprocess.run(argv, cwd=self.folder, env=env, capture_output=True, text=True, timeout=900)
        assert result.returncode == 0, result.stderr
        return result.stdout


@pytest.fixture(scope="module")
def site(slurm):
    """A lab of its own, since enforcement takes a restart, with its twin in the folder `twin`."""
    lab = copy.copy(slurm)
    lab.env = slurm.env | {"LAB": slurm.env["LAB"] + "-site", "LAB_CONF": slurm.env["LAB_CONF"] + CONFIGURATION}
    with tempfile.TemporaryDirectory(prefix="stoker-twin-") as folder:
        shutil.chown(folder, "nobody")
        shutil.copy(slurm.stoker, folder)
        shutil.copy(Path(__file__).with_name("verdicts.sh"), folder)
        try:
            lab.tool("up", check=True)
            lab.tool("run", "bash", "-c", ADMINISTRATION, check=True)
            site = Site(lab, Path(folder))
            site.sh("./stoker cluster import twin", inside=True)
            yield site
        finally:
            lab.tool("down")


def test_the_twin_is_valid_slurm_and_holds_nothing_private(site):
    text = "".join(path.read_text() for path in (site.folder / "twin").iterdir())
    assert [word for word in ("daemon", "geology", "/var/", "munge", "fake", "gpu:9") if word in text] == []
    # Any of Slurm's commands reads the whole file first. This one then needs no controller.
    assert site.sh("SLURM_CONF=$PWD/twin/slurm.conf scontrol show hostnames a 2>&1", inside=True) == "a\n"


def test_the_twin_gives_the_same_verdicts(site):
    rng = random.Random(SEED)
    chosen = [request.strip() for request in CHOSEN.strip().replace("\n", ";").split(";")]
    policies = ["-t20", "-t20 -q strict", "-t20 -q lax", "-t20 -q big", "-A physics"]
    generated = [f"{rng.choice(policies)} {generate(rng)}" for _ in range(COUNT)]
    requests = chosen + [request for request in generated if not is_mishandled(request)]
    (site.folder / "requests").write_text("".join(f"{request}\n" for request in requests))

    def verdicts(command, inside):
        lines = site.sh(f"{command} ./verdicts.sh <requests", inside).splitlines()
        whole = zip(requests, lines, strict=True)
        return {request: line if request in chosen else line.partition("|")[0] for request, line in whole}

    theirs = verdicts("", inside=True)
    ours = verdicts("./stoker sandbox --cluster twin --", inside=False)

    assert len(theirs) >= 50
    assert {verdict[:4] for verdict in theirs.values()} == {"runs", "wait", "refu"}
    disagreements = [
        f"{request}\n   Slurm: {theirs[request]}\n  stoker: {ours[request]}"
        for request in requests
        if ours[request] != theirs[request]
    ]
    assert not disagreements, "\n".join(disagreements)
