// Every command, in the one form that the manual and completion are made from.
#pragma once

#include <array>

#include "cli/verbs.h"
#include "engine/home.h"
#include "slurm/options.h"

namespace stoker {

inline constexpr std::string_view kWhatStokerIs = "A GPU workload manager that speaks Slurm.";

inline constexpr std::array kVerbs{&kRunVerb,     &kCheckVerb,      &kJobsVerb,   &kLogsVerb,   &kWhyVerb,
                                   &kCancelVerb,  &kTopVerb,        &kGpusVerb,   &kShellVerb,  &kWebVerb,
                                   &kReportVerb,  &kTrialVerb,      &kRecordVerb, &kLaunchVerb, &kImageVerb,
                                   &kSandboxVerb, &kClusterVerb,    &kCloudVerb,  &kFabricVerb, &kEngineVerb,
                                   &kLinkVerb,    &kCompletionVerb, &kManualVerb};

// Beside kSiteCommands.
inline constexpr std::array kSiteVerbs{&kImageVerb, &kGpusVerb, &kShellVerb, &kProfilePlotVerb, &kReportVerb};
static_assert(kSiteVerbs.size() == kSiteCommands.size());

struct Topic {
  std::string name;  // what is typed after `stoker`: "run", "cloud up", "sbatch", or nothing
  std::string operands;
  std::string summary;
  std::string example;
  std::vector<Flag> flags;  // all that it accepts, with those that --help leaves out
  FlagOrder order = FlagOrder::Anywhere;
  std::size_t own_flags = 0;            // the rest are sbatch's, or --help
  std::optional<Command> table_column;  // for those whose flags are the option table's
  bool has_page = true;                 // if not, its parent's describes it
  std::vector<Topic> actions;

  std::string_view last_word() const;
  std::string_view headline() const { return cut(summary, '\n').before; }
  const Topic* action(std::string_view word) const;
};

// stoker itself, whose actions are the commands.
Topic catalogue();

}  // namespace stoker
