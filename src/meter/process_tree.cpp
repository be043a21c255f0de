#include "meter/process_tree.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>
#include <set>

namespace stoker {
namespace {

// Lent at the start, so that short jobs are weighed too.
constexpr Millis kAdvance{50};
constexpr int kTimesTheBudget = 200;

bool is_another_users(pid_t pid) {
  struct stat folder {};
  return stat(fmt::format("/proc/{}", pid).c_str(), &folder) == 0 && folder.st_uid != geteuid();
}

}  // namespace

std::vector<Process> ProcessTree::find_family(const std::map<pid_t, Member>& known) {
  const auto newborns = newborns_ ? newborns_->look() : std::nullopt;
  if (!newborns) return list_family(known);
  std::set<pid_t> pids{newborns->begin(), newborns->end()};
  for (const auto& [pid, member] : known) pids.insert(pid);
  pids.insert(root_);
  pids.erase(getpid());
  std::vector<Process> candidates;
  std::set<pid_t> living;
  for (const pid_t pid : pids) {
    if (auto process = read_process(pid)) living.insert(candidates.emplace_back(*std::move(process)).id.pid);
  }
  // A member stays one although its parent has died between the two readings.
  std::vector<pid_t> roots{root_};
  for (const Process& process : candidates) {
    const auto member = known.find(process.id.pid);
    if (member != known.end() && member->second.process.id == process.id && !living.contains(process.parent))
      roots.push_back(process.id.pid);
  }
  std::vector<Process> family = with_descendants(candidates, roots);
  std::erase_if(family, [&](const Process& process) { return process.id.pid == root_; });
  return family;
}

std::vector<Process> ProcessTree::list_family(const std::map<pid_t, Member>& known) {
  std::unordered_map<pid_t, ino_t> strangers;
  std::map<pid_t, ino_t> folders;
  std::vector<Process> candidates;
  const std::unique_ptr<DIR, int (*)(DIR*)> proc{opendir("/proc"), closedir};
  for (const dirent* entry = nullptr; proc && (entry = readdir(proc.get())) != nullptr;) {
    const auto pid = parse_number<pid_t>(entry->d_name);
    if (!pid) continue;
    const auto stranger = strangers_.find(*pid);
    if (*pid == getpid() || (stranger != strangers_.end() && stranger->second == entry->d_ino)) {
      strangers.emplace(*pid, entry->d_ino);
    } else if (auto process = read_process(*pid)) {
      folders.emplace(*pid, entry->d_ino);
      candidates.push_back(*std::move(process));
    }
  }
  std::vector<pid_t> roots{root_};
  if (test_) roots.clear();
  for (const Process& process : candidates) {
    const pid_t pid = process.id.pid;
    // Not all that are outside the family are strangers: one whose parent has just died may be on its way to
    // the root, and a task is a copy of slurmstepd until it runs its program.
    const bool is_stranger =
        test_ ? process.name != kStepDaemon && !known.contains(process.parent) && is_another_users(pid)
              : pid != root_ && (process.parent == 0 || strangers.contains(process.parent));
    const bool is_known = known.contains(pid) && known.at(pid).process.id == process.id;
    if (is_stranger && !is_known) {
      strangers.emplace(pid, folders[pid]);
    } else if (test_ && process.name != kStepDaemon && (is_known || test_(pid))) {
      roots.push_back(pid);
    }
  }
  strangers_ = std::move(strangers);
  std::vector<Process> family = with_descendants(candidates, roots);
  std::erase_if(family, [&](const Process& process) { return process.id.pid == root_; });
  return family;
}

// What a member waits for shows in its own count.
void ProcessTree::note_departures(const std::map<pid_t, Member>& gone) {
  std::set<pid_t> staying;
  for (const Member& member : members_) {
    staying.insert(member.process.id.pid);
    add_usage(departed_, {.peak_memory_bytes = peak_memory_of(member.process.id.pid)});
  }
  for (const auto& [pid, member] : gone) {
    pid_t ancestor = member.process.parent;
    for (std::size_t steps = 0; gone.contains(ancestor) && steps < gone.size(); ++steps)
      ancestor = gone.at(ancestor).process.parent;
    if (!staying.contains(ancestor)) add_usage(departed_, member.usage);
  }
}

void ProcessTree::refresh() {
  std::map<pid_t, Member> before;
  for (Member& member : members_) before.emplace(member.process.id.pid, std::move(member));
  members_.clear();
  for (Process& process : find_family(before)) {
    const pid_t pid = process.id.pid;
    // Asked first: a fork that runs a program in between must not be charged its parent's memory.
    const bool is_fork = !before.contains(pid) && is_bare_fork(pid);
    Member member{.usage = usage_of(process), .resident = resident_memory_of(pid)};
    if (const auto known = before.find(pid);
        known != before.end() && known->second.process.id == process.id) {
      member.resident_then = known->second.resident_then;
      member.bytes_then = known->second.bytes_then;
      before.erase(known);
    } else {
      member.resident_then = member.resident;
      member.bytes_then = is_fork ? 0 : member.resident.anonymous_bytes;
      unweighed_bytes_ += member.resident.bytes;
    }
    member.process = std::move(process);
    members_.push_back(std::move(member));
  }
  for (const auto& [pid, gone] : before) unweighed_bytes_ += gone.resident.bytes;
  if (test_) note_departures(before);
}

void ProcessTree::weigh_if_affordable() {
  std::int64_t resident = 0;
  std::int64_t change = unweighed_bytes_;
  for (const Member& member : members_) {
    resident += member.resident.bytes;
    change += std::abs(member.resident.bytes - member.resident_then.bytes);
  }
  // Among several, a write to an inherited page copies it, and shows in no counter.
  if (resident == 0 || (members_.size() == 1 && change <= resident / 100)) return;
  const std::chrono::duration<double, std::nano> price{nanoseconds_per_byte_ * static_cast<double>(resident)};
  if (spent_weighing_ + price > kAdvance + (Steady::now() - started_) / kTimesTheBudget) return;

  const auto before = own_cpu_time();
  weigh();
  const auto cost = own_cpu_time() - before;
  spent_weighing_ += cost;
  // With little memory, the cost is that of opening files, and says nothing of page tables.
  if (resident > 1024 * kBytesPerMiB)
    nanoseconds_per_byte_ = static_cast<double>(cost.count()) / static_cast<double>(resident);
}

void ProcessTree::weigh() {
  std::vector<Member> weighed = members_;
  std::int64_t total = 0;
  for (Member& member : weighed)
    total += member.bytes_then = borrows_memory(member.process) ? 0 : memory_of(member.process.id.pid);
  // As sharers exit, the shares of the rest grow, and a sum taken meanwhile counts pages several times.
  std::int64_t freed = 0;
  for (Member& member : weighed) {
    member.resident_then = resident_memory_of(member.process.id.pid);
    freed += std::max<std::int64_t>(member.resident.bytes - member.resident_then.bytes, 0);
    member.resident = member.resident_then;
  }
  if (freed > total / 20) return;
  members_ = std::move(weighed);
  unweighed_bytes_ = 0;
}

}  // namespace stoker
