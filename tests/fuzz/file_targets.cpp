#include "check/render.h"
#include "container/image_files.h"
#include "container/mount.h"
#include "container/reference.h"
#include "container/settings.h"
#include "fuzz/targets.h"
#include "report/emissions_csv.h"
#include "report/hourly_intensity.h"
#include "site/azure/blueprint.h"
#include "site/setup/config_merge.h"
#include "slurm/cluster_config.h"
#include "slurm/multi_prog.h"
#include "slurm/script.h"
#include "slurm/settings.h"
#include "slurm/slurm_keys.h"
#include "support/config_files.h"

namespace stoker::fuzz {
namespace {

constexpr std::string_view kFourNodes =
    "NodeName=g[1-4] CPUs=16 RealMemory=64000 Gres=gpu:a100:4 Features=ib\n"
    "PartitionName=gpu Nodes=ALL Default=YES MaxTime=60 TRESBillingWeights=CPU=1,GRES/gpu=9\n";

const Cluster& four_nodes() {
  static const Cluster kCluster =
      read_cluster({"slurm.conf"}, files_of({{"slurm.conf", std::string{kFourNodes}}})).value();
  return kCluster;
}

bool has_review(const Subject& subject) {
  const Review review = check(subject);
  if (review.outline) require(is_safe_to_show(outline_as_text(*review.outline)));
  for (const Finding& finding : review.findings) {
    require(finding.line >= 1 && finding.column >= 1 && !finding.message.empty());
    require(is_safe_to_show(finding_as_text(finding, false)));
  }
  return review.outline || !review.findings.empty();
}

bool read_shell(const std::string& body) {
  Subject subject{"job.sh", "#!/bin/bash\n#SBATCH -N2 --gpus-per-node=a:4 --signal=B:USR1\n" + body};
  subject.surroundings.read_script = [&](const std::string&) { return body; };
  if (body.size() % 2 == 0) subject.arguments = {"one", "two words"};
  return has_review(subject);
}

// Any header can be read by sbatch and by check, set against a cluster, and repaired.
bool read_directives(const std::string& text) {
  const auto header = read_header("job.sh", text, UnknownFlags::Keep);
  if (header) read_leniently(kSbatch, header->settings);
  const Subject subject{
      .name = "job.sh", .text = text, .cluster = text.size() % 2 == 0 ? &four_nodes() : nullptr};
  unified_diff("job.sh", text, mend(subject).text);
  return has_review(subject) || header;
}

// slurm.conf, gres.conf, site.conf, and one to include.
bool read_cluster_files(const std::string& bytes) {
  const Strings parts = parts_of(bytes, 4);
  const FileReader read = files_of(
      {{"/slurm.conf", parts[0]}, {"/gres.conf", parts[1]}, {"/site.conf", parts[2]}, {"/more", parts[3]}});
  return read_cluster({"/slurm.conf", "/gres.conf", "/site.conf"}, read).has_value();
}

Strings sample_clusters() {
  Strings seeds{
      "Include "
      "/more\nPreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\nPriorityType=priority/multifactor\n"
      "PriorityWeightAge=10 PriorityDecayHalfLife=7-0\nNodeSet=s Feature=ib\n"
      "PartitionName=low Nodes=s \\\n GraceTime=5 AllowAccounts=\"a,b\" # spare\n\f\f\f" +
      std::string{kFourNodes}};
  for (const char* name : {"amd", "nvidia-26.05", "tuned"})
    seeds.push_back(
        join(files_like(fmt::format("samples/clusters/{}/{{slurm,gres,site}}.conf", name)), "\f"));
  return seeds;
}

bool read_stoker_conf(const std::string& bytes) {
  const FileReader read = files_of({{"/stoker.conf", bytes}});
  Cluster cluster = four_nodes();
  cluster.config_file = "/slurm.conf";
  const auto settings = read_settings("/stoker.conf", read);
  return settings && apply_own_settings(*settings, cluster);
}

bool read_cloud_blueprint(const std::string& bytes) {
  const auto blueprint = azure::read_blueprint("/stoker.conf", files_of({{"/stoker.conf", bytes}}));
  if (blueprint) require(blueprint->find_host(blueprint->hosts().back().name).has_value());
  return blueprint.has_value();
}

bool read_slurm_keys(const std::string& bytes) {
  return check_slurm_keys(bytes, "stoker.conf:1").has_value();
}

bool merge_versions(const std::string& bytes) {
  const Strings parts = parts_of(bytes, 3);
  Strings remarks;
  return merge_config("slurm.conf", {parts[0], parts[1], parts[2]}, remarks).has_value();
}

bool read_task_table(const std::string& bytes) {
  const auto commands = read_multi_prog("tasks", bytes, 4, {"more"});
  if (commands) require(commands->size() == 4 && std::ranges::none_of(*commands, &Strings::empty));
  return commands.has_value();
}

// An image's environment, rc and fstab, and the user's credentials.
bool read_enroot_file(const std::string& bytes) {
  using namespace container;
  const Environment host{{"HOME=/home/me", "TOKEN=secret"}};
  const bool has_variables = !read_environment_file(bytes, host).entries.empty();
  const bool has_folder = !workdir_in(bytes).empty();
  const bool has_mounts = !parse_fstab(expand_variables(bytes, host)).empty();
  const auto login = find_login(bytes, parse_reference("docker://registry.test#a").value(), host);
  return has_variables || has_folder || has_mounts || login;
}

bool read_csv(const std::string& bytes) {
  static const std::string kFresh = emissions_csv(std::array{JobReport{}});
  const auto merged = merge_emissions(bytes, kFresh);
  return parse_hourly_intensity(bytes, "grid.csv") || merged;
}

}  // namespace

Targets file_targets() {
  const Strings scripts = files_like("samples/faulty/*.sbatch");

  const std::string nodes{kFourNodes};
  return {
      {"shell", read_shell, scripts},
      {"directive", read_directives, scripts},
      {"slurm-conf", read_cluster_files, sample_clusters()},
      {"stoker-conf",
       read_stoker_conf,
       {"Country=FI PUE=1.2\nGpuIdleLimit=30 "
        "GpuIdleWarning=0:45\nGpuIgnorePrograms=a,b\nJobScratch=/scratch\n"
        "DebugPartition=gpu DebugTime=15\nBatchPartitions=gpu\n"}},
      {"blueprint",
       read_cloud_blueprint,
       {"CloudName=lab\nAzureSubscription=11111111-2222-3333-4444-555555555555\nAzureRegion=westus3\n"
        "CloudUser=ada Key=ada.pub\nCloudPartition=gpu Size=ND96isr_MI300X_v5 MaxNodes=2 Mpi=yes\n"
        "CloudNetwork=10.1.0.0/16\nSshFrom=192.0.2.0/24\nHomeGiB=64\nSuspendTime=60\nRetryTime=60\n"}},
      {"slurm-keys", read_slurm_keys, {"KillWait=5", "SchedulerParameters=bf_window=60 Tomorrow=1"}},
      {"merge",
       merge_versions,
       {"KillWait=1\n" + nodes + "\f# mine\nKillWait=2\n" + replace_all(nodes, "=60", "=90 \\\n") + "\f" +
        replace_all(nodes, "1-4", "1-6")}},
      {"multi-prog", read_task_table, {"# roles\n0 a 'b c' %t\n1-2 d \\\n %o\n* e\n"}},
      {"enroot",
       read_enroot_file,
       {"A=b\nPATH=${HOME}/bin:$A\nTOKEN\n", container::rc_file({{}, "/work dir", {"sh"}, {"-c"}}, "a"),
        "/a /b none x-create=dir,bind,ro,nofail 0 0\ntmpfs /t tmpfs size=1m\n",
        "machine registry.test login me password $TOKEN\n"}},
      {"csv",
       read_csv,
       {"datetime,carbon intensity\n2027-01-01T00:00:00Z,100\n\"2027-01-01 02:00+01:00\",50.5\n",
        emissions_csv(std::array{JobReport{}})}},
  };
}

}  // namespace stoker::fuzz
