// Which lines Slurm takes for directives.
#include "check/rules/rules.h"
#include "slurm/script.h"

namespace stoker::checking {
namespace {

void check_shebang(const Script& script, Findings& found) {
  const std::string_view text = script.text();
  const Line& first = script.texts.script().lines.front();
  if (text.starts_with("#!")) {
    const Strings parts = words(first.text.substr(2));
    if (parts.empty() ||
        (contains(parts[0], '/') && !parts[0].starts_with('/') && !parts[0].starts_with('.'))) {
      found
          .add(Level::Error, "shebang", first.span_of(first.text),
               "the #! line has no full path of an interpreter, so the job fails as it starts")
          .advise("Write #!/bin/bash.");
    }
    return;
  }
  Draft draft =
      found.add(Level::Error, "shebang", first.span_of(first.text),
                "the first line does not begin with #!, so sbatch says that this is no batch script");
  const std::string_view content = trim(text);
  if (content.starts_with("#!")) {
    draft.advise("Remove the blanks and empty lines before the #!.")
        .repair({0, static_cast<std::size_t>(content.data() - text.data())}, "");
  } else if (const std::size_t path = first.text.find('/');
             path <= 3 && first.text.ends_with("sh") && first.text.find_first_not_of("#! ") == path) {
    draft.advise("Write #!{}.", first.text.substr(path)).repair({0, path}, "#!");
  } else if (text.find("\n#!") != std::string_view::npos) {
    draft.advise("Move the #! line to the very top.");
  } else {
    draft.advise("Put #!/bin/bash on the first line.");
  }
}

void check_late_directives(const Script& script, Findings& found) {
  std::vector<const Directive*> late;
  std::map<std::string, std::string> values;
  bool adds_something = false;
  bool contradicts = false;
  for (const Directive& directive : script.directives.lines) {
    if (directive.is_late) late.push_back(&directive);
    for (const WrittenOption& option : directive.options) {
      const std::string value = option.name + (option.value ? option.value->text() : "");
      // These replace or exclude each other.
      const std::string kind = option.name.starts_with("mem")        ? "mem"
                               : option.name.starts_with("cpus-per") ? "cpus"
                                                                     : option.name;
      const auto [earlier, is_new] = values.emplace(kind, value);
      adds_something |= directive.is_late && (is_new || earlier->second != value);
      contradicts |= directive.is_late && earlier->second != value;
    }
  }
  if (late.empty()) return;
  // Below the work, they may be notes for another day.
  const bool are_notes = std::ranges::any_of(script.trace.actions, [&](const Action& action) {
    return (action.is_work || action.program() == "exit") && action.call.span.begin < late.back()->line.begin;
  });
  const Line& command = *script.directives.first_command;
  const int number = script.texts.line_number(command.begin);
  Draft draft = found
                    .add(adds_something && script.is_shell && !are_notes ? Level::Error : Level::Warning,
                         "late-directive", late[0]->line.span_of(trim(late[0]->line.text)),
                         "{} ignored: Slurm stops reading at the first command, on line {}",
                         late.size() == 1 ? "this #SBATCH line is"
                                          : fmt::format("this #SBATCH line and {} more are", late.size() - 1),
                         number)
                    .advise("Move {} above line {}.", late.size() == 1 ? "it" : "them", number);
  const auto is_indented = [](const Directive* directive) { return !directive->line.text.starts_with('#'); };
  if (contradicts || are_notes || !script.is_shell || std::ranges::any_of(late, is_indented)) return;
  std::string moved;
  for (const Directive* directive : late) {
    moved += fmt::format("{}\n", directive->line.text);
    draft.repair({directive->line.begin, std::min(directive->line.end() + 1, script.text().size())}, "");
  }
  const Directive* last_read = late[0] == script.directives.lines.data() ? nullptr : std::prev(late[0]);
  const std::size_t place = last_read != nullptr ? last_read->line.end() + 1 : command.begin;
  draft.repair({place, place}, std::move(moved));
}

void check_near_directive(const Script& script, const Line& line, Findings& found) {
  const std::string_view text = trim(line.text);
  const std::size_t options = text.find('-');
  if (options > 16 || text.starts_with("#!/")) return;
  const std::string_view mark = trim(text.substr(0, options));
  const std::string_view name = mark.substr(std::min(mark.find_first_not_of("#!$ \t"), mark.size()));
  // A second # disables it on purpose, and `# sbatch -p gpu job.sh` shows how to submit.
  const bool is_spaced = mark.size() > 1 && contains(kBlanks, mark[1]);
  if (std::ranges::count(mark, '#') != 1 || !nearest(name, Strings{"SBATCH"}) ||
      (is_spaced && name != "SBATCH"))
    return;

  const std::string_view option = text.substr(options, text.find_first_of("= \t", options) - options);
  const shell::Values word{{std::string{option}, {}}, {"value", {}}};
  Words rest = word;
  const auto meant = take_options(kSbatch, rest);
  const bool is_replaced = !meant.empty() && script.job.has(meant[0].name);
  Draft draft =
      found
          .add(is_spaced && is_replaced ? Level::Hint : Level::Warning, "near-directive", line.span_of(mark),
               "this line is ignored: a directive begins with #SBATCH, in capitals and in the first column")
          .advise("Write #SBATCH, or ##SBATCH to show that it is off on purpose.");
  const bool may_clash =
      meant.empty() || meant[0].name.starts_with("mem") || meant[0].name.starts_with("cpus-per");
  if (!is_spaced && !is_replaced && !may_clash) draft.repair({line.begin, line.span_of(mark).end}, "#SBATCH");
}

void check_foreign_directives(const Script& script, Findings& found) {
  const auto line = std::ranges::find_if(script.directives.other_comments, is_foreign_directive);
  if (line == script.directives.other_comments.end()) return;
  // Some scripts are written for two schedulers.
  found
      .add(script.directives.lines.empty() ? Level::Warning : Level::Hint, "near-directive",
           line->span_of(cut(line->text, ' ').before),
           "this is another scheduler's directive: Slurm translates only some of them, and stoker ignores "
           "them all")
      .advise("Write it as an #SBATCH line.");
}

}  // namespace

void check_header(const Script& script, Findings& found) {
  check_shebang(script, found);
  check_late_directives(script, found);
  for (const Line& line : script.directives.other_comments) check_near_directive(script, line, found);
  check_foreign_directives(script, found);
  if (const Line* line = script.directives.first_command;
      line != nullptr && trim(line->text).starts_with("SBATCH -")) {
    found
        .add(Level::Error, "near-directive", line->span_of(trim(line->text).substr(0, 6)),
             "without its # this is a command, which is not found, and no directive")
        .advise("Write #SBATCH.")
        .repair({line->begin, line->span_of(trim(line->text)).begin}, "#");
  }
}

}  // namespace stoker::checking
