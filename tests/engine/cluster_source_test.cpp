#include "engine/cluster_source.h"

#include "base/identity.h"
#include "support/nodes.h"
#include "support/scratch.h"

namespace stoker {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

class ClusterSource : public testing::Test {
 protected:
  // Two sockets of two cores of two threads, and GPUs whose minors are not in PCI order.
  static Machine workstation() {
    return {.node = {.name = "box",
                     .cpus = 8,
                     .sockets = 2,
                     .cores_per_socket = 2,
                     .threads_per_core = 2,
                     .memory = 8004,
                     .tmp_disk = 50,
                     .features = {"nvidia"},
                     .gpus = {{"h100", kCudaVariable, 0, false, "H100", "GPU-a"},
                              {"l4", kCudaVariable, 1, false, "L4", "GPU-b"}},
                     .is_virtual = false,
                     .kernel_cpus = {0, 4, 1, 5, 2, 6, 3, 7}},
            .gpu_files = {"/dev/nvidia1", "/dev/nvidia0"}};
  }

  Result<Cluster> load() {
    return load_cluster(folder.root(), [&] {
      ++detections;
      return workstation();
    });
  }

  Result<Cluster> load(const std::string& nodes, const std::string& gres_conf = "") {
    folder.write("slurm.conf", nodes + "\nPartitionName=p Nodes=ALL");
    folder.write("gres.conf", gres_conf);
    return load();
  }

  Node real(const std::string& settings, const std::string& gres_conf = "") {
    return must(load("NodeName=localhost " + settings, gres_conf)).nodes.at(0);
  }

  Scratch folder;
  int detections = 0;
};

TEST_F(ClusterSource, WithoutAFileTheClusterIsThisMachine) {
  const Cluster cluster = must(load());
  EXPECT_EQ(cluster.name, "stoker");
  EXPECT_FALSE(cluster.is_configured());
  EXPECT_FALSE(cluster.settings.whole_cores);
  EXPECT_THAT(cluster.nodes, ElementsAre(Field(&Node::name, "box")));
  ASSERT_THAT(cluster.partitions,
              ElementsAre(AllOf(Field(&Partition::name, "local"), Field(&Partition::is_default, true),
                                Field(&Partition::nodes, ElementsAre(0)))));
  EXPECT_EQ(cluster.partitions[0].defaults.memory_per_cpu, 1000);
}

TEST_F(ClusterSource, LoadsTheLabCluster) {
  const Cluster lab = must(load_virtual_cluster(STOKER_TESTS_DIR "/lab-cluster"));
  EXPECT_EQ(lab.name, "lab");
  Strings nodes;
  for (const Node& node : lab.nodes) {
    nodes.push_back(fmt::format("{} {} {} [{}] {}", node.name, cpu_shape(node), node.memory,
                                join(node.features, ","), node.gpus.size()));
  }
  ASSERT_THAT(nodes, ElementsAre("amd001 32=2x16x1 262144 [amd] 8", "cpu001 32=2x16x1 262144 [] 0",
                                 "gpu001 32=2x16x1 262144 [nvidia] 4", "gpu002 32=2x16x1 262144 [nvidia] 4"));
  EXPECT_THAT(lab.nodes[0].gpus,
              Each(AllOf(Field(&Gpu::type, "mi250x"), Field(&Gpu::variables, kRocrVariable))));
  EXPECT_THAT(lab.nodes[3].gpus, Each(Field(&Gpu::variables, kCudaVariable)));
  EXPECT_EQ(gpu_shape(lab.nodes[3]), "(a100:0) (a100:1) (a100:2) (a100:3)");
  Strings partitions;
  for (const Partition& p : lab.partitions) {
    partitions.push_back(fmt::format("{}{} [{}] {} min, tier {}, {} MiB", p.name, p.is_default ? "*" : "",
                                     join(p.nodes, ","), p.max_time.count(), p.priority_tier,
                                     p.defaults.memory_per_cpu.value_or(0)));
  }
  EXPECT_THAT(partitions,
              ElementsAre("gpu* [2,3] 4320 min, tier 1, 1024 MiB", "debug [2,3] 30 min, tier 10, 1024 MiB",
                          "amd [0] 1440 min, tier 1, 1024 MiB", "cpu [1] 4320 min, tier 1, 1024 MiB"));
  EXPECT_TRUE(lab.settings.whole_cores && lab.settings.shares_out_memory);
  EXPECT_EQ(lab.settings.max_array_size, 100001);
  EXPECT_EQ(lab.settings.max_jobs, 200000);
}

TEST_F(ClusterSource, DoesNotLookAtTheHardwareForVirtualNodes) {
  EXPECT_THAT(must(load("NodeName=paper[1-2]")).nodes, Each(Field(&Node::is_virtual, true)));
  EXPECT_EQ(detections, 0);
}

TEST_F(ClusterSource, TheRealNodeGetsWhatIsUnsaidFromTheMachine) {
  const auto nodes =
      must(
          load(fmt::format("NodeName=a MemSpecLimit=4 NodeHostname={}.example.org\nNodeName=b", host_name())))
          .nodes;
  EXPECT_EQ(detections, 1);
  EXPECT_EQ(nodes[0].name, "a");
  EXPECT_FALSE(nodes[0].is_virtual);
  EXPECT_EQ(cpu_shape(nodes[0]), "8=2x2x2");
  EXPECT_EQ(nodes[0].kernel_cpus, workstation().node.kernel_cpus);
  EXPECT_EQ(nodes[0].memory, 8000);
  EXPECT_EQ(nodes[0].tmp_disk, 50);
  EXPECT_EQ(gpu_shape(nodes[0]), "h100:0 l4:1");
  EXPECT_TRUE(nodes[1].is_virtual);
}

TEST_F(ClusterSource, DeclaredCpusAreLaidOverTheRealOnes) {
  const std::pair<const char*, const char*> cases[] = {
      {"CPUs=8", "8=2x2x2 0,4,1,5,2,6,3,7"},
      {"CPUs=6", "6=1x3x2 0,4,1,5,2,6"},
      {"CPUs=5", "5=1x5x1 0,1,2,3,4"},
      {"CPUs=10", "10=1x5x2 0,4,1,5,2,6,3,7,0,4"},
      {"ThreadsPerCore=1", "4=2x2x1 0,1,2,3"},
      {"CPUs=4 Sockets=2 CoresPerSocket=2 ThreadsPerCore=2", "4=2x2x1 0,1,2,3"},
      {"CoreSpecCount=1", "6=1x3x2 0,4,1,5,2,6"},
      {"CpuSpecList=0", "6=1x3x2 1,5,2,6,3,7"},
  };
  for (const auto& [settings, expected] : cases) {
    const Node node = real(settings);
    EXPECT_EQ(cpu_shape(node) + " " + join(node.kernel_cpus, ","), expected) << settings;
  }
}

TEST_F(ClusterSource, DeclaredGpusKeepTheirTypeAndTheSurplusIsVirtual) {
  const Node node = real("Gres=gpu:big:3");
  ASSERT_EQ(gpu_shape(node), "big:0 big:1 (big:2)");
  EXPECT_EQ(node.gpus[1].uuid, "GPU-b");
  EXPECT_EQ(node.gpus[1].variables, kCudaVariable);
  EXPECT_EQ(gpu_shape(real("Gres=gpu:1")), "h100:0");
  EXPECT_EQ(gpu_shape(real("Gres=gpu:L4:1")), "L4:1");
  EXPECT_EQ(gpu_shape(real("Gres=gpu:0")), "");
  EXPECT_EQ(real("Gres=gpu:1", "Name=gpu Flags=no_gpu_env").gpus.at(0).variables, 0);
}

TEST_F(ClusterSource, DeviceFilesChooseAmongTheGpus) {
  EXPECT_EQ(gpu_shape(real("Gres=gpu:x:2", "Name=gpu File=/dev/nvidia[0-1]")), "x:1 x:0");
  EXPECT_EQ(gpu_shape(real("", "Name=gpu File=/dev/nvidia0")), "l4:1");
  EXPECT_EQ(gpu_shape(real("Gres=gpu:x:2", "Name=gpu File=/dev/nvidia[1-2]")), "x:0 (x:2)");
  const Cluster without_files = must(load_cluster(folder.root(), [] { return Machine{workstation().node}; }));
  EXPECT_EQ(gpu_shape(without_files.nodes[0]), "x:0 x:1");
}

TEST_F(ClusterSource, OnlyOneNodeMayBeReal) {
  EXPECT_THAT(complaint(load("NodeName=n[1-2] NodeHostname=localhost")),
              AllOf(HasSubstr("slurm.conf:1: n2 and n1"), HasSubstr("both this machine")));
  EXPECT_THAT(must(load_virtual_cluster(folder.root())).nodes, Each(Field(&Node::is_virtual, true)));
}

TEST_F(ClusterSource, FollowsALinkToTheRealFolder) {
  const std::string target = folder.write("site/real.conf", "Include nodes\nPartitionName=p Nodes=ALL");
  folder.write("site/nodes", "NodeName=paper Gres=gpu:1");
  folder.write("site/gres.conf", "Name=gpu Type=t4");
  ASSERT_EQ(symlink("site/real.conf", folder.path("slurm.conf").c_str()), 0);
  const Cluster cluster = must(load());
  EXPECT_EQ(cluster.config_file, must(real_path(target)));
  EXPECT_EQ(gpu_shape(cluster.nodes.at(0)), "(t4:0)");
  EXPECT_EQ(must(load_virtual_cluster(target)).nodes.size(), 1);

  remove_tree(folder.path("site"));
  EXPECT_THAT(complaint(load()), HasSubstr("link that leads nowhere"));
}

TEST_F(ClusterSource, AVirtualClusterNeedsAFile) {
  EXPECT_THAT(complaint(load_virtual_cluster(folder.root())),
              AllOf(HasSubstr("no slurm.conf in " + folder.root()), HasSubstr("Name a folder")));
  EXPECT_THAT(complaint(load_virtual_cluster(folder.path("gone"))), HasSubstr("does not exist"));
}

TEST_F(ClusterSource, ShardsAreDealtEvenlyOrAsGresConfSays) {
  const auto dealt = [&](const std::string& gres, const std::string& gres_conf = "") -> std::string {
    const auto cluster = load("NodeName=localhost Gres=" + gres, gres_conf);
    if (!cluster) return cluster.error().message;
    std::vector<int> shards;
    for (const Gpu& gpu : cluster->nodes.front().gpus) shards.push_back(gpu.shards);
    return join(shards, ",");
  };
  const std::string gpus = "Name=gpu File=/dev/nvidia[0-1]\n";
  EXPECT_EQ(dealt("gpu:2"), "0,0");
  EXPECT_EQ(dealt("shard:8"), "4,4");
  EXPECT_EQ(dealt("gpu:2,shard:7", gpus + "Name=shard Count=7"), "3,4");
  EXPECT_EQ(dealt("gpu:h100:1,gpu:l4:1,shard:l4:3"), "0,3");
  EXPECT_EQ(dealt("gpu:2,shard:8",
                  gpus + "Name=shard Count=6 File=/dev/nvidia0\nName=shard Count=2 File=/dev/nvidia1"),
            "6,2");
  EXPECT_THAT(dealt("gpu:2,shard:8", gpus + "Name=shard Count=6 File=/dev/nvidia0"),
              HasSubstr("8 shards here, and 6 in gres.conf"));
  EXPECT_THAT(dealt("gpu:2,shard:8", gpus + "Name=shard Count=8 File=/dev/nvidia5"),
              HasSubstr("gres.conf:2: /dev/nvidia5 is none"));
  EXPECT_THAT(dealt("gpu:l4:2,shard:t4:8"), HasSubstr("no GPU for shard:t4"));
  EXPECT_THAT(dealt("gpu:2,shard:9T"), HasSubstr("at most"));
}

}  // namespace
}  // namespace stoker
