#include "commands/salloc.h"

#include "base/console.h"
#include "base/files.h"
#include "base/poller.h"
#include "base/process.h"
#include "commands/allocation.h"
#include "commands/help.h"
#include "commands/submission.h"
#include "slurm/variables.h"

namespace stoker {
namespace {

// Waits for the command, and signals it if the job is taken away meanwhile.
ExitStatus supervise(pid_t command, JoinedJob& job, int revocation_signal, SignalSource& signals,
                     bool& is_revoked) {
  while (true) {
    int status = 0;
    if (waitpid(command, &status, WNOHANG) == command) return ExitStatus::from_wait(status);
    Poller poller;
    if (!is_revoked) poller.on(job.keeper.fd(), POLLIN, [&] { job.keeper.fill(); });
    poller.on(signals.fd(), POLLIN, [&] {
      while (const auto caught = signals.next()) {
        if (caught->needs_passing_on()) kill(command, caught->number);
      }
    });
    poller.wait();
    if (is_revoked) continue;
    auto news = job.keeper.next();
    for (; news && news->message.is<JobNotice>(); news = job.keeper.next())
      remark("{}", news->message.as<JobNotice>()->text);
    const auto* revoked = news ? news->message.as<Revoked>() : nullptr;
    if (revoked == nullptr && !job.keeper.is_closed()) continue;
    is_revoked = true;
    if (revoked != nullptr && revoked->why == JobState::Timeout) {
      remark("Job {} has exceeded its time limit and its allocation has been revoked.", job.record.id);
    } else {
      remark("Job allocation {} has been revoked.", job.record.id);
    }
    kill(command, revocation_signal);
  }
}

}  // namespace

constexpr CommandHelp kSallocHelp{
    "salloc [OPTIONS] [COMMAND [ARGUMENTS]]",
    "Hold resources while a command, or your shell, runs here. srun starts tasks on them.",
    "salloc --gres=gpu:1 --time=30"};

Result<int> salloc(Arguments arguments) {
  const CommandLine line = TRY(parse_slurm_flags(kSalloc, arguments));
  if (answer_help(kSalloc, line, kSallocHelp)) return 0;
  Environment environment = Environment::current();
  forget_enclosing_job(environment);
  const Options options = TRY(gather_options(kSalloc, line, environment));
  const Strings command =
      line.operands.empty() ? Strings{variable("SHELL").value_or("/bin/sh")} : line.operands;
  JobRequest request = TRY(located_request(options));
  if (request.name.empty()) request.name = options.no_shell ? "no-shell" : "interactive";
  request.submit_line = submit_line("salloc", arguments);
  if (!is_folder(request.work_dir)) return fail("chdir({}): No such file or directory", request.work_dir);

  const Home home = Home::locate();
  SignalSource signals{SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGCHLD};
  JoinedJob job = *TRY(allocate(home, std::move(request), options, signals));
  if (!options.quiet) remark("Granted job allocation {}", job.record.id);
  if (options.no_shell) return 0;

  set_job_variables(environment, job.record);
  for (const std::string& entry : options.for_steps.entries)
    environment.set(cut(entry, '=').before, *cut(entry, '=').after);
  home.announce_in(environment, job.record.rehearsal);
  const pid_t child = TRY(fork_child([&] {
    signals.unblock();
    const int error_number =
        chdir(job.record.request.work_dir.c_str()) == 0 ? exec_command(command, environment) : errno;
    return complain(fail("Unable to exec command \"{}\"", command.front()).because(error_number).error());
  }));
  bool is_revoked = false;
  const int revocation_signal =
      options.kill_command_signal.value_or(isatty(STDIN_FILENO) == 1 ? SIGHUP : SIGTERM);
  const ExitStatus exit = supervise(child, job, revocation_signal, signals, is_revoked);
  if (!options.quiet && !is_revoked) remark("Relinquishing job allocation {}", job.record.id);
  job.release(exit);
  return exit.shell_code();
}

}  // namespace stoker
