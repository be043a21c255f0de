#include <array>

#include "base/console.h"
#include "cli/verbs.h"
#include "model/withheld_gpu.h"
#include "view/gpu_listing.h"
#include "view/live_job.h"

namespace stoker {
namespace {

constexpr int kUsualIdleSeconds = 300;

constexpr auto kGpusFlags = std::to_array<Flag>({
    {"partition", 'p', "NAME", "only that partition's"},
    {"idle-after", 0, "SECONDS", "how long a GPU must have had no work to count as idle (300)"},
    {"json", 0, "", "print JSON"},
    kOnFlag,
});

// Only a job that has a recording which we may read can be judged.
IdleGpus find_idle(Backend& backend, const Overview& overview, Seconds patience) {
  IdleGpus idle;
  for (const JobRecord& job : overview.running) {
    const Tres held = totals(job.allocation);
    if (held.gpu_count() + held.shards == 0 || (job.site && job.uid != backend.own_uid())) continue;
    LiveJob live{Detail::Figures};
    live.follow(backend, job);
    for (const GpuPulse& pulse : live.gpus()) {
      if (!pulse.samples.empty() && pulse.samples.back().utilization_percent)
        idle[{job.id, pulse.node}] +=
            pulse.samples.back().utilization_percent == 0 && pulse.idle_for >= patience ? 1 : 0;
    }
  }
  return idle;
}

Result<int> run_gpus(const CommandLine& line, Arguments) {
  std::string asked = line.operands.empty() ? "" : line.operands.front();
  // As --gres has it.
  if (cut(asked, ':').before == "gpu") asked.erase(0, std::string_view{"gpu:"}.size());
  const auto [before, after] = cut(asked, ':');
  const auto wanted = parse_number(after.value_or(before));
  const std::string_view type = after || !wanted ? before : "";
  if (line.operands.size() > 1 || ((after || wanted) && wanted < 1))
    return misuse("\"{}\" is not a number of GPUs", join(line.operands, " "))
        .advise("Write TYPE, TYPE:N or N, as in a100:4.");
  const auto patience = parse_number(line.value("idle-after").value_or(std::to_string(kUsualIdleSeconds)));
  if (patience < 0) return misuse("--idle-after needs a number of seconds");

  const std::unique_ptr<Backend> backend = TRY(open_backend(line.value("on")));
  const Overview overview = TRY(backend->overview({.looks_at_gpus = true}));
  const std::string partition = line.value("partition").value_or("");
  const GpuCensus census =
      take_census(overview, find_idle(*backend, overview, Seconds{*patience}), type, partition);
  if (census.nodes.empty() && (!type.empty() || !partition.empty())) {
    Strings kinds;
    for (const auto& [key, sum] : take_census(overview, {}).by_partition)
      kinds.push_back(fmt::format("{} in {}", key.second.empty() ? "GPUs" : key.second, key.first));
    return fail("there is no {} GPU{}", type.empty() ? "such" : type,
                partition.empty() ? "" : " in partition " + partition)
        .advise("The cluster has {}.", kinds.empty() ? "none" : join(kinds, ", "));
  }
  const GpuListing listing{census, wall_clock(), wanted};
  if (line.has("json")) {
    print_text(gpus_as_json(listing));
  } else if (census.nodes.empty()) {
    remark("there are no GPUs here");
    for (const NodeView& node : overview.nodes) {
      for (const WithheldGpu& gpu : node.withheld)
        print("{}: {}. {}\n", node.name, describe_withheld(gpu), way_back(gpu));
    }
  } else {
    print_text(gpus_as_text(listing));
    if (overview.waiting_count > 0)
      print("{} waiting, and may get them first.\n",
            overview.waiting_count == 1 ? "1 job is" : fmt::format("{} jobs are", overview.waiting_count));
  }
  return 0;
}

}  // namespace

constexpr Verb kGpusVerb{"gpus",
                         "[OPTIONS] [TYPE][:N]",
                         "Show the free and the used GPUs, who holds them, and when they come free.\n"
                         "With N, it says when that many are free together.",
                         "stoker gpus a100:4",
                         kGpusFlags,
                         run_gpus};

}  // namespace stoker
