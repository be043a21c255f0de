#include "meter/machine.h"

#include <dlfcn.h>
#include <sched.h>

#include "base/identity.h"
#include "meter/cpus.h"
#include "meter/gpu_type.h"
#include "support/nodes.h"
#include "support/scratch.h"

namespace stoker {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Detection : public testing::Test {
 protected:
  // Once it is loaded, the fake answers to the real library's name.
  void SetUp() override { ASSERT_NE(dlopen(FAKE_NVML_LIBRARY, RTLD_NOW), nullptr) << dlerror(); }
  void TearDown() override {
    for (const char* name :
         {"FAKE_NVML_GPUS", "FAKE_NVML_MINORS", "FAKE_NVML_MIG", "FAKE_NVML_SLICES", "FAKE_NVML_INIT"})
      unsetenv(name);
  }

  Machine detect() { return detect_machine({root.path("sys"), root.path("proc")}); }

  void add_cpu(int cpu, int socket, std::string_view siblings) {
    const std::string topology = fmt::format("sys/devices/system/cpu/cpu{}/topology/", cpu);
    root.write(topology + "physical_package_id", fmt::format("{}\n", socket));
    root.write(topology + "thread_siblings_list", fmt::format("{}\n", siblings));
  }

  std::string layout_of(const std::vector<int>& cpus) {
    const CpuLayout layout = read_cpu_layout(root.path("sys"), cpus);
    return fmt::format("{}x{}x{} {}", layout.sockets, layout.cores_per_socket, layout.threads_per_core,
                       join(layout.cpus, ","));
  }

  void add_render_node(int minor, const std::string& device) {
    const std::string folder = root.path(fmt::format("sys/class/drm/renderD{}", minor));
    must(make_folders(folder));
    must(make_folders(root.path(device)));
    ASSERT_EQ(symlink(root.path(device).c_str(), (folder + "/device").c_str()), 0);
  }

  // Returns the folder of the PCI device.
  std::string add_card(int minor, int bus, const std::string& id, const std::string& vendor = "0x1002") {
    const std::string device = fmt::format("sys/devices/pci0000:00/0000:{:02x}:00.0", bus);
    root.write(device + "/vendor", vendor + "\n");
    root.write(device + "/device", id + "\n");
    add_render_node(minor, device);
    return device;
  }

  void add_kfd_node(int node, int minor, std::string_view more = "") {
    root.write(fmt::format("sys/class/kfd/kfd/topology/nodes/{}/properties", node),
               fmt::format("cpu_cores_count 0\nsimd_count {}\ndrm_render_minor {}\n{}", minor > 0 ? 152 : 0,
                           minor, more));
  }

  Scratch root;
};

TEST(GpuType, IsTheNameThatSitesUse) {
  const std::pair<const char*, const char*> cases[] = {
      {"NVIDIA A100-SXM4-40GB", "a100"},
      {"NVIDIA H100 80GB HBM3", "h100"},
      {"Tesla V100-SXM2-32GB", "v100"},
      {"NVIDIA L4", "l4"},
      {"NVIDIA GH200 480GB", "gh200"},
      {"NVIDIA GeForce RTX 4090", "rtx4090"},
      {"NVIDIA GeForce RTX 3080 Ti Laptop GPU", "rtx3080ti"},
      {"NVIDIA RTX A6000", "a6000"},
      {"NVIDIA RTX 6000 Ada Generation", "rtx6000ada"},
      {"NVIDIA TITAN V", "titanv"},
      {"AMD Instinct MI300X VF", "mi300x"},
      {"AMD Radeon RX 7900 XTX", "rx7900xtx"},
      {"", ""},
  };
  for (const auto& [model, type] : cases) EXPECT_EQ(gpu_type_of(model), type);
}

TEST_F(Detection, ABareTreeStillGivesARealNodeWithEveryCpu) {
  const Machine machine = detect();
  EXPECT_EQ(machine.node.name, host_name());
  EXPECT_FALSE(machine.node.is_virtual);
  EXPECT_EQ(cpu_shape(machine.node), fmt::format("{0}=1x{0}x1", usable_cpus().size()));
  EXPECT_EQ(machine.node.kernel_cpus, usable_cpus());
  EXPECT_GT(machine.node.memory, 1);
  EXPECT_THAT(machine.node.gpus, IsEmpty());
  EXPECT_THAT(machine.warnings, IsEmpty());
}

TEST_F(Detection, SeesPastAnInheritedAffinityAndLeavesItInPlace) {
  cpu_set_t original;
  ASSERT_EQ(sched_getaffinity(0, sizeof original, &original), 0);
  const std::vector<int> all = usable_cpus();
  EXPECT_GE(std::ssize(all), CPU_COUNT(&original));
  cpu_set_t narrow{};
  CPU_SET(all.front(), &narrow);
  ASSERT_EQ(sched_setaffinity(0, sizeof narrow, &narrow), 0);
  EXPECT_EQ(usable_cpus(), all);
  sched_getaffinity(0, sizeof narrow, &narrow);
  EXPECT_EQ(CPU_COUNT(&narrow), 1);
  sched_setaffinity(0, sizeof original, &original);
}

TEST_F(Detection, PutsTheThreadsOfACoreSideBySide) {
  for (int cpu = 0; cpu < 8; ++cpu) add_cpu(cpu, cpu % 2, fmt::format("{},{}", cpu % 4, cpu % 4 + 4));
  EXPECT_EQ(layout_of({0, 1, 2, 3, 4, 5, 6, 7}), "2x2x2 0,4,2,6,1,5,3,7");
  EXPECT_EQ(layout_of({0, 1, 2, 4, 5, 6}), "1x3x2 0,4,2,6,1,5");
}

TEST_F(Detection, CountsEachCpuOfAHybridAsACore) {
  add_cpu(0, 0, "0-1");
  add_cpu(1, 0, "0-1");
  add_cpu(2, 0, "2");
  add_cpu(3, 0, "3");
  EXPECT_EQ(layout_of({0, 1, 2, 3}), "1x4x1 0,1,2,3");
}

TEST_F(Detection, MemoryIsTheLeastOfTheMachinesAndTheCgroups) {
  root.write("proc/meminfo", "MemTotal:       16777216 kB\nMemFree: 1 kB\n");
  EXPECT_EQ(detect().node.memory, 16384);

  root.write("proc/self/cgroup", "0::/user/shell\n");
  root.write("sys/fs/cgroup/user/shell/memory.max", "max\n");
  root.write("sys/fs/cgroup/user/memory.max", "8589934592\n");
  EXPECT_EQ(detect().node.memory, 8192);

  root.write("proc/self/cgroup", "4:memory:/docker/unseen\n3:cpu:/user\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_EQ(detect().node.memory, 16384);
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1073741824\n");
  EXPECT_EQ(detect().node.memory, 1024);
}

TEST_F(Detection, FindsNvidiaGpus) {
  setenv("FAKE_NVML_GPUS", "NVIDIA H100 80GB HBM3;NVIDIA L4", 1);
  setenv("FAKE_NVML_MINORS", "1;0", 1);
  root.write("sys/bus/pci/devices/0000:1b:00.0/local_cpulist", "2-3,8\n");
  const Machine machine = detect();
  ASSERT_EQ(gpu_shape(machine.node), "h100:0 l4:1");
  const Gpu& gpu = machine.node.gpus[1];
  EXPECT_EQ(gpu.model, "NVIDIA L4");
  EXPECT_EQ(gpu.uuid, "GPU-fa4e0000-0000-0000-0000-000000000001");
  EXPECT_EQ(gpu.variables, kCudaVariable);
  EXPECT_THAT(gpu.near_cpus, ElementsAre(2, 3, 8));
  EXPECT_THAT(machine.gpu_files, ElementsAre("/dev/nvidia1", "/dev/nvidia0"));
  EXPECT_THAT(machine.node.features, testing::UnorderedElementsAre("h100", "l4", "nvidia"));
  EXPECT_THAT(machine.warnings, IsEmpty());
}

TEST_F(Detection, GpusKeepTheirIndexWhenAnotherFails) {
  setenv("FAKE_NVML_GPUS", "!4;Tesla T4;!15;Tesla T4", 1);
  const Machine machine = detect();
  EXPECT_EQ(gpu_shape(machine.node), "t4:1 t4:3");
  EXPECT_THAT(machine.warnings, ElementsAre(AllOf(HasSubstr("GPU 2"), HasSubstr("lost"))));
}

TEST_F(Detection, MigInstancesStandInForTheirCard) {
  setenv("FAKE_NVML_GPUS", "NVIDIA A100-SXM4-40GB;NVIDIA L4", 1);
  setenv("FAKE_NVML_MIG", "0", 1);
  setenv("FAKE_NVML_SLICES", "20;5", 1);
  root.write("proc/driver/nvidia/capabilities/gpu0/mig/gi2/access",
             "DeviceFileMinor: 21\nDeviceFileMode: 292\n");
  root.write("proc/driver/nvidia/capabilities/gpu0/mig/gi2/ci0/access", "DeviceFileMinor: 22\n");
  const Machine machine = detect();
  EXPECT_EQ(gpu_shape(machine.node), "3g.20gb:0 1g.5gb:0 l4:1");
  EXPECT_THAT(machine.warnings, IsEmpty());
  EXPECT_THAT(machine.node.gpus.at(1).access_files,
              ElementsAre("/dev/nvidia-caps/nvidia-cap21", "/dev/nvidia-caps/nvidia-cap22"));

  setenv("FAKE_NVML_SLICES", "1;2;3;4;5;6;7", 1);
  setenv("FAKE_NVML_GPUS", "NVIDIA A100-SXM4-40GB;NVIDIA L4;Tesla T4", 1);
  EXPECT_THAT(detect().warnings, ElementsAre(HasSubstr("type t4 is left out")));
}

TEST_F(Detection, WarnsOfMigAndOfAMismatchedDriver) {
  setenv("FAKE_NVML_GPUS", "NVIDIA A100-SXM4-40GB", 1);
  setenv("FAKE_NVML_MIG", "0", 1);
  EXPECT_THAT(detect().warnings, ElementsAre(HasSubstr("MIG")));
  setenv("FAKE_NVML_INIT", "18", 1);
  EXPECT_THAT(detect().warnings, ElementsAre(HasSubstr("driver/library version mismatch")));
  EXPECT_THAT(detect().node.gpus, IsEmpty());
}

TEST_F(Detection, AmdGpusFollowKfdOrder) {
  const std::string first = add_card(128, 0xc1, "0x7408");
  root.write(first + "/unique_id", "cf1182f2988c0a4c\n");
  root.write(first + "/local_cpulist", "48-49\n");
  add_card(129, 0xc6, "0x7408");
  add_card(130, 0xc9, "0x7408");
  add_kfd_node(0, 0);
  add_kfd_node(2, 129, "unique_id 255\n");
  must(make_folders(root.path("sys/class/kfd/kfd/topology/nodes/3")));  // unreadable, as in a device cgroup
  add_kfd_node(10, 128);
  const Machine machine = detect();
  ASSERT_EQ(gpu_shape(machine.node), "mi250x:0 mi250x:1");
  EXPECT_THAT(machine.gpu_files, ElementsAre("/dev/dri/renderD129", "/dev/dri/renderD128"));
  EXPECT_EQ(machine.node.gpus[0].uuid, "GPU-00000000000000ff");
  EXPECT_EQ(machine.node.gpus[1].uuid, "GPU-cf1182f2988c0a4c");
  EXPECT_EQ(machine.node.gpus[1].variables, kRocrVariable);
  EXPECT_THAT(machine.node.gpus[1].near_cpus, ElementsAre(48, 49));
  EXPECT_THAT(machine.node.features, ElementsAre("mi250x", "amd"));
}

TEST_F(Detection, WithoutKfdAmdGpusFollowPciOrder) {
  root.write(add_card(128, 0xd1, "0x744c") + "/product_name", "Radeon PRO W7900\n");
  add_card(129, 0x02, "0x46a6", "0x8086");
  add_card(130, 0x0c, "0x740f");
  EXPECT_EQ(gpu_shape(detect().node), "mi210:0 w7900:1");
}

TEST_F(Detection, AnUnknownAmdGpuIsNamedForItsArchitecture) {
  add_card(128, 3, "0x15bf");
  add_kfd_node(1, 128, "gfx_target_version 110003\n");
  EXPECT_EQ(gpu_shape(detect().node), "gfx1103:0");
}

TEST_F(Detection, EachPartitionOfAnMi300IsAGpu) {
  for (const int card : {128, 136}) {
    add_card(card, card, "0x74a1");
    for (int minor = card + 1; minor < card + 8; ++minor) {
      add_render_node(minor, fmt::format("sys/devices/platform/amdgpu_xcp_{}", minor));
    }
  }
  EXPECT_THAT(detect().gpu_files, ElementsAre("/dev/dri/renderD128", "/dev/dri/renderD136"));

  for (int partition = 0; partition < 16; ++partition) add_kfd_node(2 + partition, 128 + partition);
  const Machine machine = detect();
  ASSERT_EQ(machine.node.gpus.size(), 16);
  EXPECT_EQ(machine.node.gpus[15].type, "mi300x");
  EXPECT_EQ(machine.node.gpus[15].visible_index, 15);
  EXPECT_EQ(machine.gpu_files[15], "/dev/dri/renderD143");
}

}  // namespace
}  // namespace stoker
