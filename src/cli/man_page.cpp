#include "cli/man_page.h"

#include "base/version.h"
#include "slurm/option_table.h"

namespace stoker {
namespace {

// One line of plain text. roff would turn some of these into typographer's marks, which no shell takes.
std::string roff_literal(std::string_view text) {
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char letter : text) {
    switch (letter) {
      case '\\': escaped += "\\e"; break;
      case '-': escaped += "\\-"; break;
      case '\'': escaped += "\\(aq"; break;
      case '"': escaped += "\\(dq"; break;
      case '`': escaped += "\\(ga"; break;
      case '~': escaped += "\\(ti"; break;
      case '^': escaped += "\\(ha"; break;
      default: escaped += letter;
    }
  }
  return escaped;
}

// The same, with what stands between backquotes in bold.
std::string roff_prose(std::string_view text) {
  const auto pieces = split(text, '`');
  std::string line;
  for (std::size_t i = 0; i < pieces.size(); ++i)
    line += i % 2 == 0 ? roff_literal(pieces[i]) : "\\fB" + roff_literal(pieces[i]) + "\\fR";
  return line;
}

std::string roff_entry(std::string_view term, std::string_view meaning) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}", roff_literal(term),
                     meaning.empty() ? "" : roff_prose(meaning) + "\n");
}

std::string roff_section(std::string_view title, const std::string& body) {
  return body.empty() ? "" : fmt::format(".SH {}\n{}", title, body);
}

// Indented lines are a list: of "term  meaning", or of lines to copy.
std::string roff_summary(std::string_view summary) {
  std::string text;
  bool starts_paragraph = false;
  for (const std::string_view line : split(summary, '\n')) {
    const std::string_view bare = trim(line);
    if (line.starts_with("  ")) {
      const std::size_t gap = std::min(bare.find("  "), bare.size());
      text += roff_entry(bare.substr(0, gap), trim(bare.substr(gap)));
    } else if (!bare.empty()) {
      text += (starts_paragraph ? ".PP\n" : "") + roff_prose(bare) + "\n";
    }
    starts_paragraph = bare.empty() || line.starts_with("  ");
  }
  return text;
}

std::string roff_flag(Flag flag, std::string_view meaning) {
  flag.help = " ";
  return roff_entry(trim(describe_flags({&flag, 1})), meaning);
}

std::string roff_table_options(Command command, Support support) {
  std::string text;
  for (const Option& option : option_table()) {
    if ((option.commands & command) == 0 || option.support != support) continue;
    text += roff_flag(option.flag, option.flag.help);
    if (const Strings variables = variables_of(option, command); !variables.empty())
      text += fmt::format(".br\nEnvironment: {}\n", join(variables, ", "));
  }
  return text;
}

std::string roff_options(const Topic& topic) {
  if (const auto command = topic.table_column) {
    return roff_section("OPTIONS", roff_table_options(*command, Support::Works)) +
           roff_section("OPTIONS THAT ARE ACCEPTED AND CHANGE NOTHING",
                        roff_table_options(*command, Support::NoMeaning)) +
           roff_section("OPTIONS THAT ARE REFUSED", roff_table_options(*command, Support::Refused));
  }
  std::string text;
  for (const Flag& flag : std::span{topic.flags}.first(topic.own_flags)) {
    if (!flag.help.empty()) text += roff_flag(flag, flag.help);
  }
  return roff_section("OPTIONS", text);
}

// What only stoker's own page has.
std::string roff_overview(const Topic& root) {
  std::string commands =
      roff_prose("Slurm's names also work alone, through `stoker link`. Each command has `--help`.") + "\n";
  for (const Topic& command : root.actions) commands += roff_entry(command.name, command.headline());
  return roff_section("COMMANDS", commands) +
         roff_section("ENVIRONMENT",
                      roff_entry("STOKER_ON", "Where jobs run: local, slurm or ssh://HOST.") +
                          roff_entry("STOKER_HOME", "One folder for both the configuration and the state.")) +
         roff_section(
             "FILES",
             roff_entry("~/.config/stoker/", "The configuration. It follows XDG_CONFIG_HOME.") +
                 roff_entry("~/.local/state/stoker/HOST/",
                            "The ledger, the engine's log and recordings. It follows XDG_STATE_HOME.") +
                 roff_entry("PREFIX/share/doc/stoker/", "The guides, in docs/, and examples/."));
}

std::string roff_references(const Topic& topic) {
  Strings pages;
  if (!topic.name.empty()) pages.emplace_back("stoker");
  if (topic.flags.size() > topic.own_flags + 1) pages.emplace_back("stoker-sbatch");
  for (const Topic& action : topic.actions) {
    if (action.has_page) pages.push_back(man_page_name(action));
  }
  for (std::string& page : pages) page = fmt::format(".BR {} (1)", roff_literal(page));
  return join(pages, ",\n") + "\n";
}

}  // namespace

std::string man_page_name(const Topic& topic) { return join(words("stoker " + topic.name), "-"); }

std::string man_page(const Topic& topic, std::string_view date) {
  const std::string name = man_page_name(topic);
  std::string_view headline = topic.headline();
  if (headline.ends_with('.')) headline.remove_suffix(1);
  // Flags and paths must not be hyphenated, and are too long to justify.
  return fmt::format(".TH {} 1 {} \"stoker {}\" \"stoker manual\"\n.nh\n.ad l\n", roff_literal(upper(name)),
                     date, version()) +
         roff_section("NAME", fmt::format("{} \\- {}\n", roff_literal(name), roff_prose(headline))) +
         roff_section(
             "SYNOPSIS",
             roff_prose(trim(fmt::format("`{}` {}", trim("stoker " + topic.name), topic.operands))) + "\n") +
         roff_section("DESCRIPTION", roff_summary(topic.summary)) + roff_options(topic) +
         (topic.name.empty() ? roff_overview(topic) : "") +
         roff_section("EXAMPLE", roff_literal(topic.example) + "\n") +
         roff_section("SEE ALSO", roff_references(topic));
}

}  // namespace stoker
