// Every command that a job runs, in order: through srun, wrappers, `bash -c` and scripts of its own.
#pragma once

#include "check/job.h"
#include "check/launcher.h"

namespace stoker::checking {

// One use of srun.
struct Step {
  Span span;  // of the word
  std::vector<WrittenOption> written;
  Options options;  // with those that the script gives through variables
  Doubts doubts;
  Shape shape;
  bool has_hidden_words = false;
  bool has_command = false;
  bool is_conditional = false;
  bool is_outside_job = false;  // the script has changed or unset the job's id
};

// Where a command runs.
struct Venue {
  const Step* step = nullptr;  // null outside srun
  std::optional<Container> container;
  std::optional<shell::ShellOptions> outer_options;  // of the batch shell, in a shell that it started
  bool has_login_shell = false;
  bool replaces_shell = false;  // by exec
  bool is_guess = false;        // of what an unknown program does with its arguments

  bool is_in_child_shell() const { return outer_options.has_value(); }
};

struct Action {
  shell::Call call;  // its words are without wrappers
  Venue venue;
  std::optional<Launcher> launcher;
  bool is_work = false;

  std::string_view program() const { return program_of(call.words); }
  const Step* step() const { return venue.step; }
  const Launcher* forking_launcher() const { return launcher && launcher->forks() ? &*launcher : nullptr; }
  // Of the program's name.
  Span span() const { return call.words.empty() ? call.span : call.words[0].span(); }
  // Of srun, if that starts it.
  Span start() const { return step() != nullptr ? step()->span : span(); }
  // What may never run is not certainly wrong.
  Level at_most(Level level) const {
    return call.circumstances.is_conditional || venue.is_guess ? std::min(level, Level::Warning) : level;
  }
  // Whether the script has given it a value, exported or not. Null otherwise.
  const shell::Variable* variable(std::string_view name) const;
  // In any letter case.
  bool mentions(std::string_view text) const;
};

struct Assigned {
  std::string name;
  shell::Value value;
  Span span;
  const Step* step = nullptr;
};

// A value that the shell takes for a number.
struct Counted {
  shell::Value value;
  bool is_conditional = false;
};

struct Trace {
  std::deque<Step> steps;
  std::vector<Action> actions;
  std::vector<Assigned> assignments;
  std::vector<Counted> counts;
  std::vector<shell::Call> odd_declarations;  // export and its like, with a word that begins with =
  std::map<std::string, Span, std::less<>> slurm_variables;  // the first use of each that it has not set
  // The script's first, and then those of the files that it starts.
  std::vector<std::shared_ptr<const shell::Program>> programs;
  // Of the whole script. Otherwise nothing follows from a command's absence.
  bool is_whole = false;
};

// `shebang` has the words of the script's first line. Adds to `texts` the files that it reads.
Trace trace_job(const Subject& subject, const Job& job, const Strings& shebang,
                std::shared_ptr<const shell::Program> script, Texts& texts);

// Without #! and env. Empty if there is none.
Strings shebang_of(std::string_view text);

}  // namespace stoker::checking
