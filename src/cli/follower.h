#pragma once

#include <array>
#include <map>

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
    std::int64_t offset = 0;
    std::string pending;
  };
  struct Run {
    std::array<Position, 2> streams;
    bool is_shown = false;
  };

  Result<> refresh();
  bool show_logs();
  bool show_some(const JobRecord& job, LogStream stream, Position& position);
  void show_wait();

  Backend& backend_;
  JobSelector selector_;
  std::vector<JobRecord> records_;
  std::map<std::pair<JobId, int>, Run> runs_;
  std::string last_wait_;
  std::optional<Error> trouble_;
};

}  // namespace stoker
