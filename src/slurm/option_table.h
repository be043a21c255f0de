// The one table of the options of sbatch, srun and salloc. Flags, directives, variables, --help and
// the reference page are all made from it.
#pragma once

#include "slurm/options.h"

namespace stoker {

// An option's text on its way into Options.
struct OptionValue {
  Options& options;
  Command command;
  std::string_view name;
  std::string_view text;  // empty when there is none
  const OptionContext& context;
};

enum class Support {
  Works,
  NoMeaning,  // accepted; on one machine it changes nothing
  Refused,
};

struct Option {
  Flag flag;  // for a refused option, `help` says what to do instead
  std::uint8_t commands = 0;
  // Names between blanks. A leading * stands for each command's own prefix: SBATCH, SLURM or SALLOC.
  std::string_view variables;
  Result<> (*apply)(const OptionValue&) = nullptr;
  Support support = Support::Works;
  // Under this name sbatch and salloc hand the value on to the job's steps.
  std::string_view handed_on_as;
};

std::span<const Option> option_table();

// The variables that stand for the option in that command, the weakest first.
Strings variables_of(const Option& option, Command command);

}  // namespace stoker
