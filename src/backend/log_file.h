// Reading jobs' files where this machine can see them.
#pragma once

#include "backend/backend.h"

namespace stoker {

// As Backend::read_log and Backend::read_recording.
Result<LogPiece> read_log_file(const JobRecord& job, LogStream stream, std::optional<std::int64_t> offset);
Result<std::string> read_recording_file(const std::string& folder, const std::string& node,
                                        std::int64_t offset);

// The file that the job was submitted from, unless it has changed since.
Result<std::string> read_unchanged_script(const JobRecord& job);

}  // namespace stoker
