// Three processes: the one that the user started, which only waits; a warden, in a process group of
// its own, which adopts everything below it and cleans up even when the first is killed; and the
// command, back in the user's process group, where the terminal can reach it.
#include "commands/sandbox.h"

#include <sys/prctl.h>

#include "base/console.h"
#include "base/files.h"
#include "base/process.h"
#include "base/process_table.h"
#include "base/signals.h"
#include "commands/stand_ins.h"
#include "engine/client.h"
#include "engine/cluster_source.h"
#include "engine/starter.h"
#include "slurm/variables.h"

namespace stoker {
namespace {

// Sent to the warden by the kernel when its parent dies.
constexpr int kOrphaned = SIGPWR;

// Passes on signals that were meant for us alone, until the child exits.
int wait_and_forward(pid_t child, SignalSource& signals) {
  while (true) {
    const CaughtSignal caught = signals.wait();
    if (caught.number == kOrphaned) return 1;
    if (caught.needs_passing_on()) kill(child, caught.number);
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == child) return ExitStatus::from_wait(status).shell_code();
    }
  }
}

void end_descendants() {
  // Stopped first, or a keeper would start a new engine as the old one died.
  do {
    signal_processes(own_descendants(), SIGSTOP);
    signal_processes(own_descendants(), SIGKILL);
    if (waitpid(-1, nullptr, 0) < 0) return;
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
  } while (waitpid(-1, nullptr, WNOHANG) >= 0);
}

// A cluster that is all on paper gets what a rehearsal does.
Result<> add_stand_ins(const Home& home, Environment& environment) {
  if (environment.get("LMOD_CMD") || environment.get("MODULESHOME")) return {};
  const ClusterStatus status = TRY(EngineClient{home}.ask(DescribeCluster{}));
  if (contains(status.cluster.nodes, false, &Node::is_virtual)) return {};
  environment.prepend_path(home.module_stand_in());
  return link_gpu_tools(home);
}

Result<int> enter(const std::string& folder, const std::optional<std::string>& config_file,
                  const Strings& command, SignalSource& signals) {
  const pid_t users_group = getpgrp();
  setpgid(0, 0);
  // In the background, so a complaint to the terminal must not stop us.
  const auto on_background_output = std::signal(SIGTTOU, SIG_IGN);
  const Home home = Home::under(folder);
  TRY(home.prepare());
  TRY(write_file(home.disposable_mark(), ""));
  if (config_file && symlink(config_file->c_str(), (folder + "/slurm.conf").c_str()) != 0)
    return fail_errno("cannot link to {}", *config_file);
  TRY(reach_engine(home));

  Environment environment = Environment::current();
  forget_enclosing_job(environment);
  environment.unset("STOKER_ON");
  environment.set("STOKER_HOME", folder);
  if (config_file) TRY(add_stand_ins(home, environment));
  home.announce_in(environment, 0);
  const pid_t child = TRY(fork_child([&] {
    setpgid(0, users_group);
    std::signal(SIGTTOU, on_background_output);
    signals.unblock();
    const int error_number = exec_command(command, environment);
    return complain(
        fail("cannot run {}", command.front()).because(error_number).exit_code(kExitNotFound).error());
  }));
  return wait_and_forward(child, signals);
}

int act_as_warden(pid_t parent, const std::optional<std::string>& config_file, const Strings& command,
                  SignalSource& signals) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, kOrphaned);
  if (getppid() != parent) return 1;
  const std::string temporary = real_path(variable("TMPDIR").value_or("/tmp")).value_or("/tmp");
  std::string folder = temporary + "/stoker-sandbox-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr)
    return complain(fail_errno("cannot make a folder in {}", temporary)
                        .advise("Set TMPDIR to one that you may write in.")
                        .error());
  const auto status = enter(folder, config_file, command, signals);
  end_descendants();
  remove_tree(folder);
  return status ? *status : complain(status.error());
}

}  // namespace

Result<int> run_in_sandbox(const std::optional<std::string>& cluster, const Strings& command) {
  std::optional<std::string> config_file;
  if (cluster) config_file = TRY(real_path(TRY(load_virtual_cluster(*cluster)).config_file));
  SignalSource signals{SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGCHLD, kOrphaned};
  const pid_t self = getpid();
  return wait_and_forward(TRY(fork_child([&] { return act_as_warden(self, config_file, command, signals); })),
                          signals);
}

}  // namespace stoker
