// All that is known of one job, and what is made of it. Pure.
#pragma once

#include "check/finding.h"
#include "explain/log/log_reader.h"
#include "model/job_report.h"

namespace stoker::explain {

struct Evidence {
  JobRecord job;
  Time now;
  Prospects prospects;
  std::vector<LogFindings> logs;
  std::optional<Time> last_written;  // to any of them
  JobReport report;                  // with traces
  std::vector<Finding> findings;     // in its script
  Strings gaps;                      // sentences on what could not be had
};

Diagnosis diagnose(const Evidence& evidence);

// By the job's state: waiting.cpp, running.cpp and ended.cpp.
Diagnosis diagnose_waiting(const Evidence& evidence);
Diagnosis diagnose_running(const Evidence& evidence);
Diagnosis diagnose_ended(const Evidence& evidence);

// preemption.cpp: that the engine has preempted the job, in this run or an earlier one, and for what.
void weigh_preemption(Diagnosis& diagnosis, const JobRecord& job);

// The worst of an array's tasks stands for it, and the others are summed up. Of a large array,
// `diagnose_task` is called only for some.
Diagnosis diagnose_array(std::span<const JobRecord> tasks,
                         const std::function<Diagnosis(const JobRecord&)>& diagnose_task);

}  // namespace stoker::explain
