// stoker's own commands, one to a file.
#pragma once

#include "base/flags.h"

namespace stoker {

// Those of sbatch's that a verb takes beside its own.
enum class SlurmOptions { None, OfContainers, All };

struct Verb;

// The second word of a command such as `cloud up`.
struct VerbAction {
  std::string_view name;
  const Verb* verb = nullptr;  // if it has a --help of its own
  Strings flags;               // if not: which of its parent's it takes
};

struct Verb {
  std::string_view name;
  std::string_view operands;
  std::string_view summary;
  std::string_view example;
  std::span<const Flag> flags;
  Result<int> (*run)(const CommandLine& line, Arguments arguments);
  FlagOrder order = FlagOrder::Anywhere;
  SlurmOptions slurm_options = SlurmOptions::None;
  // Only those that `summary` lists, on an indented line each, reach the manual and completion.
  std::vector<VerbAction> (*actions)() = nullptr;
};

// Its own, then those of sbatch's that it takes.
std::vector<Flag> flags_of(const Verb& verb);

// Reads its flags, and answers --help.
Result<int> run_verb(const Verb& verb, Arguments arguments);

// Asks on stderr, and takes no more of stdin than the one line.
std::string ask_line(std::string_view question);

inline constexpr Flag kOnFlag{"on", 0, "BACKEND",
                              "where jobs run: local, slurm or ssh://HOST (or set STOKER_ON)"};

extern const Verb kRunVerb;
extern const Verb kCheckVerb;
extern const Verb kJobsVerb;
extern const Verb kLogsVerb;
extern const Verb kWhyVerb;
extern const Verb kCancelVerb;
extern const Verb kTopVerb;
extern const Verb kGpusVerb;
extern const Verb kShellVerb;
extern const Verb kWebVerb;
extern const Verb kReportVerb;
extern const Verb kTrialVerb;
extern const Verb kProfilePlotVerb;
extern const Verb kRecordVerb;
extern const Verb kLaunchVerb;
extern const Verb kImageVerb;
extern const Verb kSandboxVerb;
extern const Verb kClusterVerb;
extern const Verb kCloudVerb;
extern const Verb kFabricVerb;
extern const Verb kEngineVerb;
extern const Verb kLinkVerb;
extern const Verb kCompletionVerb;
extern const Verb kManualVerb;

template <class... Args>
Failure misuse(fmt::format_string<Args...> text, Args&&... args) {
  return fail(text, std::forward<Args>(args)...).exit_code(kExitMisuse);
}

}  // namespace stoker
