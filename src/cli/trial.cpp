#include "report/trial.h"

#include <array>

#include "base/console.h"
#include "base/signals.h"
#include "cli/verbs.h"
#include "commands/submission.h"
#include "engine/home.h"
#include "model/sizes.h"
#include "report/summary.h"
#include "slurm/hostlist.h"
#include "slurm/log_names.h"
#include "slurm/names.h"
#include "view/reporting.h"

namespace stoker {
namespace {

constexpr auto kTrialFlags = std::to_array<Flag>({
    {"gpus", 0, "TYPE,...", "the types of GPU to try"},
    {"json", 0, "", "print JSON"},
    kOnFlag,
});

// The sbatch options that a trial decides for itself.
constexpr std::string_view kOverruled[] = {"array",  "error",         "exclusive",       "gpus-per-node",
                                           "output", "gpus-per-task", "gpus-per-socket", "nodes",
                                           "signal", "mail-type"};
constexpr Seconds kTrialPollInterval{1};

Result<Strings> types_in(const CommandLine& line) {
  Strings types;
  for (const std::string& item : line.list("gpus")) {
    const std::string type{trim(item)};
    const bool is_count = type.size() <= 2 && type.find_first_not_of(kDigits) == std::string::npos;
    if (is_count || type.find_first_of(":%/\\ ") != std::string::npos || type != printable(type))
      return misuse("\"{}\" is not a type of GPU", item).advise("Give names without counts: --gpus l4,a100.");
    if (!contains(types, type)) types.push_back(type);
  }
  if (types.empty())
    return misuse("name the types of GPU to try").advise("For example: {}", kTrialVerb.example);
  return types;
}

Result<Submission> prepare(CommandLine line, Arguments arguments, Judge judge) {
  if (line.operands.empty() && !line.has("wrap"))
    return misuse("name a script to try").advise("For example: {}", kTrialVerb.example);
  std::erase_if(line.flags, [](const GivenFlag& flag) { return flag.name == "gpus"; });
  auto job = prepare_batch_job(line, ScriptReading::AsMeant, judge);
  if (!job) return Failure{job.error()}.exit_code(job.error().exit_code == kExitBadOption ? kExitMisuse : 1);
  if (job->options.test_only)
    return misuse("`stoker trial` has no --test-only")
        .advise("Use `{}sbatch --test-only`.", judge == Judge::Site ? "" : "stoker ");
  for (const std::string_view name : kOverruled) {
    if (line.has(name)) remark("warning: --{} does not apply to a trial", name);
  }

  JobRequest& request = job->submission.request;
  if (is_wider_than_a_trial(request.resources))
    remark("the job is for several GPUs or nodes. Each trial runs one GPU's part of it.");
  if (request.array) remark("each trial runs only task {} of the array", request.array->indices.front());
  request.submit_line = submit_line("stoker trial", arguments);
  Revision brief;
  for (const auto& [option, value] :
       {std::pair{"time", std::to_string(kTrialTime.count())}, {"acctg-freq", "1"}}) {
    if (!line.has(option)) brief.added.emplace_back(option, value);
  }
  revise(job->submission, brief);
  return reread(std::move(job->submission), judge);
}

Result<Accepted> submit_revised(Backend& backend, Submission job, const Revision& revision) {
  revise(job, revision);
  return backend.submit(TRY(reread(std::move(job), backend.judge())), std::nullopt);
}

// Sites keep a QOS named debug for short tests to start soon. Not all do, and some allow one such job at a
// time.
Result<Accepted> submit_with_haste(Backend& backend, const Submission& job, const Revision& trial) {
  if (job.request.qos.empty() && job.request.time_limit <= kTrialTime) {
    Revision hasty = trial;
    hasty.added.emplace_back("qos", "debug");
    auto accepted = submit_revised(backend, job, hasty);
    if (accepted || accepted.error().exit_code == kExitMaybeSubmitted) return accepted;
  }
  return submit_revised(backend, job, trial);
}

// To Slurm, a100 is not A100, and sites have both.
std::optional<std::string> other_spelling(Backend& backend, const std::string& type) {
  const auto overview = backend.overview({});
  if (!overview) return std::nullopt;
  for (const NodeView& node : overview->nodes) {
    for (const GpuStock& stock : node.gpus) {
      if (stock.type != type && equal_ignoring_case(stock.type, type)) return stock.type;
    }
  }
  return std::nullopt;
}

std::string progress_of(const JobRecord& job) {
  if (job.state == JobState::Pending) return "is waiting. " + describe_wait(job, wall_clock());
  if (!is_finished(job.state)) return "is running on " + fold_hostlist(node_names(job.allocation));
  return fmt::format("ended as {} after {}", state_name(job.state),
                     human_duration(job.elapsed(wall_clock())));
}

// The jobs of the trials. Whatever goes wrong, none is left running.
class TrialJobs {
 public:
  explicit TrialJobs(Backend& backend) : backend_(backend) {}
  TrialJobs(const TrialJobs&) = delete;
  TrialJobs& operator=(const TrialJobs&) = delete;
  ~TrialJobs() { cancel(); }

  void submit(const Submission& job, std::string type) {
    auto accepted = submit_with_haste(backend_, job, trial_of(job.request, type));
    if (!accepted && accepted.error().exit_code != kExitMaybeSubmitted) {
      if (const auto spelling = other_spelling(backend_, type)) {
        type = *spelling;
        accepted = submit_with_haste(backend_, job, trial_of(job.request, type));
      }
    }
    Entry& entry = entries_.emplace_back(Entry{.trial = {.type = type}});
    entry.trial.had_choice_of_partition = job.request.partitions.size() > 1;
    if (!accepted) {
      entry.trial.report = Failure{accepted.error()};
      return remark("{}: refused: {}", type, accepted.error().message);
    }
    entry.job.id = accepted->id;
    for (const std::string& text : accepted->remarks) remark("{}: {}", type, text);
  }

  // Until all have ended, or a signal comes.
  Result<std::optional<CaughtSignal>> follow(SignalSource& signals) {
    while (true) {
      for (Entry& entry : entries_) TRY(refresh(entry));
      const auto unfinished = std::ranges::find_if(entries_, &Entry::is_unfinished);
      if (unfinished == entries_.end()) return std::nullopt;
      TRY(backend_.await_change(unfinished->job.id, Steady::now() + kTrialPollInterval, signals.fd()));
      if (const auto signal = signals.next()) return signal;
    }
  }

  void cancel() {
    for (const Entry& entry : entries_) {
      // It may have ended by itself meanwhile.
      if (entry.is_unfinished()) std::ignore = backend_.cancel({entry.job.id});
    }
  }

  std::vector<GpuTrial> results(const Grid& grid) const {
    std::vector<GpuTrial> trials;
    for (const Entry& entry : entries_) {
      GpuTrial& trial = trials.emplace_back(entry.trial);
      if (entry.job.id == 0) continue;
      trial.report = report_on(backend_, entry.job, grid, Detail::Figures);
      if (entry.job.started) trial.log = log_paths(entry.job).output;
      trial.ran_out_of_gpu_memory = log_tells_of_exhaustion(entry.job);
    }
    return trials;
  }

 private:
  struct Entry {
    GpuTrial trial;
    JobRecord job;  // its id is 0 if it was refused
    std::string progress;

    bool is_unfinished() const { return job.id != 0 && !is_finished(job.state); }
  };

  Result<> refresh(Entry& entry) {
    if (!entry.is_unfinished()) return {};
    std::vector<JobRecord> records = TRY(backend_.find(entry.job.id));
    if (records.empty()) return fail("job {} has vanished", entry.job.id).advise("Run the trial again.");
    entry.job = std::move(records.back());
    const std::string progress = progress_of(entry.job);
    if (std::exchange(entry.progress, progress) != progress)
      remark("{}: job {} {}", entry.trial.type, entry.job.id, progress);
    return {};
  }

  bool log_tells_of_exhaustion(const JobRecord& job) const {
    ExhaustionFinder finder;
    auto piece = backend_.read_log(job, LogStream::Output, std::nullopt);
    for (; piece && !piece->bytes.empty(); piece = backend_.read_log(job, LogStream::Output, piece->next))
      finder.read(piece->bytes);
    return finder.has_found();
  }

  Backend& backend_;
  std::vector<Entry> entries_;
};

Result<int> trial(const CommandLine& line, Arguments arguments) {
  const Strings types = TRY(types_in(line));
  const Grid grid = TRY(Grid::locate(Home::locate().config, line));
  const std::unique_ptr<Backend> backend = TRY(open_backend(line.value("on")));
  const Submission job = TRY(prepare(line, arguments, backend->judge()));

  SignalSource signals{SIGINT, SIGTERM, SIGHUP};
  TrialJobs jobs{*backend};
  for (const std::string& type : types) jobs.submit(job, type);
  const auto interruption = TRY(jobs.follow(signals));
  if (interruption) {
    jobs.cancel();
    remark("cancelling the trials");
    if (TRY(jobs.follow(signals))) return 128 + interruption->number;
  }

  const std::vector<GpuTrial> trials = jobs.results(grid);
  print_text(line.has("json") ? trials_json(trials) : trials_text(trials));
  if (interruption) return 128 + interruption->number;
  return std::ranges::any_of(trials, ran_well) ? 0 : 1;
}

}  // namespace

constexpr Verb kTrialVerb{
    .name = "trial",
    .operands = "--gpus TYPE,... [OPTIONS] [SBATCH OPTIONS] SCRIPT [ARGUMENTS]",
    .summary =
        "Run a script briefly on each type of GPU, and recommend the smallest that fits.\n"
        "Each trial has one GPU for 15 minutes, or for --time, and writes trial-TYPE-JOB.out. Ctrl-C\n"
        "cancels them. Where the types are in different partitions, name them all: --partition=small,large.",
    .example = "stoker trial --gpus l4,a100,h100 train.sh",
    .flags = kTrialFlags,
    .run = trial,
    .order = FlagOrder::BeforeOperands,
    .slurm_options = SlurmOptions::All,
};

}  // namespace stoker
