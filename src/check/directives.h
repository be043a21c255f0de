// The #SBATCH lines, with what Slurm would not reach: lines below the first command, and words after a bad
// one.
#pragma once

#include "check/option_words.h"
#include "check/shell/syntax.h"
#include "check/texts.h"

namespace stoker::checking {

struct Directive {
  Line line;
  bool is_late = false;
  bool has_open_quote = false;
  std::vector<WrittenOption> options;
  shell::Values strays;  // neither an option nor its value
};

struct Directives {
  std::vector<Directive> lines;
  const Line* first_command = nullptr;
  std::vector<Line> other_comments;  // of the header
  // A heterogeneous job, or one with another scheduler's directives, which sbatch translates.
  bool is_foreign = false;
};

inline bool is_foreign_directive(const Line& line) {
  return line.text.starts_with("#PBS") || line.text.starts_with("#BSUB");
}

// `syntax` is null for a script in another language than the shell's.
Directives read_directives(const Texts& texts, const shell::Syntax* syntax);

}  // namespace stoker::checking
