// Where the rules put what they find, and the comments that switch them off.
#pragma once

#include <array>
#include <map>
#include <set>

#include "base/text.h"
#include "check/texts.h"

namespace stoker {

// Each is a heading of docs/rules.md.
inline constexpr auto kRules = std::to_array<std::string_view>({
    "line-ends",
    "shebang",
    "pasted-space",
    "late-directive",
    "near-directive",
    "unknown-option",
    "stray-word",
    "shell-in-directive",
    "bad-value",
    "placeholder",
    "repeated-option",
    "conflict",
    "unit",
    "no-time-limit",
    "array-log",
    "log-folder",
    "does-not-fit",
    "one-cpu",
    "billed-threads",
    "launcher-per-task",
    "idle-nodes",
    "launcher-count",
    "step-size",
    "early-rank",
    "rendezvous",
    "port",
    "endless-wait",
    "no-gpu",
    "gpu-binding",
    "visible-devices",
    "container-gpus",
    "container-srun",
    "gpu-groups",
    "version-mismatch",
    "syntax",
    "continuation",
    "spaced-assignment",
    "unknown-variable",
    "not-a-number",
    "conda-hook",
    "no-wait",
    "lost-status",
    "signal",
    "script-folder",
    "node-local-copy",
    "missing-folder",
    "unknown-rule",
});

namespace checking {

// A finding that is still being written: `found.add(...).advise(...).repair(...)`.
class Draft {
 public:
  explicit Draft(Finding& finding) : finding_(finding) {}

  template <class... Args>
  Draft advise(fmt::format_string<Args...> text, Args&&... args) {
    finding_.fix = fmt::format(text, std::forward<Args>(args)...);
    return *this;
  }
  Draft repair(Span span, std::string replacement) {
    finding_.repair.push_back({span, std::move(replacement)});
    return *this;
  }

 private:
  Finding& finding_;
};

class Findings {
 public:
  explicit Findings(const Texts& texts) : texts_(texts) {}

  // A rule has one finding at a place, however often a loop or a function leads there.
  template <class... Args>
  Draft add(Level level, std::string_view rule, Span span, fmt::format_string<Args...> message,
            Args&&... args) {
    return start(level, rule, span, fmt::format(message, std::forward<Args>(args)...));
  }

  // Without those that a comment switches off.
  std::vector<Finding> finish() &&;

 private:
  // `# stoker: disable=RULE,...`
  struct Switch {
    std::string rule;
    Span reach;
  };

  Draft start(Level level, std::string_view rule, Span span, std::string message);
  std::vector<Switch> read_switches();

  const Texts& texts_;
  std::map<std::pair<std::size_t, std::string_view>, Finding> found_;  // by place and rule
  std::map<std::string_view, int> counts_;
  Finding dropped_;
};

}  // namespace checking
}  // namespace stoker
