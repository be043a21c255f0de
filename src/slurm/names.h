// Slurm's names for states, reasons and itself.
#pragma once

#include <string_view>

#include "model/job_record.h"

namespace stoker {

// The release whose behaviour stoker follows. Clients read it from --version to choose their flags.
inline constexpr std::string_view kSlurmVersion = "26.05.4";

std::string_view state_name(JobState state);  // RUNNING
std::string_view state_code(JobState state);  // R
// Either form, in any case.
std::optional<JobState> parse_state(std::string_view text);
// True also of the states that Slurm has and stoker's jobs never reach, such as CONFIGURING.
bool is_state_name(std::string_view text);

// NonZeroExitCode, RaisedSignal:9(Killed), ...
std::string reason_name(const JobRecord& job);

}  // namespace stoker
