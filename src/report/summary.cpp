#include "report/summary.h"

#include <cstring>
#include <map>

#include "base/identity.h"
#include "model/sizes.h"
#include "slurm/hostlist.h"
#include "slurm/job_ids.h"
#include "slurm/log_names.h"
#include "slurm/names.h"

namespace stoker {
namespace {

std::string percent(double part, double whole) {
  const double share = 100 * part / whole;
  return share > 0 && share < 1 ? "<1%" : fmt::format("{:.0f}%", share);
}

std::string painted(JobState state, bool colour) {
  if (!colour) return std::string{state_name(state)};
  return fmt::format("\x1b[1;{}m{}\x1b[0m", state == JobState::Completed ? 32 : 31, state_name(state));
}

std::string ending(const JobRecord& job) {
  if (job.cancelled_by && !job.started)
    return fmt::format("cancelled by {} before it started", user_name(*job.cancelled_by));
  if (job.reason == Reason::JobLaunchFailure) return "it could not start: " + printable(job.explanation);
  if (!job.explanation.empty()) return printable(job.explanation);
  std::string how = job.exit.signal != 0
                        ? fmt::format("ended by signal {} ({})", job.exit.signal, strsignal(job.exit.signal))
                        : fmt::format("exit code {}", job.exit.code);
  if (job.state == JobState::Timeout) return how + " at its time limit";
  return job.cancelled_by ? fmt::format("{}, cancelled by {}", how, user_name(*job.cancelled_by)) : how;
}

std::string time_line(const JobRecord& job) {
  const Millis elapsed = job.elapsed(*job.ended);
  const Millis limit = *job.request.time_limit;
  std::string line = human_duration(elapsed);
  line +=
      limit == kUnlimitedTime
          ? ", with no time limit"
          : fmt::format(" of a {} limit ({})", human_duration(limit),
                        percent(static_cast<double>(elapsed.count()), static_cast<double>(limit.count())));
  if (const Millis waited = *job.started - job.submitted; waited >= 1s)
    line += ", after waiting " + human_duration(waited);
  return line;
}

std::string cpu_line(const JobRecord& job, const Tres& held) {
  const std::string cpus =
      counted(held.cpus, contains(job.allocation, true, &NodeShare::is_virtual) ? "virtual CPU" : "CPU");
  const double available = static_cast<double>(job.elapsed(*job.ended).count()) * held.cpus;
  if (!job.usage || available == 0) return "efficiency unknown, on " + cpus;
  return fmt::format("{} efficiency: {} of CPU time on {}",
                     percent(static_cast<double>(job.usage->cpu().count()), available),
                     human_duration(job.usage->cpu()), cpus);
}

std::string memory_line(const JobRecord& job, const Tres& held) {
  const Resources& asked = job.request.resources;
  const bool was_asked = asked.memory_per_node || asked.memory_per_cpu || asked.memory_per_gpu;
  const std::string granted = human_memory(held.memory) + (was_asked ? " requested" : " given by default");
  if (!job.usage) return "peak unknown, of " + granted;
  const std::int64_t peak = job.usage->peak_memory_bytes;
  return fmt::format("peak {} of {} ({})", human_bytes(peak), granted,
                     percent(static_cast<double>(peak), static_cast<double>(held.memory * kBytesPerMiB)));
}

std::string log_line(const JobRecord& job) {
  const LogPaths paths = log_paths(job);
  const std::string here = job.request.submit_dir + "/";
  const auto shortened = [&](const std::string& path) {
    return printable(path.starts_with(here) ? path.substr(here.size()) : path);
  };
  return shortened(paths.output) +
         (paths.error == paths.output ? "" : ", errors in " + shortened(paths.error));
}

std::string row(std::string_view label, std::string_view text) {
  return fmt::format("  {:<7} {}\n", label, text);
}

std::string summarize_job(const JobRecord& job, bool colour) {
  std::string text = fmt::format("Job {} ({}) {}: {}\n", format_job_id(job), printable(job.request.name),
                                 painted(job.state, colour), ending(job));
  if (!job.started || job.reason == Reason::JobLaunchFailure) return text;
  const Tres held = totals(job.allocation);
  const std::string gpus = describe_gpus(job);
  text += row("Time", time_line(job));
  text += row("CPU", cpu_line(job, held));
  text += row("Memory", memory_line(job, held));
  text += row("GPUs", gpus.empty() ? "none" : printable(gpus));
  text += row("Nodes", printable(fold_hostlist(node_names(job.allocation))) +
                           (contains(job.allocation, true, &NodeShare::is_virtual) ? " (virtual)" : ""));
  return text + row("Log", log_line(job));
}

std::size_t task_count(const JobRecord& job) { return job.array ? job.array->tasks.size() : 1; }

}  // namespace

std::string summarize(std::span<const JobRecord> jobs, bool colour) {
  if (jobs.size() == 1) return summarize_job(jobs.front(), colour);
  std::map<JobState, std::size_t> counts;
  for (const JobRecord& job : jobs) counts[job.state] += task_count(job);
  Strings parts;
  for (const auto& [state, count] : counts)
    parts.push_back(fmt::format("{} {}", count, painted(state, colour)));
  // One task stands for the array: the first that ran and failed, or else the longest.
  const auto failed = std::ranges::find_if(
      jobs, [](const JobRecord& job) { return job.started && job.state != JobState::Completed; });
  const auto longest =
      std::ranges::max_element(jobs, {}, [](const JobRecord& job) { return job.elapsed(*job.ended); });
  return fmt::format("Array {}: {}. The {}:\n{}", jobs.front().named_id(), join(parts, ", "),
                     failed != jobs.end() ? "first task that did not complete" : "longest task",
                     summarize_job(failed != jobs.end() ? *failed : *longest, colour));
}

int exit_code_of(std::span<const JobRecord> jobs) {
  int highest = 0;
  for (const JobRecord& job : jobs) {
    if (job.state != JobState::Completed)
      highest = std::max({highest, 1, job.reason == Reason::JobLaunchFailure ? 1 : job.exit.shell_code()});
  }
  return highest;
}

std::string describe_gpus(const JobRecord& job) {
  std::map<std::string, int> counts;
  for (const NodeShare& share : job.allocation) {
    for (const HeldGpu& held : share.gpus) {
      const Gpu& gpu = held.gpu;
      ++counts[(!gpu.model.empty()  ? gpu.model
                : !gpu.type.empty() ? gpu.type
                                    : "GPU") +
               (gpu.is_virtual ? " (virtual)" : "")];
    }
  }
  Strings parts;
  for (const auto& [name, count] : counts) parts.push_back(fmt::format("{} x {}", count, name));
  return join(parts, ", ");
}

std::string describe_wait(const JobRecord& job, Time now) {
  std::string text = reason_name(job);
  if (!job.explanation.empty()) text += ": " + job.explanation;
  if (!job.expected_start || job.reason == Reason::BeginTime) return text;
  return fmt::format(
      "{}. It should start by {}", text,
      format_local(*job.expected_start, *job.expected_start - now < 12h ? "%H:%M" : "%a %d %b, %H:%M"));
}

}  // namespace stoker
