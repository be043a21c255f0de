// A part of a job's log, as text for a page.
#pragma once

#include "backend/backend.h"

namespace stoker::web {

// Backend::read_log, of one job's one stream.
using LogSource = std::function<Result<LogPiece>(std::optional<std::int64_t> offset)>;

struct LogWindow {
  std::string text;        // of control characters, only tabs, line feeds and carriage returns are left
  std::int64_t start = 0;  // the offsets of that
  std::int64_t next = 0;
  bool has_earlier = false;  // of this job's; not known of `log_from`
  bool may_be_anothers = false;
};

inline constexpr std::int64_t kLogWindowBytes = 64 * 1024;

// The end of the log, from the start of a line.
Result<LogWindow> log_tail(const LogSource& source);
// What follows an offset. Its `start` is another if the log has been emptied since.
Result<LogWindow> log_from(const LogSource& source, std::int64_t offset);
// What leads up to an offset.
Result<LogWindow> log_before(const LogSource& source, std::int64_t offset);

}  // namespace stoker::web
