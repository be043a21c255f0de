// The processes of a job whose keeper has died.
#pragma once

#include <functional>

#include "base/process_table.h"

namespace stoker {

struct StrayClues {
  std::vector<ProcessId> noted;  // from the journal of this boot, the keeper first
  std::vector<pid_t> spawners;   // orphans fall to these
  std::function<bool(pid_t)> has_marker;
};

// The living ones among `all`. A pid that has been reused is never taken for the job's.
std::vector<Process> find_strays(const std::vector<Process>& all, const StrayClues& clues);

// Kills them. True once none is left; until then, call it again.
bool end_strays(const std::string& journal_path, std::vector<ProcessId> noted, std::vector<pid_t> spawners);

}  // namespace stoker
