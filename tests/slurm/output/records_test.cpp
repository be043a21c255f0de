#include "slurm/output/cluster_records.h"
#include "slurm/output/job_records.h"
#include "slurm/output/scene.h"

namespace stoker::output {
namespace {

using testing::HasSubstr;

// Blanks the values of keys that stoker has no figure for.
std::string masked(std::string text, const Strings& keys) {
  for (const std::string& key : keys) {
    for (auto at = text.find(" " + key + "="); at != std::string::npos;
         at = text.find(" " + key + "=", at + 1)) {
      const std::size_t value = at + key.size() + 2;
      text.erase(value, text.find_first_of(" \n", value) - value);
    }
  }
  return text;
}

// Drops a key that stoker does not print, with the space before it.
std::string without(const std::string& text, const std::string& key) {
  return replace_all(replace_all(masked(text, {key}), "\n   " + key + "=", ""), " " + key + "=", "");
}

// scontrol ran a second before the other commands.
RecordStyle style_for(std::string_view file) {
  return {{.now = at(33)}, file.find("-d") != std::string_view::npos, file.ends_with("-o")};
}

Host scene_host() {
  return {"login", "x86_64", "Linux 7.3.0-fc-v793 #1 SMP PREEMPT_DYNAMIC Tue Jan  1 00:00:00 UTC 1980"};
}

TEST(ShowJob, PrintsWhatSlurmPrinted) {
  for (const auto& [file, id] : {std::pair{"job-finished-d", "7"},
                                 {"job-failed", "8"},
                                 {"job-odd-name", "9"},
                                 {"job-running-d", "10"},
                                 {"job-multinode-d-o", "11"},
                                 {"job-uneven-d", "12"}}) {
    EXPECT_EQ(show_jobs(scene_jobs(id), style_for(file)), without(recorded(file), "SLUID")) << file;
  }
}

TEST(ShowJob, PrintsWaitingJobsAsSlurmDid) {
  for (const char* file : {"job-pending-d", "job-pending-o"}) {
    EXPECT_EQ(masked(show_jobs(scene_jobs("17"), style_for(file)), {"LastSchedEval"}),
              masked(without(recorded(file), "SLUID"), {"LastSchedEval"}));
  }
  // Slurm makes throttled tasks ineligible.
  const Strings unlike{"LastSchedEval", "EligibleTime"};
  EXPECT_EQ(masked(show_jobs(scene_jobs("13"), style_for("")), unlike),
            masked(recorded("job-array"), unlike));
}

TEST(ShowJob, KeepsANameToOneLineOfATerminal) {
  auto jobs = scene_jobs("10");
  jobs[0].request.name = "a\n   JobState=FAKE";
  EXPECT_THAT(show_jobs(jobs, {{.now = at(33), .for_terminal = true}}),
              HasSubstr("JobName=a\\n   JobState=FAKE\n"));
}

TEST(ShowStep, PrintsWhatSlurmPrintedButForSrunsOptions) {
  std::string expected = masked(recorded("step"), {"SrunHost:Pid"});
  for (const char* key : {"Dist", "TresPerNode", "TresPerTask"}) expected = without(expected, key);
  EXPECT_EQ(masked(show_steps(scene_jobs("11"), std::nullopt, style_for("")), {"SrunHost:Pid"}), expected);
  EXPECT_EQ(show_steps(scene_jobs("11"), 7, style_for("")), "");
}

TEST(ShowPartition, PrintsWhatSlurmPrinted) {
  Cluster cluster = scene_cluster().cluster;
  std::string text;
  for (const Partition& partition : cluster.partitions)
    text += show_partition(cluster, partition, style_for(""));
  EXPECT_EQ(text, recorded("partition"));

  cluster.partitions[0].defaults.memory_per_cpu = 4000;
  EXPECT_THAT(show_partition(cluster, cluster.partitions[0], style_for("")),
              HasSubstr(" DefMemPerCPU=4000 "));
}

TEST(ShowNode, PrintsWhatSlurmPrintedButForReadings) {
  ClusterStatus status = scene_cluster();
  std::string text;
  for (int node = 0; node < 4; ++node) text += show_node(status, node, scene_host(), style_for(""));
  const Strings unlike{"CPULoad",      "FreeMem",      "Version", "BootTime",
                       "LastBusyTime", "CurrentWatts", "AveWatts"};
  EXPECT_EQ(masked(text, unlike), masked(without(recorded("node"), "Port"), unlike));

  status.nodes[1] = {0, 0, {}, "bad fan", 0, at(10)};
  EXPECT_THAT(
      show_node(status, 1, scene_host(), style_for("")),
      AllOf(HasSubstr(" State=IDLE+DRAIN "), HasSubstr(" Reason=bad fan [root@2026-12-25T09:22:10]\n")));
}

TEST(ShowCluster, BillsByTheWeightsAsSlurmDid) {
  ClusterStatus status = scene_cluster();
  std::vector<Partition>& partitions = status.cluster.partitions;
  partitions[0].billing = {"GRES/gpu=2.9", {{"gres/gpu", 2.9}}};
  partitions[1].billing = {"CPU=1.5,Node=7", {{"cpu", 1.5}, {"node", 7}}};
  EXPECT_THAT(show_partition(status.cluster, partitions[0], style_for("")),
              HasSubstr("billing=23,gres/gpu=8,gres/gpu:a100=8\n   TRESBillingWeights=GRES/gpu=2.9\n"));
  EXPECT_THAT(show_node(status, 2, scene_host(), style_for("")), HasSubstr("mem=256G,billing=48,"));
}

TEST(ShowConfig, EveryLineIsSlurmsButForStokersOwnSettings) {
  const Strings own{"AccountingStorageTRES", "AccountingStoreFlags", "MailProg",
                    "PriorityType",          "SLURM_CONF",           "SLURM_VERSION"};
  const std::string text = show_config(scene_cluster(), scene_host(), scene_style());
  const Strings slurms = words(recorded("config"), "\n");
  for (const std::string& line : words(text, "\n")) {
    if (contains(own, cut(line, ' ').before)) continue;
    EXPECT_TRUE(contains(slurms, line)) << line;
  }
  EXPECT_THAT(text,
              AllOf(HasSubstr("\nMinJobAge "), HasSubstr("\nMaxArraySize "), HasSubstr("\nClusterName ")));
}

}  // namespace
}  // namespace stoker::output
