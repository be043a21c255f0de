#include "backend/slurm/recorder.h"

#include <array>
#include <thread>

#include "base/console.h"
#include "base/files.h"
#include "base/poller.h"
#include "base/process.h"
#include "base/signals.h"
#include "meter/recorder.h"
#include "meter/schedule.h"
#include "slurm/answers/job_rows.h"
#include "slurm/hostlist.h"
#include "slurm/log_names.h"
#include "wire/codec.h"

namespace stoker {
namespace {

// What srun needs to find and reach the controller.
constexpr auto kKeptVariables = std::to_array<std::string_view>(
    {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_WORKING_CLUSTER", "SLURM_SACK_SOCKET"});
// The job's request in these would bind our step, and a plug-in's would put it in the user's container.
constexpr auto kDroppedPrefixes =
    std::to_array<std::string_view>({"SLURM_", "SRUN_", "_SLURM_", "SPANK_", "PYXIS_", "CUDA_VISIBLE_DEVICES",
                                     "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"});
constexpr int kMostQueries = 5;
constexpr Millis kEndCheckInterval{100};

Result<std::optional<JobRecord>> own_record(const SlurmSite& site, JobId id, Millis patience) {
  for (JobRecord& job : TRY(site.queue({fmt::format("--jobs={}", id)}, patience))) {
    if (job.id == id) return std::move(job);
  }
  return std::nullopt;
}

Result<JobRecord> describe_run(const SlurmSite& site, JobId id) {
  auto job = TRY(own_record(site, id, 1min));
  if (!job || !job->started) return fail("squeue does not show job {} as running", id);
  const auto detail = TRY(site.description(id, job->request.name));
  if (detail && node_names(detail->allocation) == node_names(job->allocation))
    job->allocation = detail->allocation;
  return *std::move(job);
}

// Where the script's part of each log begins. The wrapper looked before the script could write.
void note_log_offsets(JobRecord& job) {
  const Strings sizes = words(variable("STOKER_LOG_SIZES").value_or(""));
  if (job.steps.empty() || sizes.size() != 2) return;
  job.steps.front().output_offset = parse_number<std::int64_t>(sizes[0]).value_or(0);
  job.steps.front().error_offset = parse_number<std::int64_t>(sizes[1]).value_or(0);
}

Environment step_environment() {
  Environment environment = Environment::current();
  std::erase_if(environment.entries, [](const std::string& entry) {
    return !contains(kKeptVariables, cut(entry, '=').before) &&
           std::ranges::any_of(kDroppedPrefixes,
                               [&](std::string_view prefix) { return entry.starts_with(prefix); });
  });
  environment.set(kRecorderVariable, 1);
  return environment;
}

// A step sees only the GPUs that it asks for. Nodes that have the same number can share one.
Strings step_flags(const JobRecord& job, const Allocation& nodes) {
  const std::size_t gpus = nodes.front().gpus.size();
  Strings flags = words(
      "--overlap --ntasks-per-node=1 --mpi=none --cpu-bind=none --export=ALL --input=none --chdir=/ --quiet "
      "--unbuffered "
      "--kill-on-bad-exit=0 --wait=0");
  flags.insert(flags.end(),
               {fmt::format("--jobid={}", job.id), fmt::format("--job-name={}", answers::kRecorderStep),
                "--nodelist=" + fold_hostlist(node_names(nodes)), fmt::format("--nodes={}", nodes.size()),
                fmt::format("--ntasks={}", nodes.size())});
  if (gpus > 0) flags.push_back(fmt::format("--gpus={}", gpus * nodes.size()));
  if (gpus > 0 && nodes.size() > 1) flags.push_back(fmt::format("--gpus-per-node={}", gpus));
  return flags;
}

// Returns how many nodes have begun to record. The steps go on after it.
Result<std::size_t> start_steps(const SlurmSite& site, const JobRecord& job,
                                const std::vector<Allocation>& steps, const Strings& task) {
  std::vector<Fd> outputs;
  for (const Allocation& nodes : steps) {
    Strings argv = step_flags(job, nodes);
    argv.insert(argv.begin(), site.program("srun"));
    argv.insert(argv.end(), task.begin(), task.end());
    Pipe output = TRY(make_pipe());
    TRY(fork_child([&] {
      reset_signals();
      arrange_descriptors({-1, output.write.get(), STDERR_FILENO});
      return complain(fail("cannot run srun").because(exec_command(argv, step_environment())).error());
    }));
    outputs.push_back(std::move(output.read));
  }
  std::size_t started = 0;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    std::string lines;
    const auto count = [&] { return static_cast<std::size_t>(std::ranges::count(lines, '\n')); };
    while (count() < steps[step].size() && read_some(outputs[step].get(), lines) > 0) continue;
    started += count();
  }
  return started;
}

// slurmstepd writes this before it signals the script.
bool log_tells_of_cancel(const JobRecord& run) {
  constexpr off_t kTail = 1 << 16;
  const auto log = open_file(log_paths(run).error, O_RDONLY | O_NONBLOCK);
  if (!log) return false;
  const off_t begin = run.steps.empty() ? 0 : run.steps.front().error_offset;
  lseek(log->get(), std::max(lseek(log->get(), 0, SEEK_END) - kTail, begin), SEEK_SET);
  std::string tail;
  read_some(log->get(), tail);
  return tail.find(fmt::format("*** JOB {} ON {} CANCELLED AT", run.id, run.allocation.front().node)) !=
         std::string::npos;
}

// While its steps are being ended a job is COMPLETING, and Slurm does not yet say what it will be.
JobState foreseen_state(const JobRecord& run, const JobRecord& now, bool was_cut_short) {
  if (now.submitted != run.submitted || now.restarts != run.restarts) return JobState::Requeued;
  if (is_finished(now.state)) return now.state;
  const std::string reason = now.site ? now.site->reason : "";
  if (reason == "TimeLimit") return JobState::Timeout;
  if (reason == "OutOfMemory") return JobState::OutOfMemory;
  if (reason == "NonZeroExitCode" || reason == "JobLaunchFailure" || reason.starts_with("RaisedSignal"))
    return JobState::Failed;
  if (was_cut_short) return JobState::Cancelled;
  return now.exit.succeeded() ? JobState::Completed : JobState::Failed;
}

// Without accounting, Slurm forgets a job within minutes.
void save_outcome(const SlurmSite& site, const SlurmStore& store, JobRecord run, bool was_cut_short) {
  const auto now = own_record(site, run.id, 2s).value_or(std::nullopt);
  if (!now) return;
  if (const auto asked = store.submitted(run.named_id()))
    std::tie(run.request.output, run.request.error) = std::tie(asked->request.output, asked->request.error);
  run.state = foreseen_state(run, *now, was_cut_short || log_tells_of_cancel(run));
  run.exit = now->exit;
  run.ended = wall_clock();
  std::ignore = store.save(run);
}

RecorderPlan plan_for(const JobRecord& job, const NodeShare& share, const std::string& folder,
                      Millis interval) {
  const std::int64_t memory = share.memory * kBytesPerMiB;
  RecorderPlan plan{.slurm_job = SlurmJob{MachineRoots::current(), Environment::current()}};
  plan.nodes.push_back(held_node(job, share, folder, interval));
  // Slurm's numbers for CPUs are not the kernel's, but they serve to keep jobs' claims apart.
  plan.sensors = {MachineRoots::current(), {}, interval, Environment::current(), share.cpus, memory};
  return plan;
}

}  // namespace

Strings recorder_command(const SlurmSite& site, const SlurmStore& store, Millis interval) {
  return {own_executable(), "record", "--output=" + store.folder(),
          fmt::format("--interval={}", in_seconds(interval)), "--slurm-job=" + site.folder()};
}

Result<> start_recorders(const SlurmSite& site, const SlurmStore& store, Millis interval) {
  // Out of the way of signals for the script's group, and deaf to a script that has stopped waiting.
  setsid();
  std::signal(SIGPIPE, SIG_IGN);
  const JobId id = parse_number<JobId>(variable("SLURM_JOB_ID").value_or("")).value_or(0);
  auto job = describe_run(site, id);
  for (int tries = 1; !job && job.error().exit_code == kExitNoAnswer && tries < kMostQueries; ++tries) {
    std::this_thread::sleep_for(tries * 10s);
    job = describe_run(site, id);
  }
  if (!job) return Failure{job.error()};
  note_log_offsets(*job);
  TRY(store.save(*job));
  store.announce(*job);

  Strings task = recorder_command(site, store, interval);
  task.push_back("--slurm-run=" + store.folder_of_run(*job));
  const Allocation& nodes = job->allocation;
  const auto is_like_first = [&](const NodeShare& share) {
    return share.gpus.size() == nodes.front().gpus.size();
  };
  std::size_t started = 0;
  if (nodes.size() > 1 && std::ranges::all_of(nodes, is_like_first))
    started = TRY(start_steps(site, *job, {nodes}, task));
  // Slurm refuses one step for all in some shapes of job, but never one for each node.
  if (started == 0) {
    std::vector<Allocation> steps;
    for (const NodeShare& share : nodes) steps.push_back({share});
    started = TRY(start_steps(site, *job, steps, task));
  }
  if (started == nodes.size()) unlink(store.recorder_log(*job).c_str());
  std::ignore = write_all(STDOUT_FILENO, "recording\n");
  return {};
}

Result<> record_node(const SlurmSite& site, const SlurmStore& store, Millis interval,
                     const std::string& run) {
  // Signals for the job's steps reach this one too.
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  SignalSource signals{SIGTERM};
  const auto job = decode<JobRecord>(TRY(read_file(run + "/job")));
  if (!job) return fail("{}/job is damaged", run);
  const auto share =
      std::ranges::find(job->allocation, variable("SLURMD_NODENAME").value_or(""), &NodeShare::node);
  if (share == job->allocation.end()) return fail("this node is not one of job {}'s", job->id);

  Recorder recorder{plan_for(*job, *share, run, interval)};
  recorder.sample({}, {}, std::nullopt);
  std::ignore = write_all(STDOUT_FILENO, "recording\n");
  const auto started = Steady::now();
  const auto next_due = [&] {
    return interval > 0ms ? std::optional{next_sample(started, Steady::now(), interval)} : std::nullopt;
  };
  // SIGTERM comes when the script has ended, but also when it is told to, and it may then work on for a
  // while.
  std::optional<Steady::time_point> told_at;
  bool was_cut_short = false;
  for (auto due = next_due(); !told_at || recorder.has_tasks();) {
    was_cut_short = told_at && Steady::now() - *told_at < 1min;
    Poller poller;
    poller.on(signals.fd(), POLLIN, [&] {
      if (signals.next()) told_at = Steady::now();
    });
    poller.until(due);
    if (was_cut_short) poller.until(Steady::now() + kEndCheckInterval);
    poller.wait();
    if (!due || Steady::now() < *due) continue;
    recorder.sample({}, {}, std::nullopt);
    due = next_due();
  }
  recorder.sample({}, {}, Recorder::End{kUnknownExit});
  if (share != job->allocation.begin()) return {};
  save_outcome(site, store, *job, was_cut_short);
  store.announce(*job);
  return {};
}

}  // namespace stoker
