// The processes below one process, looked at again and again at little cost.
//
// Counting shared pages once takes a walk of every page table: 239 ms for 64 processes that share 500 MB,
// where all else takes 2. So memory is weighed that way only when it has changed and the budget allows. In
// between, a process's figure follows the growth of its anonymous memory, and a new fork counts as sharing
// all it has.
#pragma once

#include <map>
#include <unordered_map>

#include "meter/footprint.h"
#include "meter/newborns.h"

namespace stoker {

// Slurm's parent of a step's tasks.
inline constexpr std::string_view kStepDaemon = "slurmstepd";

class ProcessTree {
 public:
  struct Member {
    Process process;
    Usage usage;
    ResidentMemory resident;
    // When it was last weighed, or else first seen.
    ResidentMemory resident_then;
    std::int64_t bytes_then = 0;

    std::int64_t memory_bytes() const {
      return std::clamp<std::int64_t>(bytes_then + resident.anonymous_bytes - resident_then.anonymous_bytes,
                                      0, resident.bytes);
    }
  };

  // The caller and its own children do not count.
  explicit ProcessTree(pid_t root) : root_(root), newborns_(root) {}
  // Those that pass the test, and all below them.
  explicit ProcessTree(std::function<bool(pid_t)> test) : test_(std::move(test)) {}

  void refresh();
  // Makes the memory figures exact, within 0.5% of a core.
  void weigh_if_affordable();

  // Parents come before their children.
  const std::vector<Member>& members() const { return members_; }
  // Of a tree by test, as last seen: the members that have ended with no member to wait for them, and
  // the peak of the largest member.
  const Usage& departed() const { return departed_; }

 private:
  std::vector<Process> find_family(const std::map<pid_t, Member>& known);
  std::vector<Process> list_family(const std::map<pid_t, Member>& known);
  void note_departures(const std::map<pid_t, Member>& gone);
  void weigh();

  pid_t root_ = 0;
  std::optional<Newborns> newborns_;
  std::function<bool(pid_t)> test_;
  Usage departed_;
  // A process that is not below the root never will be. Its folder in /proc tells it from a later one of its
  // id.
  std::unordered_map<pid_t, ino_t> strangers_;
  std::vector<Member> members_;
  std::int64_t unweighed_bytes_ = 0;  // of members that have come or gone
  Steady::time_point started_ = Steady::now();
  std::chrono::nanoseconds spent_weighing_{0};
  double nanoseconds_per_byte_ = 0.008;  // resident, as the last weighing went
};

}  // namespace stoker
