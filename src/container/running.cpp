#include "container/running.h"

#include <sys/stat.h>

#include "base/files.h"

namespace stoker::container {
namespace {

// Longer than any job.
constexpr std::chrono::days kOldestResident{30};

std::string registers(const EnrootSettings& settings) { return resolve(settings.cache, "running"); }
std::string own_register(const EnrootSettings& settings) { return resolve(registers(settings), boot_id()); }

}  // namespace

Resident as_resident(std::string container) {
  // Each sandbox has a job 1.
  const auto job = variable("SLURM_JOB_ID");
  const std::size_t engine = std::hash<std::string>{}(variable("STOKER_ENGINE").value_or(""));
  return {read_process(getpid()).value_or(Process{}).id, std::move(container),
          job ? fmt::format("{}@{:x}", *job, engine) : "-", variable("SLURMD_NODENAME").value_or("-")};
}

// An empty file whose name says it all, so that it is never seen half written.
void sign_in(const EnrootSettings& settings, const Resident& resident) {
  const std::string folder = own_register(settings);
  if (!make_folders(folder)) return;
  std::ignore = write_file(fmt::format("{}/{:020} {} {} {} {}", folder, resident.process.start_ticks,
                                       resident.process.pid, resident.job, resident.node, resident.container),
                           "");
}

std::vector<Resident> residents_of(const EnrootSettings& settings, std::string_view container) {
  const std::string folder = own_register(settings);
  std::vector<Resident> residents;
  for (const std::string& entry : list_folder(folder)) {
    const Strings parts = words(entry, " ");
    if (parts.size() < 5) continue;
    Resident resident{
        {parse_number<pid_t>(parts[1]).value_or(0), parse_number<std::uint64_t>(parts[0]).value_or(0)},
        join(std::span{parts}.subspan(4), " "),
        parts[2],
        parts[3]};
    const auto process = read_process(resident.process.pid);
    if (!process || process->id != resident.process || process->is_zombie) {
      unlink(resolve(folder, entry).c_str());
    } else if (container.empty() || resident.container == container) {
      residents.push_back(std::move(resident));
    }
  }
  return residents;
}

bool may_be_running(const EnrootSettings& settings, std::string_view container) {
  if (!residents_of(settings, container).empty()) return true;
  for (const std::string& boot : list_folder(registers(settings))) {
    const std::string folder = resolve(registers(settings), boot);
    for (const std::string& entry : list_folder(folder)) {
      struct stat status {};
      if (entry.ends_with(container) && stat(resolve(folder, entry).c_str(), &status) == 0 &&
          status.st_mtime > unix_seconds(wall_clock() - kOldestResident))
        return true;
    }
  }
  return false;
}

}  // namespace stoker::container
