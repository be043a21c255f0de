// What several commands say of a job that its record holds only by implication.
#pragma once

#include "model/job_record.h"
#include "slurm/output/style.h"

namespace stoker::output {

// What the job holds or held, with its billing. Nothing before it starts.
Tres held_totals(const JobRecord& job);
// The same; but before it starts, what it asks for.
Tres job_totals(const JobRecord& job);
Cell job_nodes(const JobRecord& job);
std::string job_qos(const JobRecord& job);
Minutes job_time_limit(const JobRecord& job);
int min_cpus_per_node(const JobRecord& job);
// The priority as a share of the highest that there can be.
Cell priority_fraction(const JobRecord& job);

// Actual, or else expected.
std::optional<Time> start_time(const JobRecord& job);
std::optional<Time> end_time(const JobRecord& job, Time now);

// The memory asked for, or the default that stands in for it.
struct MemoryRequest {
  enum class Per { Node, Cpu, Gpu };
  MiB size = 0;
  Per per = Per::Node;
};
MemoryRequest memory_request(const JobRecord& job);
// gres/gpu:8192, or empty.
std::string memory_per_tres(const JobRecord& job);

// The worst outcome among the steps that srun started.
ExitStatus derived_exit(const JobRecord& job);
// 3:0.
std::string format_exit(ExitStatus exit);

// The names of the logs; patterns are left as they are unless the style expands them.
std::string shown_input(const JobRecord& job, const Style& style);
std::string shown_output(const JobRecord& job, const Style& style);
std::string shown_error(const JobRecord& job, const Style& style);

// 12, 12_3 or 12_[2-9%2]; `task` picks one of the record's tasks. Sorts by array, then by task.
Cell job_id(const JobRecord& job, std::optional<int> task = std::nullopt);
Millis step_elapsed(const StepRecord& step, Time now);
// Slurm keeps times in whole seconds, so a duration that is shown beside its start and end is their
// difference.
Seconds seconds_ticked(std::optional<Time> start, Millis duration);
// Those that have not ended, by number, with the batch step last.
std::vector<const StepRecord*> live_steps(const JobRecord& job);

}  // namespace stoker::output
