// Boils a log down to the few lines that may explain a failure, in room that does not grow with it.
#pragma once

#include "explain/diagnosis.h"
#include "explain/log/line_sieve.h"
#include "explain/log/matcher.h"
#include "explain/log/roster.h"
#include "explain/log/silence.h"
#include "explain/log/tracebacks.h"

namespace stoker::explain {

// The lines of one signature, told by the first.
struct Sighting {
  const Signature* signature = nullptr;
  Quote quote;
  std::string said;  // the message alone
  std::string type;  // of an exception that has no signature of its own
  std::string frame;
  std::string handled;  // the exception in whose handler it was raised
  Speaker who;
  std::optional<Seconds> time_of_day;

  std::int64_t count = 0;
  std::set<int> ranks;
  std::int64_t last_line = 0;
  std::int64_t progress_before = 0;  // of the last of them

  bool is_warning = false;
  bool is_raised = false;  // as an exception
  bool is_uncaught = false;
  bool has_stack_dump = false;  // by Python's faulthandler
  bool was_fatal = false;       // a process died before any more progress
  bool was_survived = false;    // the job went on after it
  bool was_cleared = false;
};

struct LogFindings {
  std::string file;
  std::int64_t lines = 0;
  std::optional<Quote> last_words;
  std::optional<Silence> silence;  // before the time limit
  std::vector<Sighting> sightings;
  Roster roster;
};

class LogReader {
 public:
  // A job that appends to a log does not begin at its first line.
  explicit LogReader(std::string file, std::int64_t first_line = 1);
  LogReader(const LogReader&) = delete;
  LogReader& operator=(const LogReader&) = delete;

  // The pieces may be cut anywhere.
  void feed(std::string_view piece);
  LogFindings finish() &&;

 private:
  void read(std::int64_t number, std::string_view raw);
  void take(std::int64_t number, const LogLine& line, const Match& match, const Traceback* traceback);
  Sighting* sighting_for(const Signature& signature, std::string_view type);
  std::string drop_handled(const Speaker& who);
  void note_survivors(std::int64_t number, bool is_new_trouble);
  void clear(const Signature& signature);
  void complete_last(const LogLine& line);
  bool wants_next_line() const;

  LogFindings found_;
  std::int64_t first_line_;
  LineSieve sieve_;
  Tracebacks tracebacks_;
  std::string plain_;
  // Lines of progress are counted only for a while after a sighting.
  std::int64_t progress_ = 0;
  std::int64_t progress_at_failure_ = 0;
  std::int64_t progress_wanted_ = 0;
  int patience_ = 0;
  std::map<const Signature*, std::int64_t> open_waits_;
  const Signature* unfinished_ = nullptr;  // its message goes on in the next line
};

}  // namespace stoker::explain
