#include "slurm/script.h"

#include <array>

namespace stoker {
namespace {

constexpr std::string_view kRunRepairs = "`stoker run` submits it as it was meant.";

// No-break, figure, narrow no-break and zero-width spaces.
constexpr auto kPastedSpaces = std::to_array<std::string_view>({kNoBreakSpace, "\u2007", "\u202F", "\u200B"});

bool has_pasted_space(std::string_view text) {
  return std::ranges::any_of(
      kPastedSpaces, [&](std::string_view space) { return text.find(space) != std::string_view::npos; });
}

std::string plain_spaces(std::string_view line) {
  std::string plain;
  while (!line.empty()) {
    const auto space =
        std::ranges::find_if(kPastedSpaces, [&](std::string_view known) { return line.starts_with(known); });
    const bool opens_quote = line[0] == '"' || line[0] == '\'';
    const std::size_t closing = opens_quote ? line.find(line[0], 1) : std::string_view::npos;
    std::size_t length = closing == std::string_view::npos ? 1 : closing + 1;
    if (space != kPastedSpaces.end()) {
      length = space->size();
      if (*space != kPastedSpaces.back()) plain += ' ';
    } else {
      plain += line.substr(0, length);
    }
    line.remove_prefix(length);
  }
  return plain;
}

// We cannot know whether a plug-in's option takes a value, but in a directive a bare word can be nothing
// else.
void join_unknown_values(Strings& found) {
  for (std::size_t i = 0; i + 1 < found.size(); ++i) {
    if (!found[i].starts_with("--") || contains(found[i], '=') || found[i + 1].starts_with('-')) continue;
    const auto alone =
        scan_flags(flags_of(kSbatch), {&found[i], 1}, FlagOrder::BeforeOperands, UnknownFlags::Keep);
    if (!alone || !alone->has("")) continue;
    found[i] += "=" + found[i + 1];
    found.erase(found.begin() + static_cast<std::ptrdiff_t>(i) + 1);
  }
}

// `body` begins with the line that ends the header.
std::optional<std::string> warn_of_late_directives(std::string_view body) {
  const std::size_t late = body.find("\n#SBATCH");
  const std::string_view first_line = cut(body, '\n').before;
  if (!is_command(plain_spaces(first_line)) && body.find("#SBATCH") != std::string_view::npos) {
    return fmt::format(
        "a no-break space ends the header here, so every #SBATCH line from here on is ignored. {}",
        kRunRepairs);
  }
  // One in a here-document is for another job.
  if (late == std::string_view::npos || body.find("<<") < late) return std::nullopt;
  return "this first command ends the header, so the #SBATCH lines below it are ignored. Move them above it.";
}

Failure stray_word(std::string_view word) {
  Failure failure = fail("Invalid directive found in batch script: {}", word).exit_code(kExitBadOption);
  if (word == "hetjob" || word == "packjob") {
    return std::move(failure).advise("There are no heterogeneous jobs here; submit the parts one by one.");
  }
  if (has_pasted_space(word)) return std::move(failure).advise("It holds a no-break space. {}", kRunRepairs);
  if (word.starts_with("\u2013") || word.starts_with("\u2014") || word.starts_with("\u2212")) {
    return std::move(failure).advise("It begins with a typographic dash. Type two hyphens.");
  }
  return std::move(failure).advise("An option begins with a hyphen, and a value with blanks needs quotes.");
}

}  // namespace

bool is_command(std::string_view line) { return !trim(line).empty() && !trim(line).starts_with('#'); }

std::optional<std::string_view> directive_text(std::string_view line) {
  for (const std::string_view mark : {"#SBATCH", "#SLURM"}) {
    if (line.starts_with(mark)) return line.substr(mark.size());
  }
  return std::nullopt;
}

// Slurm's rules, which are not the shell's: a backslash does not protect a blank, # starts a comment
// even inside a word, and an empty word is no word.
Result<std::vector<DirectiveWord>> directive_words(std::string_view text) {
  std::vector<DirectiveWord> found(1);
  char quote = 0;
  bool escaped = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const bool is_literal = std::exchange(escaped, false);
    if (quote == 0 && contains(kBlanks, c)) {
      found.push_back({.begin = at + 1});
    } else if (!is_literal && c == '\\') {
      escaped = true;
    } else if (!is_literal && (quote == 0 ? c == '"' || c == '\'' : c == quote)) {
      quote = quote == 0 ? c : '\0';
    } else if (!is_literal && quote == 0 && c == '#') {
      break;
    } else {
      found.back().text += c;
    }
    found.back().end = at + 1;
  }
  if (quote != 0)
    return fail("Unmatched `{}` in [{}]", quote, text).advise("Close the quote on the same line.");
  std::erase_if(found, [](const DirectiveWord& word) { return word.text.empty(); });
  return found;
}

std::optional<std::size_t> find_pasted_space(std::string_view line) {
  if (!has_pasted_space(line)) return std::nullopt;
  const std::string plain = plain_spaces(line);
  const std::size_t same = std::ranges::mismatch(line, plain).in1 - line.begin();
  return same < line.size() ? std::optional{same} : std::nullopt;
}

Result<> check_script(std::string_view name, std::string_view text) {
  if (text.size() > kMaxScriptBytes) {
    return fail("{}: Batch script is too long", name)
        .advise("The limit is 4 MiB. Keep data in a file of its own.");
  }
  if (text.empty()) return fail("Batch script is empty!");
  if (trim(text).empty()) return fail("Batch script contains only whitespace!");
  if (!text.starts_with("#!")) {
    Failure failure = fail(
        "This does not look like a batch script.  The first\n"
        "line must start with #! followed by the path to an interpreter.\n"
        "For instance: #!/bin/sh");
    if (text.starts_with(kByteOrderMark)) {
      return std::move(failure).advise(
          "{} begins with an invisible byte order mark (BOM). Save it without one.\n{}", name, kRunRepairs);
    }
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
      return std::move(failure).advise("{} is saved as UTF-16. Save it as UTF-8.", name);
    }
    if (trim(text).starts_with("#!"))
      return std::move(failure).advise("{} has blanks before its #! line. Remove them.", name);
    return std::move(failure).advise("Put #!/bin/bash on the first line of {}.", name);
  }
  if (contains(text, '\0')) {
    return fail("The Slurm controller does not allow scripts that\ncontain a NULL character '\\0'.");
  }
  if (text.find("\r\n") != std::string_view::npos) {
    return fail("Batch script contains DOS line breaks (\\r\\n)\ninstead of expected UNIX line breaks (\\n).")
        .advise("Save {} with LF line ends, not CRLF. {}", name, kRunRepairs);
  }
  return {};
}

Result<Header> read_header(std::string_view name, std::string_view text, UnknownFlags unknown) {
  Header header;
  // As in Slurm, the words of all the lines make one command line.
  Strings arguments;
  std::vector<int> line_of;
  int number = 0;
  for (Cut rest{{}, text}; rest.after;) {
    rest = cut(*rest.after, '\n');
    const std::string_view line = rest.before;
    const auto place = [&, at = ++number] { return fmt::format("{}:{}", name, at); };
    if (is_command(line)) {
      if (auto warning = warn_of_late_directives(text.substr(line.data() - text.data())))
        header.warnings.push_back(place() + ": " + *warning);
      break;
    }
    const auto directive = directive_text(line);
    if ((directive || number == 1) && has_pasted_space(line) && plain_spaces(line) != line) {
      header.warnings.push_back(
          fmt::format("{}: a no-break space does not separate words. {}", place(), kRunRepairs));
    }
    if (line.starts_with("#PBS") || line.starts_with("#BSUB")) {
      header.warnings.push_back(fmt::format("{}: ignored; write it as an #SBATCH line", place()));
    } else if (!directive && upper(trim(line)).starts_with("#SBATCH ")) {
      header.warnings.push_back(
          fmt::format("{}: ignored, since #SBATCH must begin the line, in capitals", place()));
    }
    if (!directive) continue;
    auto written = directive_words(*directive);
    if (!written) return Failure{written.error()}.within(place());
    Strings found;
    for (DirectiveWord& word : *written) found.push_back(std::move(word.text));
    if (unknown == UnknownFlags::Keep) join_unknown_values(found);
    arguments.insert(arguments.end(), found.begin(), found.end());
    line_of.resize(arguments.size(), number);
  }
  if (arguments.empty()) return header;

  const auto place_of = [&](std::size_t word) { return fmt::format("{}:{}", name, line_of[word]); };
  auto line = scan_flags(flags_of(kSbatch), arguments, FlagOrder::BeforeOperands, unknown);
  if (!line) {
    Failure failure =
        Failure{line.error().error}.within(place_of(line.error().word)).exit_code(kExitBadOption);
    if (!has_pasted_space(arguments[line.error().word])) return failure;
    return std::move(failure).advise("It holds a no-break space. {}", kRunRepairs);
  }
  if (!line->operands.empty()) {
    return stray_word(line->operands.front()).within(place_of(arguments.size() - line->operands.size()));
  }
  for (GivenFlag& flag : line->flags) {
    header.settings.push_back(
        {std::string{flag.name}, std::move(flag.value), Origin::Directive, place_of(flag.word)});
  }
  return header;
}

RepairedScript repair_script(std::string_view text) {
  RepairedScript script;
  if (text.starts_with(kByteOrderMark)) {
    text.remove_prefix(kByteOrderMark.size());
    script.repairs.emplace_back("left out the byte order mark (BOM) at its start");
  }
  std::string unix_text = replace_all(text, "\r\n", "\n");
  if (!contains(unix_text, '\n')) std::ranges::replace(unix_text, '\r', '\n');
  if (unix_text != text) script.repairs.emplace_back("read its DOS line breaks (CRLF) as plain ones");

  Strings lines;
  std::vector<std::size_t> changed;
  for (const std::string_view line : split(unix_text, '\n')) {
    lines.push_back(has_pasted_space(line) ? plain_spaces(line) : std::string{line});
    if (lines.back() != line) changed.push_back(lines.size());
  }
  if (!changed.empty()) {
    script.repairs.push_back(fmt::format("read the no-break spaces on {} as plain spaces, from line {} on",
                                         counted(std::ssize(changed), "line"), changed.front()));
  }
  script.text = join(lines, "\n");
  return script;
}

}  // namespace stoker
