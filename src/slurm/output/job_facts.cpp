#include "slurm/output/job_facts.h"

#include "base/files.h"
#include "slurm/job_ids.h"
#include "slurm/log_names.h"
#include "slurm/output/tres.h"

namespace stoker::output {

Tres held_totals(const JobRecord& job) {
  Tres held = totals(job.allocation);
  held.billing = job.billing;
  return held;
}

Tres job_totals(const JobRecord& job) { return job.allocation.empty() ? job.requested : held_totals(job); }

Cell job_nodes(const JobRecord& job) { return hosts(node_names(job.allocation)); }

std::string job_qos(const JobRecord& job) { return text_or(job.request.qos, "normal"); }

Minutes job_time_limit(const JobRecord& job) { return job.request.time_limit.value_or(kUnlimitedTime); }

int min_cpus_per_node(const JobRecord& job) {
  const Resources& asked = job.request.resources;
  const std::int64_t for_tasks =
      std::int64_t{asked.cpus_per_task.value_or(1)} * asked.tasks_per_node.value_or(1);
  return static_cast<int>(std::clamp<std::int64_t>(for_tasks, asked.min_cpus_per_node.value_or(1), kNoLimit));
}

Cell priority_fraction(const JobRecord& job) {
  constexpr double kHighest = std::numeric_limits<std::uint32_t>::max();
  return ranked(fmt::format("{:.14f}", static_cast<double>(job.priority) / kHighest), job.priority);
}

std::optional<Time> start_time(const JobRecord& job) {
  if (job.started) return job.started;
  return job.ended ? job.ended : job.expected_start;
}

std::optional<Time> end_time(const JobRecord& job, Time now) {
  if (job.ended) return job.ended;
  const auto start = start_time(job);
  if (!start || job_time_limit(job) == kUnlimitedTime) return std::nullopt;
  return *start + job_time_limit(job) + job.suspended_for + (now - job.suspended_since.value_or(now));
}

MemoryRequest memory_request(const JobRecord& job) {
  using Per = MemoryRequest::Per;
  const Resources& asked = job.request.resources;
  for (const auto& [size, per] : {std::pair{asked.memory_per_node, Per::Node},
                                  {asked.memory_per_cpu, Per::Cpu},
                                  {asked.memory_per_gpu, Per::Gpu},
                                  {job.default_memory_per_gpu, Per::Gpu},
                                  {job.default_memory_per_cpu, Per::Cpu},
                                  {job.default_memory_per_node, Per::Node}}) {
    if (size) return {*size, per};
  }
  return {};
}

std::string memory_per_tres(const JobRecord& job) {
  const MemoryRequest memory = memory_request(job);
  return memory.per == MemoryRequest::Per::Gpu ? per_gpu(memory.size) : "";
}

ExitStatus derived_exit(const JobRecord& job) {
  ExitStatus worst;
  for (const StepRecord& step : job.steps) {
    const bool is_worse = std::pair{step.exit.code, step.exit.signal} > std::pair{worst.code, worst.signal};
    if (step.id != kBatchStep && is_worse) worst = step.exit;
  }
  return worst;
}

std::string format_exit(ExitStatus exit) { return fmt::format("{}:{}", exit.code, exit.signal); }

std::string shown_input(const JobRecord& job, const Style& style) {
  if (style.expand_patterns || job.request.input.empty()) return log_paths(job).input;
  return resolve(job.request.work_dir, job.request.input);
}

std::string shown_output(const JobRecord& job, const Style& style) {
  if (style.expand_patterns) return log_paths(job).output;
  return job.request.output.empty() ? output_pattern(job) : resolve(job.request.work_dir, job.request.output);
}

std::string shown_error(const JobRecord& job, const Style& style) {
  if (job.request.error.empty()) return shown_output(job, style);
  return style.expand_patterns ? log_paths(job).error : resolve(job.request.work_dir, job.request.error);
}

Cell job_id(const JobRecord& job, std::optional<int> task) {
  constexpr int kTaskBits = 31;
  if (!job.array) return ranked(std::to_string(job.id), std::int64_t{job.id} << kTaskBits);
  const JobId array = job.array->array_id;
  return ranked(task ? fmt::format("{}_{}", array, *task) : format_job_id(job),
                (std::int64_t{array} << kTaskBits) + task.value_or(job.array->tasks.front()));
}

Millis step_elapsed(const StepRecord& step, Time now) {
  return std::max(0ms, step.ended.value_or(now) - step.started);
}

Seconds seconds_ticked(std::optional<Time> start, Millis duration) {
  return start ? Seconds{unix_seconds(*start + duration) - unix_seconds(*start)} : 0s;
}

std::vector<const StepRecord*> live_steps(const JobRecord& job) {
  std::vector<const StepRecord*> steps;
  for (const StepRecord& step : job.steps) {
    if (!is_finished(job.state) && !is_finished(step.state)) steps.push_back(&step);
  }
  std::ranges::sort(steps, {}, [](const StepRecord* step) { return static_cast<unsigned>(step->id); });
  return steps;
}

}  // namespace stoker::output
