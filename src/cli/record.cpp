#include <sys/prctl.h>

#include <array>

#include "backend/slurm/recorder.h"
#include "base/console.h"
#include "base/files.h"
#include "base/identity.h"
#include "base/poller.h"
#include "base/process.h"
#include "base/signals.h"
#include "cli/verbs.h"
#include "keeper/countdown.h"
#include "keeper/meter.h"
#include "meter/cpus.h"
#include "meter/schedule.h"

namespace stoker {
namespace {

constexpr auto kRecordFlags = std::to_array<Flag>({
    {"output", 'o', "DIR", "the recording's folder, which each node adds a file to"},
    {"interval", 'i', "SECONDS",
     "between samples after the first minute, from 0.01 (10); 0: only first and last"},
    // For stoker's own jobs on a real Slurm, with its store as the output.
    {"slurm-job", 0, "COMMANDS_DIR", ""},
    {"slurm-run", 0, "RUN_DIR", ""},
});

constexpr int kExitNotExecutable = 126;

Result<Millis> interval_of(const CommandLine& line) {
  const auto text = line.value("interval");
  if (!text) return kUsualInterval;
  const double seconds = parse_number<double>(*text).value_or(-1);
  if (seconds == 0 || (seconds >= 0.01 && seconds <= 86400))
    return std::chrono::round<Millis>(std::chrono::duration<double>{seconds});
  return misuse("--interval={} is not a number of seconds from 0.01 to 86400", *text);
}

std::optional<int> number_in(const char* name) { return parse_number(variable(name).value_or("")); }

// Makes the file, so that no other recorder can.
Result<RecorderPlan::Node> claim_file(const std::string& folder, Millis interval, const Strings& command) {
  const std::string node = variable("SLURMD_NODENAME").value_or(host_name());
  // Ranks that are each recorded have a file each, and a report counts the GPUs that they share once.
  int rank = 0;
  for (const char* name : {"SLURM_LOCALID", "LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"})
    rank = std::max(rank, number_in(name).value_or(0));
  const std::string file =
      resolve(folder, fmt::format("{}{}{}", replace_all(node, "/", "_"),
                                  rank > 0 ? fmt::format("@{}", rank) : "", kRecordingSuffix));
  if (exists(file))
    return misuse("{} holds a recording already", file).advise("Give another --output, or remove that file.");
  if (const auto made =
          make_folders(folder).and_then([&] { return open_file(file, O_WRONLY | O_CREAT | O_EXCL); });
      !made)
    return Failure{made.error()}.advise("Give --output a folder that you may write in.");
  return RecorderPlan::Node{resolve(current_folder().value_or("."), file),
                            {.name = node,
                             .interval = interval,
                             .cpus = number_in("SLURM_CPUS_ON_NODE").value_or(std::ssize(own_affinity())),
                             .job = static_cast<JobId>(number_in("SLURM_JOB_ID").value_or(0)),
                             .job_name = std::string{base_name(command.front())}}};
}

// Runs the command to its end, as the subreaper of all that it starts.
Result<ExitStatus> supervise(const Strings& command, Meter& meter) {
  // With SIGCHLD ignored there would be no status to wait for.
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);
  SignalSource signals{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGURG, SIGXCPU};
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  Sweep order{.ended = {Usage{}}};
  meter.sweep(order);
  meter.await();

  const pid_t child = TRY(fork_child([&] {
    std::signal(SIGCHLD, on_child);
    signals.unblock();
    const int error_number = exec_command(command, Environment::current());
    return complain(fail("cannot run {}", command.front())
                        .because(error_number)
                        .exit_code(error_number == ENOENT ? kExitNotFound : kExitNotExecutable)
                        .error());
  }));
  const auto attend = [&] {
    while (const auto caught = signals.next()) {
      if (caught->needs_passing_on()) kill(child, caught->number);
    }
    int status = 0;
    rusage counted{};
    for (pid_t ended = 0; (ended = wait4(-1, &status, WNOHANG, &counted)) > 0;) {
      if (ended != meter.pid()) add_usage(order.ended.front(), usage_from(counted));
      if (ended == child) order.exit = ExitStatus::from_wait(status);
    }
  };
  while (!order.exit) {
    if (has_come(meter.due())) meter.sweep(order);
    Poller poller;
    poller.on(signals.fd(), POLLIN, attend);
    poller.on(meter.fd(), meter.events(), [&] { meter.hear(); });
    poller.until(meter.due());
    poller.wait();
  }
  if (!meter.finish(order)) remark("warning: the meter has stopped, so the recording lacks its end");
  // What came since would otherwise end us with a status of its own.
  while (signals.next()) {
  }
  return *order.exit;
}

Result<int> run_record(const CommandLine& line, Arguments) {
  const std::string folder = line.value("output").value_or("");
  if (const auto commands = line.value("slurm-job")) {
    const SlurmSite site{*commands};
    const SlurmStore store{folder};
    const Millis interval = TRY(interval_of(line));
    const auto run = line.value("slurm-run");
    TRY(run ? record_node(site, store, interval, *run) : start_recorders(site, store, interval));
    return 0;
  }
  if (folder.empty() || line.operands.empty()) {
    return misuse("name {}", folder.empty() ? "a folder for the recording with --output" : "a command to run")
        .advise("For example: {}", kRecordVerb.example);
  }
  const Millis interval = TRY(interval_of(line));
  RecorderPlan plan{.root = getpid()};
  plan.nodes.push_back(TRY(claim_file(folder, interval, line.operands)));
  plan.sensors = {.roots = MachineRoots::current(), .interval = interval, .gpus = Environment::current()};
  Meter meter{std::move(plan), Meter::Kinship::Child, 0ms};
  return TRY(supervise(line.operands, meter)).shell_code();
}

}  // namespace

constexpr Verb kRecordVerb{
    .name = "record",
    .operands = "--output DIR [OPTIONS] -- COMMAND [ARGUMENTS]",
    .summary =
        "Run any command, and record its use of CPUs, memory, GPUs and energy.\n"
        "It needs no engine, and exits as the command did. `stoker report DIR` reads the recording.",
    .example = "stoker record --output run1 -- python train.py",
    .flags = kRecordFlags,
    .run = run_record,
    .order = FlagOrder::BeforeOperands,
};

}  // namespace stoker
