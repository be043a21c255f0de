// Gathering the evidence, from a back end or from files.
#pragma once

#include "backend/backend.h"
#include "explain/diagnosis.h"
#include "model/job_report.h"

namespace stoker::explain {

struct Sources {
  Backend& backend;
  std::function<JobReport(const JobRecord&)> report_of;  // with traces
  // Where the reader finds a log, if not where the job wrote it.
  std::function<std::string(const JobRecord&, LogStream)> log_name;
  // That the job ran on. It is asked for only after a failure.
  std::function<std::optional<Cluster>()> cluster;
};

// Of one job, or of the records of an array. What cannot be had makes the diagnosis thinner, and is no error.
Diagnosis examine_jobs(const Sources& sources, std::span<const JobRecord> jobs);

// The logs of one job. "-" is standard input.
Result<Diagnosis> examine_logs(const Strings& paths);

}  // namespace stoker::explain
