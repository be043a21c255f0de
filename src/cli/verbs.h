// stoker's own commands, one to a file.
#pragma once

#include "base/flags.h"

namespace stoker {

// Those of sbatch's that a verb takes beside its own.
enum class SlurmOptions { None, OfContainers, All };

struct Verb {
  std::string_view name;
  std::string_view operands;
  std::string_view summary;
  std::string_view example;
  std::span<const Flag> flags;
  Result<int> (*run)(const CommandLine& line, Arguments arguments);
  FlagOrder order = FlagOrder::Anywhere;
  SlurmOptions slurm_options = SlurmOptions::None;
};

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

template <class... Args>
Failure misuse(fmt::format_string<Args...> text, Args&&... args) {
  return fail(text, std::forward<Args>(args)...).exit_code(kExitMisuse);
}

}  // namespace stoker
