"""`stoker check`, and the check that `stoker run` makes."""

import json
import re
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
ENTRY = r"^### (\S+)\n.*?(?:<!-- cluster: (\S+) -->\n)?```bash\n# wrong\n(.*?)```\n\n```bash\n# right\n(.*?)```"
ENTRIES = re.findall(ENTRY, (CHECKOUT / "docs/rules.md").read_text(), re.M | re.S)
ABANDONS = "#!/bin/bash\n#SBATCH --time=5\necho ran\npython3 /dev/null &\n"
TOO_BIG = "#!/bin/bash\n#SBATCH --nodes=64 --gpus-per-node=8 --time=5\nsrun hostname\n"


def findings(box, arguments, **env):
    return json.loads(box.sh(f"stoker check --json {arguments}", check=False, **env).stdout)["findings"]


def errors(box, arguments):
    return [finding["rule"] for finding in findings(box, arguments) if finding["level"] == "error"]


def test_the_samples_pass(box):
    assert box.out(f"{box.tree}/tests/samples/score stoker {box.tree}/tests/samples faulty sound").endswith(" 0 failed")


def test_every_rule_has_an_entry():
    listed = (CHECKOUT / "src/check/findings.h").read_text().partition("kRules")[2].partition("});")[0]
    assert sorted(rule for rule, *_ in ENTRIES) == sorted(re.findall(r'"(.*?)"', listed))


def test_each_entry_shows_its_rule_and_its_cure(box):
    def found_in(example, cluster):
        text = example.replace("␍", "\r").replace("⍽", "\xa0")
        box.write("job.sh", text if text.startswith(("#!", "#/")) else "#!/bin/bash\n" + text)
        return findings(box, f"job.sh --cluster {box.tree}/tests/samples/clusters/{cluster}" if cluster else "job.sh")

    for rule, cluster, wrong, right in ENTRIES:
        assert rule in [finding["rule"] for finding in found_in(wrong, cluster)], rule
        assert [f for f in found_in(right, cluster) if f["rule"] == rule or f["level"] != "hint"] == [], rule


def test_the_page_shows_what_is_printed(box):
    shown = re.search(r"```text\n(.*?)```", (CHECKOUT / "docs/check.md").read_text(), re.S)[1]
    done = box.sh(f"cd {box.tree}; stoker check examples/faulty/train.sh", check=False)
    assert (done.returncode, done.stdout[: len(shown)]) == (1, shown)


def test_the_tutorials_faults_are_found(box):
    box.write(
        "job.sh",
        """#!/bin/bash -eux
\xa0
#SBATCH --job-name=first --nodes=2 --gpus-per-node=5 --ntasks-per-node=1
#SBATCH --job-name=second --output=logs/%j/out.log
export ROOT=/home/<username>/
export NCCL_DEBUG_FILE=/workspace/nccl/%h.txt
export MASTER_ADDR=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n1)
export MASTER_PORT=$((RANDOM % 20001 + 30000)) GPUS=${SLURM_GPUS_PER_NODE:-8}
export TOTAL=$((SLURM_NNODES * GPUS))
srun echo "node $SLURM_NODEID"
srun --container-name torch ./launcher.sh
""",
    )
    box.write(
        "launcher.sh",
        """#!/bin/bash
if [ "$(hostname)" != "$MASTER_ADDR" ]; then
  while ! &>/dev/null </dev/tcp/$MASTER_ADDR/$MASTER_PORT; do sleep 1; done
fi
torchrun --rdzv_backend=c10d --rdzv_endpoint=$MASTER_ADDR:$MASTER_PORT --nnodes=2 --nproc_per_node=$GPUS main.py
""",
    )
    assert {finding["rule"] for finding in findings(box, "job.sh")} == set(
        "late-directive repeated-option log-folder placeholder missing-folder port not-a-number early-rank "
        "endless-wait no-time-limit one-cpu lost-status".split()
    )


def test_only_a_configured_cluster_is_too_small(box):
    box.write("job.sh", TOO_BIG)
    assert errors(box, "job.sh") == []
    assert not (box.folder / "home").exists()
    in_sandbox = box.sh(f"stoker sandbox --cluster {box.tree}/tests/lab-cluster -- stoker check job.sh", check=False)
    assert "[does-not-fit]" in in_sandbox.stdout
    box.configure("NodeName=a CPUs=4\nPartitionName=p Nodes=a Default=YES\n")
    assert errors(box, "job.sh") == ["does-not-fit"]


def test_it_never_asks_for_a_back_end(box):
    box.write("slurm/sbatch", "#!/bin/sh\nexit 1\n")
    box.write("job.sh", TOO_BIG)
    assert "It asks for 64 nodes" in box.out("unset STOKER_ON; PATH=$PWD/slurm:$PATH stoker check job.sh")


def test_only_a_cluster_says_what_a_job_gets(box):
    examples = f"{box.tree}/examples"
    assert "It gets 1 node" in box.out(f"stoker check --cluster {examples}/clusters/puhti {examples}/hello.sh")


def test_a_refusal_is_explained_in_the_order_of_its_faults(box):
    puhti = f"--cluster {box.tree}/examples/clusters/puhti"
    [refusal] = findings(box, f"{puhti} -t 5-0 --mem=500G {box.tree}/examples/hello.sh")
    assert "time limit is invalid" in refusal["message"]
    assert re.match(r"It asks for a time limit .* It needs 500 GiB", refusal["fix"])


def test_a_wrapped_command_is_checked(box):
    assert errors(box, "--wrap 'srun -N2 true'") == ["step-size"]
    assert errors(box, "-N2 --wrap 'srun -N2 true'") == []


def test_options_and_variables_override_the_script(box):
    box.write("job.sh", "#!/bin/bash\n#SBATCH -N1 --gpus-per-node=4\ntorchrun --standalone --nproc_per_node=8 a.py\n")
    assert errors(box, "job.sh") == ["launcher-count"]
    assert errors(box, "job.sh --gpus-per-node=8") == []
    box.sh("SBATCH_GPUS_PER_NODE=8 stoker check job.sh")


def test_the_most_that_it_can_cost(box):
    box.write("job.sh", "#!/bin/bash\n#SBATCH -c8 --threads-per-core=1 -t 2:30:00 --array=1-2\nhostname\n")
    answer = json.loads(box.out(f"stoker check --json --cluster {box.tree}/tests/samples/clusters/threads job.sh"))
    assert answer["scripts"][0]["gets"]["most_billing_units"] == 16 * 1.5 * 2.5 * 2


def test_fix_makes_what_diff_shows_and_keeps_links_and_modes(box):
    box.write("real/job.sh", "#!/bin/bash\r\nset -e\r\n#SBATCH --cpu-per-task=2\r\npython a.py &").chmod(0o750)
    box.sh("ln -s real/job.sh job.sh; cp job.sh copy.sh")
    assert box.sh("stoker check --diff copy.sh >fix.patch", check=False).returncode == 1
    box.sh("git apply -p0 --whitespace=nowarn fix.patch; stoker check --fix job.sh")
    mended = "#!/bin/bash\n#SBATCH --cpus-per-task=2\nset -e\npython a.py &\nwait\n"
    assert (box.folder / "copy.sh").read_bytes() == (box.folder / "real/job.sh").read_bytes() == mended.encode()
    assert box.out("stat -c '%a %F' job.sh real/*").splitlines() == ["777 symbolic link", "750 regular file"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("", "name a script"),
        ("missing.sh", "missing.sh"),
        ("huge.sh", "4 MiB"),
        ("--cluster nowhere job.sh", "no slurm.conf in nowhere"),
        ("--jsn job.sh", "--jsn"),
        ("--time=soon job.sh", "--time"),
        ("--fix --diff job.sh", "not both"),
        ("--wrap true job.sh", "--wrap or a script"),
        ("--wrap true --fix", "needs a file"),
    ],
)
def test_what_cannot_be_checked_exits_2(box, arguments, said):
    box.write("job.sh", TOO_BIG)
    box.write("huge.sh", "#" * (4 * 2**20 + 1))
    done = box.sh(f"stoker check {arguments}", check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


def test_nothing_of_the_script_is_run(box):
    box.write("job.sh", "#!/bin/bash\ntouch a\nx=$(touch b)\necho >c\neval 'touch d'\n")
    box.sh("mkfifo pipe.sh; echo ./pipe.sh >>job.sh; stoker check - <job.sh")
    assert [name for name in "abcd" if (box.folder / name).exists()] == []


def test_the_hooks_pass_over_other_scripts(box):
    box.write("library.sh", "helper() { true; }\n")
    box.write("job.sh", ABANDONS)
    check, fix = re.findall(r"entry: (.*)", (CHECKOUT / ".pre-commit-hooks.yaml").read_text())
    assert box.out(f"{check} library.sh") == ""
    assert box.sh(f"{check} library.sh job.sh", check=False).returncode == 1
    box.sh(f"{fix} library.sh job.sh")
    assert box.read("job.sh") == ABANDONS + "wait\n"


def test_run_stops_on_an_error_unless_forced(box):
    box.write("job.sh", ABANDONS)
    stopped = box.sh("stoker run job.sh", check=False)
    assert (stopped.returncode, stopped.stdout) == (1, "")
    assert "job.sh:4:1: error:" in stopped.stderr
    assert "--force" in stopped.stderr
    assert not list(box.folder.glob("slurm-*.out"))
    assert box.out("stoker run --force job.sh") == "ran"


def test_run_shows_warnings_and_no_hints(box):
    box.write("job.sh", "#!/bin/bash\n#SBATCH -J one\n#SBATCH -J two\necho ran\n")
    done = box.sh("stoker run job.sh")
    assert done.stdout == "ran\n"
    assert re.findall(r": (\w+): .*\[(.*)\]$", done.stderr, re.M) == [("warning", "repeated-option")]
    assert "hint" not in done.stderr
