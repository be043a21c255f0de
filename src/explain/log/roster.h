// What a log tells of the job's processes: where they ran, and which ones died.
#pragma once

#include <map>
#include <set>

#include "explain/log/log_line.h"

namespace stoker::explain {

// As srun, torchrun or `stoker launch` reports it.
struct Death {
  Speaker who;
  std::int64_t line = 0;
  std::optional<Seconds> time_of_day;
  bool was_killed = false;  // by a signal that is not the SIGTERM or SIGABRT of clearing up
};

class Roster {
 public:
  // Of a line that has a signature.
  void note(std::int64_t number, const LogLine& line);

  // With what other lines add.
  Speaker identify(Speaker who) const;
  const Death* death_of(const Speaker& who) const;
  const std::vector<Death>& deaths() const { return deaths_; }
  bool spans_nodes() const { return nodes_.size() > 1 || is_said_to_span_; }
  int highest_rank() const { return highest_rank_; }

 private:
  void note_srun(std::int64_t number, std::string_view message);
  void note_failed_worker(std::int64_t number, const LogLine& line);
  void note_table(std::int64_t number, const LogLine& line);
  void add(Death death);

  std::vector<Death> deaths_;
  Death entry_;  // of torchrun's table, so far
  std::map<int, std::string> node_of_task_;
  std::set<std::string> nodes_;  // no more than two
  int highest_rank_ = -1;
  bool is_said_to_span_ = false;
  bool has_launcher_ = false;  // so tasks are not ranks
};

}  // namespace stoker::explain
