#include "slurm/output/step_listing.h"

#include <array>

#include "base/identity.h"
#include "slurm/job_ids.h"
#include "slurm/names.h"
#include "slurm/output/job_facts.h"

namespace stoker::output {
namespace {

struct StepRow {
  const JobRecord& job;
  const StepRecord& step;
  const Style& style;
  std::int64_t place;  // among all the steps, by id
};
using Row = const StepRow&;

// clang-format off
constexpr auto kFields = std::to_array<Field<StepRow>>({
    {{0, "ArrayJobID", "ARRAY_JOB_ID"}, [](Row r) { return r.job.array ? r.job.array->array_id : 0; }},
    {{0, "ArrayTaskID", "ARRAY_TASK_ID"}, [](Row r) { return number_or(r.job.array_task(), "N/A"); }},
    {{0, "Cluster", "CLUSTER"}, [](Row r) { return r.job.cluster; }},
    {{0, "Container", "CONTAINER"}, "(null)"},
    {{0, "CPUFreq", "CPU_FREQ"}, "Unknown-Unknown:Unknown"},
    {{0, "cpus-per-tres", "CPUS_PER_TRES"}, "(null)"},
    {{0, "JobID", "JOB_ID"}, [](Row r) { return r.job.id; }},
    {{0, "mem-per-tres", "MEM_PER_TRES"}, "(null)"},
    {{0, "Network", "NETWORK"}, "(null)"},
    {{'N', "Nodes", "NODELIST"}, [](Row r) { return hosts(r.step.nodes); }},
    {{0, "NumCPUs", "NUM_CPUS"}, [](Row r) { return r.step.resources.cpus; }},
    {{'A', "NumTasks", "TASKS"}, [](Row r) { return r.step.resources.tasks; }},
    {{'P', "Partition", "PARTITION"}, [](Row r) { return join(r.job.request.partitions, ","); }},
    {{0, "ResvPort", "RESERVED_PORTS"}, "(null)"},
    {{'S', "StartTime", "START_TIME"}, [](Row r) { return r.style.date(r.step.started, "N/A"); }},
    {{'i', "StepID", "STEPID"},
     [](Row r) { return ranked(format_job_id(r.job) + "." + format_step_id(r.step.id), r.place); }},
    {{'j', "StepName", "NAME"}, [](Row r) { return r.step.name; }},
    {{0, "StepState", "STATE"}, [](Row r) { return state_name(r.step.state); }},
    {{'l', "TimeLimit", "TIME_LIMIT"},
     [](Row r) { return short_limit(r.step.time_limit.value_or(kUnlimitedTime)); }},
    {{'M', "TimeUsed", "TIME"}, [](Row r) { return overflowing(short_duration(step_elapsed(r.step, r.style.now))); }},
    {{0, "tres-bind", "TRES_BIND"}, "(null)"},
    {{0, "tres-freq", "TRES_FREQ"}, "(null)"},
    {{0, "tres-per-job", "TRES_PER_STEP"}, "(null)"},
    {{'b', "tres-per-node", "TRES_PER_NODE"}, "(null)"},
    {{0, "tres-per-socket", "TRES_PER_SOCKET"}, "(null)"},
    {{0, "tres-per-step", "TRES_PER_STEP"}, "(null)"},
    {{0, "tres-per-task", "TRES_PER_TASK"}, "(null)"},
    {{'U', "UserID", "UID"}, [](Row r) { return r.job.uid; }},
    {{'u', "UserName", "USER"}, [](Row r) { return user_name(r.job.uid); }},
});
// clang-format on

}  // namespace

std::vector<FieldName> step_field_names() { return names_of(kFields); }

Listing list_steps(std::span<const JobRecord> jobs, const JobFilter& filter, const View& view,
                   const Style& style) {
  std::vector<std::pair<std::int64_t, const JobRecord*>> by_id;
  for (const JobRecord& job : jobs) by_id.emplace_back(job_id(job).rank, &job);
  std::sort(by_id.begin(), by_id.end());
  std::vector<StepRow> rows;
  for (const auto& [rank, job] : by_id) {
    for (const StepRecord* step : live_steps(*job)) {
      if (filter.names_step(*job, step->id)) rows.push_back({*job, *step, style, std::ssize(rows)});
    }
  }
  return list_rows(kFields, rows, view, style);
}

}  // namespace stoker::output
