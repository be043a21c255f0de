#include "slurm/log_names.h"

#include "base/files.h"
#include "base/identity.h"

namespace stoker {
namespace {

constexpr int kMaxPadding = 10;
// What Slurm puts for %a outside an array task.
constexpr std::int64_t kNoTask = 4294967294;

std::optional<std::string> expand_letter(char letter, int width, const JobRecord& job,
                                         const LogWriter& writer) {
  const auto padded = [&](std::int64_t number) { return fmt::format("{:0{}}", number, width); };
  const std::int64_t task = job.array_task() ? *job.array_task() : kNoTask;
  const bool is_batch = writer.step == kBatchStep;
  switch (letter) {
    case '%': return "%";
    case 'A': return padded(job.named_id());
    case 'a': return padded(task);
    case 'b': return padded(task % 10);
    case 'J': return is_batch ? padded(job.id) : fmt::format("{}.{}", padded(job.id), writer.step);
    case 'j': return padded(job.id);
    case 'N': return writer.node.empty() ? "%N" : std::string{writer.node};
    case 'n': return padded(writer.node_id);
    case 's': return is_batch ? "batch" : padded(writer.step);
    case 't': return padded(writer.task);
    case 'u': return user_name(job.uid);
    case 'x': return job.request.name;
    default: return std::nullopt;
  }
}

}  // namespace

std::string expand_log_pattern(std::string_view pattern, const JobRecord& job, const LogWriter& writer) {
  // One backslash anywhere switches every substitution off.
  if (contains(pattern, '\\')) return replace_all(pattern, "\\", "");
  std::string name;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const std::size_t letter =
        pattern[i] == '%' ? pattern.find_first_not_of(kDigits, i + 1) : std::string_view::npos;
    std::optional<std::string> value;
    if (letter != std::string_view::npos) {
      const int width =
          std::clamp(parse_number(pattern.substr(i + 1, letter - i - 1)).value_or(1), 1, kMaxPadding);
      value = expand_letter(pattern[letter], width, job, writer);
    }
    name += value.value_or(std::string(1, pattern[i]));
    if (value) i = letter;
  }
  return name;
}

std::string output_pattern(const JobRecord& job) {
  if (!job.request.output.empty()) return job.request.output;
  return job.array ? "slurm-%A_%a.out" : "slurm-%j.out";
}

LogPaths log_paths(const JobRecord& job) {
  LogWriter writer;
  if (!job.allocation.empty()) writer.node = job.allocation.front().node;
  const auto path = [&](const std::string& pattern) -> std::string {
    if (pattern.empty() || equal_ignoring_case(pattern, "none")) return "/dev/null";
    return resolve(job.request.work_dir, expand_log_pattern(pattern, job, writer));
  };
  const std::string output = path(output_pattern(job));
  return {path(job.request.input), output, job.request.error.empty() ? output : path(job.request.error)};
}

}  // namespace stoker
