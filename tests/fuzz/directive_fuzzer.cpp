// Any header can be read by sbatch and by check, set against a cluster, and repaired.
#include "review_holds.h"
#include "slurm/cluster_config.h"
#include "slurm/script.h"

namespace {

stoker::Result<std::string> read_configuration(const std::string& /*path*/) {
  return "NodeName=g[1-4] CPUs=16 RealMemory=64000 Gres=gpu:a100:4 Features=ib\n"
         "PartitionName=gpu Nodes=ALL Default=YES MaxTime=60 TRESBillingWeights=CPU=1,GRES/gpu=9\n";
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace stoker;
  static const Cluster kCluster = read_cluster({"slurm.conf"}, read_configuration).value();
  const std::string text(data, data + size);
  if (const auto header = read_header("job.sh", text, UnknownFlags::Keep))
    read_leniently(kSbatch, header->settings);
  const Subject subject{.name = "job.sh", .text = text, .cluster = size % 2 == 0 ? &kCluster : nullptr};
  require_sound_review(subject);
  unified_diff("job.sh", text, mend(subject).text);
  return 0;
}
