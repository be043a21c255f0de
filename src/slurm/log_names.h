// File name patterns such as %x_%j.out.
#pragma once

#include "model/job_record.h"

namespace stoker {

// Who writes the file.
struct LogWriter {
  int step = kBatchStep;
  int task = 0;
  int node_id = 0;
  std::string_view node;
};

std::string expand_log_pattern(std::string_view pattern, const JobRecord& job, const LogWriter& writer);

// The pattern of a batch job's standard output, with the default filled in.
std::string output_pattern(const JobRecord& job);

// Full paths of a batch job's streams. `error` equals `output` unless it was asked for.
struct LogPaths {
  std::string input;
  std::string output;
  std::string error;
};
LogPaths log_paths(const JobRecord& job);

}  // namespace stoker
