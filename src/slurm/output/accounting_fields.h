// The fields of sacct and sstat. What stoker does not measure is empty.
#pragma once

#include "model/job_record.h"
#include "slurm/output/report.h"

namespace stoker::output {

struct AccountingRow {
  const JobRecord& job;
  const Style& style;
  const StepRecord* step = nullptr;  // null in the job's own row
  std::optional<int> task;           // picks one of an array's waiting tasks
};

using AccountingFields = std::vector<ReportField<AccountingRow>>;

// Sorted by name, which decides what an abbreviation means.
const AccountingFields& sacct_fields();
const AccountingFields& sstat_fields();

}  // namespace stoker::output
