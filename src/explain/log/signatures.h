// What the lines of a failing job mean. To add one, add an entry to signatures.cpp and a log to
// tests/samples/logs.
#pragma once

#include <span>
#include <string_view>

namespace stoker::explain {

// How much a line says about the cause, the most first. The loudest errors are consequences, and the order
// in a file is not that of time, so the kind counts before the place does.
enum class Kind {
  Proof,      // Slurm's own finding, which it reports after all that followed from it
  Cause,      // names what went wrong
  Crash,      // a process was killed, and did not say why
  Symptom,    // a cause only when nothing failed before it
  Exit,       // a task failed, and did not say why
  Stall,      // a wait, which is the cause if it never ended
  Stop,       // the job was ended from outside
  Suspect,    // scripts often outlive it
  Waste,      // slow or wrong, but not fatal
  Error,      // of no known sort
  Aftermath,  // follows from some other failure
  Restart,    // the launcher tries again
  Fact,       // for the Roster
};

enum Trait : unsigned {
  kOnlyIfRaised = 1,  // where no exception says it, it is a Suspect
  kLasts = 2,         // progress after it does not show that it was overcome
  kOnlyRepeated = 4,  // one such line is normal
  kOnlyAcrossNodes = 8,
  kLastCounts = 16,    // of many such lines, show the last
  kOftenHandled = 32,  // programs expect it, so an exception in its handler is the fault
};

struct Signature {
  std::string_view name;
  Kind kind = Kind::Cause;
  // Alternatives between |, in any case. * stands for any text, and the longest part between them must have
  // seven characters. A phrase that ends in a digit is not found in a longer number.
  std::string_view phrases;
  // {who} is the rank and its node, {said} the line's message, {node} the node.
  std::string_view cause;
  std::string_view fix;

  std::string_view unless;        // phrases that rule it out, on the same line
  std::string_view cleared_by;    // phrases that end a Stall
  std::string_view unless_after;  // names of signatures after which it is only aftermath
  std::string_view explains;      // names of signatures that follow from it
  std::string_view rules;         // of `stoker check`, whose findings lead to it
  std::string_view folded;        // what its lines are called as consequences
  unsigned traits = 0;

  bool has(Trait trait) const { return (traits & trait) != 0; }
};

// Where a line fits several, it is the first.
std::span<const Signature> signatures();
const Signature& signature_named(std::string_view name);

// Lines that healthy jobs print, however they read.
std::string_view noise_phrases();
// A line with one of these tells of something that the program has caught.
std::string_view warning_phrases();

}  // namespace stoker::explain
