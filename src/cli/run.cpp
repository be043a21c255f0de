#include <array>

#include "base/console.h"
#include "base/files.h"
#include "base/poller.h"
#include "base/signals.h"
#include "cli/checking.h"
#include "cli/follower.h"
#include "cli/verbs.h"
#include "commands/submission.h"
#include "engine/home.h"
#include "explain/examine.h"
#include "explain/render.h"
#include "report/summary.h"
#include "slurm/log_names.h"
#include "view/reporting.h"

namespace stoker {
namespace {

constexpr auto kRunFlags = std::to_array<Flag>({
    {"rehearse", 0, "", "run on virtual nodes of the size that the script asks for"},
    {"cluster", 0, "DIR", "rehearse on the cluster that DIR/slurm.conf describes"},
    {"detach", 0, "", "print the job's id and return"},
    {"force", 0, "", "submit even if `stoker check` finds an error"},
    kOnFlag,
});

// When standard input is not a terminal, there may be nobody to ask.
constexpr Seconds kPipedAnswerPatience{2};

enum class Choice { Cancel, Detach, Resume, Unanswered };

Choice ask_what_to_do(JobId job, SignalSource& interrupts) {
  const bool is_terminal = isatty(STDIN_FILENO) == 1;
  while (true) {
    std::ignore = write_all(
        STDERR_FILENO,
        fmt::format("\nstoker: [c]ancel job {}, [d]etach and leave it running, or [k]eep watching? ", job));
    std::string answer;
    bool is_interrupted = false;
    Poller poller;
    poller.on(STDIN_FILENO, POLLIN, [&] { read_some(STDIN_FILENO, answer); });
    poller.on(interrupts.fd(), POLLIN, [&] { is_interrupted = interrupts.next().has_value(); });
    if (!is_terminal) poller.until(Steady::now() + kPipedAnswerPatience);
    poller.wait();
    if (!is_terminal || answer.empty()) std::ignore = write_all(STDERR_FILENO, "\n");
    // Only a clear answer ends a job that may have run for days.
    if (is_interrupted || answer.empty()) return Choice::Unanswered;
    const std::string word = lower(trim(answer));
    if (word.starts_with('c')) return Choice::Cancel;
    if (word.starts_with('d')) return Choice::Detach;
    if (word.empty() || word.starts_with('k')) return Choice::Resume;
  }
}

Result<Submission> suited_to_following(Submission job, Judge judge) {
  Revision revision;
  // Or we would watch for ever a job that can never start.
  if (!job.request.dependencies.terms.empty() && !job.request.kill_on_invalid_dependency)
    revision.added.emplace_back("kill-on-invalid-dep", "yes");
  for (const auto& [option, log] : {std::pair{"output", job.request.output}, {"error", job.request.error}}) {
    // A job has no terminal, but what goes to its usual log is shown on ours.
    if (contains(Strings{"/dev/stdout", "/dev/stderr", "/dev/fd/1", "/dev/fd/2", "/dev/tty"}, log))
      revision.dropped.emplace_back(option);
  }
  if (contains(job.request.arguments, "--rehearse"))
    remark("warning: --rehearse after the script's name is the script's argument, not stoker's");
  if (revision.added.empty() && revision.dropped.empty()) return job;
  revise(job, revision);
  return reread(std::move(job), judge);
}

void mention_log_folders(const JobRequest& request) {
  for (const std::string& folder : std::set{folder_of(request.output), folder_of(request.error)}) {
    if (folder == "." || exists(resolve(request.work_dir, folder))) continue;
    remark("the log's folder {} will be made. An older Slurm would fail the job for the lack of it.", folder);
  }
}

Result<> mention_offspring(Backend& backend, const JobRecord& job) {
  if (job.rehearsal != job.named_id()) return {};
  constexpr int kEnough = 1000;
  const auto was_cut_short = [&](const JobRecord& other) {
    return other.rehearsal == job.rehearsal && other.named_id() != job.named_id() && other.cancelled_by;
  };
  const auto count = std::ranges::count_if(TRY(backend.recent(kEnough)), was_cut_short);
  if (count > 0)
    remark("the rehearsal is over, so {} that it submitted did not run to the end", counted(count, "job"));
  return {};
}

// What a later command must be given to reach the same back end.
std::string on_option(const CommandLine& line) {
  std::optional<std::string> on = line.value("on");
  if (line.has("rehearse")) {
    const auto chosen = variable("STOKER_ON");
    on = (chosen ? chosen != "local" : find_real_slurm().has_value()) ? std::optional{"local"} : std::nullopt;
    if (Home::locate().is_shared) on = kOwnEngine;
  }
  return on ? " --on " + shell_quote(*on) : "";
}

std::string hint_for(JobId job, std::string_view on) {
  return fmt::format(
      "job {0} goes on. Watch it with `stoker logs -f {0}{1}`, or end it with `stoker cancel {0}{1}`", job,
      on);
}

// Of what failed, also where the job was reported COMPLETED. Whoever cancelled it knows why.
std::string explanation_of(const explain::Sources& sources, std::span<const JobRecord> jobs,
                           const Look& look) {
  using explain::Verdict;
  const explain::Diagnosis diagnosis = examine_jobs(sources, jobs);
  if (diagnosis.verdict == Verdict::Healthy || diagnosis.signature == "cancelled") return "";
  return "\n" + (jobs.size() > 1 ? heading_of(diagnosis, look) : "") + diagnosis_as_text(diagnosis, look);
}

Result<int> conclude(Backend& backend, std::span<const JobRecord> jobs, const Grid& grid) {
  std::map<JobId, JobRecord> seen_from_here;
  for (const JobRecord& job : jobs) {
    if (job.started) seen_from_here[job.id] = backend.bring_back_logs(job);
  }
  const auto report_of = [&](const JobRecord& job) {
    JobReport report = report_on(backend, job, grid, Detail::Sparklines);
    if (report.job && job.started) report.job->request = seen_from_here[job.id].request;
    return report;
  };
  const auto log_name = [&](const JobRecord& job, LogStream stream) {
    const LogPaths paths = log_paths(seen_from_here[job.id]);
    const std::string& path = stream == LogStream::Output ? paths.output : paths.error;
    const std::string here = job.request.submit_dir + "/";
    return path.starts_with(here) ? path.substr(here.size()) : path;
  };
  const Look look = Look::of(STDERR_FILENO);
  std::ignore = write_all(STDERR_FILENO, "\n" + summarize(jobs, report_of, look));
  std::ignore = write_all(STDERR_FILENO, explanation_of({backend, report_of, log_name}, jobs, look));
  TRY(mention_offspring(backend, jobs.front()));
  return exit_code_of(jobs);
}

Result<int> watch(Backend& backend, JobId job, const std::string& hint, const Grid& grid,
                  SignalSource& interrupts) {
  Follower follower{backend, {job}};
  while (true) {
    const auto has_ended = follower.follow(interrupts.fd());
    if (!has_ended && is_link_failure(has_ended.error()))
      return Failure{has_ended.error()}.advise("Meanwhile {}", hint);
    if (!has_ended) return Failure{has_ended.error()};
    if (*has_ended) return conclude(backend, follower.records(), grid);
    interrupts.next();
    const Choice choice = ask_what_to_do(job, interrupts);
    // It may have ended by itself meanwhile, and the report will say so.
    if (choice == Choice::Cancel) std::ignore = backend.cancel({job});
    if (choice == Choice::Cancel || choice == Choice::Resume) {
      remark("{} job {}", choice == Choice::Cancel ? "cancelling" : "still watching", job);
      continue;
    }
    remark("{}", hint);
    return choice == Choice::Detach ? 0 : kExitInterrupted;
  }
}

Result<int> run_job(const CommandLine& line, Arguments arguments) {
  if (line.operands.empty() && !line.has("wrap"))
    return misuse("name a script to run").advise("For example: {}", kRunVerb.example);
  std::optional<Rehearsal> rehearsal;
  if (line.has("rehearse")) rehearsal = Rehearsal{line.value("cluster")};
  if (line.has("cluster") && !rehearsal)
    return misuse("--cluster describes a cluster to rehearse on").advise("Add --rehearse.");

  const std::unique_ptr<Backend> backend =
      TRY(open_backend(rehearsal ? std::string{kOwnEngine} : line.value("on")));
  auto job = prepare_batch_job(line, ScriptReading::ForChecking, backend->judge());
  if (!job) return Failure{job.error()}.exit_code(job.error().exit_code == kExitBadOption ? kExitMisuse : 1);
  if (job->options.test_only)
    return misuse("`stoker run` has no --test-only")
        .advise("Use `{}sbatch --test-only`.", backend->judge() == Judge::Site ? "" : "stoker ");
  TRY(check_before_submitting(line, job->submission));
  job->submission.request.submit_line = submit_line("stoker run", arguments);
  Submission submission = TRY(suited_to_following(std::move(job->submission), backend->judge()));
  if (backend->judge() == Judge::Stoker) mention_log_folders(submission.request);

  const Grid grid = TRY(Grid::locate(Home::locate().config, {}));
  // From here on there may be a job, and Ctrl-C must not leave it behind unmentioned.
  SignalSource interrupts{SIGINT};
  const Accepted accepted = TRY(backend->submit(std::move(submission), rehearsal));
  for (const std::string& text : accepted.remarks) remark("{}", text);
  if (line.has("detach")) {
    print("{}\n", accepted.id);
    return 0;
  }
  if (!job->options.quiet) remark("submitted job {}", accepted.id);
  return watch(*backend, accepted.id, hint_for(accepted.id, on_option(line)), grid, interrupts);
}

}  // namespace

constexpr Verb kRunVerb{
    .name = "run",
    .operands = "[OPTIONS] [SBATCH OPTIONS] SCRIPT [ARGUMENTS]",
    .summary =
        "Check a Slurm script, submit it, follow its output, and report how it went.\n"
        "It exits as the job did. Ctrl-C asks whether to cancel or detach. `stoker sbatch --help` lists\n"
        "the sbatch options, which override the script's #SBATCH lines.\n"
        "With --on ssh://HOST it first copies the project there. Put a jump host in ~/.ssh/config.",
    .example = "stoker run --rehearse train.sh",
    .flags = kRunFlags,
    .run = run_job,
    .order = FlagOrder::BeforeOperands,
    .slurm_options = SlurmOptions::All,
};

}  // namespace stoker
