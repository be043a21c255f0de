// `stoker trial`: the short test job for each type of GPU, and what their reports say together.
#pragma once

#include "base/result.h"
#include "model/job_report.h"
#include "slurm/options.h"

namespace stoker {

inline constexpr Minutes kTrialTime{15};

// Cuts the job down to one GPU of that type. Its time limit and sampling are left as they are.
Revision trial_of(const JobRequest& request, const std::string& type);

// Whether the job is meant for several GPUs or nodes, so that its trial runs only a part of it.
bool is_wider_than_a_trial(const Resources& asked);

// Finds, in a log that comes in pieces, what CUDA, HIP and the frameworks say when a GPU's memory runs out.
class ExhaustionFinder {
 public:
  void read(std::string_view piece);
  bool has_found() const { return has_found_; }

 private:
  std::string tail_;
  bool has_found_ = false;
};

struct GpuTrial {
  std::string type;
  Result<JobReport> report;  // or why the job was refused
  std::string log;
  bool ran_out_of_gpu_memory = false;
  bool had_choice_of_partition = false;
};

enum class Fit { Fits, Tight, OutOfGpuMemory, Failed, Cancelled, Refused, Virtual, Unmeasured, Unused };
Fit fit_of(const GpuTrial& trial);
// To its end or to its time limit, whatever the GPU did.
bool ran_well(const GpuTrial& trial);

struct Recommendation {
  std::string type;  // empty when there is none
  std::string reason;
  Strings directives;
};

// Of the types that fit, the one with the least memory; of those, the cheapest; of those, the first.
Recommendation recommend(std::span<const GpuTrial> trials);

std::string trials_text(std::span<const GpuTrial> trials);
std::string trials_json(std::span<const GpuTrial> trials);

}  // namespace stoker
