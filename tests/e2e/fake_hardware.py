"""Sysfs trees of GPUs and power meters, for STOKER_SYSFS. NVIDIA's GPUs are in tests/fakes/fake_nvml.cpp.

Counters move only when they are told to, so the truth does not depend on how anything is scheduled. The layouts
come from the kernel's source and from published listings, not from real hardware.
"""

import struct
from pathlib import Path

RAPL_RANGE_UJ = 262143328850
FRONTIER_BUSES = (0xC1, 0xC6, 0xC9, 0xCE, 0xD1, 0xD6, 0xD9, 0xDE)
# Size, and the offsets of activity, power, energy and the hotspot's temperature.
METRICS = {3: (120, 16, 22, 24, 6), 5: (360, 12, 10, 88, 4)}


def put(path, content):
    """Replaces the file in one step, as a reader of sysfs sees it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(path.name + ".new")
    draft.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())
    draft.chmod(0o644)
    draft.replace(path)


class RaplZone:
    def __init__(self, sys, zone, name, range_uj=RAPL_RANGE_UJ, start_uj=258218293244):
        self.folder = Path(sys) / "class/powercap" / zone
        self.range_uj, self.uj = range_uj, start_uj
        put(self.folder / "name", name)
        put(self.folder / "max_energy_range_uj", range_uj)
        self.draw(0)

    def draw(self, joules):
        self.uj = (self.uj + round(joules * 1e6)) % self.range_uj
        put(self.folder / "energy_uj", self.uj)


class Cray:
    def __init__(self, sys):
        self.folder = Path(sys) / "cray/pm_counters"
        self.joules = {"energy": 1360621494, "cpu_energy": 139431088, "memory_energy": 104283458}
        self.freshness = 0
        self.draw(0, 0)

    def draw(self, cpu, memory, accelerators=0):
        self.freshness += 1
        for name, joules in (("energy", cpu + memory + accelerators), ("cpu_energy", cpu), ("memory_energy", memory)):
            self.joules[name] += joules
            put(self.folder / name, f"{self.joules[name]} J {1710000000000000 + self.freshness * 100000} us")
        put(self.folder / "freshness", self.freshness)


class AmdDevice:
    """A card, or a die of an MI250. With `joules` of 0 it has no meter."""

    def __init__(self, sys, minor, bus, device_id, revision, gibibytes, cap_watts, joules=900_000):
        self.sys, self.minor, self.revision = Path(sys), minor, revision
        self.folder = self.sys / f"devices/pci0000:00/0000:{bus:02x}:00.0"
        self.uuid = f"GPU-cf1182f2988c0a{bus:02x}"
        self.joules, self.watts, self.busy = joules, 96 if joules else 0, 0
        put(self.folder / "vendor", "0x1002")
        put(self.folder / "device", f"{device_id:#x}")
        put(self.folder / "unique_id", self.uuid.removeprefix("GPU-"))
        put(self.folder / "mem_info_vram_total", gibibytes << 30)
        put(self.folder / f"hwmon/hwmon{minor - 125}/power1_cap", cap_watts * 10**6)
        (self.sys / f"class/drm/renderD{minor}").mkdir(parents=True)
        (self.sys / f"class/drm/renderD{minor}/device").symlink_to(self.folder)
        self.set(mebibytes=10)

    def add_kfd_node(self, node, partition=0):
        properties = f"cpu_cores_count 0\nsimd_count 152\ndrm_render_minor {self.minor + partition}"
        put(self.sys / f"class/kfd/kfd/topology/nodes/{node}/properties", properties)

    def set(self, watts=None, busy=None, mebibytes=None):
        self.watts = self.watts if watts is None else watts
        self.busy = self.busy if busy is None else busy
        put(self.folder / "gpu_busy_percent", self.busy)
        if mebibytes is not None:
            put(self.folder / "mem_info_vram_used", mebibytes << 20)
        self.draw(0)

    def draw(self, joules):
        self.joules += joules
        size, activity, power, energy, hotspot = METRICS[self.revision]
        metrics = bytearray(b"\xff" * size)
        struct.pack_into("<HBB", metrics, 0, size, 1, self.revision)
        struct.pack_into("<H", metrics, activity, self.busy)
        struct.pack_into("<H", metrics, power, self.watts)
        struct.pack_into("<Q", metrics, energy, round(self.joules * 65536))
        struct.pack_into("<H", metrics, hotspot, 40 + self.busy // 3)
        put(self.folder / "gpu_metrics", bytes(metrics))


def mi250x_node(sys, modules=4, metered=lambda die: die % 2 == 0):
    """The dies in PCI order. As on real nodes, ROCm's order differs: it has the modules last to first."""
    dies = []
    for die, bus in enumerate(FRONTIER_BUSES[: 2 * modules]):
        meter = {"cap_watts": 560} if metered(die) else {"cap_watts": 0, "joules": 0}
        dies.append(AmdDevice(sys, 128 + die, bus, 0x7408, revision=3, gibibytes=64, **meter))
        dies[-1].add_kfd_node(2 + 2 * (modules - 1 - die // 2) + die % 2)
    return dies


def mi300x_node(sys, cards=8, mode="SPX"):
    partitions = {"SPX": 1, "DPX": 2, "QPX": 4, "CPX": 8}[mode]
    node = []
    for card in range(cards):
        node.append(AmdDevice(sys, 128 + 8 * card, 5 + 16 * card, 0x74A1, revision=5, gibibytes=192, cap_watts=750))
        put(node[-1].folder / "current_compute_partition", mode)
        for partition in range(partitions):
            node[-1].add_kfd_node(2 + card * partitions + partition, partition)
    return node


def two_sockets(sys, cores=4):
    """Without threads. Returns each socket's CPUs, as a device's local_cpulist has them."""
    put(Path(sys) / "devices/system/cpu/online", f"0-{2 * cores - 1}")
    for cpu in range(2 * cores):
        put(Path(sys) / f"devices/system/cpu/cpu{cpu}/topology/physical_package_id", cpu // cores)
    return [f"0-{cores - 1}", f"{cores}-{2 * cores - 1}"]


def infiniband_port(sys, adapter, state="4: ACTIVE", link_layer="InfiniBand"):
    for name, value in (("state", state), ("rate", "400 Gb/sec (4X NDR)"), ("link_layer", link_layer)):
        put(Path(sys) / f"class/infiniband/{adapter}/ports/1/{name}", value)
