#include "report/job_list.h"

#include "base/json.h"
#include "model/sizes.h"
#include "report/summary.h"
#include "report/text_table.h"
#include "slurm/hostlist.h"
#include "slurm/job_ids.h"
#include "slurm/log_names.h"
#include "slurm/names.h"

namespace stoker {
namespace {

constexpr std::size_t kLongestListedName = 40;

std::string remark_on(const JobRecord& job, Time now) {
  Strings parts;
  if (job.rehearsal != 0) parts.emplace_back("rehearsal");
  if (job.state == JobState::Pending) {
    parts.push_back(describe_wait(job, now));
  } else if (!job.explanation.empty()) {
    parts.push_back(job.explanation);
  } else if (job.state == JobState::Failed) {
    parts.push_back(job.exit.signal != 0 ? fmt::format("signal {}", job.exit.signal)
                                         : fmt::format("exit code {}", job.exit.code));
  }
  return join(parts, "; ");
}

Strings row_of(const JobRecord& job, Time now) {
  const int gpus = job.started ? totals(job.allocation).gpu_count() : job.requested.gpu_count();
  const bool are_virtual = job.rehearsal != 0 || contains(job.allocation, true, &NodeShare::is_virtual);
  return {format_job_id(job),
          fmt::format("{:.{}}", job.request.name, kLongestListedName),
          std::string{state_name(job.state)},
          job.started ? human_duration(job.elapsed(now)) : "-",
          gpus == 0 ? "-" : fmt::format("{}{}", gpus, are_virtual ? " virtual" : ""),
          job.started ? fold_hostlist(node_names(job.allocation)) : "-",
          remark_on(job, now)};
}

Json job_as_json(const JobRecord& job, Time now) {
  const Tres size = job.started ? totals(job.allocation) : job.requested;
  const bool has_exited = job.started && job.ended && job.reason != Reason::JobLaunchFailure &&
                          job.state != JobState::NodeFail && job.state != JobState::Unknown;
  Json gpus = Json::array();
  for (const NodeShare& share : job.allocation) {
    for (const HeldGpu& held : share.gpus) {
      gpus.push_back({{"node", share.node},
                      {"index", held.position},
                      {"type", or_null(held.gpu.type)},
                      {"model", or_null(held.gpu.model)},
                      {"uuid", or_null(held.gpu.uuid)},
                      {"virtual", held.gpu.is_virtual},
                      {"shards", held.shards > 0 ? Json(held.shards) : Json()}});
    }
  }
  const LogPaths logs = job.request.is_batch && job.started ? log_paths(job) : LogPaths{};
  return {
      {"id", job.id},
      {"array_id", job.array ? Json(job.array->array_id) : Json()},
      {"array_tasks", job.array ? Json(format_indices(job.array->tasks)) : Json()},
      {"name", job.request.name},
      {"state", state_name(job.state)},
      {"reason", reason_name(job) == "None" ? Json() : Json(reason_name(job))},
      {"explanation", or_null(job.explanation)},
      {"exit_code", has_exited ? Json(job.exit.shell_code()) : Json()},
      {"rehearsal", job.rehearsal != 0},
      {"partition", join(job.request.partitions, ",")},
      {"submitted", timestamp(job.submitted)},
      {"expected_start", timestamp(job.expected_start)},
      {"started", timestamp(job.started)},
      {"ended", timestamp(job.ended)},
      {"elapsed_s", job.started ? Json(in_seconds(job.elapsed(now))) : Json()},
      {"time_limit_s",
       job.request.time_limit == kUnlimitedTime ? Json() : Json(*job.request.time_limit / 1s)},
      {"nodes", node_names(job.allocation)},
      {"cpu", {{"count", size.cpus}, {"seconds", job.usage ? Json(in_seconds(job.usage->cpu())) : Json()}}},
      {"memory",
       {{"requested_bytes", size.memory * kBytesPerMiB},
        {"peak_bytes",
         job.usage && job.usage->peak_memory_bytes > 0 ? Json(job.usage->peak_memory_bytes) : Json()}}},
      {"gpu_count", size.gpu_count()},
      {"gpus", std::move(gpus)},
      {"output", or_null(logs.output)},
      {"error", or_null(logs.error)}};
}

}  // namespace

std::string jobs_as_table(std::span<const JobRecord> jobs, Time now) {
  Table table{{"JOB", "NAME", "STATE", "TIME", "GPUS", "NODES", "NOTE"}};
  for (const JobRecord& job : jobs) table.rows.push_back(row_of(job, now));
  return aligned(table);
}

std::string jobs_as_json(std::span<const JobRecord> jobs, Time now) {
  Json list = Json::array();
  for (const JobRecord& job : jobs) list.push_back(job_as_json(job, now));
  return json_text({{"jobs", std::move(list)}});
}

}  // namespace stoker
