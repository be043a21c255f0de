#pragma once

#include "base/result.h"
#include "model/job_record.h"
#include "model/step.h"

namespace stoker {

// Shares one job's allocation among its steps. Pure.
class StepScheduler {
 public:
  explicit StepScheduler(const JobRecord& job);

  // Empty while other steps are in the way; an error when the job could never hold the step.
  Result<std::optional<StepLayout>> place(const StepRequest& step) const;
  // Not for steps that overlap.
  void occupy(const StepLayout& layout);
  void release(const StepLayout& layout);

 private:
  Allocation allocation_;
  Resources job_resources_;
  std::vector<StepShare> free_;  // beside the allocation
};

Tres totals(const Allocation& allocation, const StepLayout& layout);

}  // namespace stoker
