"""What stoker sends to Azure, judged by its receivers' own offline validators."""

import base64
import copy
import json
import re
import subprocess
from pathlib import Path

import pytest
from harness import Box
from mock_azure import CREDENTIALS, SSH, SUBSCRIPTION, Azure

MACHINE = "Microsoft.Compute/virtualMachines"
IMAGE = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/g/providers/Microsoft.Compute/images/i"
CLUSTER = f"""CloudName=lab
SshFrom=192.0.2.0/24
CloudPartition=mpi Size=ND96isr_MI300X_v5 MaxNodes=2 Mpi=yes
CloudPartition=spot Size=NC4as_T4_v3 MaxNodes=1 Spot=yes Image=acme:hpc:paid:latest
CloudPartition=own Size=D4as_v5 MaxNodes=1 Image={IMAGE}
CloudUser=ada Key=ada.pub Admin=yes
"""


@pytest.fixture(scope="module")
def tools():
    return Path(subprocess.check_output([Path(__file__).parent / "install"], text=True).strip())


@pytest.fixture(scope="module")
def sent(tree):
    """(type, api-version, body) of what `up` sends, and of the nodes that the scheduler would make."""
    azure = Azure()
    azure.listen()
    azure.plant("g", "", "g")
    azure.plant("g", "Microsoft.Compute/images", "i")
    with Box(tree, None) as box:
        box.env |= CREDENTIALS
        box.write("bin/ssh", SSH)
        box.write("ada.pub", "ssh-ed25519 AAAA ada\n")
        box.write("stoker.conf", azure.settings() + CLUSTER)
        box.sh("stoker cloud up --accept-terms; echo Bastion=yes >>stoker.conf")
        plan = json.loads(box.out("stoker cloud plan --json"))
    azure.close()
    version = next(version for kind, version, _ in azure.bodies if kind == MACHINE)
    planned = [(one["type"], one["api_version"], one["body"]) for one in plan["resources"]]
    bodies = azure.bodies + planned + [(MACHINE, version, one["body"]) for one in plan["partitions"]]
    return [(kind if "/" in kind else f"Microsoft.Resources/{kind}", *rest) for kind, *rest in bodies]


def literal(value):
    if isinstance(value, dict):
        return "{\n" + "".join(f"{literal(key)}: {literal(item)}\n" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[\n" + "".join(f"{literal(item)}\n" for item in value) + "]"
    return "'" + re.sub(r"([\\'$])", r"\\\1", value) + "'" if isinstance(value, str) else json.dumps(value)


def bicep_findings(tools, folder, bodies, scope="resourceGroup"):
    """Bicep only warns of what its types refuse, so its codes count and not its exit status."""
    text = f"targetScope = '{scope}'\n"
    for number, (kind, version, body) in enumerate(bodies):
        text += f"resource r{number} '{kind}@{version}' = {literal({'name': f'r{number}'} | body)}\n"
    (folder / "sent.bicep").write_text(text)
    (folder / "sent.json").unlink(missing_ok=True)
    prefix = tools / "bicep"
    env = {"CONDA_PREFIX": prefix, "DOTNET_ROOT": prefix / "lib/dotnet", "DOTNET_ROLL_FORWARD": "Major"}
    env |= {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": folder, "DOTNET_CLI_TELEMETRY_OPTOUT": "1"}
    command = [prefix / "bin/bicep", "build", "--no-restore", folder / "sent.bicep"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    findings = re.findall(r"BCP\d+.*", done.stderr)
    assert findings or (folder / "sent.json").exists(), done.stderr
    return findings


def cloud_init_errors(tools, folder, data):
    (folder / "user-data").write_bytes(data)
    env = {"PYTHONPATH": tools / "cloud-init/usr/lib/python3/dist-packages"}
    command = ["/usr/bin/python3", "-B", "-m", "cloudinit.config.schema", "--config-file", folder / "user-data"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    return "" if done.returncode == 0 and "Valid cloud-config" in done.stdout else done.stdout + done.stderr


def test_bicep_accepts_every_body(tools, sent, tmp_path):
    groups = [one for one in sent if one[0].endswith("/resourceGroups")]
    assert len({kind for kind, _, _ in sent}) == 10
    assert bicep_findings(tools, tmp_path, groups, "subscription") == []
    assert bicep_findings(tools, tmp_path, [one for one in sent if one not in groups]) == []


def test_bicep_would_see_a_mistake(tools, sent, tmp_path):
    machine = copy.deepcopy(sent[-1])
    machine[2]["properties"]["storageProfile"]["osDisk"] |= {"deleteOptoin": "Delete", "diskSizeGB": "64"}
    findings = bicep_findings(tools, tmp_path, [machine])
    assert len(findings) == 2 and "deleteOptoin" in "".join(findings) and "diskSizeGB" in "".join(findings)


def test_cloud_init_accepts_the_boot_data_and_would_see_a_mistake(tools, sent, tmp_path):
    [data] = {body["properties"]["osProfile"]["customData"] for kind, _, body in sent if kind == MACHINE}
    data = base64.b64decode(data)
    assert cloud_init_errors(tools, tmp_path, data) == ""
    assert "permisions" in cloud_init_errors(tools, tmp_path, data.replace(b'"permissions"', b'"permisions"'))
