// From what a job's logs hold to the one line that caused the rest.
#pragma once

#include "explain/log/log_reader.h"

namespace stoker::explain {

// What is known of the job from elsewhere.
struct LogContext {
  bool has_failed = false;
  bool went_on = false;  // to its end, so whatever killed no process was caught
};

Diagnosis diagnose_logs(std::span<const LogFindings> logs, const LogContext& context = {});

// Sets the signature, the cause and the fix.
void blame(Diagnosis& diagnosis, const Signature& signature, const Speaker& who = {},
           std::string_view said = "");
// For a job that reached its time limit, but had stopped working long before.
void blame_hang(Diagnosis& diagnosis, std::string_view sign);

inline constexpr std::string_view kFixForHang =
    "More time would not help. `py-spy dump --pid PID` shows where each rank waits; suspect the one that "
    "differs. "
    "Give init_process_group a timeout and srun --kill-on-bad-exit=1, so that a hang ends the job.";

}  // namespace stoker::explain
