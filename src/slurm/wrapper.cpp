#include "slurm/wrapper.h"

#include <array>

namespace stoker {
namespace {

// These are about the sbatch command, which is ours to run.
constexpr auto kNotPassedOn = std::to_array<std::string_view>({"wrap", "wait", "quiet", "parsable"});

// Parsed whole before it runs, since it overwrites its own file, which is slurmd's copy. With -p, bash reads
// no BASH_ENV and passes exported functions on untouched, where dash would drop them. The job's PATH may lack
// even chmod.
constexpr std::string_view kBody =
    R"(# Written by stoker, which records the job and then runs the script that is quoted here.
{{
  stoker_script={script}
  stoker_log={folder}/${{SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}}
  ({{ command -p mkdir -p "$stoker_log" && exec 2>>"$stoker_log/$SLURM_JOB_ID.log" &&
    STOKER_LOG_SIZES=$(command -p stat -Lc %s /proc/$$/fd/[12] 2>/dev/null) exec {recorder}; }} &) 2>/dev/null | read -r -t 0.9
  stoker_fill() {{ command -p chmod 700 "$1" && printf %s "$stoker_script" >"$1" && [[ -x $1 ]]; }} 2>/dev/null
  stoker_file=$0
  for stoker_folder in "${{TMPDIR:-/tmp}}" "$PWD"; do
    stoker_fill "$stoker_file" && break
    [[ $stoker_file == "$0" ]] || command -p rm -f "$stoker_file"
    stoker_file=$(command -p mktemp -p "$stoker_folder" .stoker-script-XXXXXX 2>/dev/null)
  done
  [[ -s $stoker_file ]] || stoker_fill "$stoker_file" || {{ echo "stoker: there is nowhere to put the script" >&2; exit 1; }}
  exec "$stoker_file" "$@"
}}
)";

std::string as_word(const Setting& option) {
  if (option.name.empty()) return option.value.value_or("");
  return option.value ? fmt::format("--{}={}", option.name, *option.value) : "--" + option.name;
}

Strings words_from(const Submission& job, Origin origin) {
  Strings found;
  for (const Setting& option : job.options) {
    if (option.origin == origin && !contains(kNotPassedOn, option.name)) found.push_back(as_word(option));
  }
  return found;
}

// By the rules of directives, which are not the shell's.
std::string directive(const std::string& word) {
  if (word.find_first_of("\\\"'# \t\r\v\f") == std::string::npos) return fmt::format("#SBATCH {}\n", word);
  return fmt::format("#SBATCH \"{}\"\n", replace_all(replace_all(word, "\\", "\\\\"), "\"", "\\\""));
}

// Burst buffers and sites' filters read other comments of the header.
std::string other_comments(std::string_view script) {
  std::string comments;
  for (const std::string_view line : split(cut(script, '\n').after.value_or(""), '\n')) {
    if (!trim(line).empty() && !trim(line).starts_with('#')) break;
    if (line.starts_with('#') && !line.starts_with("#SBATCH") && !line.starts_with("#SLURM"))
      comments.append(line) += '\n';
  }
  return comments;
}

}  // namespace

std::string wrapper_script(const Submission& job, const RecorderCall& recorder) {
  std::string text = "#!/bin/bash -p\n";
  for (const std::string& word : words_from(job, Origin::Directive)) text += directive(word);
  Strings command;
  for (const std::string& word : recorder.command) command.push_back(shell_quote(word));
  return text + other_comments(job.script) +
         fmt::format(kBody, fmt::arg("script", shell_quote(job.script)),
                     fmt::arg("folder", shell_quote(recorder.folder)),
                     fmt::arg("recorder", join(command, " ")));
}

Strings wrapper_flags(const Submission& job) { return words_from(job, Origin::CommandLine); }

}  // namespace stoker
