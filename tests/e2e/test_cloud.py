"""`stoker cloud` against a mock Azure whose machines are only records. tests/slurm_lab has machines that boot."""

import codecs
import json
import signal
import threading

import pytest
from harness import until
from mock_azure import CONTRIBUTOR, CREDENTIALS, SSH, SUBSCRIPTION, Azure, Refusal
from test_docs import CHECKOUT, blocks

OWN_IMAGE = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/images/providers/Microsoft.Compute/images/ours"
CLUSTER = """CloudName=lab
CloudPartition=gpu Size=Standard_ND96isr_MI300X_v5 MaxNodes=2 Mpi=yes
CloudUser=ada Key=ada.pub Admin=yes
"""


@pytest.fixture
def azure(box):
    azure = Azure()
    azure.listen()
    box.env |= CREDENTIALS
    box.write("bin/ssh", SSH)
    box.write("ada.pub", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 ada\n")
    box.write("stoker.conf", azure.settings() + CLUSTER)
    yield azure
    azure.close()


def edit(box, old, new):
    assert old in box.read("stoker.conf")
    box.write("stoker.conf", box.read("stoker.conf").replace(old, new))


def errors_in_plan(box):
    done = box.sh("stoker cloud plan --json", check=False)
    errors = [check for check in json.loads(done.stdout)["checks"] if check["level"] == "error"]
    assert done.returncode == bool(errors)
    return [f"{check['subject']}: {check['message']} -> {check['fix']}" for check in errors]


def changes(azure):
    return [path for method, path, _ in azure.requests if method in ("PUT", "DELETE")]


def test_plan_lists_what_up_makes_and_changes_nothing(box, azure):
    planned = json.loads(box.out("stoker cloud plan --json"))
    assert planned["ok"] and changes(azure) == [] and not (box.folder / "private").exists()
    assert "on demand  machines           lab-gpu-[1-2] (Standard_ND96isr_MI300X_v5)" in box.out("stoker cloud plan")

    assert "lab is ready, with Slurm 23.11.4" in box.out("stoker cloud up")
    unlisted = azure.names("disks") + azure.names("roleAssignments")
    assert sorted([one["name"] for one in planned["resources"]] + unlisted) == azure.names()
    assert all(one["exists"] for one in json.loads(box.out("stoker cloud plan --json"))["resources"])
    assert "File=/dev/dri/renderD[128,136,144,152,160,168,176,184]" in box.read("gres.conf")
    assert "Off: lab-gpu-[1-2]" in box.out("stoker cloud status")
    assert box.out("find private -perm /go=r -not -name .gitignore -not -name '*.pub'") == ""


def test_the_manuals_example_passes_its_plan(box, azure):
    example = blocks(CHECKOUT / "docs/cloud.md", "ini")[0]
    box.write(".ssh/id_ed25519.pub", box.read("ada.pub"))
    box.write("stoker.conf", example + azure.settings())
    assert errors_in_plan(box) == []


@pytest.mark.parametrize(
    "old, new, finding",
    [
        ("ND96isr_MI300X_v5", "ND96isr_MI300_v5", "Did you mean Standard_ND96isr_MI300X_v5?"),
        ("ND96isr_MI300X_v5", "NC4as_T4_v3", "is for MPI, and Standard_NC4as_T4_v3 has no InfiniBand"),
        ("Mpi=yes", "Image=acme:hpc:paid:latest", "Read https://terms.test, then: stoker cloud up --accept-terms"),
        ("Mpi=yes", "Image=acme:hpc:none:latest", "westus3 has no image acme:hpc:none:latest"),
        ("Mpi=yes", "Image=microsoft-dsvm:ubuntu-hpc:2204-rocm:22.04.2025030701", "Slurm older than 22.05"),
        ("Mpi=yes", f"Image={OWN_IMAGE}", "this subscription has no /subscriptions/"),
        ("Key=ada.pub", "Key=bin/ssh", "is not a public key"),
        ("Key=ada.pub", "Key=lost.pub", "lost.pub"),
        ("CloudName=lab", "CloudName=lab\nSlurmSetting=KilWait=60", "unknown key -> Did you mean KillWait?"),
    ],
)
def test_what_cannot_work_is_named_and_nothing_is_made(box, azure, old, new, finding):
    edit(box, old, new)
    [error] = errors_in_plan(box)
    assert finding in error
    assert "nothing was made" in box.sh("! stoker cloud up").stderr
    assert changes(azure) == []


def test_a_key_that_only_a_later_slurm_could_have_is_a_warning(box, azure):
    edit(box, "CloudName=lab", "CloudName=lab\nSlurmSetting=Teleport=yes")
    assert "stoker knows of no Teleport in slurm.conf" in box.out("stoker cloud plan")


def test_quota_for_no_node_is_an_error_and_for_some_a_warning(box, azure):
    azure.quota["standardNDISRMI300XV5Family"] = 95
    [error] = errors_in_plan(box)
    assert "95 free, and the whole cluster takes 192 more -> Ask for 97 more in westus3" in error
    azure.quota["standardNDISRMI300XV5Family"] = 96
    assert "warning  quota" in box.out("stoker cloud plan")


def test_a_size_that_is_closed_and_a_role_that_is_too_weak(box, azure):
    azure.closed_sizes, azure.permissions = {"Standard_ND96isr_MI300X_v5"}, [CONTRIBUTOR]
    size, permissions = errors_in_plan(box)
    assert "is closed to this subscription in westus3 (NotAvailableForSubscription)" in size
    assert "you lack Microsoft.Authorization/roleAssignments/write ->" in permissions


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("westus3", "westus9", 'no machines in "westus9"'),
        (SUBSCRIPTION, "9" + SUBSCRIPTION[1:], "no such subscription"),
    ],
)
def test_a_wrong_place_is_not_taken_for_an_empty_one(box, azure, old, new, message):
    edit(box, old, new)
    assert message in box.sh("! stoker cloud plan").stderr


def test_terms_are_accepted_only_when_asked(box, azure):
    edit(box, "CloudName=lab", "CloudName=lab\nCloudImage=acme:hpc:paid:latest")
    box.sh("! stoker cloud up")
    assert not azure.has_accepted_terms
    box.sh("stoker cloud up --accept-terms")
    assert azure.named("lab-login")["plan"]["name"] == "paid"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: "\n\n  " + text.replace("\n", "  # note\n\n").rstrip(),
        lambda text: text.replace("Cloud", "CLOUD").replace("Size=Standard_", "size=").replace("westus3", "WestUS3"),
    ],
    ids=["windows", "spaced", "other-case"],
)
def test_a_file_as_people_save_it(box, azure, save):
    clean = box.out("stoker cloud plan")
    box.write("stoker.conf", save(box.read("stoker.conf")))
    box.write("ada.pub", codecs.BOM_UTF8 + box.read("ada.pub").replace("\n", "\r\n").encode())
    assert box.out("stoker cloud plan") == clean


def test_without_a_secret_it_asks_the_cli_and_never_the_metadata_service(box, azure):
    for name in CREDENTIALS:
        del box.env[name]
    assert "Run `az login`" in box.sh("! stoker cloud plan").stderr
    assert azure.requests == []
    box.write("bin/az", f"#!/bin/sh\necho '{json.dumps({'accessToken': azure.new_token('owner')})}'\n")
    assert errors_in_plan(box) == []
    assert {who for _, _, who in azure.requests} == {"owner"}


def test_the_managed_identity_is_used_when_the_file_asks(box, azure):
    edit(box, "CloudName=lab", "CloudName=lab\nAzureIdentity=managed")
    assert "Identity not found" in box.sh("! stoker cloud plan").stderr
    assert [path for _, path, _ in azure.requests] == ["/metadata/identity/oauth2/token"]


def test_a_wrong_secret_is_not_repeated(box, azure):
    said = box.sh("! stoker cloud plan", env={"AZURE_CLIENT_SECRET": "mistyped"}).stderr
    assert "AADSTS7000215" in said and "mistyped" not in said


def test_no_secret_is_on_a_command_line_or_goes_to_the_scheduler(box, azure):
    box.sh("stoker cloud up")
    assert "stoker-node" in box.read("ssh.log") and "token-" not in box.read("ssh.log")
    assert box.sh('grep -rlF -- "$AZURE_CLIENT_SECRET" .', check=False).returncode == 1


def test_a_create_that_fails_leaves_nothing_unless_it_is_to_be_kept(box, azure):
    azure.lacks_capacity = lambda name: name == "lab-login"
    said = box.sh("! stoker cloud up").stderr
    assert "cannot make the machine lab-login: no capacity" in said and "Nothing is left that bills" in said
    assert azure.names() == []
    assert "bills until `stoker cloud down`" in box.sh("! stoker cloud up --keep").stderr
    azure.lacks_capacity = lambda name: False
    scheduler = azure.named("lab-scheduler")
    box.sh("stoker cloud up")
    assert azure.named("lab-scheduler") is scheduler


def test_up_can_be_killed_at_every_change_and_goes_on(box, azure):
    def kill_at_the_next(method, path):
        if method == "PUT" and path not in seen:
            seen.add(path)
            until(lambda: running, "the process")[0].kill()

    seen, running = set(), []
    azure.before = kill_at_the_next
    while True:
        running.append(box.start("stoker cloud up"))
        status = running[0].wait()
        running.clear()
        if status != -signal.SIGKILL:
            break
    assert status == 0 and len(seen) == 12
    assert azure.names("virtualMachines") == ["lab-login", "lab-scheduler"]
    assert len(azure.names("roleAssignments")) == 1


def test_only_one_command_changes_a_cluster_at_a_time(box, azure):
    azure.may_finish = threading.Event()
    first = box.start("stoker cloud up")
    until(lambda: azure.operations, "the first to be at work")
    assert "another stoker is changing this cluster" in box.sh("! stoker cloud down --yes").stderr
    azure.may_finish.set()
    assert first.wait() == 0


def test_a_failure_after_the_cluster_was_ready_deletes_nothing(box, azure):
    def refuse(method, _):
        if method == "PUT":
            raise Refusal(403, "RequestDisallowedByPolicy")

    box.sh("stoker cloud up")
    before, azure.before = azure.names(), refuse
    assert "forbidden by a policy" in box.sh("! stoker cloud scale").stderr
    azure.before = lambda *_: None
    azure.stopped.add("lab-scheduler")
    assert "its disk has the users' homes" in box.sh("! stoker cloud up").stderr
    assert azure.names() == before


def test_down_asks_and_spares_what_is_not_ours(box, azure):
    box.sh("stoker cloud up")
    azure.plant("lab", "Microsoft.Compute/disks", "thesis")
    azure.plant("lab", "Microsoft.Compute/virtualMachines", "lab-gpu-1", tags={"stoker-cluster": "other"})
    before = azure.names()
    for answer in ("", "y\n"):
        assert "nothing was deleted" in box.sh("! stoker cloud down", input=answer).stderr
    assert azure.names() == before
    assert "the group lab stays" in box.sh("stoker cloud down", input="lab\n").stderr
    assert azure.names() == ["lab", "lab-gpu-1", "thesis"]
    assert box.out("stoker cloud down; stoker cloud status").splitlines() == ["lab has nothing in Azure."] * 2


def test_a_backup_that_has_copied_the_tag_outlives_the_cluster(box, azure):
    box.sh("stoker cloud up")
    azure.plant("lab", "Microsoft.Compute/snapshots", "homes", tags={"stoker-cluster": "lab"})
    box.sh("stoker cloud down --yes")
    assert azure.names() == ["homes", "lab"]


@pytest.mark.parametrize("stuck, left", [("roleAssignments", []), ("virtualMachines/lab-scheduler", ["lab-scheduler"])])
def test_what_cannot_be_deleted_keeps_no_other_machine(box, azure, stuck, left):
    def refuse(method, path):
        if method == "DELETE" and stuck in path:
            raise Refusal(403, "AuthorizationFailed")

    box.sh("stoker cloud up")
    azure.plant("lab", "Microsoft.Compute/virtualMachines", "lab-gpu-1", tags={"stoker-cluster": "lab"})
    azure.before = refuse
    done = box.sh("stoker cloud down --yes", check=False)
    assert (azure.names("virtualMachines"), done.returncode) == (left, len(left)) and "not permitted" in done.stderr


def test_the_scheduler_may_read_an_image_of_ones_own(box, azure):
    azure.plant("images", "", "images")
    azure.plant("images", "Microsoft.Compute/images", "ours")
    edit(box, "Mpi=yes", f"Image={OWN_IMAGE}")
    box.sh("stoker cloud up")
    roles = [azure.named(name, "roleAssignments") for name in azure.names("roleAssignments")]
    [reader] = [role["properties"] for role in roles if role["id"].startswith(OWN_IMAGE)]
    assert reader["principalId"] == azure.named("lab-scheduler")["identity"]["principalId"]
    box.sh("stoker cloud down --yes")
    assert azure.names() == ["images", "ours"]


def test_a_stale_folder_neither_harms_the_new_cluster_nor_leaks_its_own(box, azure):
    box.sh(
        "mkdir new; cp stoker.conf ada.pub new; stoker cloud up; stoker cloud down -y -C new; stoker cloud up -C new"
    )
    before = azure.names()
    assert "was made from another folder" in box.sh("! stoker cloud up").stderr
    assert azure.names() == before
    assert "is not up" in box.sh("stoker cloud down -y -C new && ! stoker cloud scale").stderr
    azure.lacks_capacity = lambda name: name == "lab-login"
    box.sh("! stoker cloud up")
    assert azure.names() == []


def test_scale_delivers_the_programs_that_slurm_conf_names_and_no_secret(box, azure):
    box.sh("stoker cloud up; touch ada slurmdbd.conf jwt.key")
    box.sh("printf 'Prolog=/etc/slurm/prolog\\nAuthAltParameters=jwt_key=/etc/slurm/jwt.key\\n' >>slurm.conf")
    assert "prolog" in box.sh("! stoker cloud scale").stderr
    box.write("prolog", codecs.BOM_UTF8 + b"#!/bin/sh\r\ntrue\r\n")
    box.sh("stoker cloud scale")
    assert box.out("ls private/parcel/slurm").split() == ["cgroup.conf", "gres.conf", "prolog", "slurm.conf"]
    assert (box.folder / "private/parcel/slurm/prolog").read_bytes() == b"#!/bin/sh\ntrue\n"


def test_a_list_of_slurms_parameters_is_added_to_ours(box, azure):
    edit(box, "CloudName=lab", "CloudName=lab\nSlurmSetting=SlurmctldParameters=enable_configless")
    box.sh("stoker cloud up")
    assert "SlurmctldParameters=cloud_dns,idle_on_node_suspend,enable_configless\n" in box.read("slurm.conf")


def test_a_namesake_and_its_group_are_left_alone(box, azure):
    azure.plant("lab", "", "lab")
    azure.plant("lab", "Microsoft.Network/virtualNetworks", "lab")
    assert "has a network named lab that stoker did not make" in box.sh("! stoker cloud up").stderr
    assert azure.names() == ["lab", "lab"]


def test_a_cluster_belongs_to_the_folder_that_made_it(box, azure):
    box.sh("stoker cloud up; mkdir copy; cp stoker.conf ada.pub copy")
    before = azure.names()
    assert "was made from another folder" in box.sh("! stoker cloud up --cluster copy").stderr
    edit(box, "CloudName=lab", "CloudName=new")
    assert "Change it back" in box.sh("! stoker cloud up").stderr
    assert azure.names() == before


def test_ssh_ends_with_us(box, azure):
    assert "is not up" in box.sh("! stoker cloud ssh").stderr
    box.sh("stoker cloud up")
    session = box.start("stoker cloud ssh -- wait")
    box.line("ssh.pid")
    session.terminate()
    assert session.wait() == 128 + signal.SIGTERM


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("", "say what to do"),
        ("resume", "name the nodes: --node-list 'lab-gpu-[1-2]'"),
        ("suspend -w 'lab-[2-'", "names no nodes"),
        ("plan --yes", "cloud plan has no --yes"),
        ("up lab", "Name a folder with --cluster"),
        ("ssh --user bo", "has no CloudUser=bo"),
        ("ssh --portal=70000", "a port from 1 to 65535"),
    ],
)
def test_misuse(box, azure, arguments, message):
    done = box.sh(f"stoker cloud {arguments}", check=False)
    assert (done.returncode, azure.requests) == (2, []) and message in done.stderr
