#include "backend/ssh.h"

#include <sys/random.h>

#include <map>

#include "backend/local.h"
#include "backend/ssh/link.h"
#include "backend/ssh/sync.h"
#include "base/console.h"
#include "base/files.h"
#include "base/identity.h"
#include "slurm/log_names.h"

namespace stoker {
namespace {

// After Ctrl-C, so that the job's id can still be told.
constexpr Seconds kSubmissionGrace{10};

// The job as it was written, and nothing of this machine: least of all its variables.
Result<Submission> text_of(Submission job, const SyncedProject& project) {
  const auto there = [&](const std::string& folder) {
    return project.far_path(real_path(folder).value_or("/"));
  };
  Submission text{.script = std::move(job.script),
                  .options = std::move(job.options),
                  .variable_changes = std::move(job.variable_changes)};
  JobRequest& request = text.request;
  request.name = std::move(job.request.name);
  request.arguments = std::move(job.request.arguments);
  request.submit_line = std::move(job.request.submit_line);
  request.submit_dir = there(TRY(current_folder())).value_or(project.far_root);
  // A script from outside the project is not there as a file.
  const std::string& script = job.request.command;
  if (const auto folder = there(folder_of(script)); folder && !script.empty())
    request.command = resolve(*folder, base_name(script));
  return text;
}

bool have_same_content(const std::string& one, const std::string& other) {
  const auto a = open_file(one, O_RDONLY | O_NONBLOCK);
  const auto b = open_file(other, O_RDONLY | O_NONBLOCK);
  for (std::string x, y; a && b; x.clear(), y.clear()) {
    if (read_some(a->get(), x) != read_some(b->get(), y) || x != y) break;
    if (x.empty()) return true;
  }
  return false;
}

// As `path`, or else as path.1, path.2..., whichever first is free or holds the same.
Result<std::string> put_in_place(const std::string& draft, const std::string& path) {
  for (int number = 0;; ++number) {
    std::string name = number == 0 ? path : fmt::format("{}.{}", path, number);
    if (is_taken(name)) {
      if (have_same_content(draft, name)) return name;
      continue;
    }
    if (std::rename(draft.c_str(), name.c_str()) != 0) return fail_errno("cannot write {}", name);
    return name;
  }
}

class SshBackend final : public Backend {
 public:
  explicit SshBackend(SshAddress address) : link_(std::move(address)) {}

  Judge judge() const override { return Judge::Site; }

  Result<Accepted> submit(Submission submission, const std::optional<Rehearsal>& rehearsal) override {
    if (rehearsal) return fail("a rehearsal runs on this machine").advise("Leave out --on.");
    if (!project_) project_ = sync_project(link_);
    if (!*project_) return Failure{project_->error()};
    Submit request;
    request.submission = TRY(text_of(std::move(submission), **project_));
    if (getrandom(&request.token, sizeof request.token, 0) < 0)
      return fail_errno("cannot get a random number");
    TRY(link_.connect());
    auto reply = link_.exchange(std::move(request), {.grace = kSubmissionGrace});
    if (!reply) {
      return Failure{reply.error()}
          .advise("The job may be in the queue: look with `stoker jobs` before you submit again.")
          .exit_code(kExitMaybeSubmitted);
    }
    Submitted submitted = TRY(expect<Submitted>(*std::move(reply)));
    return Accepted{submitted.id, std::move(submitted.warnings)};
  }

  Result<> cancel(const JobSelector& job) override {
    auto verdicts = link_.ask(ControlJobs{JobAction::Cancel, {job}});
    if (!verdicts) {
      // Callers take a refusal to mean that the job has ended.
      if (is_link_failure(verdicts.error())) remark("warning: job {} may not have been cancelled", job.id);
      return Failure{verdicts.error()};
    }
    if (!verdicts->errors.empty() && verdicts->errors.front()) return Failure{*verdicts->errors.front()};
    return {};
  }

  Result<> hold(const JobSelector& job, bool holds) override {
    const Verdicts verdicts =
        TRY(link_.ask(ControlJobs{holds ? JobAction::Hold : JobAction::Release, {job}}));
    if (!verdicts.errors.empty() && verdicts.errors.front()) return Failure{*verdicts.errors.front()};
    return {};
  }

  Result<Strings> shell_command(const AskShell& order) override {
    const Strings there = TRY(link_.ask(order)).argv;
    Strings argv = link_.ssh_command();
    std::ranges::replace(argv, std::string{"-T"}, std::string{order.has_terminal ? "-t" : "-T"});
    argv.insert(argv.begin() + 1, {"-o", "LogLevel=ERROR"});
    for (const std::string& word : there) argv.push_back(shell_quote(word));
    return argv;
  }

  uid_t own_uid() const override { return link_.far_uid(); }

  Result<Overview> overview(const OverviewQuery& query) override {
    Overview overview = TRY(link_.ask(query));
    for (const std::string& entry : overview.user_names) {
      const auto [uid, name] = cut(entry, '=');
      if (const auto id = parse_number<uid_t>(uid); id && name && user_name(*id) != name)
        name_user(*id, std::string{*name});
    }
    return overview;
  }

  Result<std::vector<JobRecord>> finished(const ListFinished& page) override {
    return TRY(link_.ask(page)).jobs;
  }

  Result<std::vector<JobRecord>> find(JobId id) override {
    return TRY(link_.ask(ListHistory{.ids = {id}})).jobs;
  }
  Result<std::vector<JobRecord>> recent(std::optional<int> finished) override {
    return TRY(link_.ask(ListHistory{.newest = finished})).jobs;
  }
  Result<std::vector<JobRecord>> runs_since(Time time) override {
    return TRY(link_.ask(ListHistory{.since = time})).jobs;
  }

  Result<bool> await_change(JobId id, Steady::time_point deadline, int interrupt) override {
    const Millis patience = std::max(std::chrono::ceil<Millis>(deadline - Steady::now()), 0ms);
    const auto change = link_.ask(AwaitChange{id, patience}, {.interrupt = interrupt, .grace = 0s});
    if (change) return change->is_possible;
    // The answer that was given up may have told of one.
    if (change.error().exit_code == kExitInterrupted) return true;
    return Failure{change.error()};
  }

  Result<Prospects> prospects(const JobRecord& job) override { return link_.ask(AskProspects{job}); }
  Result<std::vector<Budget>> budgets(const JobRecord& job) override {
    if (job.rehearsal != 0) return std::vector<Budget>{};
    const AskBudgets query = budgets_query(job);
    return TRY(link_.ask(query)).budgets;
  }
  Result<std::string> script_of(const JobRecord& job) override {
    return TRY(link_.ask(FetchScript{job.id})).text;
  }

  Result<LogPiece> read_log(const JobRecord& job, LogStream stream,
                            std::optional<std::int64_t> offset) override {
    FilePiece piece = TRY(link_.ask(ReadLog{job, stream == LogStream::Error, offset}));
    return LogPiece{std::move(piece.bytes), piece.next, piece.was_written_since, piece.written, piece.size};
  }

  Result<std::string> read_recording(const JobRecord& job, const std::string& node,
                                     std::int64_t offset) override {
    return TRY(link_.ask(ReadRecording{job, node, offset})).bytes;
  }

  JobRecord bring_back_logs(JobRecord job) override {
    if (!job.started) return job;
    const LogPaths paths = log_paths(job);
    const std::string output = bring_back(job, LogStream::Output, paths.output);
    const std::string error = bring_back(job, LogStream::Error, paths.error);
    job.request.output = replace_all(output, "%", "%%");
    job.request.error = replace_all(error, "%", "%%");
    job.request.work_dir = job.request.submit_dir;
    return job;
  }

 private:
  // The log's name as a person here would write it.
  std::string bring_back(const JobRecord& job, LogStream stream, const std::string& far_path) {
    if (far_path == "/dev/null") return far_path;
    const auto [known, is_new] = brought_back_.try_emplace(far_path, link_.address().host + ":" + far_path);
    const auto near_path = project_ && *project_ ? (*project_)->near_path(far_path) : std::nullopt;
    if (!is_new || !near_path) return known->second;

    const std::string draft = fmt::format("{}/.stoker-log-{}", folder_of(*near_path), getpid());
    const auto copy = download(job, stream, draft).and_then([&] { return put_in_place(draft, *near_path); });
    unlink(draft.c_str());
    if (!copy) {
      remark("warning: the log stays at {}: {}", known->second, copy.error().message);
      return known->second;
    }
    if (*copy != *near_path)
      remark("{} is another file here, so the log is in {}", *near_path, base_name(*copy));
    return known->second = path_within(current_folder().value_or("/"), *copy).value_or(*copy);
  }

  Result<> download(const JobRecord& job, LogStream stream, const std::string& path) {
    LogPiece piece = TRY(read_log(job, stream, 0));
    const Fd file = TRY(open_log(path, true));
    for (; !piece.bytes.empty(); piece = TRY(read_log(job, stream, piece.next)))
      TRY(write_all(file.get(), piece.bytes));
    return {};
  }

  SshLink link_;
  std::optional<Result<SyncedProject>> project_;     // synced before the first submission
  std::map<std::string, std::string> brought_back_;  // an array's tasks may share a log
};

}  // namespace

Result<std::unique_ptr<Backend>> open_ssh_backend(const std::string& url) {
  return std::make_unique<SshBackend>(TRY(SshAddress::parse(url)));
}

Result<std::function<Result<Answer>(const Invocation&)>> shell_on(const std::string& url) {
  const auto link = std::make_shared<SshLink>(TRY(SshAddress::parse(url)));
  return [link](const Invocation& call) -> Result<Answer> {
    constexpr int kExitOfTimeout = 124;
    Strings argv = call.argv;
    // The far end waits for as long as is usual.
    const bool is_hurried = call.patience < Invocation{}.patience;
    if (is_hurried)
      argv.insert(argv.begin(),
                  {"timeout", std::to_string(std::chrono::ceil<Seconds>(call.patience).count())});
    ProgramAnswer answer = TRY(link->ask(RunProgram{argv}, {.may_repeat = false}));
    return Answer{answer.exit, std::move(answer.output), std::move(answer.errors),
                  answer.timed_out || (is_hurried && answer.exit.code == kExitOfTimeout)};
  };
}

}  // namespace stoker
