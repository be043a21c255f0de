// Who is in which container. Each process signs in as it enters, and is struck off once it is found gone.
#pragma once

#include "base/process_table.h"
#include "container/settings.h"

namespace stoker::container {

struct Resident {
  ProcessId process;
  std::string container;  // the name of its root's folder
  std::string job;        // "-" outside one
  std::string node;
};

// For this process, by the variables that it has now.
Resident as_resident(std::string container);
void sign_in(const EnrootSettings& settings, const Resident& resident);

// On this machine, the earliest first. With an empty name, of all containers.
std::vector<Resident> residents_of(const EnrootSettings& settings, std::string_view container);
// Also on another machine that shares the cache, whose processes cannot be seen from here.
bool may_be_running(const EnrootSettings& settings, std::string_view container);

}  // namespace stoker::container
