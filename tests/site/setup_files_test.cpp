#include <sys/stat.h>
#include <unistd.h>

#include "site/setup/config_merge.h"
#include "site/setup/first_plan.h"
#include "slurm/cluster_config.h"
#include "support/config_files.h"
#include "support/scratch.h"

namespace stoker {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

SitePlan plan_of(const std::string& size, const std::string& names) {
  return {.name = "c",
          .controller = "head",
          .release = {22, 5},
          .groups = {nodes_of_size(must(find_cloud_size(size)), names)},
          .partitions = {{"main", names, true}}};
}

TEST(SlurmFiles, Mi300xHasEveryEighthRenderFileAndLessMemoryThanItsGuestSees) {
  const ConfigFiles files = slurm_files(plan_of("standard_nd96isr_mi300x_V5", "gpu-[1-2]"));
  EXPECT_THAT(files.at("gres.conf"), HasSubstr("NodeName=gpu-[1-2] Name=gpu Type=mi300x "
                                               "File=/dev/dri/renderD[128,136,144,152,160,168,176,184] "
                                               "Flags=amd_gpu_env\n"));
  const Cluster cluster = must(read_cluster({"slurm.conf", "gres.conf"}, files_of(files)));
  ASSERT_EQ(cluster.nodes.size(), 2);
  EXPECT_EQ(cluster.nodes[1].gpus.size(), 8);
  EXPECT_LT(cluster.nodes[1].memory, 1850 * 1024 * 93 / 100);
  EXPECT_GT(cluster.nodes[1].memory, 1850 * 1024 * 90 / 100);
  EXPECT_EQ(cluster.partitions[0].defaults.memory_per_cpu, cluster.nodes[1].memory / 96);
}

TEST(SlurmFiles, FurtherSettingsReplaceOursAndPrecedeTheNodes) {
  SitePlan plan = plan_of("NC24ads_A100_v4", "n1");
  plan.groups[0].is_elastic = true;
  plan.more_settings = {"returntoservice=1", "Include power.conf", "DefMemPerNode=100"};
  const std::string text = slurm_files(plan).at("slurm.conf");
  EXPECT_THAT(text, AllOf(HasSubstr("\nreturntoservice=1\n"), Not(HasSubstr("ReturnToService")),
                          HasSubstr("Gres=gpu:a100:1 State=CLOUD\n"), Not(HasSubstr("DefMemPerCPU"))));
  EXPECT_LT(text.find("\nInclude power.conf\n"), text.find("NodeName"));
}

TEST(SlurmFiles, NodesWithoutGpusDeclareNone) {
  const ConfigFiles files = slurm_files({.groups = {nodes_of_size({"D4", 4, 2, 16}, "n1")}});
  EXPECT_THAT(files.at("slurm.conf"),
              AllOf(HasSubstr("CoresPerSocket=2 ThreadsPerCore=2"), Not(HasSubstr("Gres"))));
  EXPECT_THAT(files.at("gres.conf"), Not(HasSubstr("NodeName")));
}

TEST(SlurmFiles, CgroupsAreTurnedOffAsEachReleaseAllows) {
  EXPECT_THAT(slurm_files({.release = {23, 11}, .has_cgroups = false}).at("cgroup.conf"),
              HasSubstr("CgroupPlugin=cgroup/v1"));
  EXPECT_THAT(slurm_files({.release = {24, 5}, .has_cgroups = false}).at("cgroup.conf"),
              HasSubstr("CgroupPlugin=disabled"));
}

TEST(HostProbe, GpusAreNearWholeSocketsInSlurmsNumbering) {
  // The kernel numbers the sockets' CPUs in turn, and the second threads last.
  Machine machine{
      {.name = "n1", .sockets = 2, .cores_per_socket = 2, .threads_per_core = 2, .memory = 65536}};
  machine.node.kernel_cpus = {0, 4, 2, 6, 1, 5, 3, 7};
  machine.node.gpus = {{.type = "a100", .near_cpus = {1, 5}},
                       {.type = "a100", .near_cpus = {0, 2, 4, 6}},
                       {.type = "a100", .near_cpus = {0, 2, 4, 6}},
                       {.type = "t4", .near_cpus = {0, 1}},
                       {.type = "1g.10gb", .is_named_by_uuid = true}};
  machine.gpu_files = {"/dev/nvidia2", "/dev/nvidia1", "/dev/nvidia0", "/dev/nvidia3", "/dev/nvidia4"};
  ProbedHost host{.release = SlurmRelease{24, 5}, .has_cgroups = true, .infiniband_ports = 2};
  host.node = node_of_machine(machine, host.warnings);
  EXPECT_THAT(host.node.gpus,
              ElementsAre(GpuSet{"a100", "/dev/nvidia[0-1]", 2, "0-1"},
                          GpuSet{"a100", "/dev/nvidia2", 1, "2-3"}, GpuSet{"t4", "/dev/nvidia3", 1}));
  EXPECT_THAT(host.warnings, ElementsAre(HasSubstr("MIG")));

  const ProbedHost heard = must(parse_probe(probe_as_text(host)));
  EXPECT_EQ(heard.node, host.node);
  EXPECT_EQ(probe_as_text(heard), probe_as_text(host));
  EXPECT_FALSE(parse_probe(""));
}

TEST(HostProbe, HostsThatAreAlikeShareALineWithTheLeastMemory) {
  std::vector<ProbedHost> hosts{{{.names = "n2", .memory = 64000}},
                                {{.names = "n3", .memory = 32000}},
                                {{.names = "n1", .memory = 64010}}};
  EXPECT_THAT(must(group_hosts(hosts)), ElementsAre(NodeGroup{.names = "n[1-2]", .memory = 64000},
                                                    NodeGroup{.names = "n3", .memory = 32000}));
  hosts.push_back(hosts.front());
  EXPECT_THAT(complaint(group_hosts(hosts)), HasSubstr("two of the hosts call themselves n2"));
}

struct ConfigMerging : testing::Test {
  std::string merge(const ConfigVersions& versions) { return must(merge_config("f", versions, remarks)); }
  Strings remarks;
};

TEST_F(ConfigMerging, AdditionsChangesAndDeletionsOfBothSidesStay) {
  EXPECT_EQ(merge({.earlier = "A=1\nB=1\nC=1\nD=1\nE=1\n",
                   .edited = "# mine\nA = 2  # why\n\nC=1 # note\nInclude x.conf\nD=1\nE=1\n",
                   .fresh = "A=1\nB=1\nC=3\nN=1\nE=1\n"}),
            "# mine\nA = 2  # why\n\nC=3 # note\nN=1\nInclude x.conf\nE=1\n");
  EXPECT_THAT(remarks, IsEmpty());
}

TEST_F(ConfigMerging, WhereBothChangedAValueTheEditStandsAndIsRemarkedOn) {
  EXPECT_EQ(merge({"A=1\n", "a=2\n", "A=3\n"}), "a=2\n");
  EXPECT_THAT(remarks, ElementsAre("f:1: kept your a=2, where stoker would now write 3"));
}

TEST_F(ConfigMerging, AnEditFollowsItsLineWhenNodesComeAndGo) {
  const std::string earlier = "NodeName=n[1-2] CPUs=4\n";
  const std::string edited = "\xEF\xBB\xBFnodename=n[1-2] \\\r\n CPUs=4 Reason=\"a \\# b\"\r\n";
  EXPECT_EQ(merge({earlier, edited, "NodeName=n[2-4] CPUs=8\n"}),
            "NodeName=n[2-4] CPUs=8 Reason=\"a \\# b\"\n");
  EXPECT_EQ(merge({earlier, edited, "NodeName=n1 CPUs=4\nNodeName=n2 CPUs=8\n"}),
            "NodeName=n1 CPUs=4 Reason=\"a \\# b\"\nNodeName=n2 CPUs=8 Reason=\"a \\# b\"\n");
}

TEST_F(ConfigMerging, ALineThatWasSplitByHandStaysSplit) {
  EXPECT_EQ(
      merge({"NodeName=n[1-2] CPUs=4\n", "NodeName=n1 CPUs=4 Weight=5\nNodeName=n2 CPUs=4\nNodeName=x\n",
             "NodeName=n[1-3] CPUs=8\n"}),
      "NodeName=n1 CPUs=8 Weight=5\nNodeName=n2 CPUs=8\nNodeName=n3 CPUs=8\nNodeName=x\n");
}

TEST_F(ConfigMerging, GpusWhoseFilesWereEditedAreNotListedTwice) {
  EXPECT_EQ(
      merge({"NodeName=n Name=gpu File=/a\nNodeName=n Name=gpu File=/b\n",
             "NodeName=n Name=shard Count=8\nNodeName=n Name=gpu File=/a\nNodeName=n Name=gpu File=/x\n",
             "NodeName=n Name=gpu File=/a Cores=0\nNodeName=n Name=gpu File=/b Cores=1\n"}),
      "NodeName=n Name=shard Count=8\nNodeName=n Name=gpu File=/a Cores=0\n"
      "NodeName=n Name=gpu File=/x Cores=1\n");
}

TEST(ConfigFolder, AFileThatChangesIsBackedUpAndKeepsItsModeAndItsLink) {
  const Scratch scratch;
  const std::string folder = scratch.path("etc");
  const auto write = [&](const std::string& text) {
    return must(apply_update(folder, must(plan_update(folder, {{"a.conf", text}, {"b.conf", "B=1\n"}}))));
  };
  EXPECT_THAT(write("A=1\n"), IsEmpty());
  const std::string shared = scratch.write("shared.conf", "A=1\nMine=1\n");
  ASSERT_EQ(chmod(shared.c_str(), 0600), 0);
  remove_tree(folder + "/a.conf");
  ASSERT_EQ(symlink(shared.c_str(), (folder + "/a.conf").c_str()), 0);

  EXPECT_THAT(write("A=1\n"), IsEmpty());
  EXPECT_THAT(write("A=2\n"), ElementsAre(folder + "/a.conf.~1~"));
  EXPECT_EQ(must(read_file(folder + "/a.conf.~1~")), "A=1\nMine=1\n");
  EXPECT_EQ(must(read_file(shared)), "A=2\nMine=1\n");
  struct stat status {};
  ASSERT_EQ(stat(shared.c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0600);
}

}  // namespace
}  // namespace stoker
