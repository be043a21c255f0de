// The ways to run the check. Each returns the exit status: 1 for a fabric at fault.
#pragma once

#include "site/fabric/settings.h"

namespace stoker::fabric {

// Judges and plots the runs in these files; "-" is standard input.
Result<int> check_files(const Strings& paths, const Settings& settings);

// As one of a step's tasks.
Result<int> check_as_task(const Settings& settings, bool is_launched);

// From a job's script: starts `command` as a task for each GPU. It must lead to `check_as_task`, as launched.
Result<int> check_in_job(const Settings& settings, Strings command);

}  // namespace stoker::fabric
