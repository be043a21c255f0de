// docs/options.md is made from the option table. After changing that, run this test with STOKER_WRITE_DOCS=1.
#include "base/files.h"
#include "slurm/option_table.h"
#include "support/results.h"

namespace stoker {
namespace {

std::string row(const Option& option) {
  Strings commands;
  Strings variables;
  for (const auto& [command, name] : {std::pair{kSbatch, "sbatch"}, {kSrun, "srun"}, {kSalloc, "salloc"}}) {
    if ((option.commands & command) == 0) continue;
    commands.emplace_back(name);
    for (const std::string& variable : variables_of(option, command))
      variables.push_back("`" + variable + "`");
  }
  const Flag flag{option.flag.name, option.flag.letter, option.flag.value, " "};
  constexpr std::array kVerdicts{"works", "no meaning", "refused"};
  const Strings cells{fmt::format("`{}`", trim(describe_flags({&flag, 1}))),
                      commands.size() == 3 ? "all" : join(commands, ", "),
                      kVerdicts.at(static_cast<std::size_t>(option.support)), std::string{option.flag.help},
                      join(variables, " ")};
  std::string line = "|";
  for (const std::string& cell : cells) line += " " + replace_all(cell, "|", "\\|") + " |";
  return line + "\n";
}

TEST(OptionReference, IsMadeFromTheTable) {
  constexpr std::string_view kHead =
      "| Option | Commands | Here | What it does, or why not | Variables |\n|---|---|---|---|---|\n";
  const std::string path = STOKER_TESTS_DIR "/../docs/options.md";
  const std::string page = must(read_file(path));
  std::string expected = page.substr(0, page.find(kHead)).append(kHead);
  for (const Option& option : option_table()) expected += row(option);
  if (variable("STOKER_WRITE_DOCS")) must(write_file(path, expected));
  EXPECT_EQ(must(read_file(path)), expected);
}

}  // namespace
}  // namespace stoker
