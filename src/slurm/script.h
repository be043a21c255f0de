// Batch scripts: whether Slurm would take one, its #SBATCH lines, and the damage that editors and web pages
// do.
#pragma once

#include "slurm/options.h"

namespace stoker {

// Refuses what sbatch refuses, in its words, and names the cause.
Result<> check_script(std::string_view name, std::string_view text);

// What follows #SBATCH, if the line begins with it.
std::optional<std::string_view> directive_text(std::string_view line);
// The first such line ends the header.
bool is_command(std::string_view line);

struct DirectiveWord {
  std::string text;
  // In the directive's text, with its quotes.
  std::size_t begin = 0;
  std::size_t end = 0;
};
Result<std::vector<DirectiveWord>> directive_words(std::string_view text);

struct Header {
  Settings settings;
  Strings warnings;  // about lines that look like directives and do not count
};

// The directives before the first command.
Result<Header> read_header(std::string_view name, std::string_view text,
                           UnknownFlags unknown = UnknownFlags::Refuse);

// Where the line has its first no-break space outside quotes.
std::optional<std::size_t> find_pasted_space(std::string_view line);

struct RepairedScript {
  std::string text;
  Strings repairs;  // what was changed, one sentence each
};

// The script as its author meant it: without a byte order mark, DOS line ends or pasted no-break
// spaces. Those between quotes are kept, since they may be meant.
RepairedScript repair_script(std::string_view text);

}  // namespace stoker
