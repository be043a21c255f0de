// The rules, a family to a file. docs/rules.md has an example of each.
//
// An error is certain, a warning is probable, and the rest are hints. What is unknown draws nothing.
#pragma once

#include "check/findings.h"
#include "check/trace.h"

namespace stoker::checking {

struct Script {
  const Subject& subject;
  const Texts& texts;
  const Directives& directives;
  const Job& job;
  const Trace& trace;  // empty unless it is a shell script
  bool is_shell = false;

  std::string_view text() const { return texts.script().text; }
  bool has_work() const { return !is_shell || contains(trace.actions, true, &Action::is_work); }
  // The shape of the step that the action is in, or else of the job.
  const Shape& shape_of(const Action& action) const {
    return action.step() != nullptr ? action.step()->shape : job.shape;
  }
  // What needs the cluster's description is a hint without it.
  Level given_cluster(Level level) const { return subject.cluster != nullptr ? level : Level::Hint; }
};

// Damage from editors and web pages, whose repair is of the whole text. Returns false if it cannot be read.
bool check_bytes(const Texts& as_saved, Findings& found);

void check_started_files(const Script& script, Findings& found);
void check_header(const Script& script, Findings& found);
void check_options(const Script& script, Findings& found);
void check_request(const Script& script, Findings& found);
void check_fit(const Script& script, Findings& found);
void check_spread(const Script& script, Findings& found);
void check_counts(const Script& script, Findings& found);
void check_steps(const Script& script, Findings& found);
void check_rendezvous(const Script& script, Findings& found);
void check_gpus(const Script& script, Findings& found);
void check_containers(const Script& script, Findings& found);
void check_shell(const Script& script, Findings& found);
void check_variables(const Script& script, Findings& found);
void check_ending(const Script& script, Findings& found);
void check_files(const Script& script, Findings& found);

using Family = void (*)(const Script&, Findings&);
inline constexpr auto kFamilies =
    std::to_array<Family>({check_started_files, check_header, check_options, check_request, check_fit,
                           check_spread, check_counts, check_steps, check_rendezvous, check_gpus,
                           check_containers, check_shell, check_variables, check_ending, check_files});

}  // namespace stoker::checking
