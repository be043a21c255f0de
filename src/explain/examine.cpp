#include "explain/examine.h"

#include "base/files.h"
#include "check/check.h"
#include "explain/evidence.h"
#include "explain/log/root_cause.h"
#include "explain/step_logs.h"
#include "slurm/log_names.h"

namespace stoker::explain {
namespace {

// Over ssh, each costs a round trip.
constexpr std::size_t kMostStepLogs = 64;

Result<std::int64_t> lines_before(Backend& backend, const JobRecord& job, LogStream stream,
                                  std::int64_t end) {
  std::int64_t lines = 0;
  for (std::int64_t offset = 0; offset < end;) {
    const LogPiece piece = TRY(backend.read_log(job, stream, offset));
    if (piece.next <= offset) break;
    lines += std::ranges::count(std::string_view{piece.bytes}.substr(0, end - offset), '\n');
    offset = piece.next;
  }
  return lines;
}

Result<> read_job_log(Evidence& evidence, Backend& backend, const JobRecord& job, LogStream stream,
                      const std::string& name) {
  LogPiece piece = TRY(backend.read_log(job, stream, std::nullopt));
  if (piece.bytes.empty() && !piece.written) return {};
  if (piece.was_written_since)
    evidence.gaps.push_back(
        fmt::format("{} has changed since the job ended, so it may be another job's.", name));
  LogReader reader{name, 1 + TRY(lines_before(backend, job, stream, piece.next - std::ssize(piece.bytes)))};
  while (true) {
    evidence.last_written = std::max(evidence.last_written, piece.written);
    if (piece.bytes.empty()) break;
    reader.feed(piece.bytes);
    const std::int64_t offset = piece.next;
    piece = TRY(backend.read_log(job, stream, offset));
    // It has been emptied meanwhile.
    if (piece.next < offset) break;
  }
  evidence.logs.push_back(std::move(reader).finish());
  return {};
}

void read_step_logs(Evidence& evidence, Backend& backend, const Strings& patterns) {
  if (patterns.empty() || evidence.job.steps.empty()) return;
  const Strings paths = step_log_paths(evidence.job, patterns, kMostStepLogs);
  // A back end reads only a job's own log, so each is given as that.
  JobRecord job = evidence.job;
  job.request.error.clear();
  job.request.append = false;
  job.restarts = 0;
  job.steps.front().output_offset = 0;
  bool has_found_any = paths.empty();
  for (const std::string& path : paths) {
    job.request.output = replace_all(path, "%", "%%");
    const auto head = backend.read_log(job, LogStream::Output, 0);
    // One that is older than the job is some other job's.
    if (!head || head->written < std::chrono::floor<Seconds>(*job.started) - 1s) continue;
    if (read_job_log(evidence, backend, job, LogStream::Output, path)) has_found_any = true;
  }
  if (paths.size() == kMostStepLogs)
    evidence.gaps.push_back(fmt::format(
        "Only {} of its steps' logs were read; `stoker why --log FILE` reads others.", kMostStepLogs));
  if (!has_found_any)
    evidence.gaps.push_back(fmt::format(
        "No log of its steps was found at {}; `stoker why --log FILE` reads one.", join(patterns, " or ")));
}

// A record has the command line only as words between blanks, so it counts only if it leads up to the script.
void add_command_line(Subject& subject, const JobRequest& request) {
  constexpr auto kFlagsOfRun = std::to_array<Flag>({{"on", 0, "BACKEND"}, {"cluster", 0, "DIR"}});
  std::vector<Flag> flags = flags_of(kSbatch);
  flags.insert(flags.end(), kFlagsOfRun.begin(), kFlagsOfRun.end());
  const Strings all = words(request.submit_line);
  const auto first = std::ranges::find_if(
      all, [](const std::string& word) { return word == "run" || base_name(word) == "sbatch"; });
  if (first == all.end()) return;
  const auto line = parse_flags(flags, {first + 1, all.end()}, FlagOrder::BeforeOperands, UnknownFlags::Keep);
  if (!line || line->operands.empty() || base_name(line->operands.front()) != base_name(request.command))
    return;
  subject.overrides = settings_from_flags(*line);
  std::erase_if(subject.overrides, [](const Setting& setting) { return setting.name.empty(); });
  subject.arguments = request.arguments;
}

std::optional<Subject> script_of(Backend& backend, const JobRecord& job) {
  const JobRequest& request = job.request;
  if (!request.is_batch || request.command.empty()) return {};
  auto text = backend.script_of(job);
  if (!text) return {};
  const std::string here = request.submit_dir + "/";
  Subject subject{.name = request.command.substr(request.command.starts_with(here) ? here.size() : 0),
                  .text = *std::move(text)};
  add_command_line(subject, request);
  return subject;
}

std::vector<Finding> check_script(const Sources& sources, const JobRecord& job, Subject subject,
                                  bool has_failed) {
  const auto cluster = has_failed && job.rehearsal == 0 && sources.cluster ? sources.cluster() : std::nullopt;
  if (cluster) subject.cluster = &*cluster;
  return check(subject).findings;
}

Evidence gather(const Sources& sources, const JobRecord& job) {
  Evidence evidence{.job = job};
  const auto note_gap = [&](std::string_view what, const Error& error) {
    std::string gap = fmt::format("{} could not be had: {}.", what, error.message);
    if (!contains(evidence.gaps, gap)) evidence.gaps.push_back(std::move(gap));
  };
  if (job.state == JobState::Pending) {
    auto prospects = sources.backend.prospects(job);
    if (!prospects) note_gap("What it waits for", prospects.error());
    evidence.prospects = std::move(prospects).value_or(Prospects{});
  } else if (job.started && job.reason != Reason::JobLaunchFailure) {
    const LogPaths paths = log_paths(job);
    for (const auto& [stream, path] :
         {std::pair{LogStream::Output, paths.output}, {LogStream::Error, paths.error}}) {
      const auto read = read_job_log(evidence, sources.backend, job, stream,
                                     sources.log_name ? sources.log_name(job, stream) : path);
      if (!read) note_gap("Its log", read.error());
    }
    if (!job.request.is_batch)
      evidence.gaps.emplace_back("It has no log: its output went to its srun or salloc.");
    if (job.state != JobState::Completed) evidence.report = sources.report_of(job);
  }
  evidence.now = wall_clock();
  return evidence;
}

// In such a file no phrase would be found, and all would seem well.
Result<> check_is_text(std::string_view head, const std::string& path) {
  constexpr auto kPackers =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"\x1F\x8B", "zcat"},
                                                                    {"\x28\xB5\x2F\xFD", "zstdcat"},
                                                                    {"\xFD"
                                                                     "7zXZ",
                                                                     "xzcat"},
                                                                    {"BZh9", "bzcat"}});
  for (const auto& [magic, program] : kPackers) {
    if (head.starts_with(magic))
      return fail("{} is compressed", path)
          .advise("Run: {} {} | stoker why --log -", program, shell_quote(path));
  }
  std::string shape{head.substr(0, 8)};
  std::ranges::replace_if(
      shape, [](char byte) { return byte != 0; }, 'x');
  const bool has_mark = head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF");
  const bool is_little = shape == std::string_view{"x\0x\0x\0x\0", 8};
  if (!has_mark && !is_little && shape != std::string_view{"\0x\0x\0x\0x", 8}) return {};
  return fail("{} is in UTF-16", path)
      .advise("Run: iconv -f UTF-16{} -t UTF-8 {} | stoker why --log -",
              has_mark    ? ""
              : is_little ? "LE"
                          : "BE",
              shell_quote(path));
}

Result<LogFindings> read_log_at(const std::string& path) {
  const Fd file = TRY(path == "-" ? duplicate(STDIN_FILENO) : open_file(path, O_RDONLY));
  LogReader reader{path};
  std::string piece;
  for (bool is_first = true;; is_first = false, piece.clear()) {
    if (read_some(file.get(), piece) < 0) return fail_errno("cannot read {}", path);
    if (piece.empty()) return std::move(reader).finish();
    if (is_first) TRY(check_is_text(piece, path));
    reader.feed(piece);
  }
}

}  // namespace

Diagnosis examine_jobs(const Sources& sources, std::span<const JobRecord> jobs) {
  // An array has one script.
  std::optional<Subject> script;
  Strings step_logs;
  std::optional<std::vector<Finding>> findings;
  return diagnose_array(jobs, [&](const JobRecord& job) {
    Evidence evidence = gather(sources, job);
    if (!job.started) return diagnose(evidence);
    if (!findings) script = script_of(sources.backend, job);
    if (!findings && script) step_logs = check(*script).step_logs;
    read_step_logs(evidence, sources.backend, step_logs);
    if (!findings) {
      const bool has_failed = diagnose(evidence).verdict != Verdict::Healthy;
      findings = script ? check_script(sources, job, *script, has_failed) : std::vector<Finding>{};
    }
    evidence.findings = *findings;
    return diagnose(evidence);
  });
}

Result<Diagnosis> examine_logs(const Strings& paths) {
  std::vector<LogFindings> logs;
  for (const std::string& path : paths) logs.push_back(TRY(read_log_at(path)));
  return diagnose_logs(logs);
}

}  // namespace stoker::explain
