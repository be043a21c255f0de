// What a keeper leaves on disk: that it took the job, which processes it started, and how the job ended.
#pragma once

#include "base/fd.h"
#include "wire/keeper_messages.h"

namespace stoker {

class Journal {
 public:
  // Fails if the job has a journal already, so that no job is ever run twice.
  static Result<Journal> claim(const std::string& path);

  // What a full disk refuses is kept for the next write, and the job goes on.
  void note(pid_t process);
  void close(const Outcome& outcome);
  // Whether all is written.
  bool flush();
  bool is_flushed() const { return unwritten_.empty(); }

 private:
  explicit Journal(Fd file) : file_(std::move(file)) {}

  Fd file_;
  std::string unwritten_;
};

struct JournalContent {
  std::vector<ProcessId> processes;  // the keeper first
  std::optional<Outcome> outcome;
};

// Empty if no keeper ever claimed the job.
std::optional<JournalContent> read_journal(const std::string& path);

}  // namespace stoker
