// Reports for a terminal.
#pragma once

#include "model/job_report.h"

namespace stoker {

struct Look {
  bool colour = false;
  bool ascii = false;

  // By the descriptor and the locale.
  static Look of(int fd);
  std::string state(std::optional<JobState> state, std::string_view name) const;
};

// One screen, however many GPUs and nodes there are.
std::string report_as_text(const JobReport& report, const Look& look);

// A line for each, then totals by JobReport::account or JobReport::user.
std::string reports_as_table(std::span<const JobReport> reports, std::string JobReport::*key);

}  // namespace stoker
