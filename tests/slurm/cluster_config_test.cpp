#include "slurm/cluster_config.h"

#include "support/config_files.h"
#include "support/nodes.h"
#include "support/results.h"

namespace stoker {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

Result<Cluster> read(const std::string& slurm_conf, const std::string& gres_conf = "") {
  return read_cluster({"slurm.conf", "gres.conf"},
                      files_of({{"slurm.conf", slurm_conf}, {"gres.conf", gres_conf}}));
}

Result<Cluster> with_nodes(const std::string& lines, const std::string& gres_conf = "") {
  return read(lines + "\nPartitionName=p Nodes=ALL", gres_conf);
}

Node node_of(const std::string& settings, const std::string& gres_conf = "") {
  return must(with_nodes("NodeName=n " + settings, gres_conf)).nodes.at(0);
}

std::vector<Partition> partitions_of(const std::string& lines) {
  return must(read(lines + "\nNodeName=n[1-4]")).partitions;
}

ClusterSettings settings_of(const std::string& lines) {
  return must(with_nodes(lines + "\nNodeName=n")).settings;
}

std::vector<int> variables_of(const Node& node) {
  std::vector<int> variables;
  for (const Gpu& gpu : node.gpus) variables.push_back(gpu.variables);
  return variables;
}

TEST(NodeConfig, DerivesTheCpuLayout) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "1=1x1x1"},
      {"CPUs=8", "8=8x1x1"},
      {"Procs=8 ThreadsPerCore=2", "8=4x1x2"},
      {"CPUs=12 CoresPerSocket=4", "12=3x4x1"},
      {"CPUs=8 Sockets=2", "8=2x4x1"},
      {"CPUs=16 Sockets=2 CoresPerSocket=4", "16=2x4x2"},
      {"Sockets=2 CoresPerSocket=4 ThreadsPerCore=2", "16=2x4x2"},
      {"CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2", "8=2x4x1"},
      {"Boards=2 SocketsPerBoard=2 CoresPerSocket=4", "16=4x4x1"},
      {"Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 CoreSpecCount=2", "12=2x3x2"},
      {"Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 CpuSpecList=0-1", "14=1x7x2"},
  };
  for (const auto& [settings, shape] : cases) EXPECT_EQ(cpu_shape(node_of(settings)), shape) << settings;
}

TEST(NodeConfig, ReadsTheOtherSettings) {
  const Node node =
      node_of("realmemory=2k MemSpecLimit=48 TmpDisk=10G Weight=7 Feature=ib,big Port=1 NewKey=x");
  EXPECT_EQ(node.memory, 2000);
  EXPECT_EQ(node.tmp_disk, 10240);
  EXPECT_EQ(node.weight, 7);
  EXPECT_THAT(node.features, ElementsAre("ib", "big"));
  EXPECT_TRUE(node.is_virtual);
}

TEST(NodeConfig, DefaultsAddUpAndApplyToLaterLinesInNaturalOrder) {
  const auto nodes = must(with_nodes("NodeName=n10\n"
                                     "NodeName=DEFAULT CPUs=4 Gres=gpu:1\n"
                                     "NodeName=default RealMemory=9\n"
                                     "NodeName=n2\nNodeName=n9 Procs=2 Gres="))
                         .nodes;
  EXPECT_THAT(
      nodes,
      ElementsAre(AllOf(Field(&Node::name, "n2"), Field(&Node::cpus, 4), Field(&Node::memory, 9)),
                  AllOf(Field(&Node::name, "n9"), Field(&Node::cpus, 2), Field(&Node::gpus, IsEmpty())),
                  AllOf(Field(&Node::name, "n10"), Field(&Node::cpus, 1))));
}

TEST(NodeConfig, StatesTakeNodesOutOfServiceOrOutOfTheCluster) {
  const Cluster cluster =
      must(read("DownNodes=e Reason=\"bad disk\"\nNodeName=a State=FUTURE\nNodeName=b State=CLOUD\n"
                "NodeName=c State=drain\nNodeName=d,e\nPartitionName=p Nodes=a,c"));
  EXPECT_THAT(cluster.nodes,
              ElementsAre(Field(&Node::down_reason, ""), Field(&Node::down_reason, HasSubstr("DRAIN")),
                          Field(&Node::down_reason, ""), Field(&Node::down_reason, "bad disk")));
  EXPECT_THAT(cluster.partitions[0].nodes, ElementsAre(1));
}

TEST(GresConfig, ReadsEveryFormOfGres) {
  EXPECT_EQ(gpu_shape(node_of("Gres=gpu")), "(:0)");
  EXPECT_EQ(gpu_shape(node_of("Gres=GPU:1080ti")), "(1080ti:0)");
  const Node node =
      node_of("Gres=gpu:3090:2,nvme:a:2k,gpu:1g.5gb:1,nvme:b:1,shard:8,io:lustre:no_consume:4G");
  EXPECT_EQ(gpu_shape(node), "(3090:0) (3090:1) (1g.5gb:2)");
  EXPECT_THAT(variables_of(node), Each(kEveryGpuVariable));
  EXPECT_THAT(node.other_gres, ElementsAre(Gres{"nvme", 2049}, Gres{"shard", 8}, Gres{"io", 4LL << 30}));
}

TEST(GresConfig, GivesTypesAndOrderWhileSlurmConfGivesTheCount) {
  const std::string gres =
      "Name=gpu Type=t4 File=/dev/nvidia0\nName=gpu Type=L4 File=/dev/nvidia[1-2]\n"
      "Name=mps Count=200 File=/dev/nvidia0";
  EXPECT_EQ(gpu_shape(node_of("Gres=gpu:2", gres)), "(t4:0) (L4:1)");
  EXPECT_EQ(gpu_shape(node_of("Gres=gpu:l4:3,gpu:t4:1", gres)), "(t4:0) (l4:1) (l4:2) (l4:3)");
  EXPECT_EQ(gpu_shape(node_of("", gres)), "");
}

TEST(GresConfig, FlagsOverruleAutoDetectAndANodesOwnOverrulesTheGlobal) {
  const auto nodes = must(with_nodes("NodeName=n[1-6] Gres=gpu:2",
                                     "AutoDetect=nvml\n"
                                     "NodeName=n2 AutoDetect=rsmi\n"
                                     "NodeName=n3 AutoDetect=off\n"
                                     "NodeName=n4 Name=gpu File=/a Flags=intel_gpu_env,opencl_env\n"
                                     "NodeName=n4 Name=gpu File=/b\n"
                                     "NodeName=n5 Name=gpu Count=2 Flags=CountOnly,no_gpu_env\n"
                                     "NodeName=n6 AutoDetect=oneapi"))
                         .nodes;
  const int expected[] = {
      kCudaVariable, kRocrVariable, kEveryGpuVariable, kOneApiVariable | kOpenClVariable, 0, kOneApiVariable};
  for (int i = 0; i < 6; ++i) EXPECT_THAT(variables_of(nodes[i]), ElementsAre(expected[i], expected[i])) << i;
}

TEST(GresConfig, ReadsRenderNodesEightApart) {
  const auto nodes = must(with_nodes("NodeName=ccw-gpu-[1-2] Gres=gpu:8 State=CLOUD",
                                     "Nodename=ccw-gpu-[1-2] Name=gpu Count=8 "
                                     "File=/dev/dri/renderD[128,136,144,152,160,168,176,184]"))
                         .nodes;
  ASSERT_EQ(nodes.size(), 2);
  EXPECT_EQ(gpu_shape(nodes[1]), "(:0) (:1) (:2) (:3) (:4) (:5) (:6) (:7)");
}

TEST(PartitionConfig, ReadsEveryField) {
  const Partition partition =
      partitions_of(
          "PartitionName=p Nodes=n4,n[1-2],n1 Default=yes Hidden=YES OverSubscribe=Exclusive State=DRAIN "
          "PriorityTier=9 MaxTime=1-00:00:00 DefaultTime=30 MinNodes=1 MaxNodes=3 MaxCPUsPerNode=6 "
          "AllowAccounts=A,b DenyAccounts=c AllowQos=ALL DenyQos=low MaxCPUsPerSocket=2 AllocNodes=x "
          "TRESBillingWeights=\"CPU=1.0,Mem=0.25G\"")
          .at(0);
  EXPECT_THAT(partition.nodes, ElementsAre(0, 1, 3));
  EXPECT_TRUE(partition.is_default && partition.hidden && partition.whole_nodes);
  EXPECT_EQ(partition.state, PartitionState::Drain);
  EXPECT_EQ(partition.priority_tier, 9);
  EXPECT_EQ(partition.max_time, 24h);
  EXPECT_EQ(partition.default_time, 30min);
  EXPECT_EQ(std::tuple(partition.min_nodes, partition.max_nodes, partition.max_cpus_per_node),
            std::tuple(1, 3, 6));
  EXPECT_THAT(partition.allow_accounts, ElementsAre("a", "b"));
  EXPECT_THAT(partition.deny_accounts, IsEmpty());
  EXPECT_THAT(partition.allow_qos, IsEmpty());
  EXPECT_THAT(partition.deny_qos, ElementsAre("low"));
}

TEST(PartitionConfig, DefaultsApplyUntilOverruledAndTheLastDefaultPartitionWins) {
  const auto partitions = partitions_of(
      "PartitionName=DEFAULT Nodes=ALL MaxNodes=2 MaxTime=5 DefaultTime=10\nPartitionName=a Default=YES\n"
      "PartitionName=b Nodes= MaxNodes=UNLIMITED MaxTime=INFINITE Default=YES OverSubscribe=FORCE:4");
  EXPECT_THAT(partitions[0].nodes, ElementsAre(0, 1, 2, 3));
  EXPECT_EQ(partitions[0].max_nodes, 2);
  EXPECT_EQ(partitions[0].default_time, std::nullopt);
  EXPECT_FALSE(partitions[0].is_default);
  EXPECT_THAT(partitions[1].nodes, IsEmpty());
  EXPECT_EQ(partitions[1].max_nodes, kNoLimit);
  EXPECT_EQ(partitions[1].max_time, kUnlimitedTime);
  EXPECT_TRUE(partitions[1].is_default);
  EXPECT_FALSE(partitions[1].whole_nodes);
}

TEST(PartitionConfig, NodeSetsJoinNamesAndFeatures) {
  const auto partitions = partitions_of(
      "PartitionName=p Nodes=fast,n4\nNodeSet=fast Feature=ib Nodes=n2\nNodeName=a Features=ib");
  EXPECT_THAT(partitions[0].nodes, ElementsAre(0, 2, 4));
}

TEST(PartitionConfig, InheritsJobDefaultsWhereverTheClusterSetsThem) {
  const auto partitions = partitions_of(
      "PartitionName=a\n"
      "PartitionName=b DefMemPerNode=9 DefMemPerCPU=8 MaxMemPerCPU=7 "
      "JobDefaults=DefCpuPerGPU=6,DefMemPerGPU=5\n"
      "PartitionName=c MaxMemPerNode=UNLIMITED DefMemPerCPU=0\n"
      "DefMemPerCPU=1\nMaxMemPerNode=2\nDefCpuPerGPU=3\nDefMemPerGPU=4");
  const auto figures = [](const JobDefaults& d) {
    return std::vector<MiB>{d.memory_per_cpu.value_or(0),     d.memory_per_node.value_or(0),
                            d.max_memory_per_cpu.value_or(0), d.max_memory_per_node.value_or(0),
                            d.cpus_per_gpu.value_or(0),       d.memory_per_gpu.value_or(0)};
  };
  EXPECT_THAT(figures(partitions[0].defaults), ElementsAre(1, 0, 0, 2, 3, 4));
  EXPECT_THAT(figures(partitions[1].defaults), ElementsAre(0, 9, 7, 0, 6, 5));
  EXPECT_THAT(figures(partitions[2].defaults), ElementsAre(0, 0, 0, 0, 3, 4));
  EXPECT_EQ(partitions[2].defaults.memory_per_cpu, std::nullopt);
}

TEST(ClusterConfig, HasSlurmsDefaults) {
  const ClusterSettings settings = settings_of("SlurmctldHost=head(10.0.0.1)\nMaxNodeCount=5");
  EXPECT_TRUE(settings.whole_cores && settings.shares_out_memory && settings.requeues);
  EXPECT_FALSE(settings.refuses_over_limits || settings.kills_invalid_dependents);
  EXPECT_EQ(settings.max_array_size, 1001);
  EXPECT_EQ(settings.max_jobs, 10000);
}

TEST(ClusterConfig, ReadsEverySetting) {
  const ClusterSettings settings = settings_of(
      "SelectTypeParameters=CR_LLN,CR_CPU\nEnforcePartLimits=ALL\nJobRequeue=0\nFirstJobId=100\nKillWait=5\n"
      "DependencyParameters=max_depend_depth=3,kill_invalid_depend\nSchedulerParameters=defer\nMinJobAge=2\n"
      "MaxArraySize=4000001\nMaxJobCount=50\nMailProg=/bin/true\nMpiDefault=PMIx\nLicenses=matlab:4,ansys");
  EXPECT_FALSE(settings.whole_cores || settings.shares_out_memory || settings.requeues);
  EXPECT_TRUE(settings.refuses_over_limits && settings.kills_invalid_dependents);
  EXPECT_EQ(settings.first_job_id, 100);
  EXPECT_EQ(settings.kill_wait, 5s);
  EXPECT_EQ(settings.min_job_age, 2s);
  EXPECT_EQ(settings.max_array_size, kMaxArrayTasks + 1);
  EXPECT_EQ(settings.max_jobs, 50);
  EXPECT_EQ(settings.mail_program, "/bin/true");
  EXPECT_EQ(settings.default_mpi, "pmix");
  EXPECT_THAT(settings.licenses, ElementsAre("matlab", "ansys"));
}

TEST(ClusterConfig, LinearSelectionGivesWholeNodes) {
  const Cluster cluster = must(with_nodes("ClusterName=Big\nSelectType=select/linear\nNodeName=n"));
  EXPECT_EQ(cluster.name, "big");
  EXPECT_TRUE(cluster.partitions[0].whole_nodes);
  EXPECT_FALSE(cluster.settings.shares_out_memory);
  EXPECT_TRUE(settings_of("SelectType=select/linear\nSelectTypeParameters=CR_Memory").shares_out_memory);
}

TEST(ClusterConfig, MistakesInSlurmConfGetAPlaceAndAFix) {
  const std::pair<const char*, const char*> cases[] = {
      {"NodeName=n RealMemroy=5", "Did you mean RealMemory?"},
      {"NodeNme=n", "Did you mean NodeName?"},
      {"PartitionName=q MaxTim=5", "Did you mean MaxTime?"},
      {"RealMemory=5", "belongs on a NodeName line"},
      {"CPUs=2 NodeName=n", "must begin a line"},
      {"NodeName=n CPUs=many", "from 1 to 65535"},
      {"NodeName=n CPUs=65536", "from 1 to 65535"},
      {"NodeName=n Sockets=999 CoresPerSocket=999", "at most 65535 CPUs"},
      {"NodeName=n CPUs=7 Sockets=2 CoresPerSocket=4", "Write CPUs=8"},
      {"NodeName=n CPUs=2 CoreSpecCount=2", "Lower CoreSpecCount"},
      {"NodeName=n RealMemory=1.5G", "megabytes"},
      {"NodeName=n RealMemory=5 MemSpecLimit=5", "above its MemSpecLimit"},
      {"NodeName=n State=asleep", "Give one of UNKNOWN"},
      {"NodeName=n[1-", "never closed"},
      {"NodeName=../x", "not a host name"},
      {"NodeName=n[1-3] NodeHostname=a,b", "2 hosts for 3 nodes"},
      {"NodeName=first", "already declared at slurm.conf:1"},
      {"NodeName=n Gres=gpu:4:a100", "such as gpu:a100:4"},
      {"NodeName=n Gres=gpu:-1", "such as gpu:a100:4"},
      {"NodeName=n Gres=gpu:1,gpu:t4:1", "all or to none"},
      {"NodeName=n Gres=gpu:a:1K,gpu:b:1", "at most 1024 GPUs"},
      {"NodeName=n Gres=gpu:a,gpu:b,gpu:c,gpu:d,gpu:e,gpu:f,gpu:g,gpu:h,gpu:i", "at most 8 types"},
      {"DownNodes=x", "there is no node \"x\""},
      {"NodeSet=first Feature=x", "the name is taken"},
      {"PartitionName=q Nodes=frist", "choose from first"},
      {"PartitionName=q MaxTime=2h", "DAYS-HH:MM:SS"},
      {"PartitionName=q Default=maybe", "YES or NO"},
      {"SelectTypeParameters=CR_Core_Memroy", "Did you mean CR_Core_Memory?"},
  };
  for (const auto& [line, fix] : cases) {
    EXPECT_THAT(complaint(with_nodes("NodeName=first\n" + std::string{line})),
                AllOf(testing::StartsWith("slurm.conf:2: "), HasSubstr(fix)))
        << line;
  }
  EXPECT_THAT(complaint(read("")), HasSubstr("declares no node"));
  EXPECT_THAT(complaint(read("NodeName=n")), HasSubstr("declares no partition"));
  EXPECT_THAT(complaint(with_nodes("NodeName=n\nPartitionName=p")), HasSubstr("declared twice"));
}

TEST(ClusterConfig, MistakesInGresConfGetAPlaceAndAFix) {
  const std::pair<const char*, const char*> cases[] = {
      {"Name=gpu Count=3 File=/dev/nvidia[0-1]", "File names 2 devices"},
      {"Name=gpu Tpye=t4", "Did you mean Type?"},
      {"NodeName=n File=/dev/nvidia0", "Add Name=gpu"},
      {"Name=gpu Flags=amd_gpu_evn", "Did you mean amd_gpu_env?"},
      {"Name=gpu Flags=amd_gpu_env,no_gpu_env", "contradicts"},
      {"AutoDetect=cuda", "Give one of nvml"},
      {"NodeName=n Name=gpu Type=v100 File=/dev/nvidia0", "same type in both files"},
  };
  for (const auto& [line, fix] : cases) {
    EXPECT_THAT(complaint(with_nodes("NodeName=n Gres=gpu:t4:1", line)),
                AllOf(testing::StartsWith("gres.conf:1: "), HasSubstr(fix)))
        << line;
  }
}

}  // namespace
}  // namespace stoker
