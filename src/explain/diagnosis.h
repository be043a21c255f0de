// Why a job waits, hangs or has failed. Every form in which that is shown is a function of this alone.
#pragma once

#include "model/prospects.h"

namespace stoker::explain {

enum class Verdict {
  Healthy,
  Doubtful,     // nothing has failed, but something wastes time or cannot be judged
  Failed,       // for a known cause
  Unexplained,  // it has failed, and the cause is not known
  Hung,
  Waiting,
  Stuck,  // it will not start unless somebody acts
};

// A line of a log or a script. The text is other people's.
struct Quote {
  std::string file;
  std::int64_t line = 0;
  std::string text;
};

// Lines that only follow from the cause.
struct Consequence {
  std::string what;
  std::int64_t lines = 0;
  Quote first;
};

struct Diagnosis {
  std::string job;   // 12 or 12_3; empty for a log by itself
  std::string name;  // the job's
  std::optional<JobState> state;

  Verdict verdict = Verdict::Healthy;
  std::string signature;  // the cause's name, for programs
  std::string cause;      // whole sentences, as are `fix` and `details`
  std::string fix;
  Strings details;

  std::optional<Quote> evidence;
  std::optional<int> rank;
  std::string node;
  std::vector<Quote> related;
  std::vector<Consequence> consequences;

  std::optional<Time> expected_start;
  std::vector<Alternative> alternatives;
};

}  // namespace stoker::explain
