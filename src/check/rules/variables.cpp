// Variables that are not set, though the script reads as if they were.
#include "check/rules/rules.h"

namespace stoker::checking {
namespace {

constexpr std::string_view kSlurmPrefix = "SLURM_";
// Those that scripts read, without the prefix. Of two spellings the current one is first.
constexpr std::string_view kUsualVariables =
    "JOB_ID JOBID JOB_NAME JOB_NODELIST NODELIST JOB_NUM_NODES NNODES NTASKS NPROCS PROCID NODEID LOCALID "
    "ARRAY_TASK_ID ARRAY_JOB_ID ARRAY_TASK_COUNT ARRAY_TASK_MAX ARRAY_TASK_MIN ARRAY_TASK_STEP CPUS_PER_TASK "
    "CPUS_PER_GPU CPUS_ON_NODE JOB_CPUS_PER_NODE GPUS_ON_NODE GPUS_PER_NODE GPUS_PER_TASK JOB_GPUS STEP_GPUS "
    "NTASKS_PER_NODE TASKS_PER_NODE MEM_PER_NODE MEM_PER_CPU MEM_PER_GPU SUBMIT_DIR SUBMIT_HOST "
    "JOB_PARTITION JOB_ACCOUNT CLUSTER_NAME RESTART_COUNT STEP_ID STEPID STEP_NODELIST";
// Natural guesses, for which the nearest spelling is not what is meant.
constexpr auto kGuessedVariables = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"CPUS_PER_NODE", "CPUS_ON_NODE"},
    {"ARRAY_ID", "ARRAY_TASK_ID"},
    {"ARRAY_INDEX", "ARRAY_TASK_ID"},
});
// A shorter name is one letter away from too many that people make up. That also keeps out JOB_UID and
// JOB_GID, the only other variables of Slurm's that are so near to a usual one.
constexpr std::size_t kShortestMistyped = 8;

std::string without_joints(std::string_view name) {
  std::string letters{name};
  std::erase_if(letters, [](char letter) { return letter == '_' || letter == 'S'; });
  return letters;
}

// By a letter more, less or changed, or two that are swapped.
bool is_one_slip_apart(std::string_view a, std::string_view b) {
  const auto same = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  a.remove_prefix(same);
  b.remove_prefix(same);
  if (a.empty() || b.empty()) return a.size() + b.size() == 1;
  return a.substr(1) == b || a == b.substr(1) || a.substr(1) == b.substr(1) ||
         (a.size() > 1 && b.size() > 1 && a[0] == b[1] && a[1] == b[0] && a.substr(2) == b.substr(2));
}

// What to do about a name, without its prefix, that is probably a slip.
std::optional<std::string> cure_for_variable(std::string_view name) {
  if (is_listed(kUsualVariables, name)) return std::nullopt;
  static const Strings kUsual = words(kUsualVariables);
  const std::string capitals = upper(name);
  const auto ask = [](std::string_view meant) {
    return fmt::format("Did you mean {}{}?", kSlurmPrefix, meant);
  };
  for (const auto& [guess, meant] : kGuessedVariables) {
    if (name == guess) return ask(meant);
  }
  for (const std::string& usual : kUsual) {
    // $SLURM_JOB_ID_out, but not SLURM_JOB_ID_HET_GROUP_0.
    if (name.starts_with(usual) && name.substr(usual.size()).starts_with('_') &&
        (name.size() == usual.size() + 1 || name != capitals)) {
      return fmt::format("Did you mean ${{{}{}}}{}? Without braces, the _ is a part of the name.",
                         kSlurmPrefix, usual, name.substr(usual.size()));
    }
  }
  const auto alike = std::ranges::find(kUsual, without_joints(capitals), without_joints);
  if (alike != kUsual.end()) return ask(*alike);
  for (const std::string& usual : kUsual) {
    if (name.size() >= kShortestMistyped && is_one_slip_apart(capitals, usual)) return ask(usual);
  }
  return std::nullopt;
}

// Anywhere, since the walk may reach the use first, or the assignment never.
bool is_ever_assigned(const Script& script, const std::string& name) {
  return std::ranges::any_of(script.texts.files(), [&](const Texts::File& file) {
    return file.text.find(name + "=") != std::string::npos ||
           file.text.find(name + ":=") != std::string::npos;
  });
}

void check_variable_names(const Script& script, Findings& found) {
  for (const auto& [name, use] : script.trace.slurm_variables) {
    const auto cure = cure_for_variable(std::string_view{name}.substr(kSlurmPrefix.size()));
    if (!cure || is_ever_assigned(script, name)) continue;
    found
        .add(Level::Warning, "unknown-variable", use,
             "neither Slurm nor the script sets {}, so it is empty here", name)
        .advise("{}", *cure);
  }
}

// Whether the text is one word to the shell, whatever it expands to.
bool is_one_written_word(std::string_view text) {
  const shell::Syntax syntax = shell::parse(fmt::format(": {}", text));
  return !syntax.fault && syntax.statements.size() == 1 && syntax.statements[0].words.size() == 2;
}

// `name` is a word of the call that a blank and a = may follow.
void check_spaced_name(const Script& script, const shell::Call& call, const shell::Value& name, Level most,
                       Findings& found) {
  const Span span = name.span();
  const Line& line = script.texts.line_at(span.begin);
  if (!shell::is_name(name.text()) || span.end > std::min(line.end(), call.span.end) ||
      line.text.substr(span.begin - line.begin, span.end - span.begin) != name.text())
    return;
  const std::string_view rest =
      trim(line.text.substr(span.end - line.begin, std::min(line.end(), call.span.end) - span.end));
  if (!rest.starts_with('=') || rest.starts_with("==")) return;
  const std::string_view value = trim(rest.substr(1));

  const bool is_command = &name == call.words.data();
  // A program, or a function from another file, may take a = as its argument.
  const bool is_certain = !is_command || name.text() == upper(name.text());
  Draft draft = found
                    .add(is_certain ? most : Level::Warning, "spaced-assignment", {span.begin, span.end},
                         "a space before the = makes this no assignment, so {} is not set{}", name.text(),
                         is_command ? ", and the shell looks for a command of that name" : "")
                    .advise("Remove the spaces round the =, and put a value that has spaces in quotes.");
  if (is_certain && call.span.end <= line.end() && is_one_written_word(value))
    draft.advise("Write {}={}", name.text(), value).repair({span.end, line.span_of(value).begin}, "=");
}

// LR= 0.001 runs the number, with an empty LR.
void check_spaced_number(const Script& script, const Action& action, Findings& found) {
  const Span span = action.span();
  const Line& line = script.texts.line_at(span.begin);
  if (action.call.span.begin < line.begin || action.call.span.begin >= span.begin) return;
  const std::string_view before =
      trim(line.text.substr(action.call.span.begin - line.begin, span.begin - action.call.span.begin));
  if (!before.ends_with('=') || !shell::is_name(before.substr(0, before.size() - 1))) return;
  found
      .add(action.at_most(Level::Error), "spaced-assignment", span,
           "a space after the = leaves {} without its value, and the shell looks for a command {}",
           before.substr(0, before.size() - 1), action.program())
      .advise("Write {}{}", before, action.program())
      .repair({line.span_of(before).end, span.begin}, "");
}

void check_assignments(const Script& script, Findings& found) {
  for (const Action& action : script.trace.actions) {
    const shell::Values& all = action.call.words;
    if (!action.is_work) continue;
    if (all.size() == 1 && parse_number<double>(all[0].text())) check_spaced_number(script, action, found);
    if (all.size() > 1 && all[1].text().starts_with('=') && action.call.span.begin == action.span().begin)
      check_spaced_name(script, action.call, all[0], action.at_most(Level::Error), found);
  }
  for (const shell::Call& call : script.trace.odd_declarations) {
    for (std::size_t i = 1; i + 1 < call.words.size(); ++i) {
      if (call.words[i + 1].text().starts_with('='))
        check_spaced_name(script, call, call.words[i],
                          call.circumstances.is_conditional ? Level::Warning : Level::Error, found);
    }
  }
}

}  // namespace

void check_variables(const Script& script, Findings& found) {
  check_assignments(script, found);
  check_variable_names(script, found);
}

}  // namespace stoker::checking
