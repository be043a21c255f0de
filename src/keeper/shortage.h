// Running out of descriptors, processes, memory or disk: troubles that pass, and must not cost a job.
#pragma once

#include "base/result.h"

namespace stoker {

bool is_shortage(const Error& error);

// How many connections this process may hold and still open the files that it needs.
std::size_t most_connections();

// Whether a few files could be opened now. If not, a file or a process that is not found may well be there.
bool can_open_files();

}  // namespace stoker
