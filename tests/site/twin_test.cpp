#include "site/twin.h"

#include "sched/admission.h"
#include "slurm/cluster_config.h"
#include "support/config_files.h"
#include "support/requests.h"

namespace stoker {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// A site that gives recorded answers, by what follows `show`. It fails where it has none.
struct RecordedSite {
  explicit RecordedSite(std::string_view release) {
    const std::string_view folder = release == "22.05" ? "site" : "slurm/output";
    for (const std::string subject : {"config", "node", "partition", "qos"}) {
      answers[subject] = must(read_file(fmt::format("{}/{}/recorded/{}.txt", STOKER_TESTS_DIR, folder,
                                                    subject == "qos" ? "qos-P" : subject)));
    }
  }

  void edit(const std::string& subject, std::string_view from, std::string_view to) {
    ASSERT_THAT(answers[subject], HasSubstr(std::string{from}));
    answers[subject] = replace_all(answers[subject], from, to);
  }

  Twin twin() const {
    return must(make_twin(must(survey_site([this](const Invocation& call) {
      const auto answer = answers.find(call.argv.front() == "id" ? call.argv[1] : call.argv[3]);
      return answer == answers.end() ? Answer{{1}, "", "no answer\n"} : Answer{{}, answer->second};
    }))));
  }

  std::map<std::string, std::string> answers{{"-un", "ada\n"}, {"-Gn", "ada lab\n"}, {"assoc", ""}};
};

std::string verdict(const Cluster& cluster, std::string_view flags) {
  const auto admission = admit(cluster, take_inventory(cluster), request_of(flags));
  if (!admission) return "refused: " + complaint(admission);
  return admission->wants.empty() ? "waits: " + admission->explanation : "runs";
}

TEST(Twin, IsTheSameFromEitherRelease) {
  for (const auto& [name, release] : {std::pair{"22.05", SlurmRelease{22, 5}}, {"26.05", {26, 5}}}) {
    const Twin twin = RecordedSite{name}.twin();
    EXPECT_EQ(twin.cluster.release, release);
    EXPECT_THAT(twin.gaps, ElementsAre());
    EXPECT_EQ(twin.cluster.accounting.qos.at(0).name, "normal");
    EXPECT_THAT(
        twin.files.at("slurm.conf"),
        AllOf(HasSubstr("\nNodeName=gpu[001-002] CPUs=32 Sockets=2 CoresPerSocket=16 ThreadsPerCore=1 "
                        "RealMemory=262144 Gres=gpu:a100:4 Features=nvidia\n"),
              HasSubstr("\nPartitionName=debug Nodes=gpu[001-002] MaxTime=00:30:00 PriorityTier=10\n"),
              HasSubstr("\nDefMemPerCPU=1024\n"), HasSubstr("\nKillWait=30\n"), Not(HasSubstr("/var")),
              Not(HasSubstr("login"))));
    EXPECT_THAT(twin.files.at("gres.conf"), HasSubstr("\nNodeName=amd001 Name=gpu Type=mi250x Count=8\n"));
  }
}

TEST(Twin, TakesNothingFromFreeTextOrPassingStates) {
  RecordedSite site{"26.05"};
  const auto before = site.twin().files;
  site.edit("node", "OS=Linux", "OS=Linux RealMemory=1 Weight=7");
  site.edit("node", "State=MIXED", "State=DOWN+DRAIN");
  site.edit("node", "AveWatts=0\n",
            "AveWatts=0\n   Reason=bad MemSpecLimit=9 [root@now]\n   Comment=x\n   "
            "CoreSpecCount=2\n\nNodeName=fake\n");
  EXPECT_EQ(site.twin().files, before);
}

TEST(Twin, FoldsThousandsOfNodesAndOwnsUpToUnseenOnes) {
  RecordedSite site{"22.05"};
  site.answers["node"].clear();
  for (int i = 3000; i > 0; --i) {
    site.answers["node"] += fmt::format(
        "NodeName=n{} CoresPerSocket=8\n   CPUTot=32\n   Gres=gpu:h100:4(S:0,1),nvme:1K\n   RealMemory=9000 "
        "Sockets=2\n   CoreSpecCount=2 CPUSpecList=28-31 MemSpecLimit=1000\n   State=IDLE "
        "ThreadsPerCore=2\n\n",
        i);
  }
  site.answers["partition"] =
      "PartitionName=p\n   Nodes=n[1-3002]\n   Exclusive=NODE JobDefaults=DefCpuPerGPU=4\n";
  const Twin twin = site.twin();
  EXPECT_LT(twin.files.at("slurm.conf").size(), 1000U);
  ASSERT_EQ(twin.cluster.nodes.size(), 3000U);
  const Node& node = twin.cluster.nodes.back();
  EXPECT_EQ(std::tuple(node.cpus, node.memory, node.gpus.size()), std::tuple(28, 8000, 4U));
  EXPECT_THAT(node.other_gres, ElementsAre(Gres{"nvme", 1024}));
  EXPECT_TRUE(twin.cluster.partitions.at(0).whole_nodes);
  EXPECT_EQ(twin.cluster.partitions.at(0).defaults.cpus_per_gpu, 4);
  EXPECT_THAT(twin.gaps, ElementsAre(HasSubstr("lacks 2 nodes")));
}

TEST(Twin, KeepsOnlyTheUsersOwnAccounts) {
  RecordedSite site{"26.05"};
  site.edit("config", "Enforce = none", "Enforce = associations,limits,qos");
  site.answers["qos"] = "Name|Flags|MaxTRES\nnormal||\nwide|DenyOnLimit|mem=0.25T,node=1\n";
  site.answers["assoc"] =
      "Cluster|Account|User|Partition|QOS|Def QOS\nlab|mine|ada||wide|\nlab|cheap|ada|cpu|normal|\n"
      "lab|theirs|bob||normal|\nfar|away|ada||normal|\n";
  site.answers["user"] = "User|Def Acct|Admin\nada|mine|None\n";
  const Twin twin = site.twin();
  EXPECT_THAT(twin.files.at("site.conf"), AllOf(Not(HasSubstr("theirs")), Not(HasSubstr("away"))));
  EXPECT_EQ(verdict(twin.cluster, "--mem=256G"), "runs");
  EXPECT_THAT(verdict(twin.cluster, "--mem=257G"), HasSubstr("QOS wide allows at most mem=256G"));
  EXPECT_EQ(verdict(twin.cluster, "-A cheap -p cpu"), "runs");
  EXPECT_THAT(verdict(twin.cluster, "-A cheap"), HasSubstr("Give --account=mine."));
}

TEST(Twin, ManagesWithoutTheDatabase) {
  RecordedSite site{"22.05"};
  site.edit("config", "Enforce = none", "Enforce = associations,limits,qos");
  site.answers.erase("qos");
  EXPECT_THAT(site.twin().gaps, ElementsAre(HasSubstr("`sacctmgr -P show qos` failed: no answer")));
  EXPECT_EQ(verdict(site.twin().cluster, "-A any -q any"), "runs");
  site.edit("config", "accounting_storage/slurmdbd", "(null)");
  EXPECT_THAT(site.twin().gaps, ElementsAre());
}

TEST(Twin, JudgesAsItsRelease) {
  const Cluster older = RecordedSite{"22.05"}.twin().cluster;
  const Cluster newer = RecordedSite{"26.05"}.twin().cluster;
  EXPECT_EQ(verdict(older, "--gpus-per-task=1 --ntasks-per-node=2"), "runs");
  EXPECT_THAT(verdict(newer, "--gpus-per-task=1 --ntasks-per-node=2"), HasSubstr("refused"));
  EXPECT_THAT(verdict(older, "-p debug -t 45 --gres=gpu:5"), HasSubstr("waits"));
  EXPECT_THAT(verdict(newer, "-p debug -t 45 --gres=gpu:5"), HasSubstr("refused"));
  const Settings both{{"gres", "nvme:1,gpu:2"}, {"gpus-per-node", "2"}};
  EXPECT_TRUE(check_options(older, both));
  EXPECT_FALSE(check_options(newer, both));
}

TEST(Twin, HoldsAJobToEveryPartitionOnlyWhereTheSiteDoes) {
  RecordedSite site{"22.05"};
  site.edit("config", "EnforcePartLimits       = NO", "EnforcePartLimits = ANY");
  EXPECT_EQ(verdict(site.twin().cluster, "-p gpu,debug -t 45"), "runs");
  site.edit("config", "EnforcePartLimits = ANY", "EnforcePartLimits = ALL");
  EXPECT_THAT(verdict(site.twin().cluster, "-p gpu,debug -t 45"), HasSubstr("time limit is invalid"));
}

TEST(SiteConfig, NamesThePlaceOfAFault) {
  const auto fault = [](const std::string& site) {
    const FileReader files = files_of({{"slurm.conf", "NodeName=n\nPartitionName=p"}, {"site.conf", site}});
    return complaint(read_cluster({.slurm_conf = "slurm.conf", .site_conf = "site.conf"}, files));
  };
  EXPECT_THAT(fault("\nQOS=a MaxWal=5"), AllOf(HasSubstr("site.conf:2"), HasSubstr("Did you mean MaxWall?")));
  EXPECT_THAT(fault("QOS=a MaxTRES=gpu=4"), HasSubstr("gres/gpu=8"));
  EXPECT_THAT(fault("QOS=a\nqos=A"), HasSubstr("declared twice"));
  EXPECT_THAT(fault("SlurmVersion=new"), HasSubstr("not a version"));
  EXPECT_THAT(fault("ClosedPartitions=q"), HasSubstr("no partition \"q\""));
}

}  // namespace
}  // namespace stoker
