// What the administrator has done around each job: Prolog, Epilog and a scratch folder.
#pragma once

#include "base/result.h"
#include "model/job_record.h"

namespace stoker {

struct HookFailure {
  std::string node;
  std::string reason;  // to drain it with
};

// Each of the programs that the pattern names, on each of the job's nodes, with this process's rights.
std::optional<HookFailure> run_prolog(const Upkeep& upkeep, const JobRecord& job);
std::optional<HookFailure> run_epilog(const Upkeep& upkeep, const JobRecord& job, ExitStatus exit);

// Empty where there is none.
std::string scratch_of(const Upkeep& upkeep, JobId job);
Result<> make_scratch(const std::string& path, const JobRecord& job);
// With the owner's rights, so that no link of theirs can lead root anywhere.
void remove_scratch(const std::string& path, const JobRecord& job);

}  // namespace stoker
