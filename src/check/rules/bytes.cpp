#include "check/rules/rules.h"
#include "slurm/script.h"

namespace stoker::checking {
namespace {

bool check_encoding(std::string_view text, Findings& found) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    found
        .add(Level::Error, "shebang", {},
             "the file is saved as UTF-16, so sbatch finds no #! line and refuses it")
        .advise("Save it as UTF-8.");
  } else if (const std::size_t nul = text.find('\0'); nul != std::string_view::npos) {
    found.add(Level::Error, "syntax", {nul, nul + 1}, "the file holds a NUL byte, and sbatch takes only text")
        .advise("Name a job script. To submit a program, write a script that starts it.");
  } else if (trim(text).empty()) {
    found.add(Level::Error, "shebang", {}, "the file is empty, and sbatch refuses it")
        .advise("Begin it with #!/bin/bash, then the #SBATCH lines, then the commands.");
  } else {
    return true;
  }
  return false;
}

// Only the first that does harm: they come by the dozen.
std::optional<Draft> check_pasted_spaces(const Texts::File& file, Findings& found) {
  const std::string_view text = file.text;
  bool in_header = file.base == 0;
  for (const Line& line : file.lines) {
    const auto at = find_pasted_space(line.text);
    const std::string meant = at ? repair_script(line.text).text : std::string{line.text};
    const bool is_blank = trim(meant).empty();
    const bool was_in_header = std::exchange(in_header, in_header && (!is_command(meant) || line.begin == 0));
    if (!at) continue;
    const Span span{line.begin + *at, line.begin + *at + kNoBreakSpace.size()};
    if (was_in_header && is_command(line.text) && in_header &&
        text.find("#SBATCH", line.begin) != std::string_view::npos) {
      return found.add(
          Level::Error, "late-directive", span,
          "a no-break space (U+00A0) counts as the first command, so every #SBATCH line from here on "
          "is ignored and the job gets the defaults");
    }
    const bool is_directive = directive_text(meant) || line.begin == 0;
    if (line.text.substr(is_directive ? 1 : 0, *at - (is_directive && *at > 0 ? 1 : 0)).find('#') !=
        std::string_view::npos)
      continue;
    return found.add(is_directive ? Level::Error : Level::Warning, "pasted-space", span,
                     "this is a no-break space, which {}",
                     is_blank ? "the shell takes for a command that it cannot find"
                              : "does not separate words as a space does");
  }
  return std::nullopt;
}

}  // namespace

bool check_bytes(const Texts& as_saved, Findings& found) {
  const std::string_view text = as_saved.script().text;
  if (!check_encoding(text, found)) return false;
  std::vector<Draft> drafts;
  if (text.starts_with(kByteOrderMark)) {
    drafts.push_back(found
                         .add(Level::Error, "shebang", {},
                              "an invisible byte order mark (BOM) stands before the #! of the first line, so "
                              "sbatch refuses the script")
                         .advise("Save it as UTF-8 without a BOM."));
  }
  const std::size_t carriage = contains(text, '\n') ? text.find("\r\n") : text.find('\r');
  if (carriage != std::string_view::npos) {
    drafts.push_back(found
                         .add(Level::Error, "line-ends", {carriage, carriage + 1},
                              "the lines end in a carriage return ({}), and sbatch refuses such line breaks",
                              contains(text, '\n') ? "CRLF, as on DOS and Windows" : "CR alone")
                         .advise("Save it with LF line ends."));
  }
  if (auto draft = check_pasted_spaces(as_saved.script(), found))
    drafts.push_back(draft->advise(
        "Replace the no-break spaces, which come of copying from a web page, with plain ones."));
  for (Draft& draft : drafts) draft.repair({0, text.size()}, repair_script(text).text);
  return true;
}

void check_started_files(const Script& script, Findings& found) {
  for (const Texts::File& file : script.texts.files()) {
    if (&file == &script.texts.script()) continue;
    auto draft = check_pasted_spaces(file, found);
    if (const std::size_t at = file.text.find("\r\n"); !draft && at != std::string::npos) {
      draft.emplace(
          found.add(Level::Warning, "line-ends", {file.base + at, file.base + at + 1},
                    "the lines end in a carriage return (CRLF), which the shell takes for part of a word"));
    }
    if (draft) draft->advise("Run `stoker check --fix {}`.", shell_quote(file.name));
  }
}

}  // namespace stoker::checking
