// What a script finds in a variable that it has not set.
#pragma once

#include "check/job.h"

namespace stoker::checking {

// `step` is null in the batch shell.
shell::Value job_variable(const Job& job, const Shape* step, std::string_view name, Span use);

}  // namespace stoker::checking
