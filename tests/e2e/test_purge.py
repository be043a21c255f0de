"""PurgeJobAfter and PurgeRecordingAfter."""

import struct

import pytest
from harness import until

DAY = 86400


@pytest.fixture
def aged(box):
    """Jobs 1 to 3 have run, with recordings and some usage, and two days have passed."""
    box.configure("NodeName=v CPUs=64 RealMemory=9000\nPartitionName=p Nodes=v Default=YES\nPriorityDecayHalfLife=0\n")
    box.write("clock", struct.pack("q", 0))
    box.env |= {
        "LD_PRELOAD": str(box.tree / "fakes/clock/libstepped_clock.so"),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
        "STEPPED_CLOCK": str(box.folder / "clock"),
    }
    box.sh("stoker sacctmgr -i add account a; stoker sacctmgr -i add user $(id -un) Account=a")
    recorded = "until [ -e $STOKER_ENGINE/recordings/$SLURM_JOB_ID.0 ]; do sleep 0.02; done"
    for _ in range(3):
        box.sh(f"sbatch -W -c64 --wrap '{recorded}'")
    box.sh("stoker engine stop")
    box.write("clock", struct.pack("q", 2 * DAY))
    return box


def history(box):
    return box.out("sacct -nPX -S2000-01-01 -o JobID").split()


def recordings(box):
    return sorted(path.name for path in box.folder.glob("home/state/*/recordings/*"))


def test_old_jobs_go_and_their_usage_and_ids_stay(aged):
    usage = aged.out("stoker sshare -nP -o RawUsage")
    assert int(usage.split()[0]) > 0
    assert (history(aged), recordings(aged)) == (["1", "2", "3"], ["1.0", "2.0", "3.0"])
    aged.write("home/stoker.conf", "PurgeJobAfter=1day\n")
    aged.sh("scontrol reconfigure")
    until(lambda: (history(aged), recordings(aged)) == (["3"], []), "the purge")
    aged.kill_engine()
    assert aged.out("stoker sshare -nP -o RawUsage") == usage
    assert aged.submit("--hold --wrap true") == 4


def test_recordings_may_go_before_their_jobs(aged):
    aged.write("home/stoker.conf", "PurgeJobAfter=3days PurgeRecordingAfter=36hours\n")
    aged.sh("sinfo")
    until(lambda: recordings(aged) == [], "the purge")
    assert history(aged) == ["1", "2", "3"]
    assert "COMPLETED" in aged.out("stoker report --json 1")


def test_a_job_stays_while_another_waits_on_it(aged):
    failed = aged.finish(aged.submit("--wrap false"))["id"]
    dependent = aged.submit(f"--hold -d afternotok:{failed} --wrap true")
    aged.sh("stoker engine stop")
    aged.write("clock", struct.pack("q", 4 * DAY))
    aged.write("home/stoker.conf", "PurgeJobAfter=1day\n")
    until(lambda: history(aged)[0] == str(failed), "the purge")
    aged.kill_engine()
    aged.sh(f"scontrol release {dependent}")
    assert aged.finish(dependent)["state"] == "COMPLETED"


def test_a_bad_age_is_refused(box):
    box.write("home/stoker.conf", "PurgeJobAfter=3weeks\n")
    assert "stoker.conf:1: PurgeJobAfter=3weeks: must be an age" in box.sh("sinfo", check=False).stderr
