"""`stoker cluster import` against recorded answers, and the example clusters."""

from pathlib import Path

import pytest

RECORDED = Path(__file__).resolve().parents[1] / "site/recorded"
QOS_REFUSAL = "Job violates accounting/QOS policy"
NO_SUCH_NODES = "Requested node configuration is not available"
MAHTI = "-A project_2001234 -t 24:00:00 --ntasks-per-node=4 -c32 --gres=gpu:a100:4 --mem=0"
NESI = "-A nesi99991 -p genoa -c2 --mem=512MB --qos=debug"


@pytest.mark.parametrize(
    ("cluster", "fitting", "gpus", "oversized", "refusal"),
    [
        ("mahti", f"{MAHTI} -p gpumedium -N2", ["0,1,2,3/"] * 2, f"{MAHTI} -p gpusmall -N3", QOS_REFUSAL),
        ("lumi", "-p standard-g -N2 --gpus-per-node=8", ["/0,1,2,3,4,5,6,7"] * 2, "-N1025", "Node count"),
        ("nesi", f"{NESI} -t 15 --gpus-per-node=A100:1", ["0/"], f"{NESI} --gpus-per-node=A100:4", NO_SUCH_NODES),
        ("mi300x", "-p gpu --gpus-per-node=8 --ntasks-per-node=8", ["/0,1,2,3,4,5,6,7"], "-p gpu -N3", "Node count"),
        ("puhti", "-p gpu -c10 --mem=32G --gres=gpu:v100:1", ["0/"], "-p gpu --gres=gpu:a100:4", NO_SUCH_NODES),
        ("aisc", "-N2 --gpus-per-node=5", ["0,1,2,3,4/"] * 2, "-p aisc-interactive -t 9:00:00", "time limit"),
    ],
    ids=["mahti", "lumi", "nesi", "mi300x", "puhti", "aisc"],
)
def test_an_example_cluster_takes_its_kind_of_job_and_no_larger(box, cluster, fitting, gpus, oversized, refusal):
    show = "[ $SLURM_LOCALID != 0 ] || echo gpus $CUDA_VISIBLE_DEVICES/$ROCR_VISIBLE_DEVICES"
    box.write("job.sh", f"#!/bin/sh\nsrun sh -c '{show}'\n")
    rehearse = f"stoker run --rehearse --cluster {box.tree}/examples/clusters/{cluster}"
    lines = box.out(f"{rehearse} {fitting} job.sh").splitlines()
    assert [line.removeprefix("gpus ") for line in lines if line.startswith("gpus ")] == gpus
    refused = box.sh(f"{rehearse} {oversized} job.sh", check=False)
    assert refused.returncode == 1 and refusal in refused.stderr


@pytest.fixture
def site(box):
    """A Slurm that stands behind stoker's own links on PATH."""
    for name in ("config", "node", "partition", "qos-P"):
        box.write(f"site/{name}", (RECORDED / f"{name}.txt").read_text())
    box.write("site/scontrol", f'#!/bin/bash\ncat "{box.folder}/site/${{@: -1}}"\n')
    box.write("site/sacctmgr", f"#!/bin/sh\n[ $3 != qos ] || cat {box.folder}/site/qos-P\n")
    box.env["PATH"] = f"{box.folder}/bin:{box.folder}/site:{box.env['PATH']}"
    return box


def test_import_asks_the_real_slurm_and_keeps_earlier_files(site):
    site.write("my site/gres.conf", "# mine\n")
    refused = site.sh("stoker cluster import 'my site'", check=False)
    assert refused.returncode == 1 and "--replace" in refused.stderr
    assert not site.read("my site/slurm.conf")

    for _ in range(2):
        assert "4 nodes, 16 GPUs, 4 partitions" in site.out("stoker cluster import --replace 'my site'")
    assert site.read("my site/gres.conf.~1~") == "# mine\n"
    assert site.out("stoker sandbox --cluster 'my site' -- sinfo -h -o %P").split() == ["gpu*", "debug", "amd", "cpu"]


def test_a_twin_has_its_sites_release_and_defaults(box):
    box.write("twin/slurm.conf", "NodeName=n RealMemory=9 Gres=gpu:2\nPartitionName=p Nodes=n Default=YES\n")
    box.write("job.sh", "#!/bin/sh\n#SBATCH --gres=gpu:1\necho $SLURM_JOB_ACCOUNT $SLURM_JOB_QOS\n")
    for version, accepts in [("22.05.8", True), ("26.05.4", False)]:
        box.write("twin/site.conf", f"SlurmVersion={version}\nDefaultAccount=mine\nAccount=mine QOS=only\n")
        for options in ["--gpus-per-node=1", "-d afterok:99999"]:
            result = box.sh(f"stoker run --rehearse --cluster twin {options} job.sh", check=False)
            assert (result.returncode == 0, "mine only" in result.stdout) == (accepts, accepts), result.stderr


def test_a_controller_that_is_down_leaves_nothing_behind(site):
    site.write("site/scontrol", "#!/bin/sh\necho 'error: Unable to contact slurm controller' >&2; exit 1\n")
    result = site.sh("stoker cluster import twin", check=False)
    assert result.returncode == 1 and "Unable to contact" in result.stderr and "scontrol ping" in result.stderr
    assert not (site.folder / "twin").exists()
