// What the shell reads otherwise than it was meant.
#include "base/files.h"
#include "check/rules/rules.h"
#include "slurm/script.h"

namespace stoker::checking {
namespace {

void check_syntax(const Script& script, const shell::Program& program, Findings& found) {
  const shell::Syntax& syntax = program.syntax;
  const auto place = [&](Span span) { return program.source.span_of(span); };
  const Line* broken = syntax.fault ? &script.texts.line_at(place(syntax.fault->span).begin) : nullptr;
  for (const Span span : syntax.placeholders) {
    const bool is_fatal = broken == &script.texts.line_at(place(span).begin);
    if (is_fatal) broken = nullptr;
    found
        .add(is_fatal ? Level::Error : Level::Warning, "placeholder", place(span),
             "{} was never filled in, and the shell takes its < and > for redirections",
             program.source.text().substr(span.begin, span.end - span.begin))
        .advise("Put your own value here.");
  }
  const Strings shebang = shebang_of(program.source.text());
  if (broken == nullptr || (!shebang.empty() && !is_listed("bash sh dash", base_name(shebang[0])))) return;
  if (syntax.fault->is_limit) {
    found
        .add(Level::Error, "syntax", place(syntax.fault->span), "the script cannot be checked: {}",
             syntax.fault->what)
        .advise("Move the inner parts into functions.");
    return;
  }
  found
      .add(Level::Error, "syntax", place(syntax.fault->span),
           "{}, so the shell stops here with a syntax error", syntax.fault->what)
      .advise("{}", script.text().find("{{") != std::string_view::npos
                        ? "If this is a template, check what is made from it."
                        : "`bash -n` on the file shows the shell's own words.");
}

// Returns the lines that follow them.
std::set<const Line*> check_backslashes(const Script& script, const shell::Program& program,
                                        Findings& found) {
  std::set<const Line*> severed;
  for (const Span written : program.syntax.spoilt_continuations) {
    const Span span = program.source.span_of(written);
    const Line& line = script.texts.line_at(span.begin);
    const Line& next = script.texts.line_at(line.end() + 1);
    const bool has_comment = span.end < line.end();
    const Line* first = &line;
    while (script.texts.line_above(*first) != nullptr &&
           script.texts.line_above(*first)->text.ends_with('\\'))
      first = script.texts.line_above(*first);
    const auto indent = [](const Line& of) { return of.text.find_first_not_of(" \t"); };
    const bool goes_on = &next != &line && is_command(next.text) &&
                         (trim(next.text).starts_with('-') || indent(next) > indent(*first));
    severed.insert(&next);
    Draft draft = found
                      .add(goes_on ? Level::Error : Level::Warning, "continuation", span,
                           "{} follows this backslash, so the line is not continued: {}",
                           has_comment ? "a comment" : "a blank",
                           goes_on ? "the command runs without the rest of its arguments"
                                   : "the command gets a blank as an argument")
                      .advise("{}", has_comment ? "Move the comment above the command."
                                    : goes_on   ? "Remove the blanks after the backslash."
                                                : "Remove the backslash.");
    if (!has_comment && goes_on) draft.repair({span.begin + 1, span.end}, "");
  }
  return severed;
}

bool is_argument(const shell::Value& word) {
  const std::string& text = word.text();
  const auto [key, value] = cut(text, '=');
  const bool is_option = text.size() > 1 && text[0] == '-' && text != "-m" && text != "--module";
  // Hydra's model.size=7b.
  return is_option ||
         (value && key.find_first_of(".+") != std::string_view::npos && !contains(key, shell::kUnknown));
}

void check_severed_line(const Script& script, const Action& action, const std::set<const Line*>& severed,
                        Findings& found) {
  const Line& line = script.texts.line_at(action.span().begin);
  const Line* above = script.texts.line_above(line);
  if (above == nullptr || severed.contains(&line) ||
      line.span_of(trim(line.text)).begin != action.span().begin ||
      action.call.span.begin != action.span().begin)
    return;
  const std::string_view before = trim(above->text);
  const bool is_cut = before.empty() || before.starts_with('#');
  // In quotes, it spoils the line only for the shell that is later given the text.
  const bool is_spoilt = !is_cut && before.ends_with('\\') && !above->text.ends_with('\\');
  Draft draft =
      found
          .add(action.at_most(Level::Error), "continuation", action.span(),
               "{}, so that command runs without these arguments, and then {} is not found as a command",
               before.empty() ? "a blank line ends the continued command above"
               : is_cut       ? "a comment ends the continued command above"
               : is_spoilt    ? "a blank follows the backslash on the line above"
                              : "the line above does not end in a backslash",
               action.call.words[0].shown())
          .advise("{}",
                  is_cut
                      ? "Remove the line between, or keep the arguments in an array, which may hold comments."
                  : is_spoilt ? "Remove the blanks after the backslash."
                              : "End the line above with a backslash.");
  const Action* previous = &action == script.trace.actions.data() ? nullptr : std::prev(&action);
  const bool is_plain = previous != nullptr && previous->call.span.end == above->span_of(before).end;
  if (is_spoilt || (!is_cut && is_plain && !action.call.circumstances.is_captured))
    draft.repair({above->span_of(before).end, above->end()}, is_spoilt ? "" : " \\");
}

// Hydra's epochs=4 is an assignment when it stands alone.
void check_severed_settings(const Script& script, Findings& found) {
  std::map<std::size_t, const Action*> work_by_end;
  for (const Action& action : script.trace.actions) {
    if (action.is_work) work_by_end[action.call.span.end] = &action;
  }
  for (const Assigned& setting : script.trace.assignments) {
    const Line& line = script.texts.line_at(setting.span.begin);
    const Line* above = script.texts.line_above(line);
    const auto work =
        above != nullptr ? work_by_end.find(above->span_of(trim(above->text)).end) : work_by_end.end();
    if (work == work_by_end.end() || line.span_of(trim(line.text)).begin != setting.span.begin) continue;
    const Line& first = script.texts.line_at(work->second->call.span.begin);
    if (line.text.find_first_not_of(" \t") <= first.text.find_first_not_of(" \t")) continue;
    found
        .add(Level::Warning, "continuation", setting.span,
             "the line above does not end in a backslash, so this sets a shell variable, and that command "
             "runs without it")
        .advise("End the line above with a backslash.");
  }
}

void check_continuations(const Script& script, Findings& found) {
  std::set<const Line*> severed;
  for (const auto& program : script.trace.programs) severed.merge(check_backslashes(script, *program, found));
  bool has_severed = !severed.empty();
  for (const Action& action : script.trace.actions) {
    if (action.call.words.empty() || !is_argument(action.call.words[0])) continue;
    check_severed_line(script, action, severed, found);
    has_severed = true;
  }
  if (has_severed) return;
  const auto report = [&](Level level, Span span, std::string_view name) {
    found.add(level, "continuation", span, "{} is given no program to run", name)
        .advise("If the command goes on below, end this line with a backslash.");
  };
  for (const Step& step : script.trace.steps) {
    const auto only_asks = [](const WrittenOption& option) {
      return is_listed("help version usage mpi test-only", option.name);
    };
    if (!step.has_command && step.doubts.empty() && std::ranges::none_of(step.written, only_asks))
      report(step.is_conditional ? Level::Warning : Level::Error, step.span, "srun");
  }
  for (const Action& action : script.trace.actions) {
    const Launcher* launcher = action.forking_launcher();
    if (launcher != nullptr && launcher->program.empty() && !launcher->has_hidden_options &&
        action.call.words.back().is_known() && !action.mentions("help") && !action.mentions(".py"))
      report(Level::Warning, action.span(), launcher->name);
  }
}

void check_conda(const Script& script, Findings& found) {
  for (const Action& action : script.trace.actions) {
    const std::string_view name = action.program();
    if (is_listed("source . module ml eval spack", name) || contains(name, shell::kUnknown)) return;
    if (!is_listed("conda mamba micromamba", name) || action.call.words.size() < 2 ||
        action.call.words[1] != "activate" || action.venue.has_login_shell || action.venue.container) {
      continue;
    }
    found
        .add(Level::Warning, "conda-hook", action.span(),
             "a batch shell has not loaded {0}'s hook, so `{0} activate` fails{1}", name,
             action.call.options.errexit ? "" : " and the wrong Python runs")
        .advise("Before it, {}", name == "micromamba"
                                     ? "eval \"$(micromamba shell hook -s bash)\""
                                     : "source \"$(conda info --base)/etc/profile.d/conda.sh\"");
    return;
  }
}

}  // namespace

void check_shell(const Script& script, Findings& found) {
  for (const auto& program : script.trace.programs) check_syntax(script, *program, found);
  check_continuations(script, found);
  check_severed_settings(script, found);
  check_conda(script, found);
}

}  // namespace stoker::checking
