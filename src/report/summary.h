// What `stoker run` says of a job while it waits, and when it has ended.
#pragma once

#include "report/screen.h"

namespace stoker {

// For a finished job, or all the records of a finished array. `report_of` is called for one of them.
std::string summarize(std::span<const JobRecord> jobs,
                      const std::function<JobReport(const JobRecord&)>& report_of, const Look& look);

// The status with which a command that ran the job should exit: the script's own where it has one.
int exit_code_of(std::span<const JobRecord> jobs);

// Why it waits, and when it should start.
std::string describe_wait(const JobRecord& job, Time now);

}  // namespace stoker
