#include "base/process_table.h"

#include <csignal>
#include <map>
#include <set>

#include "base/files.h"

namespace stoker {

std::optional<Process> parse_process(std::string_view stat) {
  // The name may hold blanks and brackets of its own.
  const auto open = stat.find(" (");
  const auto close = stat.rfind(") ");
  if (open == std::string_view::npos || close == std::string_view::npos || close < open) return std::nullopt;
  constexpr std::size_t kFirstAfterName = 3;  // fields are numbered as in proc(5)
  const auto fields = split(stat.substr(close + 2), ' ');
  if (fields.size() <= 22 - kFirstAfterName) return std::nullopt;
  const auto number = [&](std::size_t field) {
    return parse_number<std::int64_t>(fields[field - kFirstAfterName]).value_or(0);
  };
  constexpr std::int64_t kMostTicks = std::int64_t{1} << 50;  // sums of them in milliseconds still fit
  const auto ticks = [&](std::size_t field) {
    return std::clamp<std::int64_t>(number(field), 0, kMostTicks);
  };
  const auto cpu = [&](std::size_t own, std::size_t of_children) {
    return Millis{(ticks(own) + ticks(of_children)) * 1000 / sysconf(_SC_CLK_TCK)};
  };
  return Process{
      .id = {parse_number(stat.substr(0, open)).value_or(0), static_cast<std::uint64_t>(number(22))},
      .name = std::string{stat.substr(open + 2, close - open - 2)},
      // A leader that has exited before its threads also reads Z.
      .is_zombie = fields[0] == "Z" && number(20) <= 1,
      .parent = static_cast<pid_t>(number(4)),
      .session = static_cast<pid_t>(number(6)),
      .user_cpu = cpu(14, 16),
      .system_cpu = cpu(15, 17)};
}

std::optional<Process> read_process(pid_t pid) {
  const Fd file{open(fmt::format("/proc/{}/stat", pid).c_str(), O_RDONLY | O_CLOEXEC)};
  std::string stat;
  return file && read_some(file.get(), stat) > 0 ? parse_process(stat) : std::nullopt;
}

std::vector<Process> list_processes() {
  std::vector<Process> all;
  for (const std::string& name : list_folder("/proc")) {
    const auto pid = parse_number(name);
    if (auto process = pid ? read_process(*pid) : std::nullopt) all.push_back(*std::move(process));
  }
  return all;
}

std::vector<Process> with_descendants(const std::vector<Process>& all, std::span<const pid_t> roots) {
  std::set<pid_t> seen{roots.begin(), roots.end()};
  std::multimap<pid_t, const Process*> children;
  std::vector<Process> found;
  for (const Process& process : all) {
    children.emplace(process.parent, &process);
    if (seen.contains(process.id.pid)) found.push_back(process);
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (auto [child, end] = children.equal_range(found[i].id.pid); child != end; ++child) {
      if (seen.insert(child->second->id.pid).second) found.push_back(*child->second);
    }
  }
  return found;
}

std::vector<Process> own_descendants() {
  const pid_t self = getpid();
  std::vector<Process> family = with_descendants(list_processes(), {&self, 1});
  std::erase_if(family, [&](const Process& process) { return process.id.pid == self; });
  return family;
}

std::vector<pid_t> own_children() {
  std::vector<pid_t> children;
  for (const std::string& pid : words(read_file("/proc/thread-self/children").value_or("")))
    children.push_back(parse_number(pid).value());
  return children;
}

bool has_variable(pid_t pid, std::string_view entry) {
  const std::string environment = read_file(fmt::format("/proc/{}/environ", pid)).value_or("");
  return contains(split(environment, '\0'), entry);
}

void signal_processes(std::span<const Process> processes, int signal) {
  for (const Process& process : processes) kill(process.id.pid, signal);
}

std::string boot_id() { return std::string{trim(read_file("/proc/sys/kernel/random/boot_id").value_or(""))}; }

}  // namespace stoker
