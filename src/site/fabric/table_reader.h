// Finds the runs of nccl-tests, rccl-tests or `stoker fabric` in a log, among whatever else it holds. Pure.
#pragma once

#include "site/fabric/run.h"

namespace stoker::fabric {

class TableReader {
 public:
  explicit TableReader(std::string name) : name_(std::move(name)) {}

  // The pieces may be cut anywhere.
  void feed(std::string_view bytes);
  std::vector<Run> finish() &&;

 private:
  // What is known of the run that is being read.
  struct Draft {
    Run run;
    Strings columns;
    std::optional<std::int64_t> last_bytes;
    std::string step;
    std::int64_t unread_rows = 0;
    bool has_footer = false;
  };

  void read_line();
  void read_comment(const Strings& fields, const Strings& lowered);
  void read_row(const Strings& fields);
  Draft& draft();
  void close_run();

  std::string name_;
  std::string line_;
  std::int64_t line_number_ = 0;
  bool follows_return_ = false;
  std::optional<Draft> draft_;
  std::vector<Run> runs_;
};

}  // namespace stoker::fabric
