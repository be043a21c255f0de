// Command lines, by getopt_long's rules as in Slurm: unique prefixes, clustered letters, `=` or a space.
#pragma once

#include "base/result.h"
#include "base/text.h"

namespace stoker {

using Arguments = std::span<const std::string>;

struct Flag {
  std::string_view name;
  char letter = 0;
  std::string_view value;  // empty: takes none; "[NAME]": may take one; "NAME": needs one
  std::string_view help;   // empty: left out of --help
};

struct GivenFlag {
  std::string_view name;  // as in the table, however it was abbreviated; empty for an unknown one
  std::optional<std::string> value;
  std::size_t word = 0;  // where it stood among the arguments
};

struct CommandLine {
  std::vector<GivenFlag> flags;
  Strings operands;

  bool has(std::string_view name) const;
  // The last one given wins.
  std::optional<std::string> value(std::string_view name) const;
  // Every use of the flag, split at commas.
  Strings list(std::string_view name) const;
};

enum class FlagOrder {
  Anywhere,
  BeforeOperands,  // what follows the first operand belongs to it
};

enum class UnknownFlags {
  Refuse,
  Keep,  // a long one, with the whole word as its value
};

struct FlagError {
  Error error;  // with exit code 2
  std::size_t word = 0;
};

// `arguments` does not include the program's name.
tl::expected<CommandLine, FlagError> scan_flags(std::span<const Flag> table, Arguments arguments,
                                                FlagOrder order, UnknownFlags unknown = UnknownFlags::Refuse);
// The same, for callers that need no position; points to --help.
Result<CommandLine> parse_flags(std::span<const Flag> table, Arguments arguments,
                                FlagOrder order = FlagOrder::Anywhere,
                                UnknownFlags unknown = UnknownFlags::Refuse);

// The lines of --help for these flags.
std::string describe_flags(std::span<const Flag> table);

}  // namespace stoker
