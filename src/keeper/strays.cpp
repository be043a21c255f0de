#include "keeper/strays.h"

#include <csignal>
#include <map>

#include "keeper/task.h"

namespace stoker {

std::vector<Process> find_strays(const std::vector<Process>& all, const StrayClues& clues) {
  // Each noted process led a session, whose number stays taken for as long as it has members.
  std::map<pid_t, std::uint64_t> sessions;
  for (const ProcessId& leader : clues.noted) sessions.emplace(leader.pid, leader.start_ticks);
  for (const Process& process : all) {
    const auto session = sessions.find(process.id.pid);
    if (session != sessions.end() && session->second != process.id.start_ticks) sessions.erase(session);
  }
  std::vector<pid_t> roots;
  for (const Process& process : all) {
    // A spawner's own children are keepers, and engines that keepers started.
    const bool is_orphan = contains(clues.spawners, process.parent) && !process.name.starts_with("stoker");
    if (is_orphan || sessions.contains(process.id.pid) || sessions.contains(process.session) ||
        clues.has_marker(process.id.pid))
      roots.push_back(process.id.pid);
  }
  std::vector<Process> strays = with_descendants(all, roots);
  std::erase_if(strays, [](const Process& process) { return process.is_zombie; });
  return strays;
}

bool end_strays(const std::string& journal_path, std::vector<ProcessId> noted, std::vector<pid_t> spawners) {
  const std::string marker = fmt::format("{}={}", kJobMarker, journal_path);
  const auto has_marker = [&](pid_t pid) { return has_variable(pid, marker); };
  const std::vector<Process> strays =
      find_strays(list_processes(), {std::move(noted), std::move(spawners), has_marker});
  // Stopped first, so that none can fork a child that would lose its trail when the parent dies.
  signal_processes(strays, SIGSTOP);
  std::vector<pid_t> roots;
  for (const Process& process : strays) roots.push_back(process.id.pid);
  if (!roots.empty()) signal_processes(with_descendants(list_processes(), roots), SIGKILL);
  return strays.empty();
}

}  // namespace stoker
