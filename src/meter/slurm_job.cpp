#include "meter/slurm_job.h"

#include <unistd.h>

#include "base/files.h"
#include "meter/sysfs.h"

namespace stoker {

SlurmJob::SlurmJob(MachineRoots roots, Environment own) : roots_(std::move(roots)), own_(std::move(own)) {
  // ID:CONTROLLERS:PATH. The job's folder has been named in several ways, but its steps' have not.
  for (const std::string& line : words(groups_of("self"), "\n")) {
    const auto [controllers, path] = cut(cut(line, ':').after.value_or(""), ':');
    const std::size_t step = path.value_or("").find("/step_");
    if (step == std::string_view::npos ||
        (!controllers.empty() && !contains(split(controllers, ','), "cpuacct")))
      continue;
    group_line_ = line.substr(0, line.find("/step_") + 1);
    group_folder_ = fmt::format("{}/fs/cgroup/{}{}", roots_.sys, controllers, path->substr(0, step));
  }
}

std::string SlurmJob::groups_of(std::string_view pid) const {
  return read_attribute(fmt::format("{}/{}/cgroup", roots_.proc, pid));
}

bool SlurmJob::has(pid_t pid) const {
  const Environment variables{
      words(read_file(fmt::format("{}/{}/environ", roots_.proc, pid)).value_or(""), {"\0", 1})};
  if (variables.get(kRecorderVariable)) return false;
  if (!group_line_.empty()) return !labelled(groups_of(std::to_string(pid)), group_line_).empty();
  const auto is_ours = [&](std::string_view name) { return variables.get(name) == own_.get(name); };
  // One machine can be several nodes, and of several clusters.
  return is_ours("SLURM_JOB_ID") && is_ours("SLURMD_NODENAME") &&
         (is_ours("SLURM_CONF") || !variables.get("SLURM_CONF"));
}

std::optional<Usage> SlurmJob::cpu_time() const {
  if (group_folder_.empty()) return std::nullopt;
  const auto times = [&](const char* file, const char* user, const char* system,
                         std::int64_t per_second) -> std::optional<Usage> {
    const std::string text = read_attribute(resolve(group_folder_, file));
    const auto in_user = parse_number<std::int64_t>(labelled(text, user));
    const auto in_system = parse_number<std::int64_t>(labelled(text, system));
    if (!in_user || !in_system) return std::nullopt;
    return Usage{Millis{*in_user * 1000 / per_second}, Millis{*in_system * 1000 / per_second}};
  };
  const auto unified = times("cpu.stat", "user_usec ", "system_usec ", 1'000'000);
  return unified ? unified : times("cpuacct.stat", "user ", "system ", sysconf(_SC_CLK_TCK));
}

}  // namespace stoker
