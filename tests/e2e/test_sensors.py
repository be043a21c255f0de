"""Energy from stand-ins for hardware, which move only while a job is held at a gate.

Numbered reports are public bugs of other meters: on GitHub, mlco2/codecarbon, PrincetonUniversity/jobstats and
guilbaults/slurm-job-exporter.
"""

import ctypes
import json
import os
import select
import signal
import time

import pytest
from fake_hardware import AmdDevice, Cray, RaplZone, mi250x_node, mi300x_node, put
from harness import PATIENCE_S, until
from pytest import approx

H100 = "NVIDIA H100 80GB HBM3"
CPUS = os.cpu_count()

# Root could read counters that users cannot, and does nothing else differently.
pytestmark = pytest.mark.parametrize("box", [65534 if os.geteuid() == 0 else None], ids=["user"], indirect=True)


class Recorded:
    """A command that `stoker record` has started, and that runs until its report is asked for."""

    def __init__(self, box, name="job", env=None, options="", wrapper=""):
        self.box, self.name = box, name
        box.sh(f"mkfifo {name}.gate")
        command = f"sh -c 'echo started; read line <{name}.gate; exit 3'"
        self.process = box.start(f"{wrapper} stoker record --output {name} {options} -- {command}", env=env)
        assert self.process.stdout.readline() == "started\n"

    def report_so_far(self):
        return json.loads(self.box.out(f"stoker report --json {self.name}"))["jobs"][0]

    def report(self):
        (self.box.folder / f"{self.name}.gate").write_text("\n")
        assert self.process.wait() == 3
        return self.report_so_far()


@pytest.fixture
def sys(box):
    return box.mkdir("sys")


def install_nvidia(box, gpus, script, **more):
    box.env |= {"FAKE_NVML_GPUS": ";".join(gpus), "FAKE_NVML_SCRIPT": script, "FAKE_NVML_CLOCK": f"{box.folder}/clock"}
    box.env |= {f"FAKE_NVML_{name.upper()}": value for name, value in more.items()}


def ramps(*peaks):
    """For each GPU, 100 s up from nothing to its peak: 50 J for each watt."""
    return ";".join(f"for=100 watts=0..{peak},watts=0 busy=90 mib=2048" for peak in peaks)


def set_clock(box, time):
    put(box.folder / "clock", time)


def joules(report):
    return [gpu["energy"]["joules"] for gpu in report["gpus"]]


def bases(report):
    return {gpu["energy"]["basis"] for gpu in report["gpus"]}


def notes(report):
    return " ".join(report["notes"])


def wait_until_read(path):
    libc, in_access = ctypes.CDLL(None), 1
    with open(libc.inotify_init(), "rb") as events:
        libc.inotify_add_watch(events.fileno(), bytes(path), in_access)
        assert select.select([events], [], [], PATIENCE_S)[0]


def run_with_gpus(box, **env):
    job = Recorded(box, env=env)
    set_clock(box, 100)
    return job.report()


def test_h100s_are_measured_by_their_counters(box):
    install_nvidia(box, [H100] * 2, ramps(700, 300))
    report = run_with_gpus(box)
    assert joules(report) == approx([35000, 15000], rel=0.01)
    assert report["energy"]["gpu"] == {"joules": approx(50000, rel=0.01), "basis": "measured"}
    assert [(gpu["model"], gpu["memory_peak_bytes"]) for gpu in report["gpus"]] == [(H100, 2 << 30)] * 2


def test_a_p100_is_integrated_between_samples(box):
    """codecarbon#1316. The only two samples both see 0 W."""
    install_nvidia(box, ["Tesla P100-PCIE-16GB"], "for=2 watts=0..250,for=2 watts=250..0,watts=0")
    job = Recorded(box, options="--interval 0")
    set_clock(box, "0+")
    time.sleep(4.1)
    assert joules(job.report()) == approx([500], rel=0.01)


def test_one_gpu_of_eight_is_charged_by_its_cuda_index(box):
    """codecarbon#567, and jobstats#34: minor numbers are in another order."""
    install_nvidia(box, [H100] * 8, ramps(*range(100, 900, 100)), minors="7;6;5;4;3;2;1;0")
    report = run_with_gpus(box, CUDA_VISIBLE_DEVICES="2", SLURM_JOB_ID="9", SLURM_JOB_GPUS="5")
    assert joules(report) == approx([15000], rel=0.01)
    assert report["gpus"][0]["uuid"].endswith("02")


def test_an_index_counts_within_the_device_cgroup(box):
    """slurm-job-exporter#63"""
    install_nvidia(box, ["!4", "!4", H100, H100], ramps(100, 200, 300, 400))
    report = run_with_gpus(box, CUDA_VISIBLE_DEVICES="1", SLURM_JOB_ID="9", SLURM_JOB_GPUS="2,3")
    assert joules(report) == approx([20000], rel=0.01)


def test_a_mig_instance_gets_its_share_of_the_card(box):
    """codecarbon#873"""
    install_nvidia(box, ["NVIDIA A100-SXM4-40GB"], ramps(400), mig="0", slices="20;10;10")
    report = run_with_gpus(box, CUDA_VISIBLE_DEVICES="MIG-fa4e0000-0000-0000-0002-000000000000")
    assert report["energy"]["gpu"] == {"joules": approx(5000, rel=0.01), "basis": "apportioned"}
    assert report["gpus"][0]["utilization_percent"] is None


def test_a_job_of_the_engine_is_charged_its_own_gpu(box):
    install_nvidia(box, [H100, "NVIDIA L4"], ramps(700, 72))
    box.sh("mkfifo gate")
    job = box.submit("--gpus=l4:1 --wrap 'read line <gate'")

    def report():
        return json.loads(box.sh(f"stoker report --json {job}", check=False).stdout or '{"jobs": [{}]}')["jobs"][0]

    until(lambda: any(gpu["energy"]["joules"] is not None for gpu in report().get("gpus", [])), "a first reading")
    set_clock(box, 100)
    (box.folder / "gate").write_text("\n")
    box.finish(job)
    assert joules(report()) == approx([3600], rel=0.01)


def test_a_job_with_every_cpu_has_the_hosts_meter_to_itself(box, sys):
    zone = RaplZone(sys, "intel-rapl:0", "package-0")
    box.sh("mkfifo gate")
    job = box.submit("--exclusive --wrap 'read line <gate'")
    wait_until_read(zone.folder / "energy_uj")
    zone.draw(1000)
    time.sleep(0.5)
    (box.folder / "gate").write_text("\n")
    box.finish(job)
    [report] = json.loads(box.out(f"stoker report --json {job}"))["jobs"]
    if report["cpu"]["count"] == CPUS:
        # The moment before the first reading is filled in, and is an estimate if it was long.
        assert report["energy"]["cpu"]["joules"] >= 1000
        assert report["energy"]["cpu"]["basis"] == ("estimated" if "CPUs' meter" in notes(report) else "measured")
    else:
        assert report["energy"]["cpu"]["basis"] != "measured"


def test_the_last_reading_outlives_a_signal_to_every_process(box):
    install_nvidia(box, [H100], ramps(700))
    job = Recorded(box, wrapper="setsid")
    set_clock(box, 100)
    os.killpg(job.process.pid, signal.SIGTERM)
    job.process.wait()
    assert joules(job.report_so_far()) == approx([35000], rel=0.01)


def test_a_rehearsal_never_meters_the_real_gpus(box, sys):
    install_nvidia(box, [H100], ramps(700))
    mi300x_node(sys, cards=1)
    box.sh("stoker run --rehearse --gpus=1 --wrap 'stoker record --output inner -- true'")
    assert json.loads(box.out("stoker report --json inner"))["jobs"][0]["gpus"] == []


@pytest.mark.parametrize(
    "fault, note", [("fail=15", "lost from the PCI bus"), ("hang", "did not answer"), ("crash", "died")]
)
def test_a_gpu_that_breaks_costs_only_its_own_figures(box, sys, fault, note):
    install_nvidia(box, [H100] * 2, f"for=50 watts=100,{fault};{ramps(300)}")
    [card] = mi300x_node(sys, cards=1)
    job = Recorded(box)
    set_clock(box, 100)
    card.set(busy=80, mebibytes=4096)
    report = job.report()
    assert note in notes(report)
    assert report["gpus"][0]["energy"]["basis"] == "estimated"
    assert fault == "crash" or joules(report)[1] == approx(15000, rel=0.01)
    assert [gpu["memory_peak_bytes"] for gpu in report["gpus"] if "MI300X" in gpu["model"]] == [4 << 30]


def test_a_sysfs_file_that_hangs_costs_only_its_own_figures(box, sys):
    package, dram = RaplZone(sys, "intel-rapl:0", "package-0"), RaplZone(sys, "intel-rapl:0:0", "dram")
    job = Recorded(box)
    os.mkfifo(sys / "stuck", 0o644)
    (sys / "stuck").replace(package.folder / "energy_uj")
    dram.draw(1000)
    report = job.report()
    assert "CPU energy counter (RAPL) did not answer" in notes(report)
    assert (report["energy"]["cpu"]["basis"], report["energy"]["memory"]["basis"]) == ("estimated", "apportioned")


def work(device):
    """Half a second at 560 W by the power reading. The counter, which decides, has it at 2500 J."""
    time.sleep(0.5)
    device.draw(2500)


def test_each_die_of_an_mi250x_gets_a_figure_and_the_two_add_up(box, sys):
    """codecarbon#1097"""
    first, second = mi250x_node(sys)[2:4]
    first.set(watts=560)
    second.set(busy=100)
    jobs = [Recorded(box, f"die{index}", env={"ROCR_VISIBLE_DEVICES": index}) for index in ("4", "5", "4,5")]
    work(first)
    idle, busy, both = (job.report() for job in jobs)
    assert [gpu["uuid"] for gpu in both["gpus"]] == [first.uuid, second.uuid]
    assert both["energy"]["gpu"] == {"joules": approx(2500, rel=0.01), "basis": "measured"}
    assert bases(idle) == bases(busy) == {"apportioned"}
    # Each job's idle power runs from its own start.
    stagger = 47.5 * abs(idle["elapsed_s"] - busy["elapsed_s"])
    assert joules(idle)[0] + joules(busy)[0] == approx(2500, abs=max(25, stagger))
    assert 47.5 * 0.5 <= joules(idle)[0] <= 47.5 * (idle["elapsed_s"] + 1)
    assert (joules(both)[1] > 2000, busy["gpus"][0]["utilization_percent"]) == (True, 100)


def test_dies_that_do_not_alternate_are_not_paired(box, sys):
    mi250x_node(sys, modules=1, metered=lambda die: die == 1)
    report = Recorded(box, env={"ROCR_VISIBLE_DEVICES": "0"}).report()
    assert "unpaired" in notes(report)
    assert report["gpus"][0]["energy"] == {"joules": None, "basis": "unknown"}


def test_the_partitions_of_an_mi300x_count_it_once(box, sys):
    card = mi300x_node(sys, cards=2, mode="CPX")[1]
    card.set(watts=560)
    whole = Recorded(box, "whole", env={"ROCR_VISIBLE_DEVICES": "8,9,10,11,12,13,14,15"})
    # A device cgroup hides all but two.
    for node in range(2, 16):
        (sys / f"class/kfd/kfd/topology/nodes/{node}/properties").unlink()
    part = Recorded(box, "part")
    work(card)
    assert whole.report()["energy"]["gpu"] == {"joules": approx(2500, rel=0.01), "basis": "measured"}
    assert part.report()["energy"]["gpu"] == {"joules": approx(625, rel=0.01), "basis": "apportioned"}


def test_a_radeon_falls_back_on_hwmon_and_an_apu_is_left_out(box, sys):
    radeon, apu = (AmdDevice(sys, 128 + i, 3 + i, 0x744C, 3, gibibytes=24, cap_watts=300) for i in range(2))
    (radeon.folder / "gpu_metrics").unlink()
    put(radeon.folder / "hwmon/hwmon3/power1_average", 212_000_000)
    put(apu.folder / "gpu_metrics", b"\x78\x00\x02\x01" + bytes(116))
    job = Recorded(box)
    time.sleep(0.5)
    report = job.report()
    assert [gpu["uuid"] for gpu in report["gpus"]] == [radeon.uuid]
    # The last reading comes a moment after the end.
    assert 212 * 0.5 <= joules(report)[0] <= 212 * (report["elapsed_s"] + 1)


def idle_machine(box):
    """A wrapper under which a command finds all of the machine's time idle, whatever else is running."""
    box.need_namespaces()
    set_idle_ticks(box, 0)
    unshare = "unshare --mount" + (" --user --map-root-user" if box.uid or os.geteuid() else "")
    return f"""{unshare} sh -c 'mount --bind stat /proc/stat && exec "$@"' -"""


def set_idle_ticks(box, ticks):
    with open(os.open(box.folder / "stat", os.O_WRONLY | os.O_CREAT, 0o644), "w") as stat:
        stat.write(f"cpu  0 0 0 {ticks:12} 0 0\n" + "".join(f"cpu{cpu}\n" for cpu in range(CPUS)))


def on_idle_machine(box, draw, *wrappers):
    """The reports of jobs that run side by side. Each has a first sample and a last."""
    idle = idle_machine(box)
    jobs = [
        Recorded(box, f"job{i}", options="--interval 0", wrapper=f"{idle} {wrapper}")
        for i, wrapper in enumerate(wrappers or [""])
    ]
    draw()
    set_idle_ticks(box, 10**9)
    return [job.report() for job in jobs]


def fraction_within_reach():
    return len(os.sched_getaffinity(0)) / CPUS


def test_rapl_counts_each_package_once(box, sys):
    """codecarbon#950 and codecarbon#1274"""
    names = {
        "intel-rapl:0": "package-0-die-0",
        "intel-rapl:1": "package-0-die-1",
        "intel-rapl:2": "package-1-die-0",
        "intel-rapl:2:0": "core",
        "intel-rapl:2:1": "uncore",
        "intel-rapl:3": "psys",
        "intel-rapl-mmio:0": "package-0",
    }
    zones = [RaplZone(sys, zone, name) for zone, name in names.items()]
    [report] = on_idle_machine(box, lambda: [zone.draw(500) for zone in zones])
    assert report["energy"]["cpu"]["joules"] == approx(1000 * fraction_within_reach(), rel=0.01)
    assert report["energy"]["memory"]["basis"] == "estimated"


def test_rapl_that_wraps_between_samples_loses_nothing(box, sys):
    zone = RaplZone(sys, "intel-rapl:0", "package-0", range_uj=40_000_000, start_uj=39_000_000)

    def wrap_three_times():
        for _ in range(8):
            zone.draw(12)
            wait_until_read(zone.folder / "energy_uj")

    [report] = on_idle_machine(box, wrap_three_times)
    assert report["energy"]["cpu"]["joules"] == approx(96 * fraction_within_reach(), rel=0.01)


def test_a_wrap_of_unknown_range_is_left_out_and_said(box, sys):
    """codecarbon#1309"""
    wrapping, steady = (RaplZone(sys, f"intel-rapl:{i}", f"package-{i}") for i in range(2))
    (wrapping.folder / "max_energy_range_uj").unlink()
    [report] = on_idle_machine(box, lambda: (wrapping.draw(5000), steady.draw(100)))
    assert report["energy"]["cpu"] == {"joules": approx(100 * fraction_within_reach(), rel=0.01), "basis": "estimated"}
    assert "started again from 0" in notes(report)


def test_rapl_that_only_root_may_read_gives_an_estimate_and_one_note(box, sys):
    """codecarbon#244"""
    for package in range(2):
        (RaplZone(sys, f"intel-rapl:{package}", f"package-{package}").folder / "energy_uj").chmod(0)
    report = Recorded(box).report()
    assert report["energy"]["cpu"]["basis"] == "estimated"
    assert notes(report).count("Only root") == 1


def test_crays_counters_come_before_rapl_and_a_job_pays_for_its_own_memory(box, sys):
    """codecarbon#629"""
    cray, zone = Cray(sys), RaplZone(sys, "intel-rapl:0", "package-0")
    [report] = on_idle_machine(box, lambda: (cray.draw(830, 750, accelerators=6820), zone.draw(50)))
    assert report["energy"]["cpu"]["joules"] == approx(830 * fraction_within_reach(), rel=0.01)
    assert report["energy"]["memory"]["basis"] == "apportioned"
    assert report["energy"]["memory"]["joules"] < 750 / 100


def test_a_job_gets_its_own_cpus_without_asking_slurm(box, sys):
    """codecarbon#335 and codecarbon#569, where scontrol's answer was misread and the whole node charged."""
    (box.folder / "bin/scontrol").unlink()
    box.write("bin/scontrol", "#!/bin/sh\necho NumCPUs=128 TRES=cpu=128,mem=1T | tee asked\n")
    box.env |= {"SLURM_JOB_ID": "9", "SLURM_ARRAY_JOB_ID": "9", "SLURM_ARRAY_TASK_ID": "3"}
    zone = RaplZone(sys, "intel-rapl:0", "package-0")
    [report] = on_idle_machine(box, lambda: zone.draw(1000), f"taskset -c {min(os.sched_getaffinity(0))}")
    assert report["energy"]["cpu"] == {"joules": approx(1000 / CPUS, rel=0.01), "basis": "apportioned"}
    assert not box.read("asked")


def test_jobs_that_share_a_machine_never_exceed_its_meter(box, sys):
    """codecarbon#96 and codecarbon#544. One job keeps a CPU busy, on the machine as it really is."""
    zone = RaplZone(sys, "intel-rapl:0", "package-0")
    box.sh("mkfifo busy.gate")
    spin = "sh -c 'yes >/dev/null & echo started; read line <busy.gate; kill $!; wait; exit 3'"
    busy = box.start(f"stoker record --output busy -- {spin}")
    assert busy.stdout.readline() == "started\n"
    ranks = [Recorded(box, f"rank{rank}") for rank in range(2)]
    for _ in range(50):
        zone.draw(10)
        time.sleep(0.02)
    time.sleep(0.6)
    idle = [rank.report()["energy"]["cpu"] for rank in ranks]
    (box.folder / "busy.gate").write_text("\n")
    busy.wait()
    worker = json.loads(box.out("stoker report --json busy"))["jobs"][0]["energy"]["cpu"]
    assert {share["basis"] for share in [worker, *idle]} == {"apportioned"}
    assert max(share["joules"] for share in idle) < worker["joules"]
    assert sum(share["joules"] for share in [worker, *idle]) <= 500
