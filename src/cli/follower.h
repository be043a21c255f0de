#pragma once

#include <map>
#include <set>

#include "backend/backend.h"

namespace stoker {

// Shows why a job waits and then what it writes, its output on ours and its errors on ours.
class Follower {
 public:
  Follower(Backend& backend, JobSelector selector) : backend_(backend), selector_(std::move(selector)) {}

  // Shows what is there now. An unknown job is an error.
  Result<> catch_up();
  // True when the job has ended; false when `interrupt` became readable first.
  Result<bool> follow(int interrupt = -1);

  const std::vector<JobRecord>& records() const { return records_; }
  // The first log that could not be read.
  const std::optional<Error>& trouble() const { return trouble_; }

 private:
  struct Position {
    std::int64_t begin = 0;  // of what has been shown
    std::optional<std::int64_t> offset;
    std::set<JobId> writers;  // whose own beginning is known to be among that
    std::string pending;
  };

  Result<> refresh();
  Result<bool> keep_up(int interrupt);
  Result<bool> show_logs();
  Result<bool> show_some(const JobRecord& job, LogStream stream);
  void show_skipped(const JobRecord& job, LogStream stream, Position& position);
  void show_wait();

  Backend& backend_;
  JobSelector selector_;
  std::vector<JobRecord> records_;
  // By log, since an array's tasks may share one, and by run, since a requeued job begins its log anew.
  std::map<std::pair<std::string, int>, Position> positions_;
  std::set<std::pair<JobId, int>> shown_runs_;
  std::string last_wait_;
  std::optional<Error> trouble_;
};

}  // namespace stoker
